"""Prosody transfer: has a voice say a line with the timing, pitch and stress that the user acted it with."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import find_speech
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db
from engine.audio.finishing import audible_span
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.models.protocol import ActingModel, Rendered, TimedWord
from engine.models.registry import model_named, model_of
from engine.models.voice import Voice
from engine.recognition.matching import says_all_of
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.chapters.planning import Planned, ReadingOptions, as_one
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter, Line, Notes, Plan, write_plan
from engine.speech.synthesis import Take, finish_speech, plan_take
from engine.text.languages.registry import get_language
from engine.text.left_out import has_words
from engine.text.plain import main_language
from engine.voices.reference import without_noise

_MAX_PERFORMANCE_S = 60.0
_MAX_TRANSCRIPT_CHARS = 3000
_MISMATCH = "The words may not be those of the recording. If the result is unclear, correct them."


@dataclass(frozen=True, eq=False)
class Acted:
    take: Take
    rendered: Rendered = field(repr=False)  # Finished, and as long as the performance.
    warnings: tuple[str, ...]


def read_performance(path: Path) -> Samples:
    """Decode an acted line, and remove any noise or music, which the voice would try to say."""
    samples = decode(path, max_duration_s=_MAX_PERFORMANCE_S).samples
    if not find_speech(samples):
        raise SwaraError(f"No speech was found in {path.name}. Record the line again, nearer to the microphone.")
    cleaned = without_noise(samples)
    return samples if cleaned is None else cleaned


def transcribe_performance(performance: Samples, language: str | None, progress: Progress) -> str:
    """Return what Whisper hears in an acted line."""
    parts = _whisper_windows(performance)
    language = language or load_whisper("base", progress).detect_language(parts[0])
    whisper = load_whisper(get_language(language).recognition.whisper, progress)
    progress(0.5, "Transcribing")
    text = " ".join(whisper.transcribe(part, language).text for part in parts).strip()
    if not has_words(text):
        raise SwaraError("No words could be made out in the line. Type them.")
    return text


def act(performance: Samples, text: str, voice: Voice | None, options: ReadingOptions, progress: Progress) -> Acted:
    """Say `text` in a voice, with the timing, melody and stress of a performance of it."""
    if len(text) > _MAX_TRANSCRIPT_CHARS:
        raise SwaraError(f"The line has {len(text):,} characters. An acted line may have {_MAX_TRANSCRIPT_CHARS:,}.")
    take = plan_take(text, voice, options.language, options.controls, progress)
    if not isinstance(take.model, ActingModel):
        title = model_of(take.voice.base).title
        raise SwaraError(f"A voice of {title} cannot follow a performance. Use one of {model_named(None).title}.")
    load_wav2vec2(progress)
    progress(0.3, "Following the performance")
    rendered = take.model.act(performance, take.text.chunks, take.voice, options.controls)
    progress(0.9, "Finishing")
    mismatch = () if says(performance, text, options.language, ignore_progress) else (_MISMATCH,)
    return Acted(take, Rendered(finish_speech(rendered.samples), rendered.words), (*take.text.warnings, *mismatch))


def says(performance: Samples, text: str, language: str | None, progress: Progress) -> bool:
    """Return whether a performance seems to have the words of a text."""
    load_wav2vec2(progress)
    return says_all_of(performance, text, language or main_language(text))


def plan_acted(acted: Acted, options: ReadingOptions) -> Planned:
    """Plan a chapter whose one sentence is an acted line."""
    chunks = acted.take.text.chunks
    chunk = dataclasses.replace(as_one(chunks, chunks[0]), written=" ".join(part.written for part in chunks))
    start, end = audible_span(acted.rendered.samples)  # The silence round it keeps it in time with the recording.
    line = Line(chunk, NARRATOR, 0, (len(acted.rendered.samples) - end) / SAMPLE_RATE)
    plan = Plan((line,), options.controls, options.check, start / SAMPLE_RATE, acted.warnings)
    return plan, {0: acted.take.voice}


def as_take(acted: Acted) -> Rendered:
    """Return an acted line as a sentence's take: without the silence before and after it, and with any doubt."""
    start, end = audible_span(acted.rendered.samples)
    start_s = start / SAMPLE_RATE
    words = (TimedWord(x.text, max(0.0, x.start_s - start_s), x.end_s - start_s) for x in acted.rendered.words)
    doubt = "may not have the words of its recording" if _MISMATCH in acted.warnings else ""
    return Rendered(acted.rendered.samples[start:end], tuple(words), doubt)


def keep_acted(chapter: Chapter, performance: Samples, acted: Acted) -> Chapter:
    """Give the chapter that `plan_acted` planned its performance and its take, and return it."""
    line = dataclasses.replace(chapter.plan.lines[0], performance=chapter.keep_performance(performance))
    chapter = write_plan(chapter.folder, chapter.with_line(0, line).plan)
    take = as_take(acted)
    chapter.keep(0, take.samples, Notes(line.chunk.spoken, words=take.words, is_acted=True))
    return chapter


def _whisper_windows(samples: Samples) -> list[Samples]:
    """Divide audio that is longer than Whisper hears, each time at the quietest moment of a window's second half."""
    window = to_samples(WINDOW_S)
    if len(samples) <= window:
        return [samples]
    cut = window // 2 + LEVEL_FRAME * int(np.argmin(frame_levels_db(samples[window // 2 : window])))
    return [samples[:cut], *_whisper_windows(samples[cut:])]
