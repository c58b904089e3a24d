import functools
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
import torch
from hypothesis import settings

from engine.runtime.progress import ignore_progress
from engine.runtime.startup import start_and_exit_quickly
from tests.full_workspace import copy_into, made_once

pytest_plugins = ["tests.audio_fixtures", "tests.hub_fixtures", "tests.model_fixtures"]

ROOT = Path(__file__).parents[1]
SLOWEST_FIRST = [
    "api",
    "studio",
    "kinds",
    "training",
    "models",
    "corpus",
    "released",
    "voices",
    "speech",
    "cli",
    "upkeep",
    "jobs",
    "evaluation",
    "codecs",
]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
start_and_exit_quickly()


def group_of(item):
    """The folder right under tests/ that a test is in. Publishing needs what training has prepared."""
    if item.path.parent.name == "kinds":  # They have a studio of their own.
        return "kinds"
    if item.path.name == "test_publishing.py":
        return "training"
    return item.path.parent.relative_to(ROOT / "tests").as_posix().partition("/")[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share a process, and so its studio, models and prepared data. The slowest go first.

    A test that needs the recordings, an extra or a full workspace counts as slow. The others run on any computer.
    """
    order = {name: position for position, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: (order.get(group_of(item), len(order)), "restarts" in item.keywords))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        needs = {"shared", "judges", "peers", "random_weights", "f5_maker", "campplus", "full_original"}
        if needs.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def missing():
    """Skips a test for want of something, or fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWARA_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("SWARA_STOCK_VOICES", raising=False)
        patch.delenv("SWARA_WHISPER", raising=False)
        # Many tests expect the very same numbers twice, which a GPU does not give.
        patch.setenv("SWARA_DEVICE", os.environ.get("SWARA_DEVICE") or "cpu")
        patch.setenv("SWARA_SPEAKER_JUDGE", "resemblyzer")
        yield


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared(missing):
    folder = ROOT.parent / "shared"
    if not (folder / "speech").is_dir():
        missing("needs the recordings in ../shared/speech")
    return folder


@pytest.fixture(scope="session")
def judges(missing):
    if not all(map(importlib.util.find_spec, ("distillmos", "resemblyzer", "speechmos"))):
        missing("needs requirements-judges.txt, which `make test-all` installs")


@pytest.fixture(scope="session")
def peers(missing):
    if not all(map(importlib.util.find_spec, ("livekit", "nbclient", "spaces"))):
        missing("needs requirements-peers.txt, which `make test-all` installs")


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """A temporary folder that all the test processes share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture
def python(workspace):
    """Runs Python in a process of its own."""

    def run(*arguments, **environment):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, encoding="utf-8")

    return run


@pytest.fixture
def swara(python):
    """Runs the command in a process of its own."""
    return functools.partial(python, "-m", "engine")


@pytest.fixture
def torchrun(python):
    """Runs a program as two ranks."""
    flags = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    return functools.partial(python, "-m", "torch.distributed.run", *flags)


@pytest.fixture
def command(workspace, capsys):
    """Runs the command in this process, and returns its JSON, or its message if it refuses."""
    from engine.cli.main import main

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert status in (0, 2)
        return json.loads(printed.out) if status == 0 else printed.err

    return run


@pytest.fixture(scope="session")
def wait_for():
    """Waits until a job's state meets a condition, and fails if the job ends first."""

    def wait(job, condition):
        deadline = time.monotonic() + 300
        while not condition(state := job.state()):
            assert state.is_active and time.monotonic() < deadline, state
            time.sleep(0.05)
        return state

    return wait


@pytest.fixture(scope="session")
def worker_of():
    def find(job):
        found = [p for p in psutil.process_iter(["cmdline"]) if str(job.folder) in (p.info["cmdline"] or ())]
        return max(found, key=psutil.Process.create_time)  # On Windows, a venv's launcher is its parent.

    return find


@pytest.fixture(scope="session")
def training_home(tmp_path_factory):
    """One workspace for many tests, so that the clips are checked and aligned once."""
    return tmp_path_factory.mktemp("training")


@pytest.fixture
def train(training_home, one_speaker, monkeypatch, request):
    """Trains `finetune-debug` in this process, in a run named after the test. Samples and scores are asked for."""
    from engine.jobs.training_jobs import run_here
    from engine.training.judging import Judging
    from engine.training.tasks.f5.task import F5Task
    from engine.training.tasks.finetune.task import Finetune
    from engine.training.tasks.flow.task import FlowTask

    monkeypatch.setenv("SWARA_HOME", str(training_home))
    own_name = "".join(filter(str.isalnum, request.node.name))[-50:]

    def run(name="", preset="finetune-debug", samples=False, progress=ignore_progress, **choices):
        with monkeypatch.context() as patch:
            if not samples:
                for task in (Finetune, FlowTask, F5Task):
                    patch.setattr(task, "preview", lambda *_: None)
            if "judged_takes" not in choices:
                patch.setattr(Judging, "add", lambda *_: None)
            choices = {"data_dir": str(one_speaker), **choices}
            return run_here(own_name + name, preset, choices, progress, lambda _: None)

    return run


@pytest.fixture(scope="session")
def full_original(cloned, one_speaker, common_folder):
    return made_once(common_folder, cloned, one_speaker)


@pytest.fixture
def full(full_original, workspace):
    """A workspace with two of everything, as `tests/full_workspace.py` names them."""
    copy_into(full_original, workspace)
    return workspace


@pytest.fixture
def four_threads():
    """Gives torch four threads, however many cores there are."""
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)
