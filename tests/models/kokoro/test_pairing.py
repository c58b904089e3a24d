from unittest import mock

import pytest
import torch

import engine
from engine.models.kokoro.cloning.alignment import sound_features
from engine.models.kokoro.network.decoder import CONTOUR_HOP
from engine.recognition.wav2vec2 import load_wav2vec2

pytestmark = pytest.mark.slow


def test_a_span_has_the_frames_of_the_whole_and_repeats_its_ends(clip):
    whole = sound_features(clip["samples"])
    inside = sound_features(clip["samples"], (10 * CONTOUR_HOP, 50 * CONTOUR_HOP))
    assert torch.allclose(inside, whole[10:51], atol=1e-4)

    around = sound_features(clip["samples"], (-5 * CONTOUR_HOP, len(clip["samples"]) + 5 * CONTOUR_HOP))
    assert torch.allclose(around[5:-5], whole, atol=1e-4)
    assert torch.equal(around[0], whole[0])
    assert torch.equal(around[-1], around[-3])


@pytest.mark.filterwarnings("ignore")
def test_cloning_encodes_a_short_clip_once(clip, write_wav):
    path = write_wav(clip["samples"][77:])
    model = load_wav2vec2()
    with mock.patch.object(model, "_front_end", wraps=model._front_end) as front_end:
        engine.clone(path, consent=True, text=clip["text"])
    assert front_end.call_count == 1
