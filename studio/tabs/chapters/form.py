"""The part of the Chapters tab where a text or a script is brought in, and its voices are chosen."""

from pathlib import Path

import gradio as gr

from engine.errors import SwaraError
from engine.jobs.chapter_jobs import start_chapter
from engine.models.controls import Controls
from engine.runtime.progress import Progress
from engine.speech.chapters.narration import plan_chapter
from engine.speech.chapters.scripts import NARRATOR, read_turns, speakers_of
from engine.speech.chapters.store import list_chapters, new_chapter_folder
from engine.storage.text_files import read_text
from engine.storage.workspace import name_key
from engine.text.languages.registry import codes_with_rules
from engine.text.prepare import MAX_TEXT_CHARS
from engine.voices import library
from studio.widgets.choices import language_choices, values_of, voice_choices
from studio.widgets.events import Updates, Values, on_event
from studio.widgets.fields import control_widget
from studio.widgets.marks_help import marks_help
from studio.widgets.markup import heading, notes
from studio.widgets.work import SlowWork

_MAX_SPEAKERS = 24
_MAX_FILE_BYTES = 4 * MAX_TEXT_CHARS
_HINT = "Paste a chapter. Or choose Script, and write rows such as:\n\nAsha: Are you ready?\n[pause 1.5]\nRavi: Yes."


class ChapterForm:
    """The text, a list of voices for each of its speakers, and the settings. The tab connects the start button."""

    def __init__(self, tab: gr.Tab) -> None:
        self._lay_out()
        cast_inputs = {self.text, self.is_script, self.speakers, *self.voice_lists}
        self.inputs = {*cast_inputs, self.name, self.language, self.speed, self.strength, self.check}
        on_event([self.upload.upload], _read_file, inputs=[self.upload], outputs=[self.text])
        on_event(
            [tab.select, self.is_script.change, self.text.change],
            self._show_cast,
            inputs=cast_inputs,
            outputs=[self.problem, self.speakers, *self.voice_lists],
            keep_last=True,
        )

    def _lay_out(self) -> None:
        heading("Read a long text", "It goes on when you close this page, and resumes if it is interrupted.")
        with gr.Group():
            kinds = [("One voice", False), ("Script", True)]
            self.is_script = gr.Radio(kinds, value=False, label="Kind", show_label=False)
            self.text = gr.Textbox(label="Chapter", placeholder=_HINT, lines=8, max_lines=14, elem_id="chapter-text")
        marks_help()
        self.upload = gr.UploadButton("Open a text or Markdown file", size="md", elem_id="chapter-file")
        self.problem = gr.HTML(padding=False, elem_classes="status")
        with gr.Row(elem_id="cast"):
            self.voice_lists = [
                gr.Dropdown([], visible=False, filterable=False, min_width=280) for _ in range(_MAX_SPEAKERS)
            ]
        self.speakers = gr.State([])  # The names that the lists of voices stand for, in order.
        with gr.Accordion("Language, speed and likeness", open=False):
            self.language = gr.Radio(language_choices(codes_with_rules()), value="", label="Chapter language")
            self.speed = control_widget("speed")
            self.strength = control_widget("strength")
        about = "Each is transcribed, and spoken again if words are lost. It takes longer."
        self.check = gr.Checkbox(label="Check every sentence", info=about)
        with gr.Row(equal_height=True):
            self.name = gr.Textbox(
                label="Chapter name", placeholder="Chapter name", container=False, max_lines=1, scale=3
            )
            self.start = gr.Button("Read it", variant="primary", scale=2, min_width=120, elem_id="start-chapter")
        self.work = SlowWork("chapter", [self.start])

    def launch(self, progress: Progress, values: Values) -> str:
        """Start the job that reads the chapter, and return the chapter's name."""
        name = values[self.name].strip() or _unused_chapter_name()
        new_chapter_folder(name)  # Refuses a bad name before the wait for the plan.
        turns = read_turns(values[self.text], values[self.is_script])
        voice_names = self._chosen_voices(values)
        for speaker in speakers_of(turns):
            if speaker not in voice_names:
                raise SwaraError(f"Choose a voice for {speaker or 'the narrator'}.")
        cast = {speaker: library.load_voice(voice_name) for speaker, voice_name in voice_names.items()}
        controls = Controls(speed=values[self.speed], strength=values[self.strength])
        plan = plan_chapter(turns, cast, values[self.language] or None, controls, values[self.check], progress)
        return start_chapter(name, plan)

    def _chosen_voices(self, values: Values) -> dict[str, str]:
        """Return the name of the voice that is chosen for each speaker."""
        lists = zip(values[self.speakers], self.voice_lists, strict=False)
        return {speaker: values[voice_list] for speaker, voice_list in lists if values[voice_list]}

    def _show_cast(self, values: Values) -> Updates:
        """Show a list of voices for each speaker of the text, and hide the other lists."""
        speakers, problems = _find_speakers(values[self.text], values[self.is_script])
        choices = voice_choices()
        cast = _complete_cast(speakers, self._chosen_voices(values), values_of(choices))
        updates: Updates = {self.problem: notes(problems, "problem"), self.speakers: speakers}
        for speaker, voice_list in zip(speakers, self.voice_lists, strict=False):
            label = f"Voice of {speaker or 'the narrator'}"
            updates[voice_list] = gr.update(choices=choices, value=cast[speaker], visible=True, label=label)
        for voice_list in self.voice_lists[len(speakers) :]:
            updates[voice_list] = gr.update(value=None, visible=False)
        return updates


def _read_file(path: str) -> str:
    return read_text(Path(path), _MAX_FILE_BYTES)


def _unused_chapter_name() -> str:
    taken = {name_key(name) for name in list_chapters()}
    number = 1
    while name_key(f"Chapter {number}") in taken:
        number += 1
    return f"Chapter {number}"


def _find_speakers(text: str, is_script: bool) -> tuple[list[str], list[str]]:
    """Return as many of a text's speakers as the page has lists for, and what is wrong with the text."""
    if not text.strip():
        return [NARRATOR], []
    try:
        turns = read_turns(text, is_script)
    except SwaraError as error:
        return [NARRATOR], [str(error)]
    speakers = speakers_of(turns)
    if len(speakers) > _MAX_SPEAKERS:
        problem = f"The page casts {_MAX_SPEAKERS} names. For more, use `swara speak --script`."
        return speakers[:_MAX_SPEAKERS], [problem]
    return speakers, []


def _complete_cast(speakers: list[str], chosen: dict[str, str], voice_names: list[str]) -> dict[str, str]:
    """Give every speaker a voice: the one chosen before, or else the voice of that name, or else one that is free."""
    cast = {speaker: chosen[speaker] for speaker in speakers if chosen.get(speaker) in voice_names}
    names_by_key = {name_key(name): name for name in voice_names}
    for speaker in speakers:
        if speaker not in cast:
            free = next((name for name in voice_names if name not in cast.values()), voice_names[0])
            cast[speaker] = names_by_key.get(name_key(speaker), free)
    return cast
