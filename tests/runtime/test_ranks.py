import sys
from pathlib import Path

import pytest

SCRIPT = """
from pathlib import Path
from engine.runtime.ranks import joined_ranks

def gloo_threads():
    return sum("gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))

with joined_ranks() as ranks:
    import torch.distributed.nn  # As transformers does, when a model is loaded.
    assert ranks.sum([1]) == [2] and gloo_threads() > 0
assert gloo_threads() == 0
"""


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="names threads through /proc")
def test_no_thread_of_the_group_is_left_to_abort_a_rank_as_it_exits(torchrun):
    done = torchrun("--no-python", sys.executable, "-c", SCRIPT)
    assert done.returncode == 0, done.stderr
