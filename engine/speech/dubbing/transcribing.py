"""Transcribes a recording or a video into sentences with their times, and puts a translation in their place.

Voice activity detection (VAD) finds the speech, Whisper writes it down, and forced alignment times each sentence.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.audio.analysis.activity import Span, find_speech
from engine.audio.analysis.measures import at_level
from engine.audio.io.decode import decode
from engine.audio.io.video import sound_delay_s
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import SwaraError
from engine.recognition.matching import align_words, says_all_of
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import Whisper, load_whisper
from engine.runtime.progress import Forecast, Progress, progress_span
from engine.speech.chapters.joining import Cue, clock
from engine.speech.dubbing.cues import SENTENCE_END, read_cues
from engine.text.languages.registry import get_language
from engine.text.left_out import has_words
from engine.text.quoting import counted
from engine.voices.diarisation import split_speech

_WINDOW_S = 24.0
_BREAK_S = 3.0  # Whisper invents words in a longer silence.
_MARGIN_S = 0.25  # The VAD is late for soft consonants.
_SNAP_S = 0.35  # A sentence that starts or ends this near to where speech does is moved there.
_SENTENCE_PAUSE_S = 0.6
_MIN_RETRIED_S = 4.0
_LEVEL_DB = -25.0
_SENTENCE_GAP = re.compile(rf"({SENTENCE_END})\s+(?![a-z])")


@dataclass(frozen=True)
class Transcribed:
    sentences: list[Cue]
    language: str
    warnings: list[str]  # One for each stretch of speech that gave no words.


def transcribe_recording(path: Path, language: str | None, model: str | None, progress: Progress) -> Transcribed:
    """Return the sentences of a file. With no Whisper `model`, it is the one that suits the language."""
    progress(0.0, f"Reading {path.name}")
    samples = at_level(decode(path).samples, _LEVEL_DB)
    progress(0.02, "Finding the speech")
    speech = find_speech(samples)
    if not speech:
        raise SwaraError(f"No speech was found in {path.name}.")
    loading = progress_span(progress, 0.05, 0.05)
    windows = list(_windows(_short_spans(samples, speech)))
    language = language or _detect_language(load_whisper(model or "base", loading), samples, windows)
    whisper = load_whisper(model or get_language(language).recognition.whisper, loading)
    load_wav2vec2(loading)
    delay_s = sound_delay_s(path)
    forecast = Forecast(len(windows))
    sentences = []
    warnings = []
    for number, window in enumerate(windows):
        here = progress_span(progress, *[0.05 + 0.95 * number / len(windows)] * 2)
        here(0.0, forecast.added_to(f"Transcribing part {number + 1:,} of {len(windows):,}"))
        for (start_s, end_s), text in _sentences_in(window, samples, whisper, language, here):
            if text:
                sentences.append(Cue(round(delay_s + start_s, 3), round(delay_s + end_s, 3), text, ""))
            else:
                times = f"{clock(delay_s + start_s, '.')} to {clock(delay_s + end_s, '.')}"
                warnings.append(f"No words could be made out from {times}.")
        forecast.advance(1)
    if not sentences:
        raise SwaraError(f"No words could be made out in {path.name}.")
    return Transcribed(sentences, language, warnings)


@dataclass(frozen=True)
class _Window:
    """Spans of speech that Whisper hears together. Its margins end at `start_s` and `end_s`."""

    speech: list[Span]
    start_s: float
    end_s: float

    def of(self, samples: Samples) -> Samples:
        return samples[to_samples(self.start_s) : to_samples(self.end_s)]

    def halves(self) -> tuple["_Window", "_Window"]:
        """Cut it in the longest pause. One near the middle is preferred."""
        middle_s = (self.start_s + self.end_s) / 2

        def merit(index: int) -> float:
            before_s, after_s = self.speech[index - 1][1], self.speech[index][0]
            return (after_s - before_s + 0.05) * (1 - abs(before_s - middle_s) / (self.end_s - self.start_s))

        cut = max(range(1, len(self.speech)), key=merit)
        return self.part(0, cut), self.part(cut, len(self.speech))

    def part(self, first: int, stop: int) -> "_Window":
        """Return some of its spans, with margins that reach no further than the middle of a pause."""
        speech = self.speech
        earliest_s = (speech[first - 1][1] + speech[first][0]) / 2 if first else self.start_s
        latest_s = (speech[stop - 1][1] + speech[stop][0]) / 2 if stop < len(speech) else self.end_s
        start_s, end_s = speech[first][0] - _MARGIN_S, speech[stop - 1][1] + _MARGIN_S
        return _Window(speech[first:stop], max(earliest_s, start_s), min(latest_s, end_s))


def _short_spans(samples: Samples, speech: list[Span]) -> _Window:
    """Return the whole recording, with any speech that never pauses cut at its quietest moments."""
    parts = ([span] if span[1] - span[0] < _WINDOW_S / 2 else split_speech(samples, [span]) for span in speech)
    return _Window(list(itertools.chain(*parts)), 0.0, len(samples) / SAMPLE_RATE)


def _windows(whole: _Window) -> Iterator[_Window]:
    """Yield windows in order. Each ends at a break, or in the longest pause of its later part."""
    speech = whole.speech
    pauses_s = [*(later[0] - earlier[1] for earlier, later in itertools.pairwise(speech)), _BREAK_S]
    first = 0
    while first < len(speech):
        last = first
        while pauses_s[last] < _BREAK_S and speech[last + 1][1] - speech[first][0] <= _WINDOW_S:
            last += 1
        late = [index for index in range(first, last) if speech[index][1] - speech[first][0] > _WINDOW_S / 3]
        stop = 1 + max([last, *late], key=pauses_s.__getitem__)
        yield whole.part(first, stop)
        first = stop


def _detect_language(whisper: Whisper, samples: Samples, windows: list[_Window]) -> str:
    """Return the language that most of the three longest windows are heard in."""
    longest = sorted(windows, key=lambda window: window.start_s - window.end_s)[:3]
    return Counter(whisper.detect_language(window.of(samples)) for window in longest).most_common(1)[0][0]


def _sentences_in(
    window: _Window, samples: Samples, whisper: Whisper, language: str, progress: Progress
) -> Iterator[tuple[Span, str]]:
    """Yield a window's sentences with their spans. The text is empty where no words were made out.

    Whisper may skip a sentence, or repeat itself. wav2vec2 then disagrees with it, and each half is heard again.
    """
    sound = window.of(samples)
    transcript = whisper.transcribe(sound, language)
    text = transcript.text if transcript.finished and has_words(transcript.text) else ""
    if len(window.speech) > 1 and window.end_s - window.start_s > _MIN_RETRIED_S and not _fits(text, sound, language):
        for half in window.halves():
            progress(0.0, "Transcribing an unclear part again")
            yield from _sentences_in(half, samples, whisper, language, progress)
        return
    words = text.split()
    times_s = [
        (window.start_s + start_s, window.start_s + end_s) for start_s, end_s in align_words(sound, words, language)
    ]
    cuts = list(itertools.accumulate(len(sentence.split()) for sentence in split_into_sentences(text)))[:-1]
    if not cuts and not re.search(f"{SENTENCE_END}$", text):  # Whisper seldom punctuates Hindi.
        cuts = _cuts_at_pauses(window.speech, times_s)
    starts_s, ends_s = zip(*window.speech, strict=True)
    start_s = starts_s[0]
    for first, stop in itertools.pairwise([0, *cuts]):
        end_s = max(start_s, _snapped(times_s[stop - 1][1], ends_s))
        yield (start_s, end_s), " ".join(words[first:stop])
        start_s = max(end_s, _snapped(times_s[stop][0], starts_s))
    yield (start_s, max(start_s, ends_s[-1])), " ".join(words[max(cuts, default=0) :])


def _cuts_at_pauses(speech: list[Span], words_s: list[Span]) -> list[int]:
    """Return the place of the first word after each long pause."""
    pauses_s = [(end_s, start_s) for (_, end_s), (start_s, _) in itertools.pairwise(speech)]
    long_s = [pause_s for pause_s in pauses_s if pause_s[1] - pause_s[0] >= _SENTENCE_PAUSE_S]
    cuts = {sum(sum(word_s) < sum(pause_s) for word_s in words_s) for pause_s in long_s}  # By their middles.
    return sorted(cuts - {0, len(words_s)})


def _fits(text: str, sound: Samples, language: str) -> bool:
    if not text or not get_language(language).has_rules:
        return bool(text)
    return says_all_of(sound, text, language)


def _snapped(time_s: float, edges_s: tuple[float, ...]) -> float:
    nearest_s = min(edges_s, key=lambda edge_s: abs(edge_s - time_s))
    return nearest_s if abs(nearest_s - time_s) <= _SNAP_S else time_s


def split_into_sentences(text: str) -> list[str]:
    return [line for line in _SENTENCE_GAP.sub("\\1\n", " ".join(text.split())).split("\n") if line]


def with_translation(subtitles: str, translation: str, name: str) -> str:
    """Return SRT that has the times of `subtitles` and the words of `translation`: a line or a sentence to a cue."""
    cues = read_cues(subtitles, name)
    lines = [line.strip() for line in translation.splitlines() if line.strip()]
    if len(lines) != len(cues) and len(sentences := split_into_sentences(translation)) == len(cues):
        lines = sentences
    if len(lines) != len(cues):
        raise SwaraError(
            f"The text has {counted(len(lines), 'line')} and no times, and {name} had {counted(len(cues), 'cue')}. "
            "Give one line for each cue, or paste whole subtitles."
        )
    times = (f"{clock(cue.start_s, ',')} --> {clock(cue.end_s, ',')}" for cue in cues)
    return "".join(f"{n}\n{own}\n{line}\n\n" for n, (own, line) in enumerate(zip(times, lines, strict=True), 1))
