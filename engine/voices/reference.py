"""Prepares the reference audio for cloning from a user's clips, and says what would make it better.

The steps are decoding, levelling, voice activity detection (VAD), speaker diarisation, choosing a stretch and
denoising. The transcript is the user's if it fits the audio, else Whisper's if it can be trusted, else none.
"""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import Span, find_speech, total_s
from engine.audio.analysis.measures import at_level, bandwidth_hz, high_pass, is_clipped, signal_to_noise_db
from engine.audio.denoise import denoise
from engine.audio.finishing import from_pcm16, limit, to_pcm16
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, Recording, Samples, to_samples
from engine.errors import SwaraError
from engine.models.voice import Reference
from engine.recognition.matching import Transcription, find_excerpt, match_transcript, transcribe_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import Transcript, load_whisper
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.text.languages.registry import get_language, parse_language
from engine.text.plain import main_language
from engine.text.prepare import prepare_text
from engine.voices.diarisation import find_other_speakers
from engine.voices.stretch import MAX_REFERENCE_S, Stretch, best_stretch, without

_MAX_TRANSCRIPT_CHARS = 100_000
_MIN_LOG_PROBABILITY = -0.8
_FIT_MARGIN = 0.05  # By chance, the best of many places fits better than usual.
_FAINT_WORD_FIT = 0.03  # What is gained by dropping a word that was said, but not heard.

_MIN_SPEECH_S = 1.5
MAX_CLIPS = 50
MAX_TOTAL_S = 3600.0
_ENOUGH_SPEECH_S = 5.0
_LEVEL_DB = -25.0
_GAP_S = 0.1
_NOISY_SNR_DB = 22.0
_CLEAN_SNR_DB = 31.0  # The denoiser estimates this SNR where a fan is about 25 dB under the speech.
_NARROW_HZ = 5_000.0
_WHAT_CLONING_NEEDS = (
    f"Cloning needs at least {_MIN_SPEECH_S:g} s of speech, and 10 to {MAX_REFERENCE_S:g} s works best."
)


@dataclass(frozen=True, eq=False)
class PreparedReference:
    """A reference, and what was done to make it. Times are in the joined recording: the clips laid end to end."""

    reference: Reference
    advice: tuple[str, ...]
    original: Samples | None  # The same stretch before it was cleaned, or None if it was left alone.
    duration_s: float  # Of the joined recording.
    stretch_s: Span  # Where the reference starts and ends.
    own_speech: tuple[Span, ...]  # Where the person who is cloned talks, in the recording or the picked stretch.
    other_speech: tuple[Span, ...]  # Where someone else does.

    @property
    def has_other_speaker(self) -> bool:
        return bool(self.other_speech)


def prepare_reference(
    clips: Sequence[Path],
    text: str | None = None,
    language: str | None = None,
    progress: Progress = ignore_progress,
    clean: bool = True,
    stretch_s: Span | None = None,
    passage: str | None = None,
) -> PreparedReference:
    """Level, join and trim `clips`, keep the best 30 s of whoever talks most, and choose its transcript.

    `text` covers all the clips. With `clean`, noise and music are removed. `stretch_s` is the start and end of the
    part of the joined recording to choose from. `passage` was offered to be read, and is the text if it fits.
    """
    language = parse_language(language, with_plain=True)
    typed = _check_typed_transcript(text, language)
    samples, speech, advice = _join(clips, progress_span(progress, 0.0, 0.15))
    duration_s = len(samples) / SAMPLE_RATE
    if total_s(speech) < _MIN_SPEECH_S:
        names = ", ".join(clip.name for clip in clips)
        raise SwaraError(f"There is only {total_s(speech):.1f} s of speech in {names}. {_WHAT_CLONING_NEEDS}")
    unpicked = [] if stretch_s is None else _outside(stretch_s, speech, duration_s)
    load_wav2vec2(progress_span(progress, 0.15, 0.2))
    others = find_other_speakers(samples, without(speech, unpicked), progress_span(progress, 0.2, 0.3))
    kept = without(speech, unpicked + others)
    stretch = best_stretch(samples, kept, unpicked + others)

    progress(0.3, "Checking for noise")
    original = as_stored(stretch.samples)
    cleaned = without_noise(original) if clean else None
    prepared = original if cleaned is None else cleaned
    is_whole = stretch.is_whole and kept == speech
    chosen = _choose_transcript(prepared, typed, passage, language, is_whole, progress_span(progress, 0.35, 1.0))
    if others:
        advice.append(_advise_on_others(others))
    advice += [*_advise(stretch, total_s(kept), was_cleaned=cleaned is not None), *chosen.advice]
    return PreparedReference(
        reference=Reference(prepared, chosen.transcript, chosen.language, was_cleaned=cleaned is not None),
        advice=tuple(advice),
        original=None if cleaned is None else original,
        duration_s=duration_s,
        stretch_s=(stretch.start_s, stretch.end_s),
        own_speech=tuple(kept),
        other_speech=tuple(others),
    )


def _outside(stretch_s: Span, speech: list[Span], duration_s: float) -> list[Span]:
    """Return the spans before and after the stretch that the user picked, or refuse the stretch."""
    start_s, end_s = stretch_s
    named = f"The stretch from {start_s:g} to {end_s:g} s"
    if not (0 <= start_s < duration_s and start_s < end_s):
        raise SwaraError(f"{named} cannot be used. Pick a start and a later end between 0 and {duration_s:.1f} s.")
    outside = [(-math.inf, start_s), (end_s, math.inf)]
    speech_s = total_s(without(speech, outside))
    if speech_s < _MIN_SPEECH_S:
        raise SwaraError(f"{named} has only {speech_s:.1f} s of speech. {_WHAT_CLONING_NEEDS}")
    return outside


def as_stored(samples: Samples) -> Samples:
    """Level and round samples as the voice file will, so that enrolling from that file gives the same voice."""
    return from_pcm16(to_pcm16(limit(at_level(samples, _LEVEL_DB))))


def without_noise(samples: Samples) -> Samples | None:
    """Return the samples without their noise and music, or None if there is too little of those to matter."""
    denoised = denoise(samples)
    return as_stored(denoised.samples) if denoised.snr_db < _CLEAN_SNR_DB else None


def _join(clips: Sequence[Path], progress: Progress) -> tuple[Samples, list[Span], list[str]]:
    """Level the clips and lay them end to end. Return the samples, their spans of speech and any advice."""
    if not 1 <= len(clips) <= MAX_CLIPS:
        raise SwaraError(f"A voice is made from 1 to {MAX_CLIPS} clips, and {len(clips)} were given.")
    pieces: list[Samples] = []
    speech: list[Span] = []
    advice: list[str] = []
    refusals: list[str] = []
    decoded_s = 0.0
    offset_s = 0.0
    for number, clip in enumerate(clips):
        progress(number / len(clips), f"Reading {clip.name}")
        try:
            recording = decode(clip, max_duration_s=MAX_TOTAL_S)
        except SwaraError as error:
            raise SwaraError(f"{error} {_WHAT_CLONING_NEEDS}") from error
        decoded_s += recording.duration_s
        if decoded_s > MAX_TOTAL_S:
            raise SwaraError(f"The clips add up to more than {MAX_TOTAL_S / 60:g} minutes. Use fewer.")
        samples = at_level(high_pass(recording.samples), _LEVEL_DB)
        spans = find_speech(samples)
        if not spans:
            refusals.append(_why_no_speech(clip, recording))
            continue
        advice += _advise_on_file(clip, recording)
        speech += [(offset_s + start, offset_s + end) for start, end in spans]
        pieces += [samples, np.zeros(to_samples(_GAP_S), np.float32)]
        offset_s += len(samples) / SAMPLE_RATE + _GAP_S
    if not pieces:
        raise SwaraError(f"{' '.join(refusals)} {_WHAT_CLONING_NEEDS}")
    advice += [f"{refusal} It was left out." for refusal in refusals]
    return np.concatenate(pieces[:-1]), speech, advice


def joined_recording(clips: Sequence[Path]) -> Iterator[Samples]:
    """Yield the clips that hold speech, laid end to end for a player. A `PreparedReference` has times in this."""
    for clip in clips:
        samples = at_level(high_pass(decode(clip, max_duration_s=MAX_TOTAL_S).samples), _LEVEL_DB)
        if len(clips) == 1 or find_speech(samples):
            yield samples.clip(-1, 1)
            yield np.zeros(to_samples(_GAP_S), np.float32)


def _why_no_speech(clip: Path, recording: Recording) -> str:
    if np.ptp(recording.samples) < 1e-4:
        return f"{clip.name} is silent."
    if recording.duration_s < _MIN_SPEECH_S:
        return f"{clip.name} is only {recording.duration_s:.1f} s long."
    return f"No speech was found in {clip.name}, only noise or other sound."


def _advise_on_file(clip: Path, recording: Recording) -> list[str]:
    advice = []
    if is_clipped(recording):
        advice.append(f"{clip.name} is clipped, and the voice may sound harsh. Record at a lower input level.")
    if recording.truncated:
        advice.append(
            f"{clip.name} is cut off or damaged. The {recording.duration_s:.1f} s that could be read is used."
        )
    return advice


def _advise_on_others(others: list[Span]) -> str:
    return (
        f"Another person seems to talk for {total_s(others):.0f} s, first at {_clock(others[0][0])}. That is left "
        "out, and the person who talks most is cloned. To clone someone else, use a stretch in which only they talk."
    )


def _clock(time_s: float) -> str:
    return f"{int(time_s) // 60}:{int(time_s) % 60:02}"


def _advise(stretch: Stretch, speech_s: float, was_cleaned: bool) -> list[str]:
    advice = []
    if not stretch.is_whole:
        times = f"{_clock(stretch.start_s)} to {_clock(stretch.end_s)}"
        advice.append(f"The recording is longer than cloning needs. Its best stretch, {times}, is used.")
    if speech_s < _ENOUGH_SPEECH_S:
        advice.append(f"There is only {speech_s:.1f} s of speech. A clip of 10 s or more gives a closer likeness.")
    snr_db = signal_to_noise_db(stretch.samples)
    if was_cleaned:
        advice.append(
            "The background noise or music was removed. A quieter room or a closer microphone still gives a closer "
            "likeness."
        )
    elif snr_db < _NOISY_SNR_DB:
        advice.append(
            f"The background noise is only {snr_db:.0f} dB below the speech. A quieter room or a closer "
            "microphone gives a cleaner voice."
        )
    top_hz = bandwidth_hz(stretch.samples)
    if top_hz < _NARROW_HZ:
        advice.append(
            f"The clip has nothing above {top_hz / 1000:.1f} kHz, like a telephone call. A recording with more "
            "bandwidth gives a closer likeness."
        )
    return advice


@dataclass(frozen=True)
class _ChosenTranscript:
    """What a reference says, if that is known, with what its owner should be told."""

    transcript: str | None
    language: str
    advice: tuple[str, ...] = ()


def _check_typed_transcript(typed: str | None, language: str | None) -> str | None:
    """Return the typed transcript on one line, or None if it is blank."""
    if not typed or not typed.strip():
        return None
    if len(typed) > _MAX_TRANSCRIPT_CHARS:
        raise SwaraError(f"The transcript has {len(typed):,} characters. The limit is {_MAX_TRANSCRIPT_CHARS:,}.")
    try:
        if get_language(language or main_language(typed)).has_rules:
            prepare_text(typed, language)
    except SwaraError as error:
        raise SwaraError(f"The transcript cannot be used. {error} Or leave it out.") from error
    return " ".join(typed.split())


def _choose_transcript(
    samples: Samples, typed: str | None, passage: str | None, language: str | None, is_whole: bool, progress: Progress
) -> _ChosenTranscript:
    """Choose the transcript of a reference. `is_whole` says that `samples` are all of the clip that was given."""
    load_wav2vec2(progress)
    progress(0.0, "Listening to the clip")
    transcription = transcribe_letters(samples)
    advice: tuple[str, ...] = ()
    if typed:
        typed_language = language or main_language(typed)
        if found := words_said(transcription, typed, typed_language, is_whole):
            if is_whole and found != typed:
                advice = ("The clip says only part of the transcript, so only that part is used.",)
            return _ChosenTranscript(found, typed_language, advice)
        advice = ("The transcript does not match the clip, so it was set aside. Check that it has all that is said.",)
    elif passage and (found := words_said(transcription, passage, main_language(passage), is_whole)):
        return _ChosenTranscript(found, main_language(passage))

    model = os.environ.get("SWARA_WHISPER") or "base"
    whisper = load_whisper(model, progress)
    progress(0.4, "Transcribing")
    language = language or whisper.detect_language(samples)
    if model not in get_language(language).recognition.unfit_whispers:
        guess = whisper.transcribe(samples, language)
        if _is_trustworthy(guess, transcription):
            return _ChosenTranscript(guess.text, language, advice)
    missing = "No trustworthy transcript could be made, so the voice is cloned without one. Typing it would help."
    return _ChosenTranscript(None, language, (*advice, missing))


def words_said(transcription: Transcription, typed: str, language: str, is_whole: bool) -> str | None:
    """Return the words of the typed transcript that the clip says, or None unless they fit it throughout.

    A sentence that is missing or wrong would pair the model's sounds with other sounds of the speaker's.
    """
    recognition = get_language(language).recognition
    min_fit = recognition.min_fit
    excerpt = find_excerpt(transcription, typed, language)
    if excerpt.local_fit < min_fit - recognition.local_fit_margin:
        return None
    excerpt_fit = match_transcript(transcription, excerpt.text, language, whole=True).fit
    if is_whole:
        everything = match_transcript(transcription, typed, language, whole=True)
        if everything.fit >= max(min_fit, excerpt_fit - _FAINT_WORD_FIT):
            return typed
    return excerpt.text if excerpt_fit >= min_fit + _FIT_MARGIN else None


def _is_trustworthy(guess: Transcript, transcription: Transcription) -> bool:
    """Say whether a second recogniser agrees. Whisper can be confident of words that it has hallucinated."""
    min_fit = get_language(guess.language).recognition.min_fit
    return (
        guess.finished
        and guess.log_probability >= _MIN_LOG_PROBABILITY
        and main_language(guess.text) == guess.language
        and match_transcript(transcription, guess.text, guess.language, whole=True).fit >= min_fit
    )
