import os
from unittest import mock

import torch

from engine.audio.io.decode import decode
from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, resample
from engine.recognition.wav2vec2 import EarlyLayers, load_wav2vec2


def test_the_early_layers_are_the_recognisers_own_and_pass_a_gradient_back(clip):
    samples = decode(clip["path"]).samples[:48_000]
    wanted = load_wav2vec2().early_features(samples)
    waveform = torch.from_numpy(samples).requires_grad_()
    found = EarlyLayers(load_wav2vec2())(waveform)[-1].cpu()
    assert (found - wanted).abs().mean() < 0.1 * wanted.abs().mean()  # The two resample differently.
    found.square().mean().backward()
    assert waveform.grad.isfinite().all() and waveform.grad.abs().sum() > 0


def test_the_letters_are_those_of_the_published_model(clip):
    samples = decode(clip["path"]).samples[:48_000]
    found = load_wav2vec2().letter_scores(samples)
    waveform = torch.from_numpy(resample(samples, SAMPLE_RATE, RECOGNITION_RATE)).to(load_wav2vec2().model.device)
    with mock.patch.dict(os.environ, SWARA_KERNEL="off"):
        logits = load_wav2vec2().model(((waveform - waveform.mean()) / waveform.std())[None]).logits[0].cpu()
    assert (found.exp() - logits.softmax(dim=1)).abs().max() < 0.02


def test_the_positions_have_the_gradient_of_the_published_convolution():
    layers = EarlyLayers(load_wav2vec2())
    x, weights = torch.randn(2, 50, 768, generator=torch.Generator().manual_seed(0)).to(layers.device)
    x.requires_grad_()
    (found,) = torch.autograd.grad(layers._positions(x), x, weights)
    (wanted,) = torch.autograd.grad(layers.body.encoder.pos_conv_embed(x[None])[0], x, weights)
    assert (found - wanted).abs().max() < 1e-3 * wanted.abs().max()
