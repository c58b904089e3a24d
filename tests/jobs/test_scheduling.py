import subprocess
import sys

import pytest

import engine
from engine.errors import Cancelled
from engine.jobs import scheduling
from engine.jobs.scheduling import PAUSED, each_in_foreground, in_foreground, is_foreground_busy, pausing_for_foreground
from engine.speech import synthesis

SPEAKING = """
from engine.jobs.scheduling import in_foreground
with in_foreground():
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def existing_workspace(workspace):
    workspace.mkdir()


def test_work_waits_while_another_process_speaks_and_goes_on_once_that_is_killed(monkeypatch):
    monkeypatch.setattr(scheduling, "_QUIET_S", 0.1)
    messages = []
    with subprocess.Popen([sys.executable, "-c", SPEAKING], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as speaker:
        speaker.stdout.readline()

        def progress(fraction, message):
            messages.append(message)
            if len(messages) == 4:
                speaker.kill()

        pausing_for_foreground(progress)(0.5, "Step 1")
    assert messages[:4] == [PAUSED] * 4 and messages[-1] == "Step 1"


def test_work_that_waits_can_be_stopped():
    def stop(fraction, message):
        raise Cancelled

    with in_foreground(), pytest.raises(Cancelled):
        pausing_for_foreground(stop)(0.5, "Step 1")


def test_a_reader_that_stalls_between_parts_pauses_nothing():
    parts = each_in_foreground(is_foreground_busy() for _ in range(2))
    assert next(parts) is True and not is_foreground_busy()


def test_speech_from_python_is_made_in_the_foreground(monkeypatch):
    seen = []
    monkeypatch.setattr(synthesis, "mark", lambda samples: seen.append(is_foreground_busy()) or samples)
    engine.speak("Hi.")
    list(engine.stream("Hi."))
    assert seen == [True, True]


def test_a_workspace_that_cannot_be_written_does_not_stop_speech(workspace):
    (workspace / "foreground").touch()
    assert list(each_in_foreground([1, 2])) == [1, 2]
