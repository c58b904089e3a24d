"""Swara runs parts of transformers' models itself. Each test holds one such use to the library's own result."""

import numpy as np
import pytest
import torch
from transformers import GenerationConfig

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, resample
from engine.recognition import whisper
from engine.recognition.ctc import encode
from engine.recognition.wav2vec2 import load_wav2vec2
from tests.kernel.checks import relative_error


@pytest.fixture(autouse=True)
def float_arithmetic(monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", "off")


def published_output(waveforms):
    normalised = (waveforms - waveforms.mean(dim=1, keepdim=True)) / waveforms.std(dim=1, keepdim=True)
    model = load_wav2vec2().model
    return model(normalised.to(model.device), output_hidden_states=True)


def test_wav2vec2s_features_and_letters_are_those_of_its_own_forward_pass(clip):
    samples = clip["samples"][5000:29_000]
    wanted = published_output(torch.from_numpy(resample(samples, SAMPLE_RATE, RECOGNITION_RATE))[None])
    model = load_wav2vec2()
    assert relative_error(model.early_features(samples), wanted.hidden_states[3][0].cpu()) < 1e-3
    assert relative_error(model.features(samples), wanted.hidden_states[8][0].cpu()) < 1e-3
    assert relative_error(model.letter_scores(samples), wanted.logits[0].log_softmax(dim=1).cpu()) < 1e-3


@pytest.mark.parametrize("batch_size", [1, 2])
def test_wav2vec2s_loss_features_have_the_values_and_gradient_of_its_own_forward_pass(clip, batch_size):
    model = load_wav2vec2()
    crops = torch.tensor(clip["samples"][12_000:][: 9000 * batch_size], device=model.model.device)
    crops = crops.view(batch_size, -1).requires_grad_()
    found = torch.stack(model.loss_features(crops))
    wanted = torch.stack(published_output(model._resample(crops)).hidden_states[:4])
    assert relative_error(found, wanted) < 1e-3
    slope = torch.randn_like(found)
    assert relative_error(*(torch.autograd.grad(features, crops, slope)[0] for features in (found, wanted))) < 1e-2


@torch.no_grad()
def test_whispers_encoder_run_layer_by_layer_gives_its_own_output(clip):
    samples = np.resize(clip["samples"], 30 * SAMPLE_RATE)
    wanted = whisper.load_whisper("tiny")._encode(samples)[0].cpu()
    assert relative_error(torch.from_numpy(encode("tiny", samples)), wanted) < 1e-3


def test_a_generation_config_that_swara_completes_is_the_published_one(monkeypatch):
    tiny = whisper.load_whisper("tiny")
    published = tiny.model.generation_config
    monkeypatch.setattr(tiny.model, "generation_config", GenerationConfig())
    whisper._complete_generation_config(tiny.model, tiny.tokenizer)
    for name in ("lang_to_id", "task_to_id", "no_timestamps_token_id", "is_multilingual"):
        assert getattr(tiny.model.generation_config, name) == getattr(published, name)
