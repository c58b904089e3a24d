"""Settles what a reference says: the user's transcript if it fits, else Whisper's if it can be trusted, else none."""

import os
from dataclasses import dataclass

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.recognition.excerpts import find_excerpt
from engine.recognition.matching import Transcription, match_transcript, transcribe_letters
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import Transcript, load_whisper
from engine.runtime.progress import Progress
from engine.text.languages.registry import get_language
from engine.text.plain import main_language
from engine.text.prepare import prepare_text

MAX_TRANSCRIPT_CHARS = 100_000
_MIN_LOG_PROBABILITY = -0.8
_FIT_MARGIN = 0.05  # By chance, the best of many places fits better than usual.
_FAINT_WORD_FIT = 0.03  # What is gained by dropping a word that was said, but not heard.


@dataclass(frozen=True)
class Settled:
    """What a reference says, if that is known, with what its owner should be told."""

    transcript: str | None
    language: str
    advice: tuple[str, ...] = ()


def check_typed(typed: str | None, language: str | None) -> str | None:
    """Return the typed transcript on one line, or None if it is blank."""
    if not typed or not typed.strip():
        return None
    if len(typed) > MAX_TRANSCRIPT_CHARS:
        raise SwaraError(f"The transcript has {len(typed):,} characters. The limit is {MAX_TRANSCRIPT_CHARS:,}.")
    try:
        if get_language(language or main_language(typed)).has_rules:
            prepare_text(typed, language)
    except SwaraError as error:
        raise SwaraError(f"The transcript cannot be used. {error} Or leave it out.") from error
    return " ".join(typed.split())


def settle_transcript(
    samples: Samples, typed: str | None, language: str | None, is_whole: bool, progress: Progress
) -> Settled:
    """Choose the transcript of a reference. `is_whole` says that `samples` are all of the clip that was given."""
    load_wav2vec2(progress)
    progress(0.0, "Listening to the clip")
    transcription = transcribe_letters(samples)
    advice: tuple[str, ...] = ()
    if typed:
        typed_language = language or main_language(typed)
        if found := _words_said(transcription, typed, typed_language, is_whole):
            if is_whole and found != typed:
                advice = ("The clip says only part of the transcript, so only that part is used.",)
            return Settled(found, typed_language, advice)
        advice = ("The transcript does not match the clip, so it was set aside. Check that it has all that is said.",)

    model = os.environ.get("SWARA_WHISPER") or "base"
    whisper = load_whisper(model, progress)
    progress(0.4, "Transcribing")
    language = language or whisper.detect_language(samples)
    if model not in get_language(language).recognition.unfit_whispers:
        guess = whisper.transcribe(samples, language)
        if _is_trustworthy(guess, transcription):
            return Settled(guess.text, language, advice)
    missing = "No trustworthy transcript could be made, so the voice is cloned without one. Typing it would help."
    return Settled(None, language, (*advice, missing))


def _words_said(transcription: Transcription, typed: str, language: str, is_whole: bool) -> str | None:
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
    """Say whether a second recogniser agrees. Whisper can be sure of words that it made up."""
    min_fit = get_language(guess.language).recognition.min_fit
    return (
        guess.finished
        and guess.log_probability >= _MIN_LOG_PROBABILITY
        and main_language(guess.text) == guess.language
        and match_transcript(transcription, guess.text, guess.language, whole=True).fit >= min_fit
    )
