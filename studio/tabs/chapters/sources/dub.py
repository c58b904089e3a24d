"""Subtitles, with an optional video."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.video import read_video
from engine.jobs.chapter_jobs import store_chapter
from engine.runtime.progress import Progress
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from engine.speech.dubbing.cues import MAX_SUBTITLE_BYTES
from engine.speech.dubbing.fitting import MAX_HASTE
from engine.speech.dubbing.planning import plan_dub
from engine.speech.dubbing.slots import read_slots, speakers_in
from engine.storage.text_files import read_text
from studio.tabs.chapters.sources.source import Request
from studio.widgets.events import Updates, Values

KEEP_SOUND_LABEL = "Keep the video's own sound, low"
_HINT = "Open or paste an SRT or WebVTT file:\n\n1\n00:00:01,000 --> 00:00:03,000\nAsha: Are you ready?"
_NAME = "the subtitles"


class DubSource:
    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            about = f"A long line is spoken up to {MAX_HASTE:g} times as fast, and is never cut off."
            self.text = gr.Textbox(
                "", label="Cues", info=about, placeholder=_HINT, lines=8, max_lines=12, elem_id="cues"
            )
            self.video = gr.File(label="The video, if you want it dubbed", height=130, elem_id="dub-video")
            self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, elem_id="keep-sound")
        self.inputs: set[Any] = {self.text, self.video, self.keep_sound}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change]

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: read_text(path, MAX_SUBTITLE_BYTES)}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        if not values[self.text].strip():
            return [NARRATOR], []
        return speakers_in(read_slots(values[self.text], _NAME)), []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        slots = read_slots(values[self.text], _NAME)
        video = read_video(Path(values[self.video])) if values[self.video] else None
        planned = plan_dub(slots, request.cast, request.options, video.duration_s if video else 0.0, progress)
        return store_chapter(request.name, planned, video=video.path if video else None)
