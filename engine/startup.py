"""What each of Swara's programs does first. A program that only imports `engine` is left as it is."""

import atexit
import functools
import gc

_NEW_OBJECTS_PER_COLLECTION = 20_000


@functools.cache
def start_and_exit_quickly() -> None:
    """Importing torch and transformers makes a million lasting objects, which Python would search again and again."""
    gc.set_threshold(_NEW_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
