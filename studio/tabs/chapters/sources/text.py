"""A text or a script, typed or opened."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.jobs.chapter_jobs import store_chapter
from engine.runtime.progress import Progress
from engine.speech.chapters.planning import plan_chapter
from engine.speech.chapters.scripts import NARRATOR, Turn, read_turns, speakers_of
from engine.speech.chapters.store import Chapter
from engine.storage.text_files import read_prose
from engine.text.prepare import MAX_TEXT_CHARS
from studio.tabs.chapters.sources.source import Request, opened_text
from studio.widgets.events import Updates, Values
from studio.widgets.marks_help import marks_help

SCRIPT = "script"
_HINT = "Paste a chapter. Or choose Script, and write rows such as:\n\nAsha: Are you ready?\n[pause 1.5]\nRavi: Yes."


class TextSource:
    """One box serves both kinds, so that a text can be taken as a script without being pasted again."""

    def __init__(self, kind: gr.Radio) -> None:
        self._kind = kind
        with gr.Column() as self.column:
            self.text = gr.Textbox(label="Chapter", placeholder=_HINT, lines=8, max_lines=14, elem_id="chapter-text")
            marks_help()
        self.inputs: set[Any] = {self.text}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change]

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: opened_text(*read_prose(path, 4 * MAX_TEXT_CHARS))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        return speakers_of(self._turns(values)) if values[self.text].strip() else [NARRATOR], []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        return store_chapter(request.name, plan_chapter(self._turns(values), request.cast, request.options, progress))

    def _turns(self, values: Values) -> list[Turn]:
        return read_turns(values[self.text], is_script=values[self._kind] == SCRIPT)
