"""The part of the Chapters tab where a text or a script is brought in, and its voices are chosen."""

from pathlib import Path
from typing import Any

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
from engine.text.prepare import MAX_TEXT_CHARS
from engine.voices import library
from studio.tabs.speak.text_panel import LANGUAGES, control_widget
from studio.widgets.markup import heading, notes
from studio.widgets.players import voice_choices
from studio.widgets.work import QUICK, SlowWork, plain_errors

_MAX_SPEAKERS = 24
_HINT = (
    "Paste a chapter. Or choose Script, and write rows such as:\n\nAsha: Are you ready?\n[pause 1.5]\nRavi: हाँ, चलो।"
)


class ChapterForm:
    def __init__(self, tab: gr.Tab) -> None:
        heading("Read a long text", "It goes on when you close this page, and resumes if it is interrupted.")
        with gr.Group():
            self.kind = gr.Radio([("One voice", False), ("Script", True)], value=False, label="Kind", show_label=False)
            self.text = gr.Textbox(label="Chapter", placeholder=_HINT, lines=8, max_lines=14, elem_id="chapter-text")
        upload = gr.UploadButton("Open a text or Markdown file", size="md", elem_id="chapter-file")
        self.problem = gr.HTML(padding=False, elem_classes="status")
        with gr.Row(elem_id="cast"):
            self.cast = [gr.Dropdown([], visible=False, filterable=False, min_width=280) for _ in range(_MAX_SPEAKERS)]
        self.shown = gr.State([])  # The names that the voice lists stand for.
        with gr.Accordion("Language, speed and likeness", open=False):
            language = gr.Radio(LANGUAGES, value="", label="Chapter language")
            controls = [control_widget(name) for name in ("speed", "strength")]
        about = "Each is transcribed, and spoken again if words are lost. It takes longer."
        check = gr.Checkbox(label="Check every sentence", info=about)
        with gr.Row(equal_height=True):
            self.name = gr.Textbox(
                label="Chapter name", placeholder="Chapter name", container=False, max_lines=1, scale=3
            )
            self.start = gr.Button("Read it", variant="primary", scale=2, min_width=120, elem_id="start-chapter")
        self.work = SlowWork("chapter", [self.start])
        self.inputs = [self.name, self.text, self.kind, language, check, *controls, self.shown, *self.cast]

        upload.upload(plain_errors(lambda path: read_text(Path(path), 4 * MAX_TEXT_CHARS)), upload, self.text, **QUICK)
        inputs, outputs = [self.text, self.kind, self.shown, *self.cast], [self.problem, self.shown, *self.cast]
        gr.on(
            [tab.select, self.kind.change, self.text.change],
            _recast,
            inputs,
            outputs,
            trigger_mode="always_last",
            **QUICK,
        )

    def launch(
        self,
        progress: Progress,
        name: str,
        text: str,
        is_script: bool,
        language: str,
        check: bool,
        speed: float,
        strength: float,
        shown: list[str],
        *voices: str | None,
    ) -> str:
        """Return the chapter's name."""
        taken = set(map(name_key, list_chapters()))
        name = name.strip() or next(x for n in range(1, len(taken) + 2) if name_key(x := f"Chapter {n}") not in taken)
        new_chapter_folder(name)
        script = read_turns(text, is_script)
        chosen = {speaker: voice for speaker, voice in zip(shown, voices, strict=False) if voice}
        if lacking := [speaker or "the narrator" for speaker in speakers_of(script[1]) if speaker not in chosen]:
            raise SwaraError(f"Choose a voice for {lacking[0]}.")
        cast = {speaker: library.load_voice(voice) for speaker, voice in chosen.items()}
        return start_chapter(
            name, plan_chapter(script, cast, language or None, Controls(speed, strength), check, progress)
        )


def _recast(text: str, is_script: bool, shown: list[str], *voices: str | None) -> list[Any]:
    """A name keeps the voice that it had. A new one gets the voice of that name, or else one that is free."""
    speakers, problem = [NARRATOR], ""
    try:
        speakers = speakers_of(read_turns(text, is_script)[1]) if text.strip() else speakers
    except SwaraError as error:
        problem = notes([str(error)], "problem")
    if len(speakers) > _MAX_SPEAKERS:
        problem = notes([f"The page casts {_MAX_SPEAKERS} names. For more, use `swara speak --script`."], "problem")
    choices = voice_choices()
    known = {name_key(name): name for _, name in choices}
    cast = {speaker: voice for speaker, voice in zip(shown, voices, strict=False) if voice in known.values()}
    updates = []
    for speaker in speakers[:_MAX_SPEAKERS]:
        used = [cast.get(other) for other in speakers]
        free = next((name for name in known.values() if name not in used), choices[0][1])
        voice = cast.setdefault(speaker, known.get(name_key(speaker), free))
        updates.append(
            gr.update(choices=choices, value=voice, visible=True, label=f"Voice of {speaker or 'the narrator'}")
        )
    hidden = [gr.update(value=None, visible=False) for _ in range(_MAX_SPEAKERS - len(updates))]
    return [problem, speakers[:_MAX_SPEAKERS], *updates, *hidden]
