"""A thread pool whose workers share torch's cores, so that none waits for another after every operation."""

import collections
import concurrent.futures
import functools
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

Item = TypeVar("Item")
Made = TypeVar("Made")

_ITEMS_PER_WORKER = 3  # How far the workers may run ahead of the reader.
_NAME = "swara-worker"
_starting = threading.Lock()


def side_by_side(work: Callable[[Item], Made], items: Iterable[Item], num_workers: int) -> Generator[Made, None, None]:
    """Yield `work(item)` in order, with several items under way at once. Workers record no gradient.

    When the generator is closed, what has not begun is dropped, and the rest is waited for.
    """
    if num_workers == 1:
        yield from map(work, items)
        return
    if torch.is_inference_mode_enabled():  # Or a worker could not write to the caller's tensors.
        work = torch.inference_mode()(work)
    caller = threading.current_thread().name
    with _starting:  # A worker has a pool of its own, since it shares no core with the others.
        pool = _pool(num_workers, torch.get_num_threads(), caller if caller.startswith(_NAME) else _NAME)
    pending: collections.deque[Future[Made]] = collections.deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= _ITEMS_PER_WORKER * num_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        concurrent.futures.wait(pending)


@functools.cache
def _pool(num_workers: int, num_threads: int, name: str) -> ThreadPoolExecutor:
    """Start workers that share `num_threads` of torch's threads."""
    pool = ThreadPoolExecutor(num_workers, f"{name}-{num_workers}")
    all_started = threading.Barrier(num_workers)

    def start(_: int) -> int:
        usual = torch.get_num_threads()  # A thread's first use of torch takes the count that any thread set last.
        all_started.wait()
        torch.set_num_threads(max(1, num_threads // num_workers))
        torch.set_grad_enabled(False)
        return usual

    usual = max(pool.map(start, range(num_workers)))
    with ThreadPoolExecutor(1) as passing:  # This puts the count back for later threads, and leaves the caller's own.
        passing.submit(torch.set_num_threads, usual)
    return pool
