"""`.slices.jsonl`, the journal that slicing keeps beside its clips: where each came from, and its ASR transcript.

It lets slicing resume, and it marks a transcript as a machine's for as long as nobody has changed it.
"""

import posixpath
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.journal import append_entries, read_entries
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


def read_journal(folder: Path) -> list[Slice]:
    """Return the slices that have been made in a folder, in order."""
    path = folder / JOURNAL
    slices = []
    for entry in read_entries(path):  # The slice of a torn line is made again.
        if isinstance(entry, dict) and isinstance(entry.get("format_version"), int):
            check_version(str(path), entry["format_version"], FORMAT_VERSION)
            with suppress(SwaraError):
                slices.append(check_shape(Slice, entry, str(path)))
    return slices


def add_to_journal(folder: Path, entry: Slice) -> None:
    """Add a slice, and wait until it is on the disk."""
    append_entries(folder / JOURNAL, [{"format_version": FORMAT_VERSION, **asdict(entry)}], sync=True)


def machine_transcripts(folder: Path) -> dict[str, str]:
    """Return what the recogniser wrote for each clip, by the name of its file."""
    return {posixpath.basename(entry.audio_file): entry.text for entry in read_journal(folder)}


def unfinished_recordings(folder: Path) -> list[Slice]:
    """Return the last slice of each recording that has more to come."""
    last_slices = {entry.recording: entry for entry in read_journal(folder)}
    return [entry for entry in last_slices.values() if not entry.is_last]
