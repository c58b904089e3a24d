"""Our F5-TTS against its maker's package, on checkpoints that the package saved with random weights."""

import dataclasses
import json
import random

import pytest
import soundfile
import torch
from torch.nn.utils.rnn import pad_sequence

from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import MODEL
from engine.models.attention import Packing
from engine.models.controls import Controls
from engine.models.f5.model import F5Model
from engine.models.f5.prompt import Prompt, f5_mel
from engine.models.f5.record import F5_CHECKPOINT
from engine.models.f5.weights import F5Weights
from engine.models.registry import open_checkpoint
from engine.runtime.progress import ignore_progress
from engine.training.tasks.f5.objective import F5Batch, F5Objective

TOLERANCE = {"atol": 1e-4, "rtol": 1e-4}
TEXTS = [
    "Some call me nature. Others call me mother nature; I don’t mind.",
    "A well-known “fact” (really)... isn't it?",
    "यह ज़रूरी है। Is it, भाई?",
    "The naïve café's co-op: twenty-one o'clock!",
]
PIECES = ["a", "I", "we", "Ravi", "don't", "é", "है", " ", " ", " ", ",", ".", "-", "'", '"', "(", ")", "?", ":", ";"]
TEXTS += ["".join(random.Random(seed).choices(PIECES, k=12)) for seed in range(200)]


@pytest.fixture(scope="module")
def saved(f5_maker, clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("f5")
    soundfile.write(folder / "clip.wav", clip["samples"][: 3 * SAMPLE_RATE], SAMPLE_RATE, "FLOAT")
    (folder / "texts.json").write_text(json.dumps(TEXTS))
    f5_maker("save", folder, folder / "clip.wav", folder / "texts.json")
    return folder


@pytest.fixture(params=["v1", "v0"])
def both(request, saved, random_models):
    """Our checkpoint of the saved files, whose layout it has to find for itself, and what the package computed."""
    checkpoint = open_checkpoint(saved / request.param, ignore_progress, print)
    assert checkpoint.manifest.model["sizes"]["layout"] == request.param
    return checkpoint, torch.load(saved / f"{request.param}.found", weights_only=True)


def weights_of(checkpoint):
    return F5Weights.stored(checkpoint.manifest.model, checkpoint.tensors(MODEL))


def batch_of(passes):
    """The package's passes over one clip each, as one padded batch of ours."""

    def padded(name):
        return pad_sequence([each[name] for each in passes], batch_first=True)

    mask = pad_sequence([torch.ones(len(each["mels"]), dtype=bool) for each in passes], batch_first=True)
    tokens = pad_sequence([each["tokens"] + 1 for each in passes], batch_first=True)
    tokens = torch.nn.functional.pad(tokens, (0, mask.shape[1] - tokens.shape[1]))
    has_audio, has_text = (torch.tensor([not each[key] for each in passes]) for key in ("drops_audio", "drops_text"))
    time = torch.stack([each["time"] for each in passes])
    fields = padded("mels"), tokens, mask, padded("span"), padded("noise"), time, has_audio, has_text
    return F5Batch(*fields, Packing.of(mask))


def test_the_tokens_are_the_same(both):
    checkpoint, theirs = both
    vocabulary = weights_of(checkpoint).vocabulary
    for text, tokens in zip(TEXTS, theirs["tokens"], strict=True):
        assert vocabulary.encode(text) == (tokens + 1).tolist(), text


def test_the_mel_is_the_same(both, clip):
    torch.testing.assert_close(
        f5_mel(torch.from_numpy(clip["samples"][: 3 * SAMPLE_RATE])), both[1]["mels"], **TOLERANCE
    )


@torch.no_grad()
def test_the_velocity_and_the_loss_are_the_same_with_each_kind_of_dropout_and_in_a_padded_batch(both):
    checkpoint, theirs = both
    passes = theirs["passes"]
    batch = batch_of(passes)
    assert batch.has_audio.tolist() == [True, False, False] and batch.has_text.tolist() == [True, True, False]
    objective = F5Objective(weights_of(checkpoint).network())
    velocities = []
    with objective.network.register_forward_hook(lambda *seen: velocities.extend(seen[-1])):
        total = objective(batch, 1)["flow"]
    for ours, each in zip(velocities, passes, strict=True):
        torch.testing.assert_close(ours[: len(each["velocity"])], each["velocity"], **TOLERANCE)
    expected = sum(each["loss"] * each["span"].sum() for each in passes) / batch.span.sum()
    torch.testing.assert_close(total / objective.sizes(batch)["flow"], expected, atol=1e-4, rtol=0)


def test_the_sampled_mel_is_the_same_with_the_default_controls_and_not_in_the_other_layout(both):
    checkpoint, theirs = both
    first, rest = TEXTS[0].split(" ", 1)
    prompt = Prompt(theirs["mels"].numpy(), first, 0.07)
    model = F5Model.of_checkpoint(checkpoint)
    controls = F5_CHECKPOINT.settled(Controls(seed=5))
    torch.testing.assert_close(model.speak(prompt, rest, 70, controls), theirs["sampled"], **TOLERANCE)

    weights = weights_of(checkpoint)
    other = dataclasses.replace(weights.sizes, layout={"v0": "v1", "v1": "v0"}[weights.sizes.layout])
    model.network = dataclasses.replace(weights, sizes=other).network()
    assert (model.speak(prompt, rest, 70, controls) - theirs["sampled"]).abs().max() > 0.1
