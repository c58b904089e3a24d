import signal

import pytest

from engine.jobs.training_jobs import job_of
from engine.training.runs.folder import list_runs


@pytest.fixture
def stop_after():
    """Makes a progress callback that asks the run to stop, as Stop or a signal would. It ends one step later."""

    def callback(step, how="stop"):
        def watch(_, message):
            if message.startswith(f"Step {step} of") and how == "signal":
                signal.raise_signal(signal.SIGTERM)
            elif message.startswith(f"Step {step} of"):
                for run in list_runs():
                    job_of(run).stop()

        return watch

    return callback
