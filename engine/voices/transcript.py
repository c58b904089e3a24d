"""Settles what a reference says: the user's transcript if it fits, else Whisper's if it can be trusted, else none."""

import os
from dataclasses import dataclass

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.recognition.matching import Heard, hear_letters, match_transcript
from engine.recognition.wav2vec2 import load_wav2vec2
from engine.recognition.whisper import Transcript, Whisper, load_whisper
from engine.runtime.progress import Progress
from engine.text.languages.detection import detect_language
from engine.text.prepare import prepare_text

MAX_TRANSCRIPT_CHARS = 100_000
MIN_FIT = {"en": 0.55, "hi": 0.4}  # Right Hindi transcripts mostly fit above 0.44, and wrong ones below 0.36.
_MIN_LOG_PROBABILITY = -0.8
_NO_HINDI = ("tiny", "base")  # These sizes answer Hindi in Urdu script, or with noise.


@dataclass(frozen=True)
class Settled:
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
        prepare_text(typed, language)
    except SwaraError as error:
        raise SwaraError(f"The transcript cannot be used. {error} Or leave it out.") from error
    return " ".join(typed.split())


def settle_transcript(
    samples: Samples, typed: str | None, language: str | None, is_whole: bool, progress: Progress
) -> Settled:
    load_wav2vec2(progress)
    progress(0.0, "Listening to the clip")
    heard = hear_letters(samples)
    advice: tuple[str, ...] = ()
    if typed:
        typed_language = language or detect_language(typed)
        if found := _words_said(heard, typed, typed_language, is_whole):
            if is_whole and found != typed:
                advice = ("The clip says only part of the transcript, so only that part is used.",)
            return Settled(found, typed_language, advice)
        advice = ("The transcript does not match the clip, so it was set aside. Check that it belongs to this clip.",)

    model = os.environ.get("SWARA_WHISPER") or "base"
    whisper = load_whisper(model, progress)
    progress(0.4, "Transcribing")
    guess, language = _guess(whisper, samples, language, reads_hindi=model not in _NO_HINDI)
    if guess and _is_trustworthy(guess, heard):
        return Settled(guess.text, language, advice)
    missing = "No trustworthy transcript could be made, so the voice is cloned without one. Typing it would help."
    return Settled(None, language, (*advice, missing))


def _words_said(heard: Heard, typed: str, language: str, is_whole: bool) -> str | None:
    part = match_transcript(heard, typed, language, whole=False)
    if is_whole:
        everything = match_transcript(heard, typed, language, whole=True)
        if everything.fit >= max(MIN_FIT[language], part.fit - 0.1):
            return typed
    # The best of many places fits better by chance, so a part has to clear a higher bar.
    return part.text if part.fit >= MIN_FIT[language] + 0.05 else None


def _guess(
    whisper: Whisper, samples: Samples, language: str | None, reads_hindi: bool
) -> tuple[Transcript | None, str]:
    language = language or whisper.detect_language(samples)
    return (whisper.transcribe(samples, language) if language == "en" or reads_hindi else None), language


def _is_trustworthy(guess: Transcript, heard: Heard) -> bool:
    """Whisper can be sure of words that it made up, so a second recogniser has to agree."""
    return (
        guess.finished
        and guess.log_probability >= _MIN_LOG_PROBABILITY
        and detect_language(guess.text) == guess.language
        and match_transcript(heard, guess.text, guess.language, whole=True).fit >= MIN_FIT[guess.language]
    )
