"""Speaks the sentences that a chapter lacks, checks them by ASR for dropped words, and retakes one."""

import contextlib
import dataclasses
import itertools
import math
import secrets
from collections.abc import Callable, Generator, Iterable, Sequence

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.protocol import Rendered, TimedWord
from engine.models.registry import load_model, model_of
from engine.models.voice import Voice
from engine.recognition.matching import align_words
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.device import choose_device
from engine.runtime.progress import Forecast, Progress, progress_span
from engine.speech.chapters.corrections import line_of, pending_corrections, reworded, wording_of
from engine.speech.chapters.history import replacing_take
from engine.speech.chapters.planning import ReadingOptions
from engine.speech.chapters.store import Chapter, Line, Notes, Plan, write_plan
from engine.speech.synthesis import PAUSES_S, Take, plan_take
from engine.text.languages.registry import get_language
from engine.text.plain import bare_letters, spoken_form
from engine.text.prepare import Chunk, PreparedText

_MIN_HEARD_SHARE = 0.35  # Of a word's letters. A recogniser may spell it another way.
_MIN_LETTERS = 3  # A shorter word counts only beside another that is lost.

# Kokoro's seed changes only its noise, so a retake changes the pace a little too.
_RETAKE_SPEEDS = (1.0, 0.95, 1.04, 0.91, 0.98, 1.07)
_NUM_RETAKES = 2
_LOST_PERFORMANCE = "is read and not acted, since its recording is damaged"
MAX_WORKERS = 4  # Each holds the signals of one sentence in memory.
_MIN_LINES_PER_WORKER = 6  # With fewer, workers would stand idle during the last sentences.


def narrate(
    chapter: Chapter,
    progress: Progress,
    numbers: Iterable[int] | None = None,
    on_kept: Callable[[int], None] | None = None,
) -> int:
    """Speak the sentences that have no take yet, a voice at a time, and return how many those were.

    With `numbers`, only those sentences are looked at. `on_kept` is given each one's number once its take is stored.
    """
    lines = chapter.plan.lines
    wanted = range(len(lines)) if numbers is None else list(numbers)
    notes = {number: chapter.notes(number) if chapter.is_intact(number) else None for number in wanted}
    if chapter.plan.check:
        _check_earlier_takes(chapter, [n for n, found in notes.items() if found and found.heard is None], progress)
    missing = sorted((number for number in wanted if notes[number] is None), key=lambda number: lines[number].voice)
    forecast = Forecast(sum(len(lines[number].chunk.spoken) for number in missing))
    num_done = len(wanted) - len(missing)
    for voice_number, group in itertools.groupby(missing, lambda number: lines[number].voice):
        own = list(group)
        voice = chapter.voice(voice_number)
        chunks = [lines[number].chunk for number in own if _is_plain(lines[number])]
        speaking = _speak(chunks, voice, chapter.plan.controls, 0, progress, _num_workers(chapter.plan, voice))
        with contextlib.closing(speaking) as first_takes:
            for number in own:
                here = progress_span(progress, num_done / len(wanted), num_done / len(wanted))
                here(0.0, forecast.added_to(f"Speaking part {num_done + 1:,} of {len(wanted):,}"))
                first = next(first_takes) if _is_plain(lines[number]) else _speak_line(chapter, number, 0, here)
                _keep_best(chapter, number, first, here)
                forecast.advance(len(lines[number].chunk.spoken))
                num_done += 1
                if on_kept:
                    on_kept(number)
    return len(missing)


def _num_workers(plan: Plan, voice: Voice) -> int:
    """Return how many sentences to make at once.

    Rounding differs with a sentence's threads, so this goes by the plan and not by what is missing: a chapter that
    was stopped ends as it would have. Checking needs all the cores between two sentences.
    """
    if plan.check or not model_of(voice.base).speaks_side_by_side or choose_device().type != "cpu":
        return 1
    most = min(MAX_WORKERS, len(plan.lines) // _MIN_LINES_PER_WORKER)
    return max((count for count in range(2, most + 1) if torch.get_num_threads() % count == 0), default=1)


def _check_earlier_takes(chapter: Chapter, numbers: Sequence[int], progress: Progress) -> None:
    """Check the takes that were made before checking was asked for."""
    for index, number in enumerate(numbers):
        here = progress_span(progress, index / len(numbers), index / len(numbers))
        here(0.0, f"Checking part {index + 1:,} of {len(numbers):,}")
        samples, notes = chapter.take(number)
        heard, lost = _check_by_asr(line_of(chapter, number).chunk, samples, here)
        if lost and not notes.attempt and not notes.is_acted:
            _keep_best(chapter, number, Rendered(samples, notes.words, notes.doubt), here)
        else:
            chapter.keep(number, samples, dataclasses.replace(notes, heard=heard, lost=lost))


def _keep_best(chapter: Chapter, number: int, first: Rendered, progress: Progress) -> None:
    """Store a sentence's first take. If it is checked and has lost words, store the best of a few."""
    best = first
    best_notes = _notes_on(chapter, number, best, 0, progress)
    for attempt in range(1, 1 + _NUM_RETAKES):
        if not best_notes.lost or best_notes.is_acted:
            break
        progress(0.0, f"Retaking sentence {number + 1:,}")
        rendered = _speak_line(chapter, number, attempt, progress)
        notes = _notes_on(chapter, number, rendered, attempt, progress)
        if len(notes.lost) < len(best_notes.lost):
            best = rendered
            best_notes = notes
    chapter.keep(number, best.samples, best_notes)


def retake(
    chapter: Chapter,
    number: int,
    wording: str,
    progress: Progress,
    performance: Samples | None = None,
    as_read: bool = False,
) -> Chapter:
    """Speak one sentence another way, or as it is respelled in `wording`, and return the chapter as it then is.

    It follows `performance`, or else the one that it has, unless it is wanted `as_read`. The wording and the
    performance are stored, and the pronunciation list is followed as it is now. The subtitle stays as it was written.
    The take that it replaces is kept among the earlier ones.
    """
    notes = chapter.required_notes(number)
    line = line_of(chapter, number)
    if wording.split() == wording_of(chapter, number).split():
        line = pending_corrections(chapter, [number]).get(number, line)
    else:
        line = _with_wording(line, wording, chapter.voice(line.voice), progress)
    if performance is None and notes.is_acted and not as_read and chapter.performance(number) is None:
        performance, _ = chapter.take(number)  # It has the timing and the melody of the recording that is gone.
    if performance is not None or as_read:
        name = "" if performance is None else chapter.keep_performance(performance)
        line = dataclasses.replace(line, performance=name, take=secrets.token_hex(10))
    changed = chapter.with_line(number, line)
    progress(0.0, f"Retaking sentence {number + 1}")
    try:
        rendered = _speak_line(changed, number, notes.attempt + 1, progress)
        new_notes = _notes_on(changed, number, rendered, notes.attempt + 1, progress)
        with replacing_take(chapter, number):
            changed.keep(number, rendered.samples, new_notes)
    except SwaraError:
        changed.discard_replaced(number, chapter.plan.lines[number])
        raise
    if line != chapter.plan.lines[number]:
        write_plan(chapter.folder, changed.plan)
        chapter.discard_replaced(number, line)
    return changed


def _with_wording(line: Line, wording: str, voice: Voice, progress: Progress) -> Line:
    take = plan_take(wording, voice, line.chunk.language, Controls(), progress)
    line = reworded(line, wording, take.text)
    if len(line.chunk.spoken) > 2 * take.model.max_chunk_chars and not line.performance:
        raise SwaraError(f"A retake may have {2 * take.model.max_chunk_chars} characters. Make it shorter.")
    return line


def speak_faster(chapter: Chapter, number: int, speed_up: float, progress: Progress) -> None:
    """Speak a sentence again with the same words, at `speed_up` times the chapter's speed."""
    attempt = chapter.required_notes(number).attempt
    rendered = _speak_line(chapter, number, 0, progress, speed_up)
    notes = _notes_on(chapter, number, rendered, attempt, progress)
    chapter.keep(number, rendered.samples, dataclasses.replace(notes, haste=speed_up))


def _is_plain(line: Line) -> bool:
    """Return whether a line is one chunk that the model reads by itself."""
    return not line.performance and not (line.wording and line.wording.parts)


def _speak_line(chapter: Chapter, number: int, attempt: int, progress: Progress, speed_up: float = 1.0) -> Rendered:
    """Return a take of one sentence, with the user's performance or pauses if it has any."""
    line = line_of(chapter, number)
    voice = chapter.voice(line.voice)
    controls = chapter.plan.controls
    if (performance := chapter.performance(number)) is not None:
        from engine.speech.chapters import acting  # It loads the denoiser, which most chapters do not need.

        options = ReadingOptions(line.chunk.language, dataclasses.replace(controls, speed=1.0, seed=attempt))
        text = line.wording.typed if line.wording else line.chunk.written
        return acting.as_take(acting.act(performance, text, voice, options, progress))
    controls = dataclasses.replace(controls, speed=min(2.0, controls.speed * speed_up))
    if not (line.wording and line.wording.parts):
        rendered = next(_speak([line.chunk], voice, controls, attempt, progress))
        return dataclasses.replace(rendered, doubt=_LOST_PERFORMANCE) if line.performance else rendered
    parts = list(line.wording.parts)
    # A pause at its end takes the place of the usual one, which follows the take.
    pauses_s = [part.pause_s or PAUSES_S[part.ending] for part in parts[:-1]]
    pauses_s.append(max(0.0, (parts[-1].pause_s or 0.0) - line.pause_s))
    samples = np.zeros(to_samples(line.wording.lead_s), np.float32)
    words: list[TimedWord] = []
    for rendered, pause_s in zip(_speak(parts, voice, controls, attempt, progress), pauses_s, strict=True):
        start_s = len(samples) / SAMPLE_RATE
        words += [TimedWord(word.text, start_s + word.start_s, start_s + word.end_s) for word in rendered.words]
        samples = np.concatenate([samples, np.pad(rendered.samples, (0, to_samples(pause_s)))])
    return Rendered(samples, tuple(words))


def _notes_on(chapter: Chapter, number: int, rendered: Rendered, attempt: int, progress: Progress) -> Notes:
    """Time a take's words, and transcribe it if the chapter is checked."""
    line = line_of(chapter, number)
    words = rendered.words or _aligned_words(line.chunk, rendered.samples, progress)
    heard, lost = _check_by_asr(line.chunk, rendered.samples, progress) if chapter.plan.check else (None, ())
    is_acted = bool(line.performance) and rendered.doubt != _LOST_PERFORMANCE
    return Notes(line.chunk.spoken, attempt, words, heard, lost, rendered.doubt, is_acted=is_acted)


def _speak(
    chunks: list[Chunk], voice: Voice, controls: Controls, attempt: int, progress: Progress, num_workers: int = 1
) -> Generator[Rendered, None, None]:
    """Yield finished takes. Each attempt has its own seed and pace."""
    speed = float(np.clip(controls.speed * _RETAKE_SPEEDS[attempt % len(_RETAKE_SPEEDS)], 0.5, 2.0))
    controls = dataclasses.replace(controls, speed=speed, seed=(controls.seed + attempt) % 2**32)
    text = PreparedText(tuple(chunks), (), ())
    return Take(text, voice, controls, load_model(voice.base, progress), num_workers=num_workers).finished()


def _aligned_words(chunk: Chunk, samples: Samples, progress: Progress) -> tuple[TimedWord, ...]:
    """Time the words of a take by forced alignment, for a model that gives no word timestamps."""
    words = chunk.spoken.split()
    spans = align_words(samples, words, chunk.language, progress)
    return tuple(TimedWord(word, *span) for word, span in zip(words, spans, strict=True))


def _check_by_asr(chunk: Chunk, samples: Samples, progress: Progress) -> tuple[str, tuple[str, ...]]:
    """Transcribe a take. Return the transcription, and the words of `chunk` that it lacks."""
    whisper = load_whisper(get_language(chunk.language).recognition.whisper, progress)
    num_windows = math.ceil((len(samples) + 1) / SAMPLE_RATE / WINDOW_S)
    texts = [whisper.transcribe(window, chunk.language).text for window in np.array_split(samples, num_windows)]
    transcription = " ".join(texts)
    return transcription, lost_words(chunk, transcription)


def lost_words(chunk: Chunk, transcription: str) -> tuple[str, ...]:
    """Return the words of `chunk` that a transcription lacks.

    A word in another script is not judged, since Whisper writes a sentence in one.
    """
    try:
        transcription = spoken_form(transcription, chunk.language)
    except SwaraError:
        transcription = ""
    words = bare_letters(chunk.spoken).split()
    is_lost = []
    for word, num_found in zip(words, _count_found_letters(words, transcription), strict=True):
        is_in_own_script = word.isascii() == (chunk.language == "en")
        is_lost.append(is_in_own_script and num_found < _MIN_HEARD_SHARE * len(word))

    lost = []
    for index, word in enumerate(words):
        has_lost_neighbour = sum(is_lost[max(0, index - 1) : index + 2]) > 1
        if is_lost[index] and (len(word) >= _MIN_LETTERS or has_lost_neighbour or not transcription):
            lost.append(word)
    return tuple(lost)


def _count_found_letters(words: list[str], transcription: str) -> np.ndarray:
    """Return how many of each word's letters the transcription has, in order."""
    word_of_letter = np.repeat(np.arange(len(words)), [len(word) for word in words])
    opcodes = Levenshtein.opcodes("".join(words), bare_letters(transcription).replace(" ", ""))
    counts = np.zeros(len(words))
    for start, _, size in opcodes.as_matching_blocks():
        np.add.at(counts, word_of_letter[start : start + size], 1)
    return counts
