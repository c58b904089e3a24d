"""A table of texts, each of which becomes a file."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.jobs.chapter_jobs import store_chapter
from engine.runtime.progress import Progress
from engine.speech.batches.planning import plan_batch
from engine.speech.batches.table import MAX_TABLE_BYTES, read_table
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from engine.storage.text_files import read_prose
from engine.voices.library import load_voice
from studio.tabs.chapters.sources.source import Request, opened_text
from studio.widgets.events import Updates, Values

_HINT = 'Open or paste a CSV file:\n\ntext,voice,file\nWelcome back.,,welcome\n"Press 1, please.",british-male,menu'
_NAME = "the table"


class BatchSource:
    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            about = "A row with no voice has the narrator's, and one with no file name is numbered."
            self.text = gr.Textbox(
                "", label="Rows", info=about, placeholder=_HINT, lines=8, max_lines=14, elem_id="rows"
            )
        self.inputs: set[Any] = {self.text}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change]

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: opened_text(*read_prose(path, MAX_TABLE_BYTES))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        bad_rows = read_table(values[self.text], _NAME)[1] if values[self.text].strip() else []
        return [NARRATOR], [f"Line {row.line} will be left out. {row.reason}" for row in bad_rows]

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        table = read_table(values[self.text], _NAME)
        planned, _ = plan_batch(table, request.cast[NARRATOR], load_voice, request.options, progress)
        return store_chapter(request.name, planned)
