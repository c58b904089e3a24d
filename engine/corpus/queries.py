"""Reads clips out of the index: a page of the table, one clip, the rows left out, or a sample that identifies them.

That sample is the sizes and checksums of some clips, which no rename, move or namesake changes.
"""

import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from engine.corpus.checks.faults import BITS, FAULTS, USABLE
from engine.corpus.dataset import Dataset
from engine.corpus.readers.rows import Rejected
from engine.errors import SwaraError
from engine.storage.integrity import file_checksum

PAGE_SIZE = 25
_COUNTED_AHEAD = 10_000  # A search stops counting this far past the page.
_MANY_MATCHES = 40_000  # From here on, a scan of the clips is quicker than looking each match up.
_MAX_SEARCH_WORDS = 12
_NUM_SAMPLED = 24
_MAX_CANDIDATES = 5000  # Of files that have the size of a sampled one.
_MIN_FOUND = 0.25  # Of the sample. The others may have been deleted or mended since.
_VIEWS = {
    "all": "TRUE",
    "flagged": f"flags & {FAULTS} AND NOT excluded",
    "clean": f"NOT flags & {FAULTS} AND NOT excluded",
    "excluded": "excluded",
} | {name: f"flags & {bit} AND NOT excluded" for name, bit in BITS.items()}
_WORST_FIRST = "ORDER BY severity DESC, id"
_LEFT_OUT = """
    SELECT source, line, reason FROM rejected
    UNION ALL SELECT source, line, problem FROM clips WHERE problem IS NOT NULL"""


@dataclass(frozen=True)
class Filter:
    """Which clips the table shows."""

    view: str = "all"  # all, flagged, clean, excluded, or the name of a check
    search: str = ""  # The beginnings of words in the text, speaker or file name.

    @property
    def words(self) -> str:
        """The search for the full-text index, with every word quoted so that none is an operator."""
        text = unicodedata.normalize("NFC", self.search)
        words = "".join(char if unicodedata.category(char)[0] in "LMN" else " " for char in text).split()
        return " ".join(f'"{word}"*' for word in words[:_MAX_SEARCH_WORDS])

    def as_sql(self, scan: bool = False) -> tuple[str, list[object]]:
        """Return a condition on `clips`, and its values. With `scan`, SQLite is kept from looking each match up."""
        if self.view not in _VIEWS:
            raise SwaraError(f"There is no view called {self.view!r}.")
        where = f"problem IS NULL AND {_VIEWS[self.view]}"
        if self.words:
            column = "+id" if scan else "id"  # SQLite uses no index for an expression.
            return f"{where} AND {column} IN (SELECT rowid FROM words WHERE words MATCH ?)", [self.words]
        if self.search.strip():
            # A search with no letters must show nothing: "Exclude all shown" would otherwise take every clip.
            return f"{where} AND FALSE", []
        return where, []


@dataclass(frozen=True)
class Page:
    """One page of the clips that a filter shows."""

    clips: list[sqlite3.Row]
    number: int  # From 0.
    total: int
    has_more: bool  # There are more matches than `total`.


def read_page(dataset: Dataset, shown: Filter, number: int = 0) -> Page:
    """Return a page of clips, worst first. A page past the end gives the last one."""
    number = max(0, number)
    with dataset.index() as index:
        if shown.words:
            return _page_of_search(index, shown, number)
        where, _ = shown.as_sql()
        clips = f"FROM clips INDEXED BY worst_first WHERE {where}"
        (total,) = index.execute(f"SELECT count(*) {clips}").fetchone()
        number = min(number, _last_page(total))
        rows = index.execute(f"SELECT id {clips} {_WORST_FIRST} LIMIT ? OFFSET ?", [PAGE_SIZE, number * PAGE_SIZE])
        return Page(_clips_by_id(index, [row["id"] for row in rows]), number, total, has_more=False)


def _page_of_search(index: sqlite3.Connection, shown: Filter, number: int) -> Page:
    count_matches = "SELECT count(*) FROM (SELECT 1 FROM words WHERE words MATCH ? LIMIT ?)"
    (num_matches,) = index.execute(count_matches, [shown.words, _MANY_MATCHES]).fetchone()
    scan = num_matches == _MANY_MATCHES
    where, values = shown.as_sql(scan)
    table = "clips INDEXED BY worst_first" if scan else "clips"
    limit = number * PAGE_SIZE + _COUNTED_AHEAD
    rows = index.execute(f"SELECT id FROM {table} WHERE {where} {_WORST_FIRST} LIMIT ?", [*values, limit])
    ids = [row["id"] for row in rows]
    number = min(number, _last_page(len(ids)))
    on_page = ids[number * PAGE_SIZE : (number + 1) * PAGE_SIZE]
    return Page(_clips_by_id(index, on_page), number, len(ids), has_more=len(ids) == limit)


def _last_page(num_clips: int) -> int:
    return max(0, num_clips - 1) // PAGE_SIZE


def _clips_by_id(index: sqlite3.Connection, ids: list[int]) -> list[sqlite3.Row]:
    marks = ", ".join("?" * len(ids))
    return index.execute(f"SELECT * FROM clips WHERE id IN ({marks}) {_WORST_FIRST}", ids).fetchall()


def read_clip(dataset: Dataset, clip_id: int) -> sqlite3.Row:
    """Return a clip's row of the index."""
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
    """Yield the rows that are not clips or cannot be read, in the order of the user's files."""
    query = _LEFT_OUT
    if with_excluded:
        query += """
            UNION ALL SELECT source, line, audio_file || ' was excluded in the Dataset tab.' FROM clips
            WHERE excluded AND problem IS NULL"""
    with dataset.index() as index:
        for row in index.execute(f"{query} ORDER BY 1, 2"):
            yield Rejected(*row)


def sample_clips(dataset: Dataset, speaker: str | None) -> str:
    """Return the size and checksum of some usable clips, of one speaker or of all."""
    query = f"SELECT audio_file, size FROM clips WHERE {USABLE} AND audio_hash IS NOT NULL AND ? IN ('', speaker)"
    with dataset.index() as index:
        clips = index.execute(f"{query} ORDER BY audio_hash LIMIT ?", [speaker or "", _NUM_SAMPLED]).fetchall()
    return " ".join(filter(None, (_size_and_checksum(dataset, *clip) for clip in clips)))


def speakers_of_sample(dataset: Dataset, sample: str) -> Counter[str]:
    """Count who speaks the sampled clips in a dataset. It is empty if that is not the dataset of the sample."""
    wanted = set(sample.split())
    missing = set(wanted)
    sizes = [key.partition(":")[0] for key in wanted]
    query = f"SELECT audio_file, size, speaker FROM clips WHERE size IN ({', '.join('?' * len(sizes))})"
    speakers: Counter[str] = Counter()
    with dataset.index() as index:
        for audio_file, size, speaker in index.execute(f"{query} ORDER BY audio_hash LIMIT {_MAX_CANDIDATES}", sizes):
            if not missing:
                break
            if (key := _size_and_checksum(dataset, audio_file, size)) in missing:
                missing.remove(key)
                speakers[speaker] += 1
    return speakers if speakers.total() >= _MIN_FOUND * len(wanted) else Counter()


def _size_and_checksum(dataset: Dataset, audio_file: str, size: int) -> str:
    with suppress(OSError):
        return f"{size}:{file_checksum(dataset.root / audio_file)[:8]}"
    return ""
