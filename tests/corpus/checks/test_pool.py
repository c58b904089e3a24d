import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from engine.corpus.checks import pool
from engine.errors import SwaraError
from engine.runtime.progress import ignore_progress

# It has no `__main__` guard.
SCRIPT = """
import os, time
from engine.corpus.checks import pool
pool.num_processes = lambda: 2
for batch in pool.map_clips(lambda _: time.sleep(0.02) or os.getpid(), range(10_000), 10_000, "", lambda *_: None):
    print(batch[0][1], flush=True)
"""


@pytest.fixture(autouse=True)
def two_processes(monkeypatch):
    monkeypatch.setattr(pool, "num_processes", lambda: 2)


def process_ids(num_items):
    batches = pool.map_clips(lambda _: os.getpid(), range(num_items), num_items, "Clip", ignore_progress)
    return {process_id for batch in batches for _, process_id in batch}


def test_only_many_clips_go_to_processes():
    assert process_ids(10) == {os.getpid()}
    assert os.getpid() not in process_ids(pool.MIN_CLIPS_FOR_PROCESSES)


def test_results_come_in_order_and_items_are_read_only_a_little_ahead():
    items = iter(range(100_000))
    batch = next(pool.map_clips(lambda number: -number, items, 100_000, "Clip", ignore_progress))
    assert batch == [(number, -number) for number in range(len(batch))]
    assert next(items) < 100


def test_a_worker_that_dies_is_reported_and_the_next_work_gets_new_ones():
    with pytest.raises(SwaraError, match="has died"):
        list(pool.map_clips(os._exit, [1], pool.MIN_CLIPS_FOR_PROCESSES, "Clip", ignore_progress))
    assert os.getpid() not in process_ids(pool.MIN_CLIPS_FOR_PROCESSES)


def test_the_workers_of_a_script_end_when_it_is_killed(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, env=environment) as script:
        worker = psutil.Process(int(script.stdout.readline()))
        worker.parent().kill()
        script.communicate(timeout=30)  # The pipe closes once every process that inherited it has ended.
    assert worker.pid != script.pid and script.returncode != 0
