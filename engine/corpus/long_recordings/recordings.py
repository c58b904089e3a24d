"""Long recordings with aligned text, in an index of their own. They are never sliced.

Their manifest is JSON Lines, with a recording and its aligned text on each line.
"""

import hashlib
import json
import math
import re
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from engine.audio.io.decode import LEAD_S, Landmark, read_span, survey
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.corpus.dataset import Dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.layouts.folder import is_json_name
from engine.corpus.readers.lines import first_lines, numbered_lines
from engine.corpus.readers.rows import AudioFile, BadRow, Locator, tidy_fields, tidy_text
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.database import discard_if_damaged, open_database
from engine.storage.text_files import storable
from engine.storage.workspace import workspace_root

_MAX_LINE_CHARS = 50_000_000
_SLACK_S = 0.5  # A segment may end this long after its recording.
_SAMPLE_LINES = 20
_MANIFEST_KEY = re.compile(r'"(text_aligned|local_filepath)"\s*:')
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

_Line = tuple[str, int, str]  # The name of its list, its number, and its text.


class Segment(NamedTuple):
    """A stretch of a recording, and what is said in it."""

    start_s: float
    end_s: float
    text: str


class _AlignedText(BaseModel):
    """One entry of `text_aligned`: an object, or the list `[start, end, text]`."""

    start_s: FiniteFloat = Field(validation_alias=AliasChoices("start", "start_s"))
    end_s: FiniteFloat = Field(validation_alias=AliasChoices("end", "end_s"))
    text: str

    @model_validator(mode="before")
    @classmethod
    def _name_the_parts(cls, entry: Any) -> Any:
        return dict(zip(("start", "end", "text"), entry, strict=True)) if isinstance(entry, list) else entry


class _ListedRecording(BaseModel):
    """One line of the list. The labels may be of any type, and the times are checked once the audio is known."""

    local_filepath: str
    duration_s: Any = None
    text_aligned: Any = None
    text: Any = None
    tags: Any = None
    speaker: Any = None
    language: Any = None
    gender: Any = None

    def listed_duration_s(self) -> float:
        """Return the length that the line gives, for a file that does not tell its own."""
        try:
            return TypeAdapter(FiniteFloat).validate_python(self.duration_s)
        except ValidationError:
            raise _not_a_time(self.duration_s) from None

    def labels(self) -> dict[str, str]:
        """Return the speaker, the language and the gender as text."""
        labels = {"speaker": self.speaker, "language": self.language, "gender": self.gender}
        return {field: str(value or "") for field, value in labels.items()}

    def joined_tags(self) -> str:
        tags = self.tags if isinstance(self.tags, list) else [self.tags or ""]
        return tidy_text(", ".join(map(str, tags)))

    def segments(self, duration_s: float) -> list[Segment]:
        """Return the segments that have text, in order. Without `text_aligned`, the whole recording is one."""
        aligned = self.text_aligned or [[0, duration_s, self.text or ""]]
        entries = aligned if isinstance(aligned, list) else [aligned]
        segments = [_parse_segment(entry, duration_s) for entry in entries]
        return sorted(segment for segment in segments if segment.text)


def _parse_line(line: str) -> _ListedRecording:
    """Parse one line of the list, or raise BadRow."""
    try:
        record = json.loads(line.strip().removesuffix(","))
        json.dumps(record, ensure_ascii=False).encode()  # A damaged byte, or any lone surrogate, cannot be encoded.
    except (ValueError, RecursionError) as error:
        raise BadRow("The line is not valid JSON in UTF-8.") from error
    try:
        return _ListedRecording.model_validate(record)
    except ValidationError:
        raise BadRow("The line has no local_filepath.") from None


def _parse_segment(entry: Any, duration_s: float) -> Segment:
    try:
        aligned = _AlignedText.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"].startswith(("float", "finite")):
            raise _not_a_time(problem["input"]) from None
        shown = json.dumps(entry)[:60]
        raise BadRow(f"text_aligned has {shown}, where a start, an end and a text were expected.") from None
    if not 0 <= aligned.start_s <= aligned.end_s <= duration_s + _SLACK_S:
        raise BadRow(
            f"A segment runs from {aligned.start_s:g} s to {aligned.end_s:g} s, and the audio has {duration_s:.1f} s."
        )
    return Segment(aligned.start_s, min(aligned.end_s, duration_s), tidy_text(aligned.text))


def _not_a_time(value: Any) -> BadRow:
    return BadRow(f"{str(value)[:40]!r} is not a time in seconds.")


def manifests_of(given: str) -> list[Path]:
    """Return the lists of long recordings that a path names, if it names any."""
    if not given.strip():
        return []
    try:
        path = Path(given.strip().strip('"')).expanduser().absolute()
        files = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
        return [file for file in files if is_json_name(file.name) and file.is_file() and _lists_recordings(file)]
    except (OSError, ValueError, RuntimeError, SwaraError):  # Whatever opens it as a dataset will say what is wrong.
        return []


def _lists_recordings(file: Path) -> bool:
    return any(_MANIFEST_KEY.search(line) for _, line in first_lines(file, _SAMPLE_LINES, _MAX_LINE_CHARS))


@dataclass(frozen=True)
class Recordings:
    """An index of recordings. It holds only paths, so any process can be handed one."""

    folder: Path  # All that is in it can be made again.
    root: Path  # Where audio paths start from.

    def index(self) -> AbstractContextManager[sqlite3.Connection]:
        """Open the index. What the block changes is committed when it ends well."""
        return open_database(self.folder / "index.sqlite", timeout_s=600, named_rows=True, remedy="Delete its folder.")

    def recording(self, number: int) -> sqlite3.Row:
        """Return a recording's row. They are numbered from 1."""
        with self.index() as index:
            return index.execute("SELECT * FROM recordings WHERE id = ?", [number]).fetchone()

    def segments(self, number: int, start_s: float = 0.0, end_s: float = math.inf) -> list[Segment]:
        """Return a recording's segments that lie wholly between the two times."""
        query = "SELECT start_s, end_s, text FROM segments WHERE recording = ? AND start_s BETWEEN ? AND ? ORDER BY 1"
        with self.index() as index:
            return [Segment(*row) for row in index.execute(query, [number, start_s, end_s]) if row["end_s"] <= end_s]

    def read(self, audio_file: str, start: int, count: int, sample_rate: int = SAMPLE_RATE) -> Samples:
        """Decode `count` samples from the sample `start`, by seeking."""
        query = "SELECT time_s, byte FROM landmarks WHERE audio_file = ? AND time_s <= ? ORDER BY 1 DESC LIMIT 1"
        with self.index() as index:
            found = index.execute(query, [audio_file, start / sample_rate - LEAD_S]).fetchone()
        return read_span(self.root / audio_file, start, count, sample_rate, Landmark(*found) if found else None)

    def left_out(self) -> list[str]:
        """Return a sentence for each line that cannot be used."""
        with self.index() as index:
            rows = index.execute("SELECT source, line, reason FROM rejected")
            return [f"{source}, line {line}: {reason}" for source, line, reason in rows]


def open_recordings(given: str, progress: Progress = ignore_progress) -> Recordings:
    """Index the lists that `given` names. An ordinary dataset serves too: each clip is a recording with one segment."""
    manifests = manifests_of(given)
    if manifests:
        origin = manifests[0] if len(manifests) == 1 else manifests[0].parent
        origin, root = origin.resolve(), manifests[0].parent.resolve()
        stamp = repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in manifests])
        lines: Iterator[_Line] = (
            (file.name, *line) for file in manifests for line in numbered_lines(file, _MAX_LINE_CHARS)
        )
    else:
        dataset = open_dataset(given, progress, measure=False)
        origin, root = dataset.folder, dataset.root
        stamp = ""  # A dataset is listed again each time, since it may have been edited.
        lines = _clips_as_lines(dataset)
    recordings = Recordings(workspace_root() / "recordings-1" / hashlib.sha256(bytes(origin)).hexdigest()[:16], root)
    try:
        recordings.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SwaraError(f"Cannot write {recordings.folder}: {error.strerror}. Check SWARA_HOME.") from error
    discard_if_damaged(recordings.folder / "index.sqlite")
    with FileLock(recordings.folder / "lock"), recordings.index() as index:
        index.executescript(_SCHEMA)
        with closing(Locator(recordings.root, confined=False)) as locator:
            if not stamp or not _is_current(index, locator, stamp):
                _rebuild_index(index, locator, lines, stamp, progress)
        is_empty = not index.execute("SELECT 1 FROM recordings").fetchone()
    if is_empty:
        raise SwaraError(f"{given} has no recording that can be used. {' '.join(recordings.left_out()[:3])}")
    return recordings


def _clips_as_lines(dataset: Dataset) -> Iterator[_Line]:
    with dataset.index() as index:
        for clip in index.execute("SELECT * FROM clips WHERE NOT excluded ORDER BY source, line"):
            record = {key: clip[key] for key in ("text", "speaker", "language", "gender")}
            yield clip["source"], clip["line"], json.dumps(record | {"local_filepath": clip["audio_file"]})


def _is_current(index: sqlite3.Connection, locator: Locator, stamp: str) -> bool:
    """Return whether the lists and the audio files are as they were when the index was made."""
    if [row["stamp"] for row in index.execute("SELECT stamp FROM about")] != [stamp]:
        return False
    if index.execute("SELECT 1 FROM rejected").fetchone():  # A file that was missing may be there now.
        return False
    files = index.execute("SELECT audio_file, size, modified_ns FROM recordings")
    return all(locator.find(row["audio_file"], "") == AudioFile(*row) for row in files)


def _rebuild_index(
    index: sqlite3.Connection, locator: Locator, lines: Iterator[_Line], stamp: str, progress: Progress
) -> None:
    for table in ("about", "recordings", "segments", "rejected"):
        index.execute(f"DELETE FROM {table}")
    for count, (source, number, line) in enumerate(lines):
        progress(count / (count + 2000), f"Listing recordings: {count:,} so far")
        try:
            _add_recording(index, locator, line)
        except (BadRow, SwaraError) as error:
            index.execute("INSERT INTO rejected VALUES (?, ?, ?)", [source, number, storable(str(error))])
    index.execute("INSERT INTO about VALUES (?)", [stamp])


def _add_recording(index: sqlite3.Connection, locator: Locator, line: str) -> None:
    listed = _parse_line(line)
    found = locator.find(listed.local_filepath.strip(), "")
    if found is None:
        raise BadRow(f"The audio file {listed.local_filepath[:200]!r} was not found.")
    if index.execute("SELECT 1 FROM recordings WHERE audio_file = ?", [found.audio_file]).fetchone():
        raise BadRow(f"{found.audio_file} is on an earlier line too.")
    # The file's own length is believed before the list's.
    duration_s = _duration_of(index, locator.root, found) or listed.listed_duration_s()
    if duration_s <= 0:
        raise BadRow(f"{found.audio_file} holds no sound.")
    segments = listed.segments(duration_s)
    opening = " ".join(segment.text for segment in segments[:50])[:2000]  # Enough to tell the language.
    fields = tidy_fields(listed.labels() | {"text": opening})
    added = index.execute(
        "INSERT INTO recordings VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
        [*found, duration_s, listed.joined_tags(), fields.speaker, fields.language, fields.gender],
    )
    rows = [(added.lastrowid, *segment) for segment in segments]
    index.executemany("INSERT INTO segments VALUES (?, ?, ?, ?)", rows)


def _duration_of(index: sqlite3.Connection, root: Path, found: AudioFile) -> float:
    """Return a file's length. A new or changed file is scanned, and its seek table of landmarks is stored."""
    query = "SELECT duration_s FROM surveyed WHERE (audio_file, size, modified_ns) = (?, ?, ?)"
    if known := index.execute(query, found).fetchone():
        return known["duration_s"]
    duration_s, landmarks = survey(root / found.audio_file)
    index.execute("DELETE FROM landmarks WHERE audio_file = ?", [found.audio_file])
    index.executemany("INSERT INTO landmarks VALUES (?, ?, ?)", ((found.audio_file, *mark) for mark in landmarks))
    index.execute("INSERT OR REPLACE INTO surveyed VALUES (?, ?, ?, ?)", [*found, duration_s])
    return duration_s
