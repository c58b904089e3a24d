"""Which finished files a chapter is to have, and the manifest of those that it has."""

from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.stored_json import read_json

MANIFEST = ".made.json"


@dataclass(frozen=True)
class Output:
    """Which files to make."""

    format: str = "mp3"
    delivery: str = ""
    subtitle_format: str = "srt"
    keep_sound: bool = False
    with_subtitles: bool = False  # For a book. A text always has them.


@dataclass(frozen=True)
class FinishedFiles:
    output: Output
    sizes: dict[str, int]  # By name, the main file first.


def read_finished(folder: Path) -> FinishedFiles | None:
    """Return the finished files in a folder, if all are there at their full size."""
    try:
        made = read_json(FinishedFiles, folder / MANIFEST, None)
        return made if all((folder / name).stat().st_size == size for name, size in made.sizes.items()) else None
    except (SwaraError, OSError):
        return None
