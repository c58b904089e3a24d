"""Edits to a dataset: an undo log of changes that override the user's files, which are never written.

Edits are keyed by the audio file, so they hold when the metadata is reordered, or a row goes and comes back.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from engine.corpus.checks.faults import BITS, find_copies, measure_texts, raise_flags
from engine.corpus.dataset import Dataset
from engine.corpus.index import append, edits_of_step
from engine.corpus.queries import Filter
from engine.corpus.readers.rows import UNKNOWN_LANGUAGE, BadRow, tidy_fields
from engine.errors import SwaraError

_MACHINE_STEP = 0  # Transcripts that a recogniser filled in. They lie under the user's steps, and are not undone.
_COLUMNS = {
    "text": "edited_text",
    "speaker": "edited_speaker",
    "language": "edited_language",
    "machine_made": "edited_machine_made",
    "excluded": "excluded",
}
_TOUCHED = "audio_file IN (SELECT audio_file FROM touched)"


def edit_clip(dataset: Dataset, clip_id: int, text: str, speaker: str) -> None:
    """Set a clip's transcript and speaker. That also counts as reviewing it, which overrules a mismatch."""
    try:
        fields = tidy_fields({"text": text, "speaker": speaker})
    except BadRow as error:
        raise SwaraError(str(error)) from error
    with _changing(dataset) as (index, step):
        clip = index.execute("SELECT * FROM clips WHERE id = ?", [clip_id]).fetchone()
        if clip is None:
            raise SwaraError("That clip is no longer in the dataset.")
        wanted = {"text": fields.text, "speaker": fields.speaker, "machine_made": 0}
        if not clip["text"] and clip["language"] == UNKNOWN_LANGUAGE:
            wanted["language"] = fields.language  # Its first transcript tells.
        for field, value in wanted.items():
            if clip[field] != value:
                index.execute("INSERT INTO edits VALUES (?, ?, ?, ?)", [step, clip["audio_file"], field, value])
        if clip["flags"] & BITS["mismatch"]:
            reviewed = f"{clip['size']} {fields.text}"
            index.execute("INSERT INTO edits VALUES (?, ?, 'reviewed', ?)", [step, clip["audio_file"], reviewed])


def set_excluded(dataset: Dataset, chosen: int | Filter, excluded: bool) -> int:
    """Exclude or bring back one clip, or all that a filter shows. Return how many changed."""
    where, values = chosen.as_sql() if isinstance(chosen, Filter) else ("id = ?", [chosen])
    with _changing(dataset) as (index, step):
        return index.execute(
            f"INSERT INTO edits SELECT ?, audio_file, 'excluded', ? FROM clips WHERE excluded != ? AND {where}",
            [step, excluded, excluded, *values],
        ).rowcount


def undo(dataset: Dataset) -> str:
    """Take back the last step, and say what it was."""
    with _changing(dataset) as (index, step):
        last_step = step - 1
        if last_step == _MACHINE_STEP:
            raise SwaraError("There is nothing to undo.")
        index.execute("INSERT INTO touched SELECT DISTINCT audio_file FROM edits WHERE step = ?", [last_step])
        index.execute("DELETE FROM edits WHERE step = ?", [last_step])
        append(index, dataset.folder, [last_step])
        count, first = index.execute("SELECT count(*), min(audio_file) FROM touched").fetchone()
    changed = first if count == 1 else f"{count:,} clips"
    return f"The last change to {changed} is undone."


def fill_in_transcript(dataset: Dataset, audio_file: str, text: str, language: str) -> None:
    """Give a clip a machine's transcript, which stays marked until someone reviews it."""
    with _changing(dataset) as (index, _):
        changes = {"text": text, "language": language, "machine_made": 1}
        values = [(_MACHINE_STEP, audio_file, field, value) for field, value in changes.items()]
        index.executemany("INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?)", values)
        index.execute("INSERT INTO touched VALUES (?)", [audio_file])
        append(index, dataset.folder, values)


def apply_edits(index: sqlite3.Connection) -> None:
    """Apply the whole log to freshly read rows. A transcript that the files now give replaces a machine's."""
    index.execute("CREATE TEMP TABLE touched AS SELECT DISTINCT audio_file FROM edits")
    index.execute(
        "DELETE FROM edits WHERE step = ? "
        "AND (SELECT listed_text FROM clips WHERE audio_file = edits.audio_file) != ''",
        [_MACHINE_STEP],
    )
    _apply_to_touched(index)


@contextmanager
def _changing(dataset: Dataset) -> Iterator[tuple[sqlite3.Connection, int]]:
    """Yield the index and the number of the next step. Afterwards, update and flag again the clips it touched."""
    with dataset.index() as index:
        index.execute("BEGIN IMMEDIATE")
        index.execute("CREATE TEMP TABLE touched (audio_file TEXT)")
        (step,) = index.execute("SELECT coalesce(max(step), ?) + 1 FROM edits", [_MACHINE_STEP]).fetchone()
        yield index, step
        index.execute("INSERT INTO touched SELECT DISTINCT audio_file FROM edits WHERE step = ?", [step])
        _apply_to_touched(index)
        reworded = f"SELECT id, text, language, heard, heard_by FROM clips WHERE {_TOUCHED} AND num_letters IS NULL"
        measure_texts(index, index.execute(f"{reworded} AND audio_hash IS NOT NULL").fetchall())
        same_audio = f"fingerprint IN (SELECT fingerprint FROM clips WHERE {_TOUCHED})"
        find_copies(index, same_audio)
        raise_flags(index, _TOUCHED)
        raise_flags(index, same_audio)
        append(index, dataset.folder, edits_of_step(index, step))


def _apply_to_touched(index: sqlite3.Connection) -> None:
    """Set each edited column of the touched clips to its newest value in the log."""
    newest = "(SELECT value FROM edits WHERE audio_file = clips.audio_file AND field = '{}' ORDER BY step DESC LIMIT 1)"
    values = {column: newest.format(field) for field, column in _COLUMNS.items()}
    values["excluded"] = f"coalesce({values['excluded']}, 0)"
    assignments = ", ".join(f"{column} = {value}" for column, value in values.items())
    index.execute(f"UPDATE clips SET {assignments} WHERE {_TOUCHED}")
