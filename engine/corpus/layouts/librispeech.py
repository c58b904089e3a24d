"""LibriSpeech: folders of subset, speaker and chapter, with a `.trans.txt` in each chapter."""

import functools
from collections.abc import Iterator
from pathlib import Path

from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row


def _recognise(folder: Folder) -> list[str]:
    """Find a chapter's transcripts. A table that someone has put beside them is read in their place."""
    names = [name for name in folder.files if name.lower().endswith(".trans.txt")]
    if names and (folder.chosen_file or not folder.tables):
        return names
    return []


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    path = folder.path / name
    top = path.parents[min(3, len(path.parents) - 1)]  # SPEAKERS.TXT lies above subset/speaker/chapter.
    may_read_top = top.is_relative_to(locator.root) or not locator.confined
    genders = _read_genders(top / "SPEAKERS.TXT") if may_read_top else {}
    for number, line in numbered_lines(path):
        clip_id, *text = line.split(maxsplit=1)
        speaker = clip_id.partition("-")[0]
        fields = {"audio": clip_id, "text": "".join(text), "speaker": speaker, "gender": genders.get(speaker, "")}
        yield locator.row(folder.source(name), number, fields)


@functools.lru_cache(maxsize=4)
def _read_genders(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    rows = [line.split("|") for _, line in numbered_lines(path)]
    return {row[0].strip(): row[1] for row in rows if len(row) > 1}


LIBRISPEECH = Layout("LibriSpeech", _recognise, _read, covers_subfolders=False)
