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
    # On Python 3.14, onnx prints each of its objects that is left uncollected as a leak. Only a first use imports it.
    if "onnx" not in sys.modules:
        gc.freeze()
