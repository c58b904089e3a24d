"""The last results of the Speak tab. Each is a folder in the workspace's `results`, with its audio and what it says."""

import dataclasses
import json
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.storage.atomic import creating_folder
from engine.storage.files import erase, remove_folder
from engine.storage.stored_json import read_json
from engine.storage.workspace import workspace_root

FORMAT_VERSION = 1
MAX_RESULTS = 50
_RECORD = "result.json"


@dataclass(frozen=True)
class Result:
    key: str  # When it was made, in nanoseconds.
    text: str
    voice: str
    controls: Controls
    file_name: str

    @property
    def audio(self) -> Path:
        return _folder() / self.key / self.file_name

    @property
    def made_at(self) -> float:
        return int(self.key) / 1e9


def keep_result(audio: Path, text: str, voice: str, controls: Controls) -> Result:
    """Store a copy of a take. The oldest results go, to leave `MAX_RESULTS`."""
    result = Result(str(time.time_ns()), text, voice, controls, audio.name)
    with creating_folder(result.audio.parent) as folder:
        shutil.copyfile(audio, folder / audio.name)
        record = {"format_version": FORMAT_VERSION, **dataclasses.asdict(result)}
        (folder / _RECORD).write_text(json.dumps(record), encoding="ascii")
    for oldest in _folders()[MAX_RESULTS:]:
        erase(oldest)
    return result


def list_results() -> list[Result]:
    """Return the results that can be read, the newest first."""
    results = []
    for folder in _folders():
        with suppress(SwaraError):
            results.append(read_json(Result, folder / _RECORD, FORMAT_VERSION))
    return [result for result in results if result.audio.is_file()]


def find_result(key: str | None) -> Result | None:
    return next((result for result in list_results() if result.key == key), None)


def delete_result(key: str | None) -> None:
    if result := find_result(key):
        remove_folder(result.audio.parent)


def _folders() -> list[Path]:
    return sorted(_folder().glob("[0-9]*"), reverse=True)


def _folder() -> Path:
    return workspace_root() / "results"
