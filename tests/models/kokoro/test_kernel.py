import os

import pytest
import torch

from engine.kernel import calls, products
from engine.models.controls import Controls
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.network import layers
from engine.models.kokoro.network.adapter import adapt, new_adapter
from engine.models.kokoro.network.encoders import PLBert
from engine.models.kokoro.rendering import _silent_end, predict_prosodies, predict_prosody, say, say_together
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import to_utterances
from engine.models.kokoro.weights.loading import load_pretrained, map_packed
from engine.models.registry import load_model
from engine.text.prepare import prepare_text
from tests.kernel.checks import relative_error


@pytest.fixture(scope="module")
def trained():
    """Kokoro with an adapter like that of fine-tuning."""
    network, generator = load_model().network, torch.Generator().manual_seed(0)
    adapter = new_adapter(network, 2, generator)
    adapter = {name: x + 0.01 * torch.randn(x.shape, generator=generator) for name, x in adapter.items()}
    return adapt(network, {name: x.requires_grad_() for name, x in adapter.items()}), adapter


def use_plain_modules(monkeypatch):
    """Take one utterance the way that a batch goes, as on a GPU."""
    monkeypatch.setenv("SWARA_KERNEL", "off")
    monkeypatch.setattr(layers, "is_single_on_cpu", lambda x: False)


@pytest.mark.parametrize("is_trained", [False, True])
def test_speech_is_the_same_on_every_path(trained, is_trained, monkeypatch):
    model, speaker = load_model(), Speaker.from_voice(starting_voice("american-male"))
    network, (utterance,) = trained[0] if is_trained else model.network, to_utterances("Not yet.", model.symbols)
    prosody = predict_prosody(network, utterance.tokens, speaker)
    fast = say(network, utterance.tokens, prosody, speaker).samples
    monkeypatch.setenv("SWARA_KERNEL", "off")
    uncompiled = say(network, utterance.tokens, prosody, speaker).samples
    use_plain_modules(monkeypatch)
    plain = say(network, utterance.tokens, prosody, speaker).samples
    assert 0 < relative_error(uncompiled, plain) < 1e-3
    assert 0 < relative_error(fast, plain) < 0.1
    plain_prosody = predict_prosody(network, utterance.tokens, speaker)
    assert prosody.durations.equal(plain_prosody.durations)
    assert relative_error(prosody.pitch_hz, plain_prosody.pitch_hz) < 1e-2


def test_a_silent_end_is_thinned_and_changes_the_speech_less_than_a_seed_does():
    model, speaker = load_model(), Speaker.from_voice(starting_voice("british-female"))
    (utterance,) = to_utterances("Yes, we can go there.", model.symbols)
    prosody = predict_prosody(model.network, utterance.tokens, speaker)
    whole, reseeded = (say(model.network, utterance.tokens, prosody, speaker, seed).samples for seed in (0, 1))
    (thinned,) = say_together(model.network, [utterance.tokens], [prosody], speaker, 0, num_silent=_silent_end(prosody))
    assert len(thinned.samples) == len(whole) and not thinned.samples[-6000:].any() and whole[-6000:].any()
    assert relative_error(thinned.samples, whole) < relative_error(reseeded, whole)


@pytest.mark.parametrize(("bits", "error"), [(16, 5e-3), (8, 0.3)])
@pytest.mark.parametrize("name", ["resblocks.4", "noise_res.1"])
def test_a_blocks_own_gradient_is_autograds(trained, name, bits, error, monkeypatch):
    (network, adapter), generator = trained, torch.Generator().manual_seed(1)
    x, style, slope = (torch.randn(*shape, generator=generator) for shape in [(1, 300, 128), (1, 128), (1, 300, 128)])
    wanted = [x.requires_grad_(), style.mul_(0.1).requires_grad_()]
    wanted += [value for key, value in adapter.items() if key.startswith(f"generator.{name}.")]

    def gradients():
        return torch.autograd.grad(network.generator.get_submodule(name)(x + 1, style, None), wanted, slope)

    for layer in network.generator.get_submodule(name).modules():
        if isinstance(layer, layers.Conv):
            monkeypatch.setattr(layer, "bits", bits)
    fused = gradients()
    use_plain_modules(monkeypatch)
    assert 0 < max(map(relative_error, fused, gradients())) < error


@pytest.mark.parametrize("kernel", ["on", "off"])
def test_a_program_may_load_and_speak_in_inference_mode(kernel, four_threads, monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", kernel)
    with torch.inference_mode():
        (rendered,) = KokoroModel().render(prepare_text("No.").chunks, starting_voice("american-male"), Controls())
    assert abs(rendered.samples).max() > 0.05


@pytest.mark.slow
def test_packed_weights_are_mapped_and_a_file_that_was_cut_is_made_again(tmp_path, monkeypatch):
    def speak(network):
        (utterance,) = to_utterances("No.", load_model().symbols)
        speaker = Speaker.from_voice(starting_voice("american-male"))
        return say(network, utterance.tokens, predict_prosody(network, utterance.tokens, speaker), speaker).samples

    wanted = speak(load_model().network)
    map_packed(load_pretrained().network, tmp_path / "kokoro.safetensors")
    (path,) = tmp_path.glob("*.packed")
    size = path.stat().st_size
    os.truncate(path, size // 2)
    network = load_pretrained().network
    map_packed(network, tmp_path / "kokoro.safetensors")
    assert path.stat().st_size == size

    called = []
    monkeypatch.setattr(
        products, "call", lambda name, *rest, **more: called.append(name) or calls.call(name, *rest, **more)
    )
    assert (speak(network) == wanted).all()
    assert sum(name.startswith("pack") for name in called) <= len(
        network.generator.ups
    )  # Only the upsampling, whose weights are few.


@pytest.mark.parametrize(
    ("precision", "texts", "error"),
    [
        (torch.float32, ["Hi.", "No, sir."], 5e-3),
        pytest.param(torch.float16, ["Oh."], 0.1, marks=pytest.mark.slow),
    ],
)
def test_a_batch_says_what_each_utterance_says_alone(trained, precision, texts, error, monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", "off")
    network, speaker = trained[0], Speaker.from_voice(starting_voice("american-male"))
    utterances = [next(to_utterances(text, load_model().symbols)).tokens for text in texts]
    prosodies = predict_prosodies(network, utterances, speaker, speed=2)
    batch = say_together(network, utterances, prosodies, speaker, 3, precision)
    for tokens, together in zip(utterances, batch, strict=True):
        (prosody,) = predict_prosodies(network, [tokens], speaker, speed=2)
        assert together.prosody.durations.equal(prosody.durations)
        assert relative_error(together.prosody.pitch_hz, prosody.pitch_hz) < 1e-4
        assert relative_error(together.prosody.energy, prosody.energy) < 1e-4
        assert relative_error(together.samples, say(network, tokens, together.prosody, speaker, 3).samples) < error


def test_a_copy_of_the_network_shares_its_weights_and_leaves_its_modules_alone(trained):
    """Both copies are made through torch's private `_modules`."""
    network = load_model().network
    for twin in (trained[0], network.with_cached_encoders()):
        assert set(twin.parameters()) == set(network.parameters())
        assert set(twin.modules()) - set(network.modules()) - {twin}
    assert isinstance(trained[0].trunk.encode.conv1, layers.LoRAConv)
    assert isinstance(network.trunk.encode.conv1, layers.SameConv) and isinstance(network.albert, PLBert)
