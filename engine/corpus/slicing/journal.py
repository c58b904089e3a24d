"""The record that slicing keeps beside its clips: where each came from, and what the recogniser made of it.

It lets slicing go on where it stopped, and it marks a transcript as a machine's for as long as nobody has changed it.
"""

import json
import os
import posixpath
from dataclasses import asdict, dataclass
from pathlib import Path

from engine.storage.versions import check_version

FORMAT_VERSION = 1
JOURNAL = ".slices.jsonl"


@dataclass(frozen=True)
class Slice:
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
    path = folder / JOURNAL
    slices = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            record = json.loads(line)
            check_version(str(path), record.pop("format_version"), FORMAT_VERSION)
            slices.append(Slice(**record))
        except (ValueError, TypeError, KeyError, AttributeError):
            continue  # A line that a kill cut short. Its slice is made again.
    return slices


def add_to_journal(folder: Path, entry: Slice) -> None:
    with (folder / JOURNAL).open("a", encoding="utf-8") as file:
        # The line break comes first, so that a line that was cut short spoils no other.
        file.write("\n" + json.dumps({"format_version": FORMAT_VERSION, **asdict(entry)}))
        file.flush()
        os.fsync(file.fileno())


def machine_transcripts(folder: Path) -> dict[str, str]:
    return {posixpath.basename(entry.audio_file): entry.text for entry in read_journal(folder)}
