"""Subtitles, with an optional video."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.video import read_video
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.runtime.progress import Progress
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from engine.speech.chapters.subtitles import clock
from engine.speech.dubbing.cues import read_subtitle_file
from engine.speech.dubbing.fitting import MAX_HASTE
from engine.speech.dubbing.planning import plan_dub
from engine.speech.dubbing.slots import Slot, check_has_speech, left_out_of, read_slots, speakers_in
from studio.tabs.chapters.left_out_panel import LeftOutPanel
from studio.tabs.chapters.sources.source import Request, opened_text
from studio.widgets.events import Updates, Values, on_event
from studio.widgets.markup import facts

KEEP_SOUND_LABEL = "Keep the video's own sound, low"
_HINT = "Open or paste an SRT or WebVTT file:\n\n1\n00:00:01,000 --> 00:00:03,000\nAsha: Are you ready?"
_NAME = "the subtitles"
_MAX_SHOWN = 3000  # Slots.


class DubSource:
    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            about = f"A long line is spoken up to {MAX_HASTE:g} times as fast, and is never cut off."
            self.text = gr.Textbox(
                "", label="Cues", info=about, placeholder=_HINT, lines=8, max_lines=12, elem_id="cues"
            )
            with gr.Accordion("What will be said", open=False):
                self.spoken = gr.HTML(padding=False, elem_id="spoken-cues")
            self.left_out = LeftOutPanel("dub")
            self.video = gr.File(label="The video, if you want it dubbed", height=130, elem_id="dub-video")
            self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, elem_id="keep-sound")
        self.inputs: set[Any] = {self.text, self.video, self.keep_sound, *self.left_out.inputs}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change, *self.left_out.changes]
        typed = {self.text, *self.left_out.inputs}
        on_event([self.text.change], self._show_left_out, inputs=typed, outputs=self.left_out.outputs, keep_last=True)
        on_event(self.changes, self._show_spoken, inputs=typed, outputs=[self.spoken], keep_last=True)

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: opened_text(*read_subtitle_file(path))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        if not values[self.text].strip():
            return [NARRATOR], []
        return speakers_in(self._slots(values)), []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        slots = self._slots(values)
        video = read_video(Path(values[self.video])) if values[self.video] else None
        planned = plan_dub(slots, request.cast, request.options, video.duration_s if video else 0.0, progress)
        return store_chapter(request.name, planned, video=video.path if video else None)

    def _slots(self, values: Values) -> list[Slot]:
        slots = read_slots(values[self.text], _NAME)
        if put_back := self.left_out.chosen(left_out_of(slots), values):
            slots = read_slots(values[self.text], _NAME, put_back)
        check_has_speech(slots, _NAME)
        return slots

    def _show_left_out(self, values: Values) -> Updates:
        with suppress(SwaraError):  # The form's notes say what is wrong.
            return self.left_out.show(left_out_of(read_slots(values[self.text], _NAME)), values)
        return self.left_out.show([])

    def _show_spoken(self, values: Values) -> str:
        said: dict[str, str] = {}
        with suppress(SwaraError):
            for slot in [slot for slot in self._slots(values) if not slot.is_silent][:_MAX_SHOWN]:
                turns = (f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in slot.turns)
                start = clock(slot.start_s, ".")
                said[start] = " ".join([said.get(start, ""), *turns]).strip()
        return facts(said)
