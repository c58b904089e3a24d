"""Speech in memory: a whole text, a stream of parts, or an acted line in another voice."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np

from engine.api.calls import AnyPath, Audio, ShowProgress, Writable, entry_point, reporter, warn
from engine.api.voices import AnyVoice, audio_files, model_choice, optional_voice
from engine.audio.io.encode import deliver_speech, stream_speech, write_speech
from engine.audio.io.formats import check_audio_path, choose_delivery
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.jobs.scheduling import each_in_foreground, in_foreground
from engine.models.controls import Controls
from engine.models.protocol import TimedWord
from engine.models.voice import Voice, audio_player
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.speech.synthesis import ChunkCache, Take, plan_take
from engine.storage.files import temporary_folder
from engine.storage.outputs import check_outputs
from engine.text.languages.registry import parse_language
from engine.text.left_out import has_words
from engine.text.prepare import prepare_text
from engine.voices.cloning import ModelChoice

_MAX_PLAYED_S = 600  # A notebook holds its players' audio, at 1 MB a minute.
_POSSIBLE_END = re.compile(r"""[.!?…।॥]["'”’)\]*_]*\s+|\n\s*\n""")

_cache = ChunkCache()


@dataclass(frozen=True, eq=False, repr=False)
class Speech:
    """Mono float32 audio, levelled and watermarked. It plays in a notebook."""

    samples: Samples
    sample_rate: int
    words: tuple[TimedWord, ...] = ()  # Each has `text`, `start_s` and `end_s`. Some models give none.

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate

    @entry_point
    def save(
        self,
        path: AnyPath | Writable,
        format: Literal["wav", "flac", "mp3", "m4a", "opus"] | None = None,
        *,
        delivery: str | None = None,
        loudness: float | None = None,
    ) -> None:
        """Write to a path, in the format of its ending, or to a binary file object, in `format` or else as WAV.

        `delivery` finishes the audio for "youtube", "podcast" or "acx", and `loudness` sets its level in LUFS.
        """
        if not isinstance(path, str | PathLike):
            with temporary_folder() as folder:  # An encoder goes back to finish its header, and a pipe cannot.
                file = folder / f"speech.{format or 'wav'}"
                self.save(file, delivery=delivery, loudness=loudness)
                try:
                    path.write(file.read_bytes())
                except (TypeError, ValueError) as error:
                    raise SwaraError(f"path cannot take bytes ({error}). Open it with the mode 'wb'.") from error
        elif format and format != check_audio_path(Path(path)):
            raise SwaraError(f"format is {format!r}, and {Path(path).name} has another ending. Leave format out.")
        elif delivery or loudness is not None:
            deliver_speech(Path(path), lambda _: [self.samples], choose_delivery(delivery, loudness), ignore_progress)
        else:
            write_speech(Path(path), [self.samples], self.sample_rate)

    def __repr__(self) -> str:
        return f"<Speech: {self.duration_s:.1f} s at {self.sample_rate:,} Hz>"

    def _repr_html_(self) -> str:
        mp3 = b"".join(stream_speech("mp3", [self.samples[: _MAX_PLAYED_S * self.sample_rate]]))
        cut = f"<p>The first {_MAX_PLAYED_S // 60} minutes.</p>" if self.duration_s > _MAX_PLAYED_S else ""
        return audio_player(mp3, "audio/mpeg") + cut


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Conversion(Speech):
    """An acted line in another voice."""

    transcript: str
    voice: str
    written_s: float | None  # The length of the file, if one was written. A delivery may add silence.


@entry_point
def speak(
    text: str,
    voice: AnyVoice | None = None,
    *,
    language: str | None = None,
    speed: float = Controls.speed,
    strength: float = Controls.strength,
    seed: int = Controls.seed,
    model: str | None = None,
    checkpoint: AnyPath | None = None,
    progress: ShowProgress = True,
    **controls: Annotated[Any, Controls],
) -> Speech:
    """Speak `text` in a voice, or in a starting voice. What cannot be spoken comes as warnings.

    Another `model`, or a run's `checkpoint`, clones the voice again from its recording. The other `controls` are
    `num_steps`, `cfg_scale`, `pitch_shift` and `energy_shift`.
    """
    report = reporter(progress)
    adjusted = Controls(speed, strength, seed, **controls)
    speaker = optional_voice(voice)
    (take,) = _takes([text], speaker, language, adjusted, model_choice(model, checkpoint, report), report)
    joined = bytearray()  # It grows in place, where a list of pieces and their join would be two copies.
    words: list[TimedWord] = []
    with in_foreground():
        for piece in take.pieces(report):
            warn(piece.warnings)
            joined += piece.samples.data
            words += piece.words
    return Speech(np.frombuffer(joined, np.float32), SAMPLE_RATE, tuple(words))


@entry_point
def stream(
    text: str | Iterable[str],
    voice: AnyVoice | None = None,
    *,
    language: str | None = None,
    speed: float = Controls.speed,
    strength: float = Controls.strength,
    seed: int = Controls.seed,
    model: str | None = None,
    checkpoint: AnyPath | None = None,
    progress: ShowProgress = True,
    **controls: Annotated[Any, Controls],
) -> Iterator[Speech]:
    """Speak `text` in parts to be played end to end. The first is short, and each is made when it is asked for.

    `text` may come in pieces, such as a language model's tokens, and each sentence is then spoken once it is whole.
    The other arguments are those of `speak`, and `progress` covers only the loading, for a whole text.
    """
    adjusted = Controls(speed, strength, seed, **controls)
    texts = [text] if isinstance(text, str) else _whole_sentences(text)
    report = reporter(progress if isinstance(text, str) else False)
    speaker = optional_voice(voice)
    takes = _takes(
        texts, speaker, language, adjusted, model_choice(model, checkpoint, report), report, quick_start=True
    )
    return _parts_of(list(takes) if isinstance(text, str) else takes)  # A whole text is checked at once.


@entry_point
def convert(
    clip: Audio,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath | None = None,
    text: str | None = None,
    language: str | None = None,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
) -> Conversion:
    """Say an acted line of up to a minute in a voice, with the clip's timing, melody and stress.

    `text` is what the clip says, and without it the clip is transcribed. With `out`, the speech is also written to
    that file, finished as `Speech.save` would.
    """
    from engine.speech.chapters import acting
    from engine.speech.chapters.planning import ReadingOptions

    with audio_files(clip) as (path,):
        if out is not None:
            check_audio_path(Path(out))
            check_outputs([Path(out)], [path])
        finishing = choose_delivery(delivery, loudness)
        language = parse_language(language)
        chosen = optional_voice(voice)
        performance = acting.read_performance(path)
    report = reporter(progress)
    with in_foreground():
        text = (text or "").strip()
        text = text or acting.transcribe_performance(performance, language, progress_span(report, 0.0, 0.4))
        acted = acting.act(performance, text, chosen, ReadingOptions(language), progress_span(report, 0.4, 1.0))
    warn(acted.warnings)
    samples = acted.rendered.samples
    written_s = None if out is None else deliver_speech(Path(out), lambda _: [samples], finishing, report)
    name = acted.take.voice.name
    return Conversion(samples, SAMPLE_RATE, acted.rendered.words, transcript=text, voice=name, written_s=written_s)


def _takes(
    texts: Iterable[str],
    voice: Voice | None,
    language: str | None,
    controls: Controls,
    choice: ModelChoice,
    progress: Progress,
    quick_start: bool = False,
) -> Iterator[Take]:
    """Plan a take of each text. If no voice was chosen, the starting voice of the first text also says the rest."""
    speaker = choice.voice_for(voice, progress)
    for text in texts:
        take = plan_take(text, speaker, language, controls, progress, quick_start, _cache, choice.model)
        speaker, quick_start = take.voice, False
        warn(take.warnings)
        yield take


def _parts_of(takes: Iterable[Take]) -> Iterator[Speech]:
    """Yield each chunk of the takes, with word times that count from its own start."""
    for take in takes:
        start_s = 0.0
        for piece in each_in_foreground(take.pieces()):
            warn(piece.warnings)
            words = (TimedWord(word.text, word.start_s - start_s, word.end_s - start_s) for word in piece.words)
            yield Speech(piece.samples, SAMPLE_RATE, tuple(words))
            start_s += len(piece.samples) / SAMPLE_RATE


def _whole_sentences(pieces: Iterable[str]) -> Iterator[str]:
    """Join pieces of text, and yield each sentence as soon as it is whole."""
    pending = ""
    has_spoken = False
    for piece in pieces:
        if not isinstance(piece, str):
            raise SwaraError(f"A piece of text is of the type {type(piece).__name__}. Each must be text.")
        pending += piece
        while end := _first_sentence_end(pending):
            yield pending[:end]
            pending = pending[end:]
            has_spoken = True
    if has_words(pending) or not has_spoken:
        yield pending


def _first_sentence_end(text: str) -> int:
    """Return where the second sentence of a text starts, or 0 if the first is not yet whole."""
    ends = (match.end() for match in _POSSIBLE_END.finditer(text))
    return next((end for end in ends if _ends_sentence(text[:end], text[end:])), 0)


def _ends_sentence(text: str, rest: str) -> bool:
    """Return whether the sentence splitter cuts after `text`. Until the next word is whole, a name stands in for it."""
    next_word = whole[0].strip() if (whole := re.match(r"\S+\s", rest)) and has_words(whole[0]) else "Smith"
    try:
        *chunks, last = prepare_text(text + next_word).chunks
    except SwaraError:  # Speaking it will say what is wrong, unless the model reads it as it is written.
        return has_words(text)
    is_cut = bool(chunks) and chunks[-1].ending in ("sentence", "paragraph")
    return is_cut and len(last.written.split()) == 1
