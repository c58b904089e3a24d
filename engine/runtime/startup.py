"""What each of Swara's programs does first. A program that only imports `engine` is left as it is."""

import atexit
import ctypes
import functools
import gc
import importlib.util
import io
import os
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

_NEW_OBJECTS_PER_COLLECTION = 20_000
_COLLECTIONS_PER_OLDER_ONE = 50


def set_up_console() -> None:
    """Print in UTF-8, and print a warning as the commands print their own, without the line of code that gave it."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.formatwarning = _format_warning


def _format_warning(message: Warning | str, *_: Any, **__: Any) -> str:
    return f"warning: {message}\n"


@functools.cache
def start_and_exit_quickly() -> None:
    """Make garbage collection rare, and skip it on exit.

    Importing torch and transformers makes a million lasting objects, which it would search again and again.
    """
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION, _COLLECTIONS_PER_OLDER_ONE)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    # The CUDA builds of torch load triton. Where that is built with nanobind, it reports uncollected objects as leaks.
    bindings = sys.modules.get("triton._C.libtriton.ir")
    binder = type(getattr(bindings, "builder", None)).__module__
    if binder != "nanobind":
        gc.freeze()


def preload_torch() -> None:
    """Start to load torch's shared libraries in a thread, on Linux. `import torch` would hold the GIL all that while.

    A library that fails to load is left for the import to report.
    """
    found = importlib.util.find_spec("torch")
    if sys.platform != "linux" or found is None or found.origin is None:
        return
    folder = Path(found.origin).with_name("lib")
    dlopen = ctypes.CDLL(None).dlopen

    def load() -> None:
        if dlopen(bytes(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):  # As torch does.
            dlopen(bytes(folder / "libtorch.so"), os.RTLD_NOW)

    dlopen.restype = ctypes.c_void_p
    threading.Thread(target=load).start()


def run_and_exit(command: Callable[[], int]) -> NoReturn:
    """Run a command, and end the process with its status, without first freeing torch's modules one by one.

    Threads are waited for and exit handlers run, as usual. Call this before importing anything that registers one.
    """
    status: int | None = None

    def exit_now() -> None:
        if status is not None:  # A command that raised leaves as Python would have it.
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)

    atexit.register(exit_now)  # The first to be registered runs last.
    try:
        status = command()
    except SystemExit as leaving:
        if not isinstance(leaving.code, int):
            raise
        status = leaving.code
    sys.exit(status)
