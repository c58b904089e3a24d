"""The kernel for each instruction set and system: run if this computer can, and else emulated or only built."""

import dataclasses
import platform
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from engine.errors import SwaraError
from engine.kernel import blocks, building, calls, products, recurrent
from engine.kernel.code import program, quantising
from engine.kernel.instructions import INSTRUCTION_SETS
from tests.kernel.checks import check_build

USABLE = building.usable_instructions()
on_x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="needs x86-64")


@pytest.mark.parametrize("name", USABLE)
def test_each_instruction_set_of_this_processor_agrees_with_torch(name, four_threads, monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", name)
    assert calls.instructions().name == name
    check_build()


def test_threads_of_its_own_do_as_well_as_torchs(four_threads, monkeypatch):
    monkeypatch.setattr(calls, "_openmp_parallel", lambda: None)
    check_build()


def test_instructions_that_the_processor_lacks_are_refused(monkeypatch):
    monkeypatch.setenv("SWARA_KERNEL", next(name for name in INSTRUCTION_SETS if name not in USABLE))
    with pytest.raises(SwaraError, match=f"has only: {next(iter(USABLE))}"):
        building.find_kernel()


def by_the_manual(text, constraints, result, first, second, sums):
    """Do what VNNI's two products do, in plain arithmetic on words."""

    def parts(words, bits, is_signed=True):
        signed = [(words << (32 - bits - shift)) >> (32 - bits) for shift in range(0, 32, bits)]
        return signed if is_signed else [part & 255 for part in signed]

    if "vpdpwssd" in text:
        return sum((a * b for a, b in zip(parts(first, 16), parts(second, 16), strict=True)), sums)
    assert "vpdpbusd" in text
    return sum((a * b for a, b in zip(parts(first, 8, is_signed=False), parts(second, 8), strict=True)), sums)


@pytest.mark.slow
def test_avx512_with_vnni_agrees_when_its_products_are_emulated(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARA_CACHE", str(tmp_path))
    monkeypatch.setattr(quantising, "assembly", by_the_manual)
    machine = building.target_machine(next(iter(USABLE.values())))
    monkeypatch.setattr(building, "target_machine", lambda _: machine)
    kernel = building._load(dataclasses.replace(INSTRUCTION_SETS["avx512-vnni"], name="emulated"))
    monkeypatch.setattr(calls, "find_kernel", lambda: kernel)
    check_build()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "triple", "magic"),
    [
        pytest.param("avx512-vnni", "x86_64-pc-windows-msvc-elf", b"\x7fELF", marks=on_x86),  # As LLVM's JIT has it.
        pytest.param("avx2-vnni", "x86_64-pc-windows-msvc", b"\x64\x86", marks=on_x86),
        pytest.param("avx512", "x86_64-unknown-linux-gnu", b"\x7fELF", marks=on_x86),
        ("neon-dotprod", "arm64-apple-macosx14.0.0", b"\xcf\xfa\xed\xfe"),
    ],
)
def test_it_builds_for_other_systems_and_processors(name, triple, magic):
    instructions = INSTRUCTION_SETS[name]
    built = building.compile_object(program.trace(instructions), building.target_machine(instructions, triple))
    assert built.startswith(magic) and all(entry.encode() in built for entry in program.entry_points(instructions))


BASE = 2**32
# Reads memory from stdin to the address BASE, calls the function that its first word numbers, and writes it back.
MAIN = """
@stdin = external global ptr
@stdout = external global ptr
@entries = constant [{count} x ptr] [{entries}]
declare ptr @mmap(i64, i64, i32, i32, i32, i64)
declare i64 @fread(ptr, i64, i64, ptr)
declare i64 @fwrite(ptr, i64, i64, ptr)
define i32 @main() {{
  %memory = call ptr @mmap(i64 {base}, i64 268435456, i32 3, i32 50, i32 -1, i64 0)
  %in = load ptr, ptr @stdin
  %size = call i64 @fread(ptr %memory, i64 1, i64 268435456, ptr %in)
  %number = load i64, ptr %memory
  %place = getelementptr ptr, ptr @entries, i64 %number
  %entry = load ptr, ptr %place
  %job = getelementptr i64, ptr %memory, i64 1
  call void %entry(ptr %job)
  %out = load ptr, ptr @stdout
  call i64 @fwrite(ptr %memory, i64 1, i64 %size, ptr %out)
  ret i32 0
}}
"""


class Emulated:
    """A build for ARM, each of whose calls runs under QEMU on a copy of its tensors."""

    def __init__(self, instructions, folder):
        self.instructions = instructions
        self.names = list(program.entry_points(instructions))
        entries = ", ".join(f"ptr @{name}" for name in self.names)
        code = program.trace(instructions) + MAIN.format(count=len(self.names), entries=entries, base=BASE)
        machine = building.target_machine(instructions, "aarch64-unknown-linux-gnu")
        (folder / "arm.o").write_bytes(building.compile_object(code, machine))
        subprocess.check_call(["aarch64-linux-gnu-gcc", "-static", folder / "arm.o", "-o", folder / "arm"])
        self.command = ["qemu-aarch64", folder / "arm"]

    def call(self, name, job_class, num_tiles, **fields):
        values = [fields[field] for field in job_class._fields]
        storages = {x.untyped_storage().data_ptr(): x.untyped_storage() for x in values if torch.is_tensor(x)}
        parts = {start: torch.empty(0, dtype=torch.uint8).set_(storage) for start, storage in storages.items()}
        memory = bytearray(512)
        offsets = {}
        for start, part in parts.items():
            offsets[start] = len(memory)
            memory += part.numpy().tobytes()

        def number(x):
            if not torch.is_tensor(x):
                return x or 0
            start = x.untyped_storage().data_ptr()
            return BASE + offsets[start] + x.data_ptr() - start

        job = torch.tensor([self.names.index(name), 0, 0, num_tiles, *map(number, values)]).numpy().tobytes()
        after = subprocess.check_output(self.command, input=job + memory[len(job) :])
        for start, part in parts.items():
            part.copy_(torch.frombuffer(bytearray(after[offsets[start] :][: len(part)]), dtype=torch.uint8))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["neon-dotprod", "neon"])
def test_a_build_for_arm_agrees_under_emulation(name, missing, tmp_path, monkeypatch):
    if not all(map(shutil.which, ["aarch64-linux-gnu-gcc", "qemu-aarch64"])):
        missing("needs QEMU, and GCC for ARM as a linker")
    emulated = Emulated(INSTRUCTION_SETS[name], tmp_path)
    monkeypatch.setattr(calls, "find_kernel", lambda: emulated)
    for module in (blocks, products, recurrent):
        monkeypatch.setattr(module, "call", emulated.call)
    check_build()


def test_with_no_compiler_it_is_built_and_cached_and_a_damaged_cache_is_built_again(python, tmp_path):
    script = "from engine.kernel.building import find_kernel as f; assert f().functions; print(f().detail)"
    environment = {"SWARA_CACHE": str(tmp_path), "SWARA_KERNEL": list(USABLE)[-1], "PATH": ""}
    path = Path(python("-c", script, **environment).stdout.strip())
    sound, written_ns = path.read_bytes(), path.stat().st_mtime_ns
    assert python("-c", script, **environment).returncode == 0 and path.stat().st_mtime_ns == written_ns
    path.write_bytes(sound[:5000] + bytes(500) + sound[5500:])
    assert python("-c", script, **environment).returncode == 0 and path.read_bytes() == sound
