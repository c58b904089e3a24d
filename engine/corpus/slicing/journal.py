"""The record that slicing keeps beside its clips: where each came from, and what the recogniser made of it.

It lets slicing go on where it stopped, and it marks a transcript as a machine's for as long as nobody has changed it.
"""

import json
import os
import posixpath
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import BaseModel

from engine.errors import SwaraError
from engine.storage.stored_json import check_shape, check_version

FORMAT_VERSION = 1
JOURNAL = ".slices.jsonl"


@dataclass(frozen=True)
class Slice:
    """One clip that was cut from a recording."""

    audio_file: str
    text: str
    speaker: str
    language: str
    recording: str  # A hash of the recording's bytes.
    recording_name: str
    start_s: float
    end_s: float
    is_last: bool


class _Line(BaseModel, extra="allow"):
    """A whole line of the journal, of any version."""

    format_version: int


def read_journal(folder: Path) -> list[Slice]:
    """Return the slices that have been made in a folder, in order."""
    path = folder / JOURNAL
    if not path.is_file():
        return []
    slices = []
    for data in path.read_bytes().splitlines():
        try:
            line = _Line.model_validate(json.loads(data))
        except ValueError:
            continue  # A line that a kill cut short. Its slice is made again.
        check_version(str(path), line.format_version, FORMAT_VERSION)
        with suppress(SwaraError):
            slices.append(check_shape(Slice, line.model_extra, str(path)))
    return slices


def add_to_journal(folder: Path, entry: Slice) -> None:
    """Add a slice, and wait until it is on the disk."""
    with (folder / JOURNAL).open("a", encoding="utf-8") as file:
        # The line break comes first, so that a line that was cut short spoils no other.
        file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, **asdict(entry)}))
        file.flush()
        os.fsync(file.fileno())


def machine_transcripts(folder: Path) -> dict[str, str]:
    """Return what the recogniser wrote for each clip, by the name of its file."""
    return {posixpath.basename(entry.audio_file): entry.text for entry in read_journal(folder)}


def unfinished_recordings(folder: Path) -> list[Slice]:
    """Return the last slice of each recording that has more to come."""
    last_slices = {entry.recording: entry for entry in read_journal(folder)}
    return [entry for entry in last_slices.values() if not entry.is_last]
