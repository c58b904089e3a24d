import sys

import pytest
import torch

from engine.audio.io.decode import decode
from engine.errors import SwaraError
from engine.runtime import device
from engine.runtime.device import keep_to_cpu_quota


@pytest.fixture
def computer(monkeypatch):
    """Pretends that there are GPUs, given as a name and what an operation on each raises, if anything."""

    def forget():
        device._probe.cache_clear()
        device._first_working_device.cache_clear()

    def install(**gpus):
        errors = {name.replace("_", ":"): error for name, error in gpus.items()}

        def operate(chosen):
            if errors[str(chosen)]:
                raise errors[str(chosen)]

        monkeypatch.setattr(torch.cuda, "device_count", lambda: sum(name.startswith("cuda") for name in errors))
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: "mps" in errors)
        monkeypatch.setattr(device, "check_operation", operate)

    monkeypatch.delenv("SWARA_DEVICE", raising=False)
    forget()
    yield install
    forget()
    torch.backends.cudnn.enabled = True
    torch.backends.cuda.enable_cudnn_sdp(True)


@pytest.mark.skipif(torch.cuda.is_available() or torch.backends.mps.is_available(), reason="needs no usable GPU")
def test_with_a_counted_gpu_that_does_not_work_it_speaks_on_the_cpu_and_says_why(python, tmp_path, hear):
    script = "import sys, torch, engine.cli.main as m; torch.cuda.device_count = lambda: 1; sys.exit(m.main())"
    done = python("-c", script, "speak", "--text", "Good night.", "--out", tmp_path / "a.wav", SWARA_DEVICE="")
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("warning: Swara is using the CPU, because a test operation failed on cuda (") == 1
    assert hear(decode(tmp_path / "a.wav").samples) == "good night"


def test_the_first_gpu_that_works_is_used(computer, recwarn):
    computer(cuda=RuntimeError("no kernel image"), cuda_1=None)
    assert device.choose_device() == torch.device("cuda:1")
    assert device.gpu_problem() is None and not recwarn


def test_with_cuda_cudnn_is_off_except_where_it_is_asked_for(computer):
    computer(cuda=None)
    chosen = device.choose_device()
    with device.using_cudnn(chosen):
        assert torch.backends.cudnn.enabled
    assert not torch.backends.cudnn.enabled and not torch.backends.cuda.cudnn_sdp_enabled()


def test_an_apple_gpu_that_refuses_long_convolutions_is_not_used(computer):
    computer(mps=NotImplementedError("Output channels > 65536 not supported at the MPS device."))
    with pytest.warns(UserWarning, match=r"65536.*macOS 15\.1"):
        assert device.choose_device().type == "cpu"


def test_the_test_operation_is_a_convolution_that_an_older_mac_refuses_and_its_result_counts(monkeypatch):
    lengths = []
    convolve = torch.nn.functional.conv1d

    def wrong(*arguments):
        result = convolve(*arguments)
        lengths.append(result.shape[-1])
        return result * 0

    device.check_operation(torch.device("cpu"))
    monkeypatch.setattr(torch.nn.functional, "conv1d", wrong)
    with pytest.raises(ArithmeticError):
        device.check_operation(torch.device("cpu"))
    assert lengths[0] > 65_536


@pytest.mark.parametrize(
    ("wanted", "cause"), [("cuda:0", "no kernel image"), ("cuda:1", "has: cuda, cpu"), ("tpu", "has: cuda, cpu")]
)
def test_a_device_that_was_asked_for_is_never_swapped_for_another(computer, monkeypatch, wanted, cause):
    computer(cuda=RuntimeError("CUDA error: no kernel image\nA long story."))
    monkeypatch.setenv("SWARA_DEVICE", wanted)
    with pytest.raises(SwaraError, match=cause):
        device.choose_device()


def test_a_card_that_torch_was_built_without_is_named(computer, monkeypatch):
    computer()
    monkeypatch.setattr("shutil.which", lambda name: sys.executable)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert "built without CUDA" in device.gpu_problem()


def test_a_containers_quota_limits_torchs_threads_unless_the_user_has_set_them(four_threads, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 3)
    for setting, wanted in (("4", 4), ("", 3)):
        monkeypatch.setenv("OMP_NUM_THREADS", setting)
        keep_to_cpu_quota.__wrapped__()
        assert torch.get_num_threads() == wanted
