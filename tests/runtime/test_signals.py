import sys

import pytest

PROGRAM = """
import multiprocessing, signal
from engine.runtime.signals import stop_signals_blocked

with stop_signals_blocked():
    pool = multiprocessing.get_context("spawn").Pool(1)
print(*sorted(map(int, pool.apply(signal.pthread_sigmask, (signal.SIG_BLOCK, [])))))
print(*signal.pthread_sigmask(signal.SIG_BLOCK, []))
pool.close()
pool.join()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="signals are blocked only on Linux")
def test_a_worker_starts_with_stop_signals_blocked_and_its_parent_gets_them_back(python):
    """That rests on multiprocessing's undocumented resource tracker, whose start unblocks them."""
    done = python("-c", PROGRAM)
    assert done.stdout == "2 15\n\n", done.stderr
