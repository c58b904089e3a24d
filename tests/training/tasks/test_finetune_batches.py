"""The batched path of fine-tuning, which a GPU takes, on a CPU and on the meta device."""

import dataclasses

import torch
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

from benchmarks.gpu_voice import random_example
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.registry import load_model
from engine.recognition import wav2vec2
from engine.training.tasks.finetune import objective
from engine.training.tasks.finetune.objective import Adaptation
from engine.training.tasks.registry import FinetuneOptions
from tests.kernel.checks import relative_error

OPTIONS = FinetuneOptions(rank=2, crop_s=0.3, feature_loss=True)
SPEAKER = Speaker.from_voice(starting_voice("american-female"))


def mixed_batch(network):
    """Two examples of unlike lengths and bandwidths, one of them partly held out, and one shorter than a crop."""
    torch.manual_seed(0)
    batch = [random_example(network, num_tokens, seed) for seed, num_tokens in enumerate((12, 7, 2))]
    batch[0].example.scored[10:20] = False
    batch[1] = dataclasses.replace(batch[1], example=dataclasses.replace(batch[1].example, bandwidth_hz=4000))
    return batch


def test_a_batch_has_the_losses_and_gradient_of_its_examples_one_at_a_time(monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", "off")
    network = load_model().network
    batch = mixed_batch(network)
    adaptation = Adaptation(network, SPEAKER, OPTIONS, seed=0)
    for value in adaptation.parameters():
        value.data += 0.01 * torch.randn_like(value)

    def losses_and_gradient(is_batched):
        adaptation.is_batched = is_batched
        losses = torch.stack(list(adaptation(batch, 1).values()))
        gradients = torch.autograd.grad(losses.sum(), list(adaptation.parameters()))
        return losses.detach(), gradients

    (losses, gradients), (wanted_losses, wanted_gradients) = losses_and_gradient(True), losses_and_gradient(False)
    assert torch.allclose(losses, wanted_losses, rtol=1e-4)
    assert 0 < max(map(relative_error, gradients, wanted_gradients)) < 0.01


def test_a_step_leaves_its_losses_on_the_device_and_reads_nothing_from_it(monkeypatch):
    """A tensor on the meta device has no values, so reading one raises, as does mixing one with a CPU's."""
    with torch.device("meta"):
        network = KokoroNetwork().requires_grad_(False)
        model = Wav2Vec2ForCTC(Wav2Vec2Config()).requires_grad_(False).eval()
    monkeypatch.setattr(wav2vec2, "load_frozen", lambda *_: model)
    monkeypatch.setattr(objective, "load_wav2vec2", lambda: wav2vec2.Wav2Vec2(None))
    adaptation = Adaptation(network, SPEAKER, OPTIONS, seed=0)
    batch = mixed_batch(network)[:2]
    losses = adaptation(batch, 1)
    sum(losses.values()).backward()
    assert losses.keys() == adaptation.sizes(batch).keys() == {"spectrum", "features", "prosody"}
    assert all(loss.is_meta for loss in losses.values())
    assert all(value.grad.is_meta for value in adaptation.parameters())
