"""Runs one command in a process that is killed after some time, or just before one of its changes to a file."""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.cli.main import main as swara

_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir")
# Forked from a server that has these, a command starts at once. So kills fall in its work, and not in its imports.
_PRELOADED = [
    "benchmarks.kills.process",
    "engine.training.tasks.finetune.refining",
    "engine.jobs.chapter_jobs",
    "transformers.models.wav2vec2.modeling_wav2vec2",
    "transformers.models.whisper.modeling_whisper",
]


@dataclass(frozen=True)
class Ending:
    exit_code: int | None
    duration_s: float
    num_changes: int  # To files and folders. It is known only if the command was not killed.
    printed: Any
    log: str

    @property
    def was_killed(self) -> bool:
        return self.exit_code == -signal.SIGKILL


def run(arguments: Sequence[str], folder: Path, after_s: float | None = None, at_change: int | None = None) -> Ending:
    """Run a command in `folder`, which holds its workspace `home` and its temporary folder `tmp`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    with tempfile.TemporaryDirectory() as scratch:
        reports = Path(scratch)
        process = context.Process(target=_command, args=[arguments, folder, reports, at_change])
        process.start()
        started = time.monotonic()
        process.join(after_s)
        process.kill()
        process.join()
        duration_s = time.monotonic() - started
        log = "".join(path.read_text(errors="replace") for path in reports.glob("stderr"))
        if process.exitcode:
            return Ending(process.exitcode, duration_s, 0, None, log)
        printed = json.loads((reports / "stdout").read_bytes())
        return Ending(0, duration_s, int((reports / "changes").read_text()), printed, log)


def _command(arguments: Sequence[str], folder: Path, reports: Path, at_change: int | None) -> None:
    os.chdir(folder)
    os.environ["SWARA_HOME"] = str(folder / "home")
    tempfile.tempdir = str(folder / "tmp")
    for name, stream in (("stdout", sys.stdout), ("stderr", sys.stderr)):
        os.dup2(os.open(reports / name, os.O_WRONLY | os.O_CREAT), stream.fileno())
    num_changes = 0

    def count(event: str, details: tuple[Any, ...]) -> None:
        nonlocal num_changes
        if event in _CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            num_changes += 1
            if num_changes == at_change:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)
    status = swara([*arguments, "--json"])
    at_change = None
    (reports / "changes").write_text(str(num_changes))
    sys.exit(status)
