import platform
import shutil

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.models.kokoro.kernel import building, calls
from engine.models.kokoro.network.adapter import adapt, new_changes
from engine.models.kokoro.rendering import plan_prosody, say, say_together
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import to_utterances
from engine.models.registry import load_model
from engine.storage import files


@pytest.fixture(scope="module")
def compiled(missing):
    if not shutil.which("cc"):
        missing("needs a C compiler")
    built = building.find_kernel()
    assert built.library, built.detail


@pytest.fixture(scope="module")
def trained():
    """Kokoro with changes like those of fine-tuning."""
    network, generator = load_model().network, torch.Generator().manual_seed(0)
    changes = new_changes(network, 2, generator)
    changes = {name: x + 0.01 * torch.randn(x.shape, generator=generator) for name, x in changes.items()}
    return adapt(network, {name: x.requires_grad_() for name, x in changes.items()}), changes


def relative_error(found, wanted):
    return float(torch.as_tensor(found - wanted).detach().norm() / torch.as_tensor(wanted).detach().norm())


def check_convolution(length, taps, dilation):
    generator = torch.Generator().manual_seed(length)
    x, added, weight, bias = (torch.randn(*s, generator=generator) for s in [(length, 64)] * 2 + [(64, 64, taps), [64]])
    scale, shift, alpha = activation = 2 * torch.randn(3, 64, generator=generator)
    z = x * scale + shift
    plain = (
        torch.conv1d((z + (alpha * z).sin() ** 2 / alpha).T, weight, bias, 1, taps // 2 * dilation, dilation).T + added
    )
    found, sums = calls.convolve(x, calls.pack(weight), dilation, bias, activation, added)
    assert relative_error(found, plain) < 1e-5
    assert relative_error(sums, torch.stack([plain.sum(dim=0), plain.square().sum(dim=0)])) < 1e-5


@settings(max_examples=40)
@given(st.integers(1, 3000), st.sampled_from([3, 7, 11]), st.sampled_from([1, 3, 5]))
def test_the_fused_convolution_is_the_plain_one(compiled, length, taps, dilation):
    check_convolution(length, taps, dilation)


@pytest.mark.parametrize("flags", [["-pthread"], ["-pthread", "-mavx2", "-mfma"]])
def test_builds_for_narrower_vectors_and_without_openmp_agree(compiled, flags, monkeypatch):
    if "-mavx2" in flags and (platform.machine() != "x86_64" or "AVX" not in torch.backends.cpu.get_cpu_capability()):
        pytest.skip("needs AVX2")
    built = building.build(["cc", *flags])
    monkeypatch.setattr(calls, "find_kernel", lambda: built)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    for taps in (3, 11):
        check_convolution(2500, taps, 3)


def test_a_tensor_that_c_would_misread_is_refused(compiled):
    with pytest.raises(ValueError, match="cannot take x"):
        calls.measure(torch.zeros(64, 64).T)
    with pytest.raises(ValueError, match="cannot take out"):
        calls.activate(torch.zeros(9, 64), torch.ones(3, 64), torch.zeros(8, 64))


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false", '"unclosed'])
def test_a_compiler_that_fails_is_named_and_is_no_error(compiler, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    built = building.find_kernel()
    assert built.library is None and compiler in built.detail


def test_cc_may_be_a_windows_path_or_have_spaces_in_it(tmp_path, monkeypatch):
    compiler = tmp_path / "my tools" / "cc.exe"
    compiler.parent.mkdir()
    compiler.touch(0o755)
    assert building.split_command(str(compiler)) == [str(compiler)]
    monkeypatch.setattr(files, "IS_WINDOWS", True)
    assert building.split_command(r"C:\msys64\bin\gcc.exe -m64") == [r"C:\msys64\bin\gcc.exe", "-m64"]
    assert building.split_command(r'"\\server\my tools\gcc" -m64') == [r"\\server\my tools\gcc", "-m64"]


@pytest.mark.parametrize("is_trained", [False, True])
def test_speech_is_the_same_with_and_without_the_kernel(compiled, trained, is_trained, monkeypatch):
    model, speaker = load_model(), Speaker.from_voice(starting_voice("american-male"))
    network, (utterance,) = trained[0] if is_trained else model.network, to_utterances("Not yet.", model.symbols)
    plan = plan_prosody(network, utterance.tokens, speaker)
    fast = say(network, utterance.tokens, plan, speaker).samples
    monkeypatch.setenv("SWARA_KERNEL", "off")
    assert 0 < relative_error(fast, say(network, utterance.tokens, plan, speaker).samples) < 1e-3


def test_gradients_are_the_same_with_and_without_the_kernel(compiled, trained, monkeypatch):
    (network, changes), generator = trained, torch.Generator().manual_seed(1)
    x, style, slope = (torch.randn(*shape, generator=generator) for shape in [(300, 128), [128], (300, 128)])
    wanted = [x.requires_grad_(), style.mul_(0.1).requires_grad_()]
    wanted += [value for name, value in changes.items() if name.startswith("generator.resblocks.4.")]

    def gradients():

        return torch.autograd.grad(network.generator.resblocks[4](x + 1, style), wanted, slope)

    fast = gradients()
    monkeypatch.setenv("SWARA_KERNEL", "off")
    assert 0 < max(map(relative_error, fast, gradients())) < 1e-3


@pytest.mark.parametrize(
    ("precision", "texts", "error"), [(torch.float32, ["Hi.", "Not today."], 1e-3), (torch.float16, ["Oh."], 0.1)]
)
@pytest.mark.slow
def test_a_batch_says_what_each_utterance_says_alone(trained, precision, texts, error):
    network, speaker = trained[0], Speaker.from_voice(starting_voice("american-male"))
    tokens = [next(to_utterances(text, load_model().symbols)).tokens for text in texts]
    plans = [plan_prosody(network, part, speaker, speed=2) for part in tokens]
    for together, part, plan in zip(
        say_together(network, tokens, plans, speaker, 3, precision), tokens, plans, strict=True
    ):
        assert relative_error(together.samples, say(network, part, plan, speaker, 3).samples) < error
