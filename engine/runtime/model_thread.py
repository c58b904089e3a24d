"""One thread for all of a process's work with models, where it may be on an Apple GPU. Two at once kill torch there."""

import contextvars
import functools
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")

_NAME = "swara-models"
_END: Any = object()
_starting = threading.Lock()


def on_model_thread(work: Callable[..., T], *arguments: Any) -> T:
    """Return `work(*arguments)`, which may use a model. On other devices, it runs in the calling thread."""
    if not _may_be_apple_gpu() or threading.current_thread().name.startswith(_NAME):
        return work(*arguments)
    with _starting:
        thread = _thread()
    return thread.submit(contextvars.copy_context().run, work, *arguments).result()


def each_on_model_thread(items: Iterable[T]) -> Iterator[T]:
    """Make each item as `on_model_thread` does. Other work takes its turn between two."""
    iterator = iter(items)
    while (item := on_model_thread(next, iterator, _END)) is not _END:
        yield item


def _may_be_apple_gpu() -> bool:
    """Tell without torch, since even trying the GPU is work for that thread."""
    named = os.environ.get("SWARA_DEVICE", "").strip().lower()
    return named.startswith("mps") if named else sys.platform == "darwin"


@functools.cache
def _thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, _NAME)
