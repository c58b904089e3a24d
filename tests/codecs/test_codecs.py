import math

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from engine.audio.spec import SAMPLE_RATE, resample
from engine.codecs.codec import HOP, STRIDE, WINDOW, load_codec, plan_windows, stitch
from engine.errors import SwaraError


@given(st.integers(1, 120 * 16_000))
@example(1)
@example(WINDOW)
@example(WINDOW + 1)
@example(STRIDE + 47_999)
@example(STRIDE + 48_000)
@example(STRIDE + WINDOW + 1)
def test_stitched_tokens_are_each_from_their_own_position(num_samples):
    windows = plan_windows(num_samples)
    tokens = stitch([np.arange(window.start, window.stop, HOP) / HOP for window in windows])
    assert tokens.tolist() == list(range(math.ceil(num_samples / HOP)))
    assert len(windows) == 1 or windows[-1].stop - windows[-1].start >= 48_000


@pytest.mark.parametrize(("name", "num_codebooks"), [("encodec", 8), ("xcodec2", 1)])
@pytest.mark.slow
def test_batched_and_single_encoding_agree(tiny_codec, clip, name, num_codebooks, monkeypatch):
    codec = load_codec(name, str(tiny_codec(name)))
    speech = np.tile(resample(clip["samples"], SAMPLE_RATE, codec.sample_rate), 4)
    clips = [speech[start:][:length] for start, length in ((9000, 1), (0, 16_001), (500, 150_000), (7, 240_000))]
    alone = [codec.encode([one], 1)[0] for one in clips]
    assert [tokens.shape for tokens in alone] == [(num_codebooks, math.ceil(len(one) / HOP)) for one in clips]
    assert len(np.unique(alone[-1])) > 10

    def agreement(batched):
        return np.concatenate([(a == b).ravel() for a, b in zip(alone, batched, strict=True)]).mean()

    assert agreement(codec.encode(clips, 4)) > 0.995  # A tie may round either way.
    encode = codec._encode

    def short_of_memory(batch):
        if len(batch) > 1:
            raise torch.OutOfMemoryError
        return encode(batch)

    monkeypatch.setattr(codec, "_encode", short_of_memory)
    assert agreement(codec.encode(clips, 4)) == 1
    assert abs(len(codec.round_trip(clip["samples"])) - len(clip["samples"])) <= 2
    assert codec.latents([speech[:192_000], speech[1:192_001]]).shape[::2] == (2, 600)


def test_weights_of_another_codec_are_refused(tiny_codec):
    with pytest.raises(SwaraError, match="type 'encodec'"):
        load_codec("xcodec2", str(tiny_codec("encodec")))
