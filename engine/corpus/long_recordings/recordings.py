"""Long recordings with aligned text, from JSON Lines, in an index of their own. They are never sliced."""

import hashlib
import json
import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from engine.audio.io.seeking import LEAD_S, Landmark, read_span, survey
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.corpus.dataset import Dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import Found, Locator
from engine.corpus.readers.rows import BadRow, tidy_fields, tidy_text
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.workspace import workspace_root

_MAX_LINE_CHARS = 50_000_000
_SLACK_S = 0.5  # A segment may end this long after its recording.
_SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS about (stamp TEXT);
CREATE TABLE IF NOT EXISTS recordings (
    id INTEGER PRIMARY KEY, audio_file TEXT UNIQUE, size, modified_ns, duration_s, tags, speaker, language, gender
);
CREATE TABLE IF NOT EXISTS segments (recording, start_s, end_s, text);
CREATE INDEX IF NOT EXISTS in_time ON segments (recording, start_s);
CREATE TABLE IF NOT EXISTS rejected (source, line, reason);
CREATE TABLE IF NOT EXISTS surveyed (audio_file TEXT PRIMARY KEY, size, modified_ns, duration_s);
CREATE TABLE IF NOT EXISTS landmarks (audio_file, time_s, byte, PRIMARY KEY (audio_file, time_s)) WITHOUT ROWID;
"""

Segment = tuple[float, float, str]


@dataclass(frozen=True)
class Recordings:
    """It holds only paths, so any process can be handed one. All of its folder can be made again."""

    folder: Path
    root: Path

    @classmethod
    def of(cls, origin: Path, root: Path) -> "Recordings":
        key = hashlib.sha256(bytes(origin)).hexdigest()[:16]
        return cls(workspace_root() / "recordings-1" / key, root)

    @contextmanager
    def index(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.folder / "index.sqlite", timeout=600)) as connection, connection:
                connection.row_factory = sqlite3.Row
                yield connection
        except sqlite3.DatabaseError as error:
            raise SwaraError(f"The index in {self.folder} cannot be used ({error}). Delete that folder.") from error

    def recording(self, number: int) -> sqlite3.Row:
        with self.index() as index:
            return index.execute("SELECT * FROM recordings WHERE id = ?", [number]).fetchone()

    def segments(self, number: int, start_s: float = 0.0, end_s: float = math.inf) -> list[Segment]:
        """Return those that lie wholly between the two times."""
        query = "SELECT start_s, end_s, text FROM segments WHERE recording = ? AND start_s BETWEEN ? AND ? ORDER BY 1"
        with self.index() as index:
            return [
                (row[0], row[1], row[2]) for row in index.execute(query, [number, start_s, end_s]) if row[1] <= end_s
            ]

    def read(self, audio_file: str, start: int, count: int, sample_rate: int = SAMPLE_RATE) -> Samples:
        query = "SELECT time_s, byte FROM landmarks WHERE audio_file = ? AND time_s <= ? ORDER BY 1 DESC LIMIT 1"
        with self.index() as index:
            found = index.execute(query, [audio_file, start / sample_rate - LEAD_S]).fetchone()
        return read_span(self.root / audio_file, start, count, sample_rate, Landmark(*found) if found else None)

    def left_out(self) -> list[str]:
        with self.index() as index:
            return ["{}, line {}: {}".format(*row) for row in index.execute("SELECT * FROM rejected")]


def manifests_of(given: str) -> list[Path]:
    """Return the lists of long recordings that a path names, if it names any."""
    try:
        path = Path(given.strip().strip('"')).expanduser().absolute()
        files = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
        return [file for file in files if given.strip() and file.is_file() and _lists_recordings(file)]
    except (OSError, ValueError, RuntimeError, SwaraError):  # Whatever opens it as a dataset will say what is wrong.
        return []


def _lists_recordings(file: Path) -> bool:
    if file.suffix.lower() not in (".jsonl", ".json", ".ndjson"):
        return False
    lines = zip(range(20), numbered_lines(file, _MAX_LINE_CHARS), strict=False)
    return any(re.search(r'"(text_aligned|local_filepath)"\s*:', line) for _, (_, line) in lines)


def open_recordings(given: str, progress: Progress = ignore_progress) -> Recordings:
    """An ordinary dataset serves too: each of its clips is a recording with one segment."""
    lines: Iterator[tuple[str, int, str]]
    if manifests := manifests_of(given):
        origin = manifests[0] if len(manifests) == 1 else manifests[0].parent
        recordings = Recordings.of(origin.resolve(), manifests[0].parent.resolve())
        stamp = repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in manifests])
        lines = ((file.name, *line) for file in manifests for line in numbered_lines(file, _MAX_LINE_CHARS))
    else:
        dataset = open_dataset(given, progress, measure=False)
        recordings, stamp, lines = Recordings.of(dataset.folder, dataset.root), "", _clips_as_lines(dataset)
    try:
        recordings.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SwaraError(f"Cannot write {recordings.folder}: {error.strerror}. Check SWARA_HOME.") from error
    with FileLock(recordings.folder / "lock"), recordings.index() as index:
        index.executescript(_SCHEMA)
        with closing(Locator(recordings.root, confined=False)) as locator:
            if not stamp or not _is_current(index, locator, stamp):
                _list_again(index, locator, lines, stamp, progress)
        is_empty = not index.execute("SELECT 1 FROM recordings").fetchone()
    if is_empty:
        raise SwaraError(f"{given} has no recording that can be used. {' '.join(recordings.left_out()[:3])}")
    return recordings


def _clips_as_lines(dataset: Dataset) -> Iterator[tuple[str, int, str]]:
    with dataset.index() as index:
        for clip in index.execute("SELECT * FROM clips WHERE NOT excluded ORDER BY source, line"):
            record = {key: clip[key] for key in ("text", "speaker", "language", "gender")}
            yield clip["source"], clip["line"], json.dumps(record | {"local_filepath": clip["audio_file"]})


def _is_current(index: sqlite3.Connection, locator: Locator, stamp: str) -> bool:
    if [row[0] for row in index.execute("SELECT stamp FROM about")] != [stamp]:
        return False
    if index.execute("SELECT 1 FROM rejected").fetchone():  # A file that was missing may be there now.
        return False
    files = index.execute("SELECT audio_file, size, modified_ns FROM recordings")
    return all(locator.find(row[0], "") == tuple(row) for row in files)


def _list_again(
    index: sqlite3.Connection, locator: Locator, lines: Iterator[tuple[str, int, str]], stamp: str, progress: Progress
) -> None:
    for table in ("about", "recordings", "segments", "rejected"):
        index.execute(f"DELETE FROM {table}")
    for count, (source, number, line) in enumerate(lines):
        progress(count / (count + 2000), f"Listing recordings: {count:,} so far")
        try:
            _add(index, locator, line)
        except (BadRow, SwaraError) as error:
            index.execute(
                "INSERT INTO rejected VALUES (?, ?, ?)", [source, number, str(error).encode(errors="replace").decode()]
            )
    index.execute("INSERT INTO about VALUES (?)", [stamp])


def _add(index: sqlite3.Connection, locator: Locator, line: str) -> None:
    try:
        record = json.loads(line.strip().removesuffix(","))
        json.dumps(record, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise BadRow("The line is not valid JSON in UTF-8.") from error
    if not isinstance(record, dict) or not isinstance(written := record.get("local_filepath"), str):
        raise BadRow("The line has no local_filepath.")
    if (found := locator.find(written.strip(), "")) is None:
        raise BadRow(f"The audio file {written[:200]!r} was not found.")
    if index.execute("SELECT 1 FROM recordings WHERE audio_file = ?", [found.audio_file]).fetchone():
        raise BadRow(f"{found.audio_file} is on an earlier line too.")
    # The file's own length is believed before the list's.
    if (duration_s := _duration_of(index, locator.root, found) or _seconds(record.get("duration_s"))) <= 0:
        raise BadRow(f"{found.audio_file} holds no sound.")
    segments = _segments(record.get("text_aligned") or [[0, duration_s, record.get("text") or ""]], duration_s)
    fields = {key: str(record.get(key) or "") for key in ("speaker", "language", "gender")}
    _, *about = tidy_fields(fields | {"text": " ".join(text for _, _, text in segments[:50])[:2000]})
    tags = record.get("tags") or ""
    tags = tidy_text(", ".join(map(str, tags)) if isinstance(tags, list) else str(tags))
    added = index.execute(
        "INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", [*found, duration_s, tags, *about]
    )
    index.executemany("INSERT INTO segments VALUES (?, ?, ?, ?)", ((added.lastrowid, *row) for row in segments))


def _duration_of(index: sqlite3.Connection, root: Path, found: Found) -> float:
    query = "SELECT duration_s FROM surveyed WHERE (audio_file, size, modified_ns) = (?, ?, ?)"
    if known := index.execute(query, found).fetchone():
        return known[0]
    duration_s, landmarks = survey(root / found.audio_file)
    index.execute("DELETE FROM landmarks WHERE audio_file = ?", [found.audio_file])
    index.executemany("INSERT INTO landmarks VALUES (?, ?, ?)", ((found.audio_file, *mark) for mark in landmarks))
    index.execute("INSERT OR REPLACE INTO surveyed VALUES (?, ?, ?, ?)", [*found, duration_s])
    return duration_s


def _segments(aligned: Any, duration_s: float) -> list[Segment]:
    segments = []
    for entry in aligned if isinstance(aligned, list) else [aligned]:
        if isinstance(entry, dict):
            entry = [entry.get(key, entry.get(f"{key}_s")) for key in ("start", "end", "text")]
        if not isinstance(entry, list) or len(entry) != 3 or not isinstance(entry[2], str):
            raise BadRow(f"text_aligned has {json.dumps(entry)[:60]}, where a start, an end and a text were expected.")
        start_s, end_s = map(_seconds, entry[:2])
        if not 0 <= start_s <= end_s <= duration_s + _SLACK_S:
            raise BadRow(f"A segment runs from {start_s:g} s to {end_s:g} s, and the audio has {duration_s:.1f} s.")
        if text := tidy_text(entry[2]):
            segments.append((start_s, min(end_s, duration_s), text))
    return sorted(segments)


def _seconds(value: Any) -> float:
    try:
        if math.isfinite(seconds := float(value)):
            return seconds
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadRow(f"{str(value)[:40]!r} is not a time in seconds.")
