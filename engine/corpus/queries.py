"""Reads clips out of the index: a page of the table, one clip, the rows left out, or a clean export."""

import re
import sqlite3
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.corpus.checks.faults import BITS, FAULTS, USABLE
from engine.corpus.dataset import Dataset
from engine.corpus.metadata_file import COLUMNS, write_metadata
from engine.corpus.readers.rows import Rejected
from engine.errors import SwaraError

PAGE_SIZE = 25
_COUNTED_AHEAD = 10_000  # A search stops counting this far past the page.
_MAX_SEARCH_WORDS = 12
_VIEWS = {
    "all": "TRUE",
    "flagged": f"flags & {FAULTS} AND NOT excluded",
    "clean": f"NOT flags & {FAULTS} AND NOT excluded",
    "excluded": "excluded",
} | {name: f"flags & {bit} AND NOT excluded" for name, bit in BITS.items()}
_LEFT_OUT = """
    SELECT source, line, reason FROM rejected
    UNION ALL SELECT source, line, problem FROM clips WHERE problem IS NOT NULL"""


@dataclass(frozen=True)
class Filter:
    view: str = "all"  # all, flagged, clean, excluded, or the name of a check
    search: str = ""  # The beginnings of words in the text, speaker or file name.

    @property
    def words(self) -> str:
        """The search for the full-text index, with every word quoted so that none is an operator."""
        text = unicodedata.normalize("NFC", self.search)
        words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split()
        return " ".join(f'"{word}"*' for word in words[:_MAX_SEARCH_WORDS])

    def as_sql(self, scan: bool = False) -> tuple[str, list[object]]:
        """With `scan`, SQLite is kept from looking each match up, which is slower than a scan when many match."""
        if self.view not in _VIEWS:
            raise SwaraError(f"There is no view called {self.view!r}.")
        where = f"problem IS NULL AND {_VIEWS[self.view]}"
        if not self.words:
            # A search with no letters must show nothing: "Exclude all shown" would otherwise take every clip.
            return (f"{where} AND FALSE" if re.search(r"\S", self.search) else where), []
        return f"{where} AND {'+' if scan else ''}id IN (SELECT rowid FROM words WHERE words MATCH ?)", [self.words]


@dataclass(frozen=True)
class Page:
    clips: list[sqlite3.Row]
    number: int  # From 0.
    total: int
    has_more: bool  # There are more matches than `total`.


def read_page(dataset: Dataset, shown: Filter, number: int = 0) -> Page:
    """Return a page of clips, worst first. A page past the end gives the last one."""
    with dataset.index() as index:
        number, limit, scan = max(0, number), -1, True
        if shown.words:
            limit = number * PAGE_SIZE + _COUNTED_AHEAD
            matches = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
            scan = index.execute(matches, [shown.words, 4 * _COUNTED_AHEAD]).fetchone()[0] == 4 * _COUNTED_AHEAD
        where, values = shown.as_sql(scan)
        ids = f"SELECT id FROM clips {'INDEXED BY worst_first' if scan else ''} WHERE {where}"
        order = "ORDER BY severity DESC, id"
        if shown.words:
            found = [row[0] for row in index.execute(f"{ids} {order} LIMIT ?", [*values, limit])]
            total = len(found)
        else:
            (total,) = index.execute(f"SELECT count(*) FROM ({ids})").fetchone()
        number = min(number, max(0, total - 1) // PAGE_SIZE)
        if shown.words:
            found = found[number * PAGE_SIZE :][:PAGE_SIZE]
        else:
            found = [
                row[0] for row in index.execute(f"{ids} {order} LIMIT ? OFFSET ?", [PAGE_SIZE, number * PAGE_SIZE])
            ]
        clips = index.execute(f"SELECT * FROM clips WHERE id IN ({', '.join('?' * len(found))}) {order}", found)
        return Page(clips.fetchall(), number, total, has_more=total == limit)


def read_clip(dataset: Dataset, clip_id: int) -> sqlite3.Row:
    with dataset.index() as index:
        clip = index.execute("SELECT * FROM clips WHERE id = ?", [clip_id]).fetchone()
    if clip is None:
        raise SwaraError("That clip is no longer in the dataset.")
    return clip


def kept_clips(dataset: Dataset) -> Iterator[sqlite3.Row]:
    """Yield the clips that can be read and are not excluded, in the order of the user's files."""
    with dataset.index() as index:
        yield from index.execute("SELECT * FROM clips WHERE problem IS NULL AND NOT excluded ORDER BY source, line")


def left_out(dataset: Dataset, with_excluded: bool = False) -> Iterator[Rejected]:
    excluded = """
        UNION ALL SELECT source, line, audio_file || ' was excluded in the Dataset tab.' FROM clips
        WHERE excluded AND problem IS NULL"""
    with dataset.index() as index:
        yield from map(Rejected._make, index.execute(f"{_LEFT_OUT} {excluded if with_excluded else ''} ORDER BY 1, 2"))


def export_metadata(dataset: Dataset, path: Path) -> int:
    """Write the clips that are fit to train on, with their edits, and return how many there are."""
    with dataset.index() as index:
        return write_metadata(
            path, index.execute(f"SELECT {', '.join(COLUMNS)} FROM clips WHERE {USABLE} ORDER BY source, line")
        )
