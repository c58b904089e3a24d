"""Keeps worker processes alive through a signal that is meant for their parent, which needs them until it has saved.

A scheduler or Ctrl+C signals every process of a job, and torch fails the step in hand as soon as a worker dies.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker

_STOPS = {signal.SIGTERM, signal.SIGINT}


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    """Have the processes that are started in this block begin with SIGTERM and SIGINT blocked, on Linux."""
    if sys.platform != "linux":
        yield
        return
    resource_tracker.ensure_running()  # Starting it would unblock them.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def ignore_signals_not_from_parent(worker_id: int) -> None:
    """Let only its parent stop this DataLoader worker. It also ends by itself once its parent has gone."""
    if sys.platform == "linux":
        threading.Thread(target=_wait_for_parent, daemon=True).start()
    elif sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:  # macOS cannot say who sent a signal, so the worker leaves the group that is signalled.
        os.setpgid(0, 0)


def _wait_for_parent() -> None:
    while signal.sigwaitinfo(_STOPS).si_pid != os.getppid():
        pass
    os._exit(0)
