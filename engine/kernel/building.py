"""Compiles the kernel for this processor, once, and loads it. Where that fails, plain torch does the work."""

import ctypes
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.hub.downloads import cache_root
from engine.storage import files
from engine.storage.atomic import replacing, write_bytes, write_lock
from engine.storage.integrity import file_checksum

SOURCES = tuple(Path(__file__).with_name(name) for name in ("blocks.c", "products.c"))
_HEADERS = tuple(Path(__file__).with_name(name) for name in ("panels.h", "threads.h"))
FLAGS = ("-O2", "-ffp-contract=fast", "-fno-math-errno")
# The first that builds is used. A second OpenMP library in torch's process is safe only on Linux.
_THREADS = ("-fopenmp", "-pthread") if sys.platform == "linux" else ("-pthread",)
_TIMEOUT_S = 120


@dataclass(frozen=True)
class Built:
    library: ctypes.CDLL | None
    detail: str  # Its file, or why there is none.


def find_kernel() -> Built:
    """Return the kernel, building it on first use, or the reason why there is none."""
    if os.environ.get("SWARA_KERNEL", "").strip().lower() in ("off", "0"):
        return Built(None, "SWARA_KERNEL is off")
    return _first_that_builds(os.environ.get("CC", ""))


@functools.cache
def _first_that_builds(chosen: str) -> Built:
    try:
        compiler = split_command(chosen) or [name for name in ("cc", "gcc", "clang") if shutil.which(name)][:1]
    except ValueError as error:
        return Built(None, f"CC is {chosen!r}, which is not a command: {error}")
    if not compiler or not _may_ask_for_a_compiler():
        return Built(None, "no C compiler was found")
    names_processor = any(word.startswith(("-march=", "-mcpu=")) for word in compiler)
    choices = [[threads] for threads in _THREADS]
    if not names_processor:
        choices = [*(["-march=native", *flags] for flags in choices), ["-pthread"]]
    for flags in choices:
        built = build([*compiler, *flags])
        if built.library:
            break
    return built


def split_command(text: str) -> list[str]:
    """Split `$CC` into words. It may be one path with spaces in it, and on Windows a backslash escapes nothing."""
    if shutil.which(text):
        return [text]
    words = shlex.shlex(text, posix=True)
    words.whitespace_split = True
    words.commenters = ""
    if files.IS_WINDOWS:
        words.escape = ""
    return list(words)


def build(command: Sequence[str]) -> Built:
    """Compile the kernel with `command`, unless it is cached, and load it.

    The cache's key holds the compiler's macros, which name the processor's instructions, so computers can share it.
    """
    try:
        macros = _run([*command, "-dM", "-E", "-x", "c", os.devnull])
        code = [source.read_bytes() for source in (*SOURCES, *_HEADERS)]
        key = hashlib.sha256(repr((command, FLAGS, sorted(macros.splitlines()), code)).encode())
        path = cache_root() / f"kernel-{key.hexdigest()[:16]}.so"
        if not _is_intact(path):
            _compile(command, path)
        return Built(ctypes.CDLL(str(path)), str(path))
    except subprocess.CalledProcessError as error:
        return Built(None, f"{command[0]} failed: {error.stderr.decode(errors='replace').strip()[-200:]}")
    except (OSError, subprocess.TimeoutExpired, SwaraError) as error:
        return Built(None, f"it could not be built: {error}")


def _compile(command: Sequence[str], path: Path) -> None:
    with write_lock(path):
        if _is_intact(path):  # Another process has just built it.
            return
        with replacing(path) as partial:
            _run([*command, *FLAGS, "-shared", "-fPIC", *map(str, SOURCES), "-o", str(partial)])
        write_bytes(path.with_suffix(".sha256"), file_checksum(path).encode())


def _is_intact(path: Path) -> bool:
    """Return whether a cached kernel matches its checksum. Loading one that was cut short would kill the process."""
    try:
        return file_checksum(path).encode() == path.with_suffix(".sha256").read_bytes()
    except OSError:
        return False


def _may_ask_for_a_compiler() -> bool:
    """Return False on a Mac with no developer tools, where `cc` opens a window that offers to install them."""
    return sys.platform != "darwin" or subprocess.run(["xcode-select", "-p"], capture_output=True).returncode == 0


def _run(command: Sequence[str]) -> bytes:
    return subprocess.run(command, check=True, capture_output=True, stdin=subprocess.DEVNULL, timeout=_TIMEOUT_S).stdout
