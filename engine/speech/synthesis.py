"""Speaks text of any length, a chunk at a time."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.audio.analysis.measures import speech_level_db
from engine.audio.finishing import finish
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.audio.tempo import at_tempo
from engine.audio.watermark import mark
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.protocol import Rendered, SpeechModel, TimedWord
from engine.models.registry import load_model, needs_checkpoint
from engine.models.voice import Voice
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.cache import Recall, fingerprint
from engine.text.languages.detection import is_korean
from engine.text.plain import READ_LANGUAGES, prepare_plain
from engine.text.prepare import Chunk, PreparedText, prepare_text
from engine.text.pronunciations import load_pronunciations
from engine.voices.library import DEFAULT_VOICES, load_voice

# Added to the little silence that a model leaves at each end of a chunk.
PAUSES_S = {"paragraph": 0.55, "sentence": 0.2, "clause": 0.04, "word": 0.0}
END_S = 0.25  # Some players drop the last moment of a file.
_SILENT_DB = -70.0


@dataclass(frozen=True, eq=False)
class Piece:
    """One chunk's finished audio, with the pause that follows it. Word times count from the start of the text."""

    chunk: Chunk
    samples: Samples
    words: tuple[TimedWord, ...]


@dataclass(frozen=True, eq=False)
class Take:
    """A text that has been checked and is ready to be spoken in a voice."""

    text: PreparedText
    voice: Voice
    controls: Controls
    model: SpeechModel
    recall: Recall | None = None
    tempo: float = 1.0  # Stretches the model's audio, for a pace that the model cannot speak at.

    def pieces(self, progress: Progress = ignore_progress) -> Iterator[Piece]:
        chunks, elapsed_s, pace = self.text.chunks, 0.0, self.controls.speed * self.tempo
        for index, (chunk, rendered) in enumerate(zip(chunks, self.finished(progress), strict=True)):
            pause_s = PAUSES_S[chunk.ending] / pace if index + 1 < len(chunks) else END_S
            samples = np.pad(rendered.samples, (0, to_samples(pause_s)))
            words = (TimedWord(word.text, elapsed_s + word.start_s, elapsed_s + word.end_s) for word in rendered.words)
            yield Piece(chunk, samples, tuple(words))
            elapsed_s += len(samples) / SAMPLE_RATE

    def finished(self, progress: Progress = ignore_progress) -> Iterator[Rendered]:
        """Yield each chunk levelled and watermarked, with no pause after it. All speech leaves through here."""
        for rendered in self._rendered(progress):
            samples = rendered.samples if self.tempo == 1 else at_tempo(rendered.samples, self.tempo)
            words = (TimedWord(x.text, x.start_s / self.tempo, x.end_s / self.tempo) for x in rendered.words)
            yield Rendered(mark(finish(samples)), tuple(words))

    def _rendered(self, progress: Progress) -> Iterator[Rendered]:
        """The first chunk is made alone, so that it is heard soon. Batches then double, up to the model's size."""
        chunks, sound, done = self.text.chunks, (fingerprint(self.voice), self.controls), 0
        while done < len(chunks):
            progress(done / len(chunks), f"Speaking part {done + 1} of {len(chunks)}")
            batch = chunks[done : done + min(done + 1, self.model.batch_size)]
            keys = [(*sound, chunk.spoken, chunk.language) for chunk in batch]
            found = [self.recall.get(key) if self.recall else None for key in keys]
            missing = [chunk for chunk, rendered in zip(batch, found, strict=True) if rendered is None]
            made = iter(self.model.render(missing, self.voice, self.controls) if missing else ())
            for chunk, key, rendered in zip(batch, keys, found, strict=True):
                if rendered is None:
                    rendered = next(made)
                    _check_audible(rendered.samples, chunk)
                    if self.recall:
                        self.recall.put(key, rendered)
                yield rendered
            done += len(batch)


def plan_take(
    text: str,
    voice: Voice | None,
    language: str | None,
    controls: Controls,
    progress: Progress = ignore_progress,
    quick_start: bool = False,
    recall: Recall | None = None,
) -> Take:
    """With no `voice`, the starting voice for the text's language speaks. `quick_start` is for streaming."""
    if voice and needs_checkpoint(voice):
        model = load_model(voice.base, progress)
        if own := _own_language(text, language, model.languages):
            return Take(prepare_plain(text, own, model.max_chunk_chars), voice, controls, model, recall)
    prepare = functools.partial(prepare_text, text, language, load_pronunciations(), quick_start=quick_start)
    prepared = prepare()  # Bad text is refused before any model loads.
    voice = voice or load_voice(DEFAULT_VOICES[prepared.chunks[0].language])
    model = load_model(voice.base, progress)
    if any(len(chunk.spoken) > model.max_chunk_chars for chunk in prepared.chunks):
        prepared = prepare(max_chars=model.max_chunk_chars)
    return Take(prepared, voice, controls, model, recall)


def _own_language(text: str, chosen: str | None, known: tuple[str, ...]) -> str | None:
    """Return the text's language, if it is one that the model knows and Swara's text rules do not."""
    others = [language for language in known if language not in READ_LANGUAGES]
    if (chosen or "auto") == "auto":
        chosen = "ko" if is_korean(text) else others[0] if len(others) == len(known) else None
    return chosen if chosen in others else None


def _check_audible(samples: Samples, chunk: Chunk) -> None:
    if not np.isfinite(samples).all() or not len(samples) or speech_level_db(samples) < _SILENT_DB:
        raise SwaraError(
            f"The model gave silence or invalid samples for {chunk.written[:60]!r}. "
            "The voice may be damaged: try another voice, or clone this one again."
        )
