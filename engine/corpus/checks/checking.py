"""Measures the clips that are new or changed, and flags their faults. Stopped part-way, it keeps what it has done."""

import os
import sqlite3
import statistics
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from engine.audio.io.decode import decode
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.checks.audio_measures import measure_audio
from engine.corpus.checks.faults import MAX_DURATION_S, MIN_RECOGNISER_FIT, compare_clips, raise_flags
from engine.corpus.checks.text_measures import SPOKEN_LANGUAGES, measure_texts, recogniser_fit
from engine.corpus.checks.transcribing import transcribe
from engine.corpus.dataset import Dataset
from engine.corpus.edits import fill_in_transcript
from engine.corpus.readers.rows import UNKNOWN_LANGUAGE
from engine.errors import SwaraError
from engine.recognition.ctc import Recogniser
from engine.recognition.matching import hear_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.runtime.progress import Progress, ignore_progress

_NUM_THREADS = min(8, os.cpu_count() or 1)
_HEARABLE = f"speech_s > 0 AND duration_s <= {MAX_DURATION_S} AND NOT excluded"


def check_clips(dataset: Dataset, progress: Progress = ignore_progress) -> None:
    root = dataset.root
    unmeasured = "(audio_hash IS NULL OR num_letters IS NULL)"  # A file that could not be read is tried again.
    with dataset.index() as index, ThreadPoolExecutor(_NUM_THREADS) as pool:
        for rows in _in_turn(index, unmeasured, 8 * _NUM_THREADS, "Checking clip", progress):
            new = [row for row in rows if row["audio_hash"] is None]
            measured = list(pool.map(measure_audio, (root / row["audio_file"] for row in new)))
            measure_texts(index, rows)
            for row, measures in zip(new, measured, strict=True):
                columns = ", ".join(f"{column} = ?" for column in measures)
                index.execute(f"UPDATE clips SET {columns} WHERE id = ?", [*measures.values(), row["id"]])
        compare_clips(index)
        raise_flags(index)


def compare_with_speech(dataset: Dataset, progress: Progress = ignore_progress) -> None:
    """Spell out what each English or Hindi clip says, and flag those whose transcripts say something else."""
    load_wav2vec2(progress)
    unheard = f"(heard IS NULL OR heard_by IS NOT NULL) AND {_HEARABLE} AND language IN {SPOKEN_LANGUAGES}"
    with dataset.index() as index:
        for (row,) in _in_turn(index, unheard, 1, "Listening to clip", progress):
            heard = hear_letters(decode(dataset.root / row["audio_file"]).samples).letters
            index.execute("UPDATE clips SET heard = ?, heard_by = NULL WHERE id = ?", [heard, row["id"]])
            measure_texts(index, index.execute("SELECT * FROM clips WHERE id = ?", [row["id"]]).fetchall())


def compare_by_recogniser(dataset: Dataset, checkpoint: Checkpoint, progress: Progress = ignore_progress) -> None:
    """Do the same with a `ctc` checkpoint, for the languages that it knows. One that is too weak is refused."""
    recogniser = Recogniser(checkpoint)

    def hear(row: sqlite3.Row) -> str:
        return unicodedata.normalize("NFC", recogniser.hear(decode(dataset.root / row["audio_file"]).samples))

    with dataset.index() as index:
        index.create_function("is_known", 1, recogniser.languages.__contains__)
        index.create_function("recogniser", 0, lambda: checkpoint.weights_hash)
        hearable = f"{_HEARABLE} AND num_letters > 0 AND is_known(language)"
        progress(0.0, f"Trying {checkpoint.label}")
        trial = index.execute(f"SELECT * FROM clips WHERE {hearable} ORDER BY audio_hash LIMIT 20").fetchall()
        if not trial:
            raise SwaraError(
                f"{checkpoint.label} knows {', '.join(recogniser.languages)}, and no clip here is in that."
            )
        usual = statistics.median(recogniser_fit(hear(row), row["text"], row["language"]) or 0.0 for row in trial)
        if usual < MIN_RECOGNISER_FIT + 0.1:
            raise SwaraError(
                f"{checkpoint.label} agrees with only {usual:.0%} of the letters of a usual transcript here, so it "
                "would flag good clips. Train it longer, or on speech more like this."
            )
        for (row,) in _in_turn(index, f"{hearable} AND heard_by IS NOT recogniser()", 1, "Listening to clip", progress):
            index.execute("UPDATE clips SET heard = ?, heard_by = recogniser() WHERE id = ?", [hear(row), row["id"]])
            measure_texts(index, index.execute("SELECT * FROM clips WHERE id = ?", [row["id"]]).fetchall())


def transcribe_missing(dataset: Dataset, model: str, progress: Progress = ignore_progress) -> None:
    with dataset.index() as index:
        for (row,) in _in_turn(index, f"text = '' AND {_HEARABLE}", 1, "Transcribing clip", progress):
            language = None if row["language"] == UNKNOWN_LANGUAGE else row["language"]
            text, language = transcribe(decode(dataset.root / row["audio_file"]).samples, language, model, progress)
            if text:
                fill_in_transcript(dataset, row["audio_file"], text, language)
        compare_clips(index)
        raise_flags(index)


def _in_turn(
    index: sqlite3.Connection, where: str, at_once: int, doing: str, progress: Progress
) -> Iterator[list[sqlite3.Row]]:
    """Yield the clips that `where` selects, a few at a time. Each lot is judged and committed before the next."""
    (total,) = index.execute(f"SELECT count(*) FROM clips WHERE {where}").fetchone()
    query, done, last_id = f"SELECT * FROM clips WHERE id > ? AND {where} ORDER BY id LIMIT ?", 0, 0
    while rows := index.execute(query, [last_id, at_once]).fetchall():
        progress(min(1.0, done / max(1, total)), f"{doing} {done + 1:,} of {total:,}")
        yield rows
        done, last_id = done + len(rows), rows[-1]["id"]
        raise_flags(index, f"id IN ({', '.join(str(row['id']) for row in rows)})")
        index.commit()
