"""What each of Swara's programs does first. A program that only imports `engine` is left as it is."""

import atexit
import functools
import gc
import sys

_NEW_OBJECTS_PER_COLLECTION = 20_000


@functools.cache
def start_and_exit_quickly() -> None:
    """Make Python collect garbage seldom, and not at all on exit.

    Importing torch and transformers makes a million lasting objects, which it would search again and again.
    """
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    # The CUDA builds of torch load triton. Where that is built with nanobind, it reports uncollected objects as leaks.
    bindings = sys.modules.get("triton._C.libtriton.ir")
    binder = type(getattr(bindings, "builder", None)).__module__
    if binder != "nanobind":
        gc.freeze()
