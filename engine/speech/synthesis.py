"""Speaks text of any length, a chunk at a time.

`plan_take` checks a text and loads the model, and the `Take` that it returns renders, levels and watermarks each chunk.
Rendered chunks can be cached, so that an edited text renders only what changed. With an erratic model, a chunk whose
length suggests that it repeats, skips or runs on is rendered again with another seed.
"""

import contextlib
import dataclasses
import functools
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import numpy as np

from engine.audio.analysis.measures import speech_level_db
from engine.audio.filtering import time_stretch
from engine.audio.finishing import finish
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.audio.watermark import mark
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.protocol import Rendered, SpeechModel, TimedWord
from engine.models.record import ModelRecord
from engine.models.registry import load_model, model_of
from engine.models.voice import Voice, fingerprint
from engine.runtime.progress import Progress, ignore_progress
from engine.runtime.workers import side_by_side
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters
from engine.text.prepare import MAX_CHUNK_CHARS, Chunk, PreparedText, prepare_text
from engine.text.pronunciations import load_pronunciations
from engine.voices.cloning import ModelChoice, check_languages, prepare_as_written
from engine.voices.library import default_voice_name, load_voice

# Added to the little silence that a model leaves at each end of a chunk.
PAUSES_S = {"paragraph": 0.55, "sentence": 0.2, "clause": 0.04, "word": 0.0}
END_S = 0.25  # Some players drop the last moment of a file.
_SILENT_DB = -70.0
_MAX_CACHE_BYTES = 2**30  # Three hours of speech.
_NUM_RETAKES = 2
_LETTERS_PER_DIGIT = 4
_MIN_LENGTH_RATIO = 0.55  # Of a likely take's length to its text's usual length.
_MAX_LENGTH_RATIO = 1.5
_SPARE_LENGTH_S = 0.6
_RETAKE_SEED_STEP = 1_000_003  # Far from the next seeds, which users and chapters try.


class ChunkCache:
    """Keeps rendered chunks in a file with no name, which takes no memory and goes with the process.

    When the file is full, the cache starts again empty.
    """

    def __init__(self, max_bytes: int = _MAX_CACHE_BYTES) -> None:
        self._max_bytes = max_bytes
        self._num_bytes = 0
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._entries: dict[object, tuple[int, int, tuple[TimedWord, ...], str]] = {}

    def get(self, key: object) -> Rendered | None:
        with self._lock:
            if self._file is None or key not in self._entries:
                return None
            offset, num_bytes, words, doubt = self._entries[key]
            self._file.seek(offset)
            samples = np.frombuffer(self._file.read(num_bytes), np.float32)
            return Rendered(samples.copy(), words, doubt)

    def put(self, key: object, rendered: Rendered) -> None:
        data = rendered.samples.astype(np.float32).tobytes()
        with self._lock:
            if self._num_bytes + len(data) > self._max_bytes:
                self._num_bytes = 0
                self._entries = {}
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._file.seek(self._num_bytes)
                if self._file.write(data) != len(data):
                    return
            except OSError:  # A full disk costs time, and no speech.
                return
            self._entries[key] = (self._num_bytes, len(data), rendered.words, rendered.doubt)
            self._num_bytes += len(data)


def usual_length_s(text: str, language: str) -> float:
    """Return about how long a person takes to read a text."""
    letters = bare_letters(text).replace(" ", "")
    num_digits = sum(map(str.isdigit, letters))
    return (len(letters) + (_LETTERS_PER_DIGIT - 1) * num_digits) / get_language(language).letters_per_s


def length_error_s(duration_s: float, usual_s: float) -> float:
    """Return by how much a take is longer (above 0) or shorter (below 0) than any likely reading. A likely one is 0."""
    return duration_s - min(max(duration_s, _MIN_LENGTH_RATIO * usual_s), _MAX_LENGTH_RATIO * usual_s + _SPARE_LENGTH_S)


def retake_if_unlikely(
    first: Rendered, chunk: Chunk, controls: Controls, render: Callable[[Controls], Rendered]
) -> Rendered:
    """Return the first take of a likely length, trying other seeds. If none is, return the nearest, with a doubt."""
    usual_s = usual_length_s(chunk.spoken, chunk.language) / controls.speed

    def error_s(take: Rendered) -> float:
        return length_error_s(len(take.samples) / SAMPLE_RATE, usual_s)

    takes = [first]
    while error_s(takes[-1]) and len(takes) <= _NUM_RETAKES:
        seed = (controls.seed + len(takes) * _RETAKE_SEED_STEP) % 2**32
        takes.append(render(dataclasses.replace(controls, seed=seed)))
    best = min(takes, key=lambda take: abs(error_s(take)))
    if not error_s(best):
        return best
    fault = "repeat itself or run on" if error_s(best) > 0 else "skip words"
    lengths = f"{len(best.samples) / SAMPLE_RATE:.1f} s where its text needs about {usual_s:.1f} s"
    return dataclasses.replace(best, doubt=f"may {fault} (the best of {len(takes)} takes lasts {lengths})")


@dataclass(frozen=True, eq=False)
class Piece:
    """One chunk's finished audio, with the pause that follows it. Word times count from the start of the text."""

    chunk: Chunk
    samples: Samples
    words: tuple[TimedWord, ...]
    warnings: tuple[str, ...] = ()  # About this take of the chunk.


@dataclass(frozen=True, eq=False)
class Take:
    """A text that has been checked and is ready to be spoken in a voice."""

    text: PreparedText
    voice: Voice
    controls: Controls
    model: SpeechModel
    cache: ChunkCache | None = None
    tempo: float = 1.0  # Stretches the model's audio, for a pace that the model cannot speak at.
    num_workers: int = 1  # Chunks that are made at once, each on its share of the cores.

    @property
    def warnings(self) -> tuple[str, ...]:
        """What of the text is not spoken, and which of the controls and marks the model lacks."""
        record = model_of(self.voice.base)
        lacking = [name for name in self.controls.changed() if name not in record.offered_controls]
        ignored = [f"{record.title} has no {name} control, so it was ignored." for name in lacking]
        asked = {name for chunk in self.text.chunks for direction in chunk.directions for name in direction.asked()}
        for name in sorted(asked.difference(record.directions)):
            ignored.append(f"{record.title} cannot follow a mark for {name}, so it was ignored.")
        return (*self.text.warnings, *ignored)

    @functools.cached_property
    def pauses_s(self) -> dict[str, float]:
        """The silence to add after a chunk, by its ending: the voice's own or the usual, at this take's speed."""
        own_pauses_s = model_of(self.voice.base).own_pauses_s
        pauses_s = {**PAUSES_S, **own_pauses_s(self.voice)} if own_pauses_s else PAUSES_S
        return {ending: pause_s / (self.controls.speed * self.tempo) for ending, pause_s in pauses_s.items()}

    def pause_after(self, chunk: Chunk, usual_s: float | None = None) -> float:
        """Return the silence after a chunk: what a mark asks for, or else `usual_s`, or else that of its ending."""
        if chunk.pause_s is not None:
            return chunk.pause_s
        return self.pauses_s[chunk.ending] if usual_s is None else usual_s

    def pieces(self, progress: Progress = ignore_progress) -> Iterator[Piece]:
        """Yield each chunk's finished audio, with the pause that follows it."""
        chunks = self.text.chunks
        elapsed_s = self.text.lead_s
        for index, (chunk, rendered) in enumerate(zip(chunks, self.finished(progress), strict=True)):
            pause_s = self.pause_after(chunk, END_S if index + 1 == len(chunks) else None)
            lead_s = 0.0 if index else self.text.lead_s
            samples = np.pad(rendered.samples, (to_samples(lead_s), to_samples(pause_s)))
            words = (TimedWord(word.text, elapsed_s + word.start_s, elapsed_s + word.end_s) for word in rendered.words)
            warnings = (f"The take of {chunk.written[:60]!r} {rendered.doubt}.",) if rendered.doubt else ()
            yield Piece(chunk, samples, tuple(words), warnings)
            elapsed_s += len(samples) / SAMPLE_RATE - lead_s

    def samples(self, progress: Progress = ignore_progress) -> Samples:
        """Return the whole take's audio at once. Long speech should go through `pieces`."""
        return np.concatenate([piece.samples for piece in self.pieces(progress)])

    def finished(self, progress: Progress = ignore_progress) -> Generator[Rendered, None, None]:
        """Yield each chunk levelled and watermarked, with no pause after it."""
        sound = (self.voice.base.kind, fingerprint(self.voice), self._model_controls)

        def make(batch: Sequence[Chunk]) -> list[Rendered]:
            return [self._finish(rendered) for rendered in self._render_batch(batch, sound)]

        with contextlib.closing(side_by_side(make, self._batches(progress), self.num_workers)) as made:
            for batch in made:
                yield from batch

    def _finish(self, rendered: Rendered) -> Rendered:
        tempo = self.tempo * self.controls.speed / self._model_controls.speed
        samples = rendered.samples if tempo == 1 else time_stretch(rendered.samples, tempo)
        words = (TimedWord(x.text, x.start_s / tempo, x.end_s / tempo) for x in rendered.words)
        return Rendered(finish_speech(samples), tuple(words), rendered.doubt)

    @functools.cached_property
    def _model_controls(self) -> Controls:
        """What the model is given. One that has no speed speaks at its own pace, and is stretched."""
        record = model_of(self.voice.base)
        controls = record.settled(self.controls)
        return controls if "speed" in record.controls else dataclasses.replace(controls, speed=1.0)

    def _batches(self, progress: Progress) -> Iterator[Sequence[Chunk]]:
        """Yield the chunks as the model is to be given them.

        The first chunk is made alone, so that it is heard soon. Batches then double, up to the model's size.
        """
        chunks = self.text.chunks
        num_done = 0
        while num_done < len(chunks):
            progress(num_done / len(chunks), f"Speaking part {num_done + 1} of {len(chunks)}")
            batch_size = min(num_done + 1, self.model.batch_size)
            batch = chunks[num_done : num_done + batch_size]
            yield batch
            num_done += len(batch)

    def _render_batch(self, batch: Sequence[Chunk], sound: object) -> Iterator[Rendered]:
        """Yield a batch's audio, rendering only the chunks that the cache lacks for this `sound`."""
        keys = [(sound, chunk.spoken, chunk.language, chunk.directions) for chunk in batch]
        cached = [self.cache.get(key) if self.cache else None for key in keys]
        missing = [chunk for chunk, rendered in zip(batch, cached, strict=True) if rendered is None]
        made = iter(self.model.render(missing, self.voice, self._model_controls) if missing else ())
        for chunk, key, rendered in zip(batch, keys, cached, strict=True):
            if rendered is None:
                rendered = self._steadied(next(made), chunk)
                _check_audible(rendered.samples, chunk)
                if self.cache:
                    self.cache.put(key, rendered)
            yield rendered

    def _steadied(self, rendered: Rendered, chunk: Chunk) -> Rendered:
        """Return a chunk's take, or another if the model is erratic and the take's length is unlikely."""
        if not model_of(self.voice.base).is_erratic:
            return rendered

        def render(controls: Controls) -> Rendered:
            return self.model.render([chunk], self.voice, controls)[0]

        return retake_if_unlikely(rendered, chunk, self._model_controls, render)


def finish_speech(samples: Samples) -> Samples:
    """Level and watermark what a model made. All speech leaves through here."""
    return mark(finish(samples))


def plan_take(
    text: str,
    voice: Voice | None,
    language: str | None,
    controls: Controls,
    progress: Progress = ignore_progress,
    quick_start: bool = False,
    cache: ChunkCache | None = None,
    default_model: ModelRecord | None = None,
) -> Take:
    """Check and split a text, and load the model that will speak it.

    With no `voice`, the built-in voice of `default_model` for the text's language speaks. `quick_start` makes the
    first chunk short, for streaming.
    """
    record = ModelChoice(None if voice else default_model).record_for(voice)
    accent = record.accent_for(voice)

    def prepare(max_chars: int) -> PreparedText:
        as_written = prepare_as_written(text, language, record, voice, progress, max_chars)
        return as_written or prepare_text(text, language, load_pronunciations(), max_chars, quick_start, accent)

    prepared = prepare(MAX_CHUNK_CHARS)  # Bad text is refused before a pretrained model loads.
    check_languages(prepared.chunks, record.languages, record.title)
    voice = voice or load_voice(default_voice_name(prepared.chunks[0].language, record))
    model = load_model(voice.base, progress)
    if any(len(chunk.spoken) > model.max_chunk_chars for chunk in prepared.chunks):
        prepared = prepare(model.max_chunk_chars)
    check_languages(prepared.chunks, model.languages, voice.base.repo)
    return Take(prepared, voice, controls, model, cache)


def _check_audible(samples: Samples, chunk: Chunk) -> None:
    if not np.isfinite(samples).all() or not len(samples) or speech_level_db(samples) < _SILENT_DB:
        raise SwaraError(
            f"The model gave silence or invalid samples for {chunk.written[:60]!r}. "
            "The voice may be damaged: try another voice, or clone this one again."
        )
