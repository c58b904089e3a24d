"""A line that the user acts."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.runtime.progress import Progress
from engine.speech import acting
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from studio.tabs.chapters.sources.source import Request
from studio.widgets.events import Updates, Values
from studio.widgets.players import recorder
from studio.widgets.work import SlowWork


class ActSource:
    def __init__(self, language: gr.Radio) -> None:
        with gr.Column(visible=False) as self.column:
            self.clip = recorder("Act the line, or upload it", "performance")
            about = "The voice says these words with your timing, melody and stress. Correct them if need be."
            self.text = gr.Textbox("", label="The line's words", info=about, lines=2, elem_id="acted-words")
            work = SlowWork("transcribe")
        self.heard = gr.State("")  # The last transcript that was put in the box.
        self.inputs: set[Any] = {self.clip, self.text}
        self.outputs: list[Any] = [self.clip]
        self.changes: list[Any] = []
        inputs = [self.clip, self.text, self.heard, language]
        work.on([self.clip.change], self._transcribe, inputs=inputs, outputs=[self.text, self.heard])

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.clip: str(path)}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        return [NARRATOR], []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        if not values[self.clip]:
            raise SwaraError("There is no recording yet. Act the line, or upload it.")
        performance = acting.read_performance(Path(values[self.clip]))
        acted = acting.act(performance, values[self.text], request.cast[NARRATOR], request.options, progress)
        chapter = store_chapter(request.name, acting.plan_acted(acted, request.options))
        return acting.keep_acted(chapter, performance, acted)

    def _transcribe(self, progress: Progress, clip: str | None, typed: str, heard: str, language: str) -> Any:
        """Put a new recording's words in the box, unless the user has typed there."""
        if not clip or typed.split() not in ([], heard.split()):
            return gr.skip()
        text = acting.transcribe_performance(acting.read_performance(Path(clip)), language or None, progress)
        return text, text
