"""What the form asks of each way into a chapter."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import gradio as gr

from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.chapters.planning import ReadingOptions
from engine.speech.chapters.store import Chapter
from studio.widgets.events import Updates, Values, show_advice


@dataclass(frozen=True)
class Request:
    """What the form holds for every kind of chapter."""

    name: str
    cast: Mapping[str, Voice]
    options: ReadingOptions


class Source(Protocol):
    column: gr.Column  # It is shown while its kind is chosen.
    inputs: set[Any]
    outputs: list[Any]
    changes: list[Any]  # The triggers after which it may have other speakers.

    def open(self, path: Path, progress: Progress) -> Updates:
        """Show a file that the user has opened."""

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        """Return the speakers who need a voice, and any advice. A SwaraError says what is wrong."""

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        """Plan the chapter and store it."""


def opened_text(text: str, warnings: Iterable[str]) -> str:
    """Return a file's text for its box, and show any warning of damage in the file."""
    for warning in warnings:
        show_advice(warning)
    return text
