"""Machine transcripts for a dataset's clips."""

from engine.audio.spec import Samples
from engine.corpus.readers.rows import tidy_text
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import Progress

AUTOMATIC = "auto"


def detect_language(samples: Samples, model: str, progress: Progress) -> str:
    return load_whisper("base" if model == AUTOMATIC else model, progress).detect_language(samples)


def transcribe(samples: Samples, language: str | None, model: str, progress: Progress) -> tuple[str, str]:
    """Return the text and its language. The text is empty where Whisper ran on, as it does when it is inventing."""
    language = language or detect_language(samples, model, progress)
    if model == AUTOMATIC:
        model = "base" if language == "en" else "small"  # Smaller sizes cannot write Hindi.
    transcript = load_whisper(model, progress).transcribe(samples, language)
    return tidy_text(transcript.text) if transcript.finished else "", language
