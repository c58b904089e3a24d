"""Brings the index up to date with a dataset's files. No audio is opened."""

import itertools
import sqlite3
from contextlib import AbstractContextManager, closing, nullcontext

from engine.corpus.checks.faults import raise_flags
from engine.corpus.dataset import Dataset
from engine.corpus.edits import apply_edits
from engine.corpus.index import AUDIO_COLUMNS
from engine.corpus.layouts.registry import layout_names, metadata_files, read_dataset
from engine.corpus.readers.labels import Labels, archives_in, index_labels
from engine.corpus.readers.rows import Rejected, Row
from engine.errors import SwaraError
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.text_files import storable

_ROWS_AT_ONCE = 5000
_LISTED = "source, line, listed_text, listed_speaker, listed_language, gender, listed_machine_made"


def update_index(dataset: Dataset, progress: Progress = ignore_progress) -> None:
    """Read a dataset's rows into its index.

    They stream into a temporary table on disk, and only those that differ reach the index, in one transaction.
    """
    if not dataset.source.exists():
        raise SwaraError(f"{dataset.source} is not there. If it is on another drive, connect that drive.")
    with dataset.index() as index, _labels_of(dataset, progress) as labels:
        _stage(index, dataset, labels, progress)
        progress(0.8, "Updating the index")
        _drop_repeats(index)
        index.commit()
        index.execute("BEGIN IMMEDIATE")
        _merge(index)
        apply_edits(index)
        raise_flags(index)


def _labels_of(dataset: Dataset, progress: Progress) -> AbstractContextManager[Labels | None]:
    """Open the index of a dataset's label archives, if it has any and no table lists its clips."""
    is_unlisted = dataset.source.is_dir() and not metadata_files(dataset.source)
    archives = archives_in(dataset.source) if is_unlisted else []
    if not archives:
        return nullcontext()
    return closing(index_labels(archives, dataset.folder / "labels-1.sqlite", progress))


def _stage(index: sqlite3.Connection, dataset: Dataset, labels: Labels | None, progress: Progress) -> None:
    """Fill the temporary tables `listed` and `left_out` from the dataset's files."""
    index.execute("PRAGMA temp_store = FILE")
    index.execute("PRAGMA temp.cache_size = -48000")
    columns = ", ".join(f"{name} {'TEXT' if kind is str else 'INTEGER'}" for name, kind in Row.__annotations__.items())
    index.execute(f"CREATE TEMP TABLE listed ({columns})")
    index.execute("CREATE TEMP TABLE left_out (source TEXT, line INTEGER, reason TEXT)")
    marks = ", ".join("?" * len(Row._fields))
    rows = read_dataset(dataset.source, confined=not dataset.is_read_in_place, labels=labels)
    count = 0
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        listed = [row for row in batch if isinstance(row, Row)]
        left_out = [
            (storable(row.source), row.line, storable(row.reason)) for row in batch if isinstance(row, Rejected)
        ]
        index.executemany(f"INSERT INTO listed VALUES ({marks})", listed)
        index.executemany("INSERT INTO left_out VALUES (?, ?, ?)", left_out)
        count += len(batch)
        progress(0.8 * count / (count + 500_000), f"Reading the list of clips: {count:,} so far")
    if not count:
        raise SwaraError(f"No clips were found in {dataset.source}. These layouts are read: {layout_names()}.")


def _drop_repeats(index: sqlite3.Connection) -> None:
    """Leave out every row whose audio file an earlier row has."""
    index.execute("CREATE INDEX temp.listed_by_file ON listed (audio_file)")
    index.execute("""
        CREATE TEMP TABLE repeats AS
        SELECT later.rowid AS position, later.source, later.line,
            'The row is a duplicate: ' || audio_file || ' is already on line ' || first.line
            || iif(first.source = later.source, '', ' of ' || first.source) || '.' AS reason
        FROM (SELECT audio_file, min(rowid) AS position FROM listed GROUP BY audio_file HAVING count(*) > 1) AS kept
        JOIN listed AS later USING (audio_file) JOIN (SELECT rowid AS at, source, line FROM listed) AS first
        WHERE later.rowid > kept.position AND first.at = kept.position""")
    index.execute("INSERT INTO left_out SELECT source, line, reason FROM repeats")
    index.execute("DELETE FROM listed WHERE rowid IN (SELECT position FROM repeats)")


def _merge(index: sqlite3.Connection) -> None:
    """Make `clips` agree with `listed`. A clip whose audio has changed loses its measurements."""
    new_values = "new.source, new.line, new.text, new.speaker, new.language, new.gender, new.machine_made"
    forgotten = ", ".join(f"{column} = NULL" for column in [*AUDIO_COLUMNS.split(", "), "fit", "copy_of"])
    index.execute("DELETE FROM clips WHERE NOT EXISTS (SELECT 1 FROM listed WHERE audio_file = clips.audio_file)")
    (last_id,) = index.execute("SELECT coalesce(max(id), 0) FROM clips").fetchone()
    if last_id:
        index.execute(f"""
            UPDATE clips SET size = new.size, modified_ns = new.modified_ns, {forgotten} FROM listed AS new
            WHERE new.audio_file = clips.audio_file
                AND (new.size, new.modified_ns) != (clips.size, clips.modified_ns)""")
        old_values = ", ".join(f"clips.{column}" for column in _LISTED.split(", "))
        index.execute(f"""
            UPDATE clips SET ({_LISTED}) = ({new_values}) FROM listed AS new
            WHERE new.audio_file = clips.audio_file AND ({old_values}) != ({new_values})""")
    index.execute(f"""
        INSERT OR IGNORE INTO clips (audio_file, size, modified_ns, {_LISTED})
        SELECT new.audio_file, new.size, new.modified_ns, {new_values} FROM listed AS new ORDER BY new.rowid""")
    index.execute(
        "INSERT INTO words (rowid, text, speaker, audio_file) "
        "SELECT id, text, speaker, audio_file FROM clips WHERE id > ?",
        [last_id],
    )
    index.execute("DELETE FROM rejected")
    index.execute("INSERT INTO rejected SELECT * FROM left_out ORDER BY source, line")
