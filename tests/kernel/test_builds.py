import platform
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from engine.kernel import blocks, building, calls, products
from engine.models.registry import load_model
from engine.storage import files
from tests.kernel.checks import FLOAT_ERROR, INTEGER_ERROR, check_convolution, check_product, relative_error


def check_build(error):
    for taps in (3, 11):
        check_convolution(blocks, 2500, taps, 3, error)
    check_product(200, 75, 90, error)


@pytest.mark.parametrize(
    "command",
    [
        "cc",
        "cc -march=haswell",
        pytest.param("clang -march=haswell", marks=pytest.mark.slow),
        pytest.param("clang -march=native", marks=pytest.mark.slow),
    ],
)
def test_builds_for_other_vectors_and_without_openmp_agree(compiled, command, missing, monkeypatch):
    if "march" in command and (platform.machine() != "x86_64" or "AVX" not in torch.backends.cpu.get_cpu_capability()):
        pytest.skip("needs AVX2")
    if not shutil.which(command.split()[0]):
        missing("needs Clang")
    built = building.build([*command.split(), "-pthread"])
    assert built.library, built.detail
    monkeypatch.setattr(calls, "find_kernel", lambda: built)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    check_build(INTEGER_ERROR if "march" in command else FLOAT_ERROR)


def test_cc_may_name_the_processor(compiled, monkeypatch):
    if platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    monkeypatch.setenv("CC", "cc -march=x86-64")
    assert calls.layout() == (8, torch.float32)


class Emulated:
    """A build for ARM, each of whose calls runs under QEMU on a copy of its tensors."""

    def __init__(self, program):
        self.command = ["qemu-aarch64", program]
        self.library = self
        width, size = map(int, subprocess.check_output(self.command).split())
        self.panel_width = lambda: width
        self.factor_bytes = lambda: size

    def call(self, name, tensors, sizes):
        storages = {x.untyped_storage().data_ptr(): x.untyped_storage() for x in tensors if x is not None}
        parts = {start: torch.empty(0, dtype=torch.uint8).set_(storage) for start, storage in storages.items()}
        memory = bytearray()
        offsets = {}
        for start, part in parts.items():
            offsets[start] = len(memory)
            memory += part.numpy().tobytes()

        def address(x):
            start = x.untyped_storage().data_ptr()
            return f"@{offsets[start] + x.data_ptr() - start}"

        fields = ["0" if x is None else address(x) for x in tensors]
        after = subprocess.check_output(
            [*self.command, name, str(len(memory)), *fields, *map(str, sizes)], input=memory
        )
        for start, part in parts.items():
            written = after[offsets[start] : offsets[start] + len(part)]
            if written != part.numpy().tobytes():
                part.copy_(torch.frombuffer(bytearray(written), dtype=torch.uint8))


@pytest.mark.parametrize("compiler", ["aarch64-linux-gnu-gcc", "clang --target=aarch64-linux-gnu"])
@pytest.mark.slow
def test_a_build_for_arm_agrees_under_emulation(compiled, compiler, missing, tmp_path, monkeypatch):
    if not all(map(shutil.which, ["aarch64-linux-gnu-gcc", compiler.split()[0], "qemu-aarch64"])):
        missing("needs Clang, GCC for ARM and QEMU")
    sources = [*building.SOURCES, Path(__file__).with_name("emulated_main.c")]
    subprocess.check_call([*compiler.split(), *building.FLAGS, "-static", "-pthread", *sources, "-o", tmp_path / "arm"])
    block = load_model().network.generator.resblocks[4]
    x, style = (torch.randn(*shape, generator=torch.Generator().manual_seed(0)) for shape in [(1, 150, 128), (1, 128)])
    with monkeypatch.context() as patch, torch.no_grad():
        patch.setenv("SWARA_KERNEL", "off")
        plain = block(x, 0.1 * style, None)

    emulated = Emulated(tmp_path / "arm")
    monkeypatch.setattr(calls, "find_kernel", lambda: emulated)
    monkeypatch.setattr(blocks, "call", emulated.call)
    monkeypatch.setattr(products, "call", emulated.call)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    assert calls.layout() == (16, torch.float32)
    check_build(FLOAT_ERROR)
    with torch.no_grad():
        assert 0 < relative_error(block(x, 0.1 * style, None), plain) < 10 * FLOAT_ERROR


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
