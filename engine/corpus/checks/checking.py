"""Checks a dataset: measures the clips that are new or changed, and flags their faults.

On request, speech recognition (ASR) compares each transcript with its audio, or writes those that are missing.
All of it commits as it goes, so that work which is stopped goes on where it was.
"""

import os
import sqlite3
import statistics
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from engine.audio.spec import Samples
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.checks.audio_measures import measure_audio
from engine.corpus.checks.faults import MAX_DURATION_S, MIN_RECOGNISER_FIT, compare_clips, raise_flags
from engine.corpus.checks.text_measures import measure_texts, recogniser_fit
from engine.corpus.dataset import Dataset
from engine.corpus.edits import fill_in_transcript
from engine.corpus.excerpts import samples_of
from engine.corpus.readers.rows import UNKNOWN_LANGUAGE, tidy_text
from engine.errors import SwaraError
from engine.recognition.ctc import Recogniser
from engine.recognition.matching import transcribe_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import Progress, ignore_progress
from engine.text.languages.registry import codes_with_rules, get_language

AUTOMATIC = "auto"  # In place of a Whisper model: the one that suits the language.
_NUM_THREADS = min(8, os.cpu_count() or 1)
_NUM_TRIAL_CLIPS = 20
_RECOGNISABLE = f"speech_s > 0 AND duration_s <= {MAX_DURATION_S} AND NOT excluded"


def check_clips(dataset: Dataset, progress: Progress = ignore_progress) -> None:
    """Measure the audio and the text of every clip that needs it, then judge all the clips."""
    root = dataset.root
    unmeasured = "(audio_hash IS NULL OR num_letters IS NULL)"  # A file that could not be read is tried again.
    with dataset.index() as index, ThreadPoolExecutor(_NUM_THREADS) as pool:
        for rows in _in_batches(index, unmeasured, 8 * _NUM_THREADS, "Checking clip", progress):
            new = [row for row in rows if row["audio_hash"] is None]
            measured = list(pool.map(measure_audio, (root / row["audio_file"] for row in new)))
            measure_texts(index, rows)
            for row, measures in zip(new, measured, strict=True):
                columns = ", ".join(f"{column} = ?" for column in measures)
                index.execute(f"UPDATE clips SET {columns} WHERE id = ?", [*measures.values(), row["id"]])
        compare_clips(index)
        raise_flags(index)


def compare_with_speech(dataset: Dataset, progress: Progress = ignore_progress) -> None:
    """Transcribe each clip with wav2vec2, and flag those whose transcripts differ. It needs a language's rules."""
    load_wav2vec2(progress)
    with dataset.index() as index:
        index.create_function("has_rules", 1, lambda language: language in codes_with_rules())
        wanted = f"(heard IS NULL OR heard_by IS NOT NULL) AND {_RECOGNISABLE} AND has_rules(language)"
        for (row,) in _in_batches(index, wanted, 1, "Listening to clip", progress):
            _store_transcription(index, row["id"], transcribe_letters(samples_of(dataset, row)).letters, None)


def compare_by_recogniser(dataset: Dataset, checkpoint: Checkpoint, progress: Progress = ignore_progress) -> None:
    """Flag the clips whose transcripts differ from what a trained recogniser writes. One too weak is refused."""
    recogniser = Recogniser(checkpoint)

    def recognise(row: sqlite3.Row) -> str:
        return unicodedata.normalize("NFC", recogniser.transcribe(samples_of(dataset, row)))

    with dataset.index() as index:
        index.create_function("is_known", 1, lambda language: language in recogniser.languages)
        index.create_function("recogniser", 0, lambda: checkpoint.weights_hash)
        known = f"{_RECOGNISABLE} AND num_letters > 0 AND is_known(language)"
        progress(0.0, f"Trying {checkpoint.label}")
        query = f"SELECT * FROM clips WHERE {known} ORDER BY audio_hash LIMIT ?"
        trial = index.execute(query, [_NUM_TRIAL_CLIPS]).fetchall()
        if not trial:
            languages = ", ".join(recogniser.languages)
            raise SwaraError(f"{checkpoint.label} knows {languages}, and no clip here is in that.")
        fits = [recogniser_fit(recognise(row), row["text"], row["language"]) or 0.0 for row in trial]
        median_fit = statistics.median(fits)
        if median_fit < MIN_RECOGNISER_FIT + 0.1:
            raise SwaraError(
                f"{checkpoint.label} agrees with only {median_fit:.0%} of the letters of a usual transcript here, so "
                "it would flag good clips. Train it longer, or on speech more like this."
            )
        for (row,) in _in_batches(index, f"{known} AND heard_by IS NOT recogniser()", 1, "Listening to clip", progress):
            _store_transcription(index, row["id"], recognise(row), checkpoint.weights_hash)


def transcribe_missing(dataset: Dataset, model: str, progress: Progress = ignore_progress) -> None:
    """Have Whisper write a transcript for each clip that has none."""
    with dataset.index() as index:
        for (row,) in _in_batches(index, f"text = '' AND {_RECOGNISABLE}", 1, "Transcribing clip", progress):
            language = None if row["language"] == UNKNOWN_LANGUAGE else row["language"]
            text, language = transcribe(samples_of(dataset, row), language, model, progress)
            if text:
                fill_in_transcript(dataset, row["audio_file"], text, language)
        compare_clips(index)
        raise_flags(index)


def detect_language(samples: Samples, model: str, progress: Progress) -> str:
    """Identify the spoken language with Whisper."""
    return load_whisper("base" if model == AUTOMATIC else model, progress).detect_language(samples)


def transcribe(samples: Samples, language: str | None, model: str, progress: Progress) -> tuple[str, str]:
    """Return Whisper's text and its language. The text is empty if Whisper never ended, a sign of hallucination."""
    language = language or detect_language(samples, model, progress)
    if model == AUTOMATIC:
        model = get_language(language).recognition.whisper
    transcript = load_whisper(model, progress).transcribe(samples, language)
    text = tidy_text(transcript.text) if transcript.finished else ""
    return text, language


def _store_transcription(index: sqlite3.Connection, clip_id: int, transcription: str, weights_hash: str | None) -> None:
    """Store what a recogniser wrote for a clip, and its fit to the clip's text. wav2vec2 has no `weights_hash`."""
    index.execute("UPDATE clips SET heard = ?, heard_by = ? WHERE id = ?", [transcription, weights_hash, clip_id])
    measure_texts(index, index.execute("SELECT * FROM clips WHERE id = ?", [clip_id]).fetchall())


def _in_batches(
    index: sqlite3.Connection, where: str, batch_size: int, doing: str, progress: Progress
) -> Iterator[list[sqlite3.Row]]:
    """Yield the clips that `where` selects, a few at a time. Each batch is judged and committed before the next."""
    (total,) = index.execute(f"SELECT count(*) FROM clips WHERE {where}").fetchone()
    query = f"SELECT * FROM clips WHERE id > ? AND {where} ORDER BY id LIMIT ?"
    num_done = 0
    last_id = 0
    while rows := index.execute(query, [last_id, batch_size]).fetchall():
        progress(min(1.0, num_done / max(1, total)), f"{doing} {num_done + 1:,} of {total:,}")
        yield rows
        num_done += len(rows)
        last_id = rows[-1]["id"]
        ids = ", ".join(str(row["id"]) for row in rows)
        raise_flags(index, f"id IN ({ids})")
        index.commit()
