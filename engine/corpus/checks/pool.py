"""Runs work on a corpus's clips on every core: in worker processes, or in threads if there are too few to repay those.

The processes are loky's. They never import `__main__`, so a script needs no guard and a notebook works.
"""

import collections
import functools
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import TypeVar

import loky
import psutil

from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.runtime.signals import stop_signals_blocked
from engine.runtime.startup import start_and_exit_quickly

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_CLIPS_FOR_PROCESSES = 500  # A process takes seconds to start, since it imports torch.
_MAX_THREADS = 8  # More only wait for the GIL.
_WORKER_BYTES = 600 * 2**20
_IDLE_S = 15  # Processes wait this long for the next stage of the work, and then end.
_CLIPS_PER_CALL = 4
_CALLS_PER_WORKER = 4  # That may be under way or finished, ahead of the reader. This bounds the memory.
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    "CUDA_VISIBLE_DEVICES": "",
    "LOKY_MAX_MEMORY_LEAK_SIZE": "2e9",  # Bytes. The default takes models and lexicons for a leak, and restarts.
    # Otherwise glibc returns each large array to the system, and the next one pays for its page faults again.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20),
}


def map_clips(
    work: Callable[[Item], Result],
    items: Iterable[Item],
    total: int,
    doing: str,
    progress: Progress,
    threads_only: bool = False,
) -> Generator[list[tuple[Item, Result]], None, None]:
    """Yield each item with `work(item)`, in order, in lists of all that are ready, so that one commit stores many.

    `work`, the items and the results must pickle. `items`, of which there are `total`, is read in the caller's thread,
    a little ahead. `doing` begins the progress message, as in "Checking clip".
    """
    if not total:
        return
    num_done = 0
    with ExitStack() as stack:
        try:
            progress(0.0, f"{doing} 1 of {total:,}")
            processes = None if threads_only or total < MIN_CLIPS_FOR_PROCESSES else _start_processes()
            num_workers = num_processes() if processes else min(_MAX_THREADS, loky.cpu_count())
            pool = processes or stack.enter_context(ThreadPoolExecutor(num_workers))
            call_size = _CLIPS_PER_CALL if processes else 1
            pending: collections.deque[tuple[list[Item], Future[list[Result]]]] = collections.deque()
            stack.callback(lambda: [future.cancel() for _, future in pending])
            remaining = iter(items)
            ready: list[tuple[Item, Result]] = []
            while True:
                # Threads wait for the first result, or each would load the same models and lexicons.
                max_pending = _CALLS_PER_WORKER * num_workers if processes or ready else 1
                while len(pending) < max_pending and (chunk := list(itertools.islice(remaining, call_size))):
                    pending.append((chunk, pool.submit(_apply, work, chunk)))
                if ready:
                    yield ready
                    num_done += len(ready)
                    progress(min(1.0, num_done / total), f"{doing} {min(total, num_done + 1):,} of {total:,}")
                if not pending:
                    return
                ready = []
                while pending and (not ready or pending[0][1].done()):
                    chunk, future = pending.popleft()
                    ready += zip(chunk, future.result(), strict=True)
        except BrokenExecutor as error:
            raise SwaraError(
                "A process that works on the clips has died, perhaps for lack of memory. What was done is kept. "
                "Try again, with fewer processes if need be: set LOKY_MAX_CPU_COUNT."
            ) from error


@functools.cache
def num_processes() -> int:
    """Return how many worker processes fit the cores that this process may use (affinity and cgroup), and memory."""
    return max(1, min(loky.cpu_count(), psutil.virtual_memory().available // _WORKER_BYTES))


def _start_processes() -> Executor | None:
    """Return the processes, or None where threads must do."""
    if num_processes() == 1:
        return None
    try:
        pool = loky.get_reusable_executor(
            num_processes(), timeout=_IDLE_S, initializer=set_up_worker, initargs=(os.getpid(),), env=_ENVIRONMENT
        )
        with stop_signals_blocked():  # The first call starts them.
            pool.submit(os.getpid)
    except (OSError, NotImplementedError, AssertionError):  # No semaphores here, or this is a daemonic process.
        return None
    return pool


def set_up_worker(parent_id: int) -> None:
    """Leave stopping to the parent, and end when that has gone, however it ended."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, args=[parent_id], daemon=True).start()
    start_and_exit_quickly()


def _exit_with_parent(parent_id: int) -> None:
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _apply(work: Callable[[Item], Result], chunk: list[Item]) -> list[Result]:
    return [work(item) for item in chunk]
