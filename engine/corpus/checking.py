"""Checks a dataset: measures the clips that are new or changed, and flags their faults.

On request, speech recognition (ASR) compares each transcript with its audio, or writes those that are missing.
All of it commits as it goes, so that work which is stopped goes on where it was.
"""

import functools
import sqlite3
import statistics
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from engine.audio.spec import Samples
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.checks import faults
from engine.corpus.checks.audio_measures import measure_audio
from engine.corpus.checks.pool import map_clips
from engine.corpus.dataset import Dataset, note_workspace
from engine.corpus.edits import fill_in_transcript
from engine.corpus.excerpts import samples_of
from engine.corpus.features import Feature, Frames
from engine.corpus.index import AUDIO_COLUMNS, MEASURED
from engine.corpus.loading.feature_cache import FeatureCache
from engine.corpus.readers.rows import UNKNOWN_LANGUAGE, tidy_text
from engine.errors import SwaraError
from engine.recognition.ctc import Recogniser
from engine.recognition.matching import transcribe_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import Progress, ignore_progress
from engine.storage.integrity import file_checksum
from engine.text.languages.registry import codes_with_rules, get_language

AUTOMATIC = "auto"  # In place of a Whisper model: the one that suits the language.
_NUM_TRIAL_CLIPS = 20
_RECOGNISABLE = f"speech_s > 0 AND duration_s <= {faults.MAX_DURATION_S} AND NOT excluded"
_ROWS_PER_QUERY = 500
_CHECKSUM = (
    f"(SELECT checksum FROM {MEASURED} AS kept WHERE kept.audio_file = clips.audio_file "
    "AND kept.audio_hash = coalesce(clips.audio_hash, kept.audio_hash))"
)
# A file that could not be read is tried again. An index from before checksums were kept gains them.
_UNCHECKED = f"(audio_hash IS NULL OR num_letters IS NULL OR {_CHECKSUM} IS NULL)"


class _Checked(NamedTuple):
    """What a worker found out about one clip."""

    checksum: str | None
    audio: dict[str, object]  # Empty if the measures that are known still hold.
    frames: Frames
    text: tuple[object, ...] | None


def check_clips(
    dataset: Dataset,
    progress: Progress = ignore_progress,
    features: Sequence[Feature] = (),
    max_duration_s: float = faults.MAX_DURATION_S,
) -> None:
    """Measure the audio and the text of every clip that needs it, on every core, then judge all the clips.

    The `features` of the clips that are decoded for this go into the feature cache, up to `max_duration_s`.
    """
    cache = FeatureCache(dataset, features)
    work = functools.partial(_check_clip, dataset.root, cache.features, max_duration_s)
    with cache.writing() if features else nullcontext() as store_features, _open_for_checking(dataset) as index:
        (total,) = index.execute(f"SELECT count(*) FROM clips WHERE {_UNCHECKED}").fetchone()
        rows = map(dict, _select_clips(index, _UNCHECKED, f"*, {_CHECKSUM} AS checksum"))
        with closing(map_clips(work, rows, total, "Checking clip", progress, cache.threads_only)) as batches:
            for batch in batches:
                if store_features:
                    computed = [clip for _, clip in batch if clip.frames]
                    store_features({str(clip.audio["audio_hash"]): clip.frames for clip in computed})
                _store_checked(index, batch)
        index.execute(f"DELETE FROM {MEASURED} WHERE audio_file NOT IN (SELECT audio_file FROM clips)")
        note_workspace(index)
        faults.compare_clips(index)
        faults.raise_flags(index)


def compare_with_speech(dataset: Dataset, progress: Progress = ignore_progress) -> None:
    """Transcribe each clip with wav2vec2, and flag those whose transcripts differ. It needs a language's rules."""
    load_wav2vec2(progress)
    with _open_for_checking(dataset) as index:
        index.create_function("has_rules", 1, lambda language: language in codes_with_rules())
        wanted = f"(heard IS NULL OR heard_by IS NOT NULL) AND {_RECOGNISABLE} AND has_rules(language)"
        for row in _one_by_one(index, wanted, "Listening to clip", progress):
            _store_transcription(index, row, transcribe_letters(samples_of(dataset, row)).letters, None)


def compare_by_recogniser(dataset: Dataset, checkpoint: Checkpoint, progress: Progress = ignore_progress) -> None:
    """Flag the clips whose transcripts differ from what a trained recogniser writes. One too weak is refused."""
    recogniser = Recogniser(checkpoint)

    def recognise(row: sqlite3.Row) -> str:
        return unicodedata.normalize("NFC", recogniser.transcribe(samples_of(dataset, row)))

    with _open_for_checking(dataset) as index:
        index.create_function("is_known", 1, lambda language: language in recogniser.languages)
        index.create_function("recogniser", 0, lambda: checkpoint.weights_hash)
        known = f"{_RECOGNISABLE} AND num_letters > 0 AND is_known(language)"
        progress(0.0, f"Trying {checkpoint.label}")
        query = f"SELECT * FROM clips WHERE {known} ORDER BY audio_hash LIMIT ?"
        trial = index.execute(query, [_NUM_TRIAL_CLIPS]).fetchall()
        if not trial:
            languages = ", ".join(recogniser.languages)
            raise SwaraError(f"{checkpoint.label} knows {languages}, and no clip here is in that.")
        fits = [faults.recogniser_fit(recognise(row), row["text"], row["language"]) or 0.0 for row in trial]
        median_fit = statistics.median(fits)
        if median_fit < faults.MIN_RECOGNISER_FIT + 0.1:
            raise SwaraError(
                f"{checkpoint.label} agrees with only {median_fit:.0%} of the letters of a usual transcript here, so "
                "it would flag good clips. Train it longer, or on speech more like this."
            )
        for row in _one_by_one(index, f"{known} AND heard_by IS NOT recogniser()", "Listening to clip", progress):
            _store_transcription(index, row, recognise(row), checkpoint.weights_hash)


def transcribe_missing(dataset: Dataset, model: str, progress: Progress = ignore_progress) -> None:
    """Have Whisper write a transcript for each clip that has none."""
    with dataset.index() as index:
        for row in _one_by_one(index, f"text = '' AND {_RECOGNISABLE}", "Transcribing clip", progress):
            language = None if row["language"] == UNKNOWN_LANGUAGE else row["language"]
            text, language = transcribe(samples_of(dataset, row), language, model, progress)
            if text:
                fill_in_transcript(dataset, row["audio_file"], text, language)
        faults.compare_clips(index)
        faults.raise_flags(index)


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


@contextmanager
def _open_for_checking(dataset: Dataset) -> Iterator[sqlite3.Connection]:
    with dataset.index() as index:
        index.execute(f"CREATE TABLE IF NOT EXISTS {MEASURED} (audio_file TEXT PRIMARY KEY, checksum, {AUDIO_COLUMNS})")
        yield index


def _check_clip(root: Path, features: Sequence[Feature], max_duration_s: float, row: dict[str, Any]) -> _Checked:
    """Measure what a clip's row lacks. A file whose checksum is the one that was measured is not decoded."""
    path = root / row["audio_file"]
    checksum = row["checksum"]
    if row["audio_hash"] is None or checksum is None:
        checksum = _checksum_as_indexed(path, row)
    text = faults.measure_transcript(row) if row["num_letters"] is None else None
    if row["audio_hash"] is not None or (checksum and checksum == row["checksum"]):
        return _Checked(checksum, {}, {}, text)
    is_trained_on = row["text"] and not row["excluded"]
    return _Checked(checksum, *measure_audio(path, features if is_trained_on else (), max_duration_s), text)


def _checksum_as_indexed(path: Path, row: dict[str, Any]) -> str | None:
    """Return a file's checksum, unless it has changed since it was indexed, and so may not be what was measured."""
    with suppress(OSError):  # Decoding says what is wrong.
        checksum = file_checksum(path)
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) == (row["size"], row["modified_ns"]):
            return checksum
    return None


def _store_checked(index: sqlite3.Connection, batch: list[tuple[dict[str, Any], _Checked]]) -> None:
    """Store the measures of some clips, judge those clips, and commit."""
    for row, clip in batch:
        # The dataset may have been indexed again meanwhile.
        where = "WHERE audio_file = :audio_file AND size = :size AND modified_ns = :modified_ns"
        if clip.audio:
            columns = ", ".join(f"{column} = :{column}" for column in clip.audio)
            index.execute(f"UPDATE clips SET {columns} {where}", row | clip.audio)
        elif row["audio_hash"] is None:
            kept = f"SELECT {AUDIO_COLUMNS} FROM {MEASURED} WHERE audio_file = :audio_file"
            index.execute(f"UPDATE clips SET ({AUDIO_COLUMNS}) = ({kept}) {where}", row)
        measured = f"SELECT audio_file, :checksum, {AUDIO_COLUMNS} FROM clips {where} AND audio_hash IS NOT NULL"
        index.execute(f"INSERT OR REPLACE INTO {MEASURED} {measured}", row | {"checksum": clip.checksum})
    faults.store_text_measures(index, [clip.text for _, clip in batch if clip.text])
    in_batch = f"id IN ({', '.join(str(row['id']) for row, _ in batch)})"
    # A transcription that was restored has yet to be compared with the text.
    faults.measure_texts(index, _select_clips(index, f"{in_batch} AND heard IS NOT NULL AND fit IS NULL"))
    faults.raise_flags(index, in_batch)
    index.commit()


def _store_transcription(
    index: sqlite3.Connection, row: sqlite3.Row, transcription: str, weights_hash: str | None
) -> None:
    """Store what a recogniser wrote for a clip, and its fit to the clip's text. wav2vec2 has no `weights_hash`."""
    for table in ("clips", MEASURED):
        update = f"UPDATE {table} SET heard = ?, heard_by = ? WHERE audio_file = ? AND audio_hash = ?"
        index.execute(update, [transcription, weights_hash, row["audio_file"], row["audio_hash"]])
    faults.measure_texts(index, _select_clips(index, f"id = {row['id']}"))


def _one_by_one(index: sqlite3.Connection, where: str, doing: str, progress: Progress) -> Iterator[sqlite3.Row]:
    """Yield the clips that `where` selects. Each is judged and committed before the next is read."""
    (total,) = index.execute(f"SELECT count(*) FROM clips WHERE {where}").fetchone()
    for num_done, row in enumerate(_select_clips(index, where, page_size=1)):
        progress(min(1.0, num_done / max(1, total)), f"{doing} {num_done + 1:,} of {total:,}")
        yield row
        faults.raise_flags(index, f"id = {row['id']}")
        index.commit()


def _select_clips(
    index: sqlite3.Connection, where: str, columns: str = "*", page_size: int = _ROWS_PER_QUERY
) -> Iterator[sqlite3.Row]:
    """Yield the clips that `where` selects, a page at a time, so that the index may be written to meanwhile."""
    query = f"SELECT {columns} FROM clips WHERE id > ? AND {where} ORDER BY id LIMIT ?"
    last_id = 0
    while rows := index.execute(query, [last_id, page_size]).fetchall():
        yield from rows
        last_id = rows[-1]["id"]
