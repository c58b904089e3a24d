"""The tasks of `make` and `make.py`."""

import argparse
import os
import signal
import subprocess
import sys
from pathlib import Path

from scripts.environment import ROOT, SetupError, create_venv, install, venv_python
from scripts.locking import write_lock

_TASKS = {
    "run": "start the studio",
    "install": "only set up what `run` needs",
    "test": "run the quick tests",
    "test-all": "run the slow tests too",
    "lint": "run ruff, mypy and the import contracts",
    "lock": "write requirements.lock again",
}
_PYTEST = ["-m", "pytest", "--numprocesses", "2", "--dist", "loadgroup", "--no-loadscope-reorder"]
_LINTERS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])


def main() -> int:
    about = "; ".join(f"{name}: {purpose}" for name, purpose in _TASKS.items())
    parser = argparse.ArgumentParser(prog="make.py", description="Set up .venv, and run a task in it.")
    parser.add_argument("task", choices=_TASKS, help=about)
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="passed on to the studio, pytest or uv")
    arguments = parser.parse_args()
    try:
        return _do(arguments.task, arguments.flags)
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _do(task: str, flags: list[str]) -> int:
    if task == "run":
        install("run")
        return _become_python(["app.py", *flags])
    if task == "test":
        install("test")
        return _test(["-m", "not slow", *flags])
    if task == "test-all":
        install("all")
        return _test(flags)
    if task == "lint":
        install("test")
        return _lint()
    if task == "lock":
        create_venv()
        write_lock(flags)
    else:
        install("run")
    return 0


def _test(flags: list[str]) -> int:
    os.environ["OMP_NUM_THREADS"] = "1"  # Each of the two test processes has a core.
    return _become_python([*_PYTEST, *flags])


def _lint() -> int:
    programs = Path(venv_python()).parent
    statuses = [subprocess.run([programs / name, *flags], cwd=ROOT).returncode for name, *flags in _LINTERS]
    return 1 if any(statuses) else 0


def _become_python(arguments: list[str]) -> int:
    """Hand over to the Python of .venv, so that Ctrl+C and other signals are its to deal with."""
    command = [venv_python(), *arguments]
    os.chdir(ROOT)
    if sys.platform != "win32":  # There, exec returns to the prompt while the program goes on.
        os.execv(command[0], command)
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.run(command).returncode
