"""Backs a run up on the Hub in the background, within a quota, and restores it on another machine."""

import dataclasses
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from engine.checkpoints.checkpoint import MODEL, PIN, Checkpoint, Checkpoints, DamagedCheckpoint
from engine.checkpoints.hub_copy import (
    CHECKPOINT_FILES,
    CONFIG,
    LOG,
    METRICS,
    SAMPLE,
    HubCopy,
    Pointer,
    Status,
    checkpoint_file,
    forget_unfetched,
    read_pointer,
    step_of,
    steps_with,
)
from engine.errors import SwaraError
from engine.hub.downloads import hub_client
from engine.hub.errors import describe_failure, explaining_failure, retrying
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.atomic import write_bytes
from engine.storage.files import temporary_path

REPORT_EVERY_S = 180.0  # The Hub limits the commits of an hour.
_NUM_KEPT = 3  # Checkpoints besides the pinned. There is one more while it is uploaded.


class Backup:
    """One run's copy in a private repository. A thread uploads, so training never waits for the Hub."""

    def __init__(self, repo: str, run_folder: Path, say: Callable[[str], None]) -> None:
        self.repo = repo
        self.run_folder = run_folder
        self.say = say
        self.checkpoints = Checkpoints(run_folder / "checkpoints")
        self.problem: str | None = None  # Why the last upload failed, if it did.
        self._state = Pointer("", [], None, writer=secrets.token_hex(4), status="running")
        self._has_written = False
        self._has_garbage = True  # An earlier session may have been killed before it freed the storage.
        self._changed = threading.Condition()
        self._num_asked = 0
        self._num_done = 0

    def restore(self, progress: Progress = ignore_progress) -> Checkpoint | None:
        """Fetch the newest healthy checkpoint and the best one. Return None only if the Hub says that it has none."""
        try:
            pointer = retrying(partial(read_pointer, self.repo, self.run_folder.name))
        except Exception as error:
            raise SwaraError(
                f"Cannot tell whether {self.repo} has a backup of this run: {describe_failure(error)}. "
                "Try again, or give --resume none to start from step 0 whatever it has."
            ) from None
        if pointer is None or not pointer.steps:
            return None
        copy = HubCopy(self.repo, self.run_folder.name, pointer.run_id)
        with explaining_failure(f"Cannot fetch the backup from {self.repo}"):
            copy.mirror_checkpoints(retrying(copy.list_files), self.checkpoints)
            records = copy.read([METRICS, LOG])
        self._adopt(records)
        newest = self.checkpoints.newest_healthy(self.say, progress)
        if newest is None:
            raise SwaraError(f"No checkpoint of this run in {self.repo} is whole. --resume none starts from step 0.")
        if best := self.checkpoints.best():
            with suppress(DamagedCheckpoint):
                best.fetch(MODEL, progress)
        return newest

    def _adopt(self, records: dict[str, bytes]) -> None:
        """Take the backup's metrics, and put its log before what has been logged here."""
        write_bytes(self.run_folder / METRICS, records.get(METRICS, b""))
        log = self.run_folder / LOG
        own = log.read_bytes() if log.exists() else b""
        if not own.startswith(records.get(LOG, b"")):
            log.write_bytes(records[LOG] + own)  # In place, since the worker's output is appended to this very file.

    def begin(self, run_id: str) -> None:
        """Start the thread, which uploads now, after each `request`, and every few minutes until `finish`."""
        self._state = dataclasses.replace(self._state, run_id=run_id)
        self.request()
        threading.Thread(target=self._serve, daemon=True).start()

    def report(self, fraction: float, message: str) -> None:
        """Note how far the run is, for those who follow it."""
        self._state = dataclasses.replace(self._state, fraction=fraction, message=message)

    def request(self) -> None:
        """Bring the Hub up to date, without waiting for it."""
        with self._changed:
            self._num_asked += 1
            self._changed.notify_all()

    def finish(self, status: Status, message: str) -> None:
        """Request the last upload, which says how the run has ended."""
        with self._changed:
            self._state = dataclasses.replace(self._state, status=status, message=message)
            self.request()

    def wait(self, timeout_s: float) -> bool:
        """Wait for the uploads that were requested. Return whether all have ended, even if by failing."""
        with self._changed:
            return self._changed.wait_for(lambda: self._num_done == self._num_asked, timeout_s)

    def _serve(self) -> None:
        is_last = False
        while not is_last:
            with self._changed:
                self._changed.wait_for(lambda: self._num_done < self._num_asked, REPORT_EVERY_S)
                asked, is_last = self._num_asked, self._state.status != "running"
            try:
                retrying(self._upload_what_is_new)
                self.problem = None
            except Exception as error:
                said, self.problem = self.problem, describe_failure(error)
                if self.problem != said:
                    self.say(f"The backup to {self.repo} failed: {self.problem}. It is tried again at each save.")
            with self._changed:
                self._num_done = asked
                self._changed.notify_all()

    def _upload_what_is_new(self) -> None:
        """Upload those of the newest, the best and the pinned that the Hub lacks, a commit each, and the records."""
        self._check_repository()
        copy = HubCopy(self.repo, self.run_folder.name, self._state.run_id)
        kept = self.checkpoints.readable()
        wanted = [*kept[-1:], self.checkpoints.best(), *(checkpoint for checkpoint in kept if checkpoint.is_pinned)]
        on_hub = steps_with(copy.list_files(), *CHECKPOINT_FILES)
        lacking = {x.step: x for x in wanted if x and x.step not in on_hub and all(map(x.has, CHECKPOINT_FILES))}
        uploads: list[Checkpoint | None] = [*lacking.values()]
        for checkpoint in uploads or [None]:
            with suppress(Exception):  # A new checkpoint matters more than the quota.
                self._free_storage(copy)
            self._commit(copy, checkpoint)
        with explaining_failure("the checkpoints are there, but old ones still use the quota"):
            retrying(partial(self._free_storage, copy))

    def _check_repository(self) -> None:
        client = hub_client()
        client.create_repo(self.repo, private=True, exist_ok=True)
        if client.repo_info(self.repo).private is False:
            raise SwaraError("the repository is public, and a backup goes only to a private one")

    def _free_storage(self, copy: HubCopy) -> None:
        if self._has_garbage:
            copy.free_storage()
            self._has_garbage = False

    def _commit(self, copy: HubCopy, checkpoint: Checkpoint | None) -> None:
        """Send a checkpoint, the records and the pointer, and delete the checkpoints that are no longer kept."""
        before = read_pointer(self.repo, copy.name)
        own = before if before and before.run_id == copy.run_id else None
        if own and self._has_written and own.writer != self._state.writer:
            raise SwaraError("another computer has resumed this run, and the backup is now that one's")
        files = copy.list_files()
        steps = steps_with(files, *CHECKPOINT_FILES) | ({checkpoint.step} if checkpoint else set())
        pins = steps_with(files, PIN) | {x.step for x in self.checkpoints.readable() if x.is_pinned and x.step in steps}
        spared = [] if own is None else own.steps if own.spared is None else own.spared
        best = self.checkpoints.best()
        best_step = best.step if best and best.step in steps else own.best if own else None
        kept = {*self._steps_to_keep(steps, best_step), *pins, *spared}

        pointer: Pointer | None = dataclasses.replace(
            self._state, steps=sorted(steps & kept), best=best_step, spared=spared, reported_at=time.time()
        )
        if before and not own and max(before.steps, default=0) > max(steps, default=0):
            pointer = None
        deleted = [file for file in files if step_of(file) not in (None, *kept)]
        added = self._records(files) | {checkpoint_file(step, PIN): b"" for step in pins - steps_with(files, PIN)}
        with temporary_path(self.run_folder) as staging:
            added |= _linked(checkpoint, staging) if checkpoint else {}
            self._has_garbage |= bool(deleted)
            copy.commit(added, deleted, pointer)
        self._has_written |= pointer is not None
        forget_unfetched(self.checkpoints, kept)
        if checkpoint and pointer:
            self.say(f"Step {checkpoint.step:,} is backed up in {self.repo}.")
        elif checkpoint:
            self.say(f"{self.repo} holds a longer run of this name, so a new machine would go on from that one.")

    def _steps_to_keep(self, steps: set[int], best_step: int | None) -> list[int]:
        """Return the newest, the best, this computer's newest if it is behind, and then the next newest."""
        newest_first = sorted(steps, reverse=True)
        own_newest = [step for step in newest_first if step <= self.checkpoints.last_step()][:1]
        by_worth = dict.fromkeys([*newest_first[:1], best_step, *own_newest, *newest_first])
        return [step for step in by_worth if step is not None and step in steps][:_NUM_KEPT]

    def _records(self, sizes_on_hub: dict[str, int]) -> dict[str, Path | bytes]:
        """Return the run's config, the whole lines of its metrics and log, and the samples that the Hub lacks."""
        records: dict[str, Path | bytes] = {}
        for name in (CONFIG, METRICS, LOG):
            with suppress(FileNotFoundError):
                data = (self.run_folder / name).read_bytes()
                records[name] = data[: data.rfind(b"\n") + 1]
        for path in self.run_folder.glob("samples/*/*"):
            file = path.relative_to(self.run_folder).as_posix()
            if SAMPLE.fullmatch(file) and sizes_on_hub.get(file) != path.stat().st_size:
                records[file] = path
        return records


def _linked(checkpoint: Checkpoint, folder: Path) -> dict[str, Path | bytes]:
    """Link a checkpoint's files into a new folder, where pruning cannot take them away. Return them by their paths."""
    folder.mkdir()
    for name in CHECKPOINT_FILES:
        try:
            os.link(checkpoint.folder / name, folder / name)
        except OSError:  # Not every file system has links.
            shutil.copyfile(checkpoint.folder / name, folder / name)
    return {checkpoint_file(checkpoint.step, name): folder / name for name in CHECKPOINT_FILES}
