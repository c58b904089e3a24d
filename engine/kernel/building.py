"""Compiles the kernel for this processor, once, and loads it. Where that fails, plain torch does the work."""

import ctypes
import functools
import hashlib
import os
import platform
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from engine.errors import SwaraError
from engine.hub.downloads import cache_root
from engine.kernel.code.program import entry_points, trace
from engine.kernel.instructions import INSTRUCTION_SETS, Instructions
from engine.storage.atomic import write_bytes

_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}
_DIGEST_BYTES = 32
_building = threading.Lock()


@dataclass(frozen=True)
class Kernel:
    """The loaded kernel. If there is none, it has no instructions, and `detail` says why."""

    instructions: Instructions | None
    detail: str
    functions: Mapping[str, Any] = field(default_factory=dict)
    engine: object = None  # It owns the functions' memory.


def find_kernel() -> Kernel:
    """Return the kernel for the processor's fastest instructions, or for those that `$SWARA_KERNEL` names."""
    with _building:
        return _kernel_for(os.environ.get("SWARA_KERNEL", ""))


@functools.cache
def _kernel_for(setting: str) -> Kernel:
    wanted = setting.strip().lower()
    if wanted in ("off", "0"):
        return Kernel(None, "SWARA_KERNEL is off")
    usable = usable_instructions()
    if wanted in INSTRUCTION_SETS and wanted not in usable:
        raise SwaraError(f"SWARA_KERNEL is {wanted}, and this processor has only: {', '.join(usable)}.")
    if not usable:
        return Kernel(None, f"it is not written for {platform.machine()}")
    try:
        return _load(usable.get(wanted) or next(iter(usable.values())))
    except (OSError, RuntimeError) as error:  # Such as a system that allows no executable memory.
        return Kernel(None, f"it could not be loaded: {error}")


def usable_instructions() -> dict[str, Instructions]:
    """Return the instruction sets that this processor has, the fastest first."""
    machine = platform.machine().lower()
    features = {"dotprod"} if sys.platform == "darwin" else set()  # All Apple silicon has it.
    with suppress(RuntimeError):
        features |= {name for name, is_there in binding.get_host_cpu_features().items() if is_there}
    own = (known for known in INSTRUCTION_SETS.values() if known.architecture == _ARCHITECTURES.get(machine, machine))
    return {known.name: known for known in own if features.issuperset(known.features)}


def target_machine(instructions: Instructions, triple: str = "", **options: Any) -> binding.TargetMachine:
    """Return LLVM's code generator for an instruction set, on this system or on that of `triple`."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    binding.initialize_native_asmparser()
    target = binding.Target.from_triple(triple or binding.get_process_triple())
    features = ",".join(f"+{feature}" for feature in instructions.features)
    return target.create_target_machine(features=features, opt=3, **({"jit": True} | options))


def compile_object(code: str, machine: binding.TargetMachine) -> bytes:
    """Optimise LLVM IR, and return it as an object file."""
    module = binding.parse_assembly(code)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False  # The source does both.
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return machine.emit_object(module)


@functools.cache
def _load(instructions: Instructions) -> Kernel:
    binding.check_jit_execution()
    machine = target_machine(instructions)
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    key = hashlib.sha256(repr((instructions, machine.triple, llvmlite.__version__, sources)).encode()).hexdigest()
    path = cache_root() / f"kernel-{instructions.name}-{key[:16]}.bin"
    compiled = _read_cached(path)
    if compiled is None:
        compiled = compile_object(trace(instructions), machine)
        with suppress(SwaraError):  # With no cache, each process compiles it.
            write_bytes(path, hashlib.sha256(compiled).digest() + compiled)
    empty = binding.parse_assembly("")
    empty.triple = machine.triple
    engine = binding.create_mcjit_compiler(empty, machine)
    engine.add_object_file(binding.ObjectFileRef.from_data(compiled))
    engine.finalize_object()
    signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    functions = {name: signature(engine.get_function_address(name)) for name in entry_points(instructions)}
    return Kernel(instructions, str(path), functions, engine)


def _read_cached(path: Path) -> bytes | None:
    """Return a cached object file if it matches the checksum before it. A damaged one would kill the process."""
    with suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    return None
