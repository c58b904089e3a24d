import signal

import pytest

from engine.jobs.training_jobs import job_of, run_here
from engine.progress import ignore_progress
from engine.training.runs import list_runs
from engine.training.tasks.finetune import Finetune
from engine.training.tasks.flow import FlowTask


@pytest.fixture(scope="session")
def training_home(tmp_path_factory):
    """One workspace for many tests, so that the clips are checked and aligned once."""
    return tmp_path_factory.mktemp("training")


@pytest.fixture
def train(training_home, one_speaker, monkeypatch, request):
    """Trains `finetune-debug` in this process, in a run named after the test. It makes no samples unless asked."""
    monkeypatch.setenv("SWARA_HOME", str(training_home))
    own_name = "".join(filter(str.isalnum, request.node.name))[-50:]

    def run(name="", preset="finetune-debug", samples=False, progress=ignore_progress, **choices):
        with monkeypatch.context() as patch:
            if not samples:
                for task in (Finetune, FlowTask):
                    patch.setattr(task, "preview", lambda *_: None)
            choices = {"data_dir": str(one_speaker), **choices}
            return run_here(own_name + name, preset, choices, progress, lambda _: None)

    return run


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
