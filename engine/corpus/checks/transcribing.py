"""Machine transcripts for a dataset's clips."""

from engine.audio.spec import Samples
from engine.corpus.readers.rows import tidy_text
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import Progress
from engine.text.languages.registry import get_language

AUTOMATIC = "auto"


def detect_language(samples: Samples, model: str, progress: Progress) -> str:
    """Return the language that Whisper hears."""
    return load_whisper("base" if model == AUTOMATIC else model, progress).detect_language(samples)


def transcribe(samples: Samples, language: str | None, model: str, progress: Progress) -> tuple[str, str]:
    """Return the text and its language. The text is empty where Whisper ran on, as it does when it is inventing."""
    language = language or detect_language(samples, model, progress)
    if model == AUTOMATIC:
        model = get_language(language).recognition.whisper
    transcript = load_whisper(model, progress).transcribe(samples, language)
    text = tidy_text(transcript.text) if transcript.finished else ""
    return text, language
