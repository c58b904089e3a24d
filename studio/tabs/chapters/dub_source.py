"""A dub in the Books and dubs tab: its subtitles or the transcript of its video, a translation, and music."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.video import read_video
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.joining import clock, format_subtitles
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from engine.speech.dubbing import cues
from engine.speech.dubbing.cues import Slot, left_out_of, read_slots
from engine.speech.dubbing.dub import MAX_SPEED_UP, plan_dub
from engine.speech.dubbing.mixing import check_music
from engine.speech.dubbing.transcribing import transcribe_recording, with_translation
from engine.speech.file_kinds import kind_of_file
from engine.storage.integrity import value_checksum
from studio.tabs.chapters.sources import KEEP_SOUND_LABEL, LeftOutPanel, Request, opened_text
from studio.widgets.events import SlowWork, Updates, Values, on_event, show_advice
from studio.widgets.files import checked_upload
from studio.widgets.kept import Filler, Note, keep
from studio.widgets.markup import facts

_HINT = (
    "Add a video, and it is transcribed. Or open or paste subtitles:\n\n1\n00:00:01,000 --> 00:00:03,000\nAsha: Ready?"
)
_NAME = "the subtitles"
_MAX_SHOWN_SLOTS = 3000


class DubSource:
    """Subtitles, with an optional video and music. A text with no times in their box is a translation of them."""

    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            self.video = gr.File(label="The video", height=130, elem_id="dub-video")
            self.transcribe = gr.Button("Transcribe the video, in place of these subtitles", size="md", visible=False)
            self.work = SlowWork("subtitles", [self.transcribe])
            about = (
                "Correct them, or paste a translation over them, with a line for each. "
                f"A long line is spoken up to {MAX_SPEED_UP:g} times as fast, and is never cut off."
            )
            self.text = gr.Textbox(
                "", label="Subtitles", info=about, placeholder=_HINT, lines=8, max_lines=12, elem_id="cues"
            )
            with gr.Accordion("What will be said", open=False):
                self.spoken = gr.HTML(padding=False, elem_id="spoken-cues")
            with gr.Accordion("The lines without their times, to translate", open=False):
                self.lines = gr.Textbox(
                    label="One line for each subtitle", interactive=False, buttons=["copy"], lines=4, max_lines=10
                )
            self.left_out = LeftOutPanel("dub")
            self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, container=False, elem_id="keep-sound")
            with gr.Accordion("Music under the dub", open=False) as self._music_box:
                self.music = gr.File(label="Music, which is lowered under speech", height=130, elem_id="dub-music")

    def connect(self, tab: gr.Tab) -> None:
        self._timed = Note(str, "")  # The last text that had times.
        # The last subtitles that were transcribed or dubbed, by their checksum, and the video that those are of.
        self._spent: Note[tuple[str, str | None]] = Note(tuple[str, str | None], ("", None))
        self._filler = Filler(self.text)
        typed = {self.text, self._timed.box, *self.left_out.inputs}
        self.inputs: set[Any] = {self.video, self.music, self.keep_sound, *typed}
        self.outputs: list[Any] = [self.text, self.video]
        self.used_up: list[Any] = [self.video, self.music, self._spent.box]
        self.changes = [self.text.change, *self.left_out.changes]
        files = {"video": self.video, "music": self.music, "keep_sound": self.keep_sound}
        keep("dub", text=self.text, timed=self._timed, spent=self._spent, **files, **self.left_out.kept)
        shown = [self._timed.box, self.spoken, self.lines, self.transcribe, self._music_box, *self.left_out.outputs]
        triggers = [tab.select, self.video.change, *self.changes]
        on_event(triggers, self._show, inputs=self.inputs, outputs=shown, keep_last=True)
        wiring: dict[str, Any] = {
            "inputs": {self.video, self.text, self._spent.box},
            "outputs": [self._filler.output, self._spent.box],
        }
        self.work.on([self.video.change], self._transcribe_if_wanted, **wiring)
        self.work.on([self.transcribe.click], self._transcribe, **wiring)

    def open(self, path: Path, progress: Progress) -> Updates:
        if kind_of_file(path) == "act":
            return {self.video: str(path)}
        return {self.text: opened_text(*cues.read_subtitle_file(path))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        if not values[self.text].strip():
            return [NARRATOR], []
        speakers = cues.speakers_in(self._slots(values))
        is_translation = self._subtitles(values) != values[self.text]
        return speakers, ["Each line takes the times of the subtitle that it replaces."] * is_translation

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        slots = self._slots(values)
        video = read_video(checked_upload(values[self.video])) if values[self.video] else None
        music = checked_upload(values[self.music]) if values[self.music] else None
        if music:
            check_music(music, progress_span(progress, 0.0, 0.0))
        planned = plan_dub(slots, request.cast, request.options, video.duration_s if video else 0.0, progress)
        return store_chapter(request.name, planned, video=video.path if video else None, music=music)

    def use_up(self, values: Values) -> Updates:
        """Take the video and the music out of the form, so that no other subtitles get them."""
        spent = self._spent.write((_checksum(values[self.text]), values[self.video]))
        return spent | {self.video: None, self.music: None}

    def _transcribe_if_wanted(self, progress: Progress, values: Values) -> Any:
        """Transcribe a new video, unless the box has subtitles that may be its own."""
        video, text = values[self.video], values[self.text]
        checksum, spent_on = self._spent.read(values)
        is_of_another = checksum == _checksum(text) and spent_on not in (None, video)
        return self._transcribe(progress, values) if video and (is_of_another or not text.strip()) else gr.skip()

    def _transcribe(self, progress: Progress, values: Values) -> Updates:
        made = transcribe_recording(checked_upload(values[self.video] or ""), None, None, progress)
        if made.warnings:
            show_advice(" ".join(made.warnings))
        text = format_subtitles(made.sentences)
        return self._filler.fill(text, values) | self._spent.write((_checksum(text), values[self.video]))

    def _subtitles(self, values: Values) -> str:
        text, timed = values[self.text], self._timed.read(values)
        return with_translation(timed, text, _NAME) if timed and text.strip() and not cues.has_times(text) else text

    def _slots(self, values: Values) -> list[Slot]:
        subtitles = self._subtitles(values)
        slots = read_slots(subtitles, _NAME)
        if put_back := self.left_out.chosen(left_out_of(slots), values):
            slots = read_slots(subtitles, _NAME, put_back)
        cues.check_has_speech(slots, _NAME)
        return slots

    def _show(self, values: Values) -> Updates:
        updates = self.left_out.hide() | {self.spoken: "", self.lines: ""}
        updates[self.transcribe] = gr.update(visible=bool(values[self.video]))
        updates[self._music_box] = gr.update(open=True) if values[self.music] else gr.skip()
        with suppress(SwaraError):  # The form's notes say what is wrong.
            subtitles = self._subtitles(values)
            updates[self.lines] = "\n".join(" ".join(cue.text.split()) for cue in cues.read_cues(subtitles, _NAME))
            updates |= self._timed.write(subtitles)
            updates |= self.left_out.show(left_out_of(read_slots(subtitles, _NAME)), values)
            updates[self.spoken] = _describe(self._slots(values))
        return updates


def _checksum(text: str) -> str:
    return value_checksum(text.split(), 16)


def _describe(slots: list[Slot]) -> str:
    said: dict[str, str] = {}
    for slot in [slot for slot in slots if not slot.is_silent][:_MAX_SHOWN_SLOTS]:
        turns = (f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in slot.turns)
        start = clock(slot.start_s, ".")
        said[start] = " ".join([said.get(start, ""), *turns]).strip()
    return facts(said)
