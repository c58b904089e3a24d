"""The part of the Books and dubs tab where something to read is brought in, and its voices are chosen."""

import functools
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.video import has_picture
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import start_chapter
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.books.audiobook import DIALOGUE
from engine.speech.chapters.output import Output
from engine.speech.chapters.planning import Pauses, ReadingOptions
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import new_chapter_folder, unused_chapter_name
from engine.speech.file_kinds import kind_of_file, refuse_unread
from engine.speech.finished_files import formats_for
from engine.storage.workspace import name_key
from engine.text.languages.registry import codes_with_rules
from engine.voices.library import load_voice
from studio.tabs.chapters.book_source import BookSource, read_book
from studio.tabs.chapters.dub_source import DubSource
from studio.tabs.chapters.sources import SCRIPT, ActSource, BatchSource, Request, Source, TextSource
from studio.widgets.choices import current_voice_name, language_choices, update_choices, values_of, voice_choices
from studio.widgets.events import SlowWork, Updates, Values, on_event
from studio.widgets.fields import control_widget, read_settings
from studio.widgets.kept import Note, keep
from studio.widgets.markup import heading, notes

_MAX_SPEAKERS = 24
_ROLES = {NARRATOR: "the narrator", DIALOGUE: "the dialogue"}

_KINDS = {"text": "Text", SCRIPT: "Script", "book": "Book", "dub": "Dub", "batch": "Batch", "act": "Acted line"}
_START_LABELS = {"dub": "Make the dub", "batch": "Speak the batch", "act": "Say it as acted"}
_MIN_BOOK_CHAPTERS = 3  # A text file with fewer is opened as one text.
_MAX_NOTES = 10


class _CastPanel:
    """A list of voices for each speaker of a text.

    A speaker keeps their voice while they are out of the text, and when that voice is renamed.
    """

    def __init__(self) -> None:
        with gr.Row(elem_id="cast"):
            self.lists = [gr.Dropdown([], visible=False, filterable=False, min_width=280) for _ in range(_MAX_SPEAKERS)]

    def connect(self) -> None:
        self.speakers: Note[list[str]] = Note(list[str], [])  # The names that the lists stand for, in order.
        # The voice of everyone who has had one, by `name_key`.
        self.remembered: Note[dict[str, str]] = Note(dict[str, str], {})
        lists = {f"voice{number}": voice_list for number, voice_list in enumerate(self.lists)}
        keep("cast", speakers=self.speakers, remembered=self.remembered, **lists)
        self.inputs: set[Any] = {self.speakers.box, self.remembered.box, *self.lists}
        self.outputs = list(self.inputs)

    def show(self, speakers: list[str] | None, values: Values) -> Updates:
        """Show a list for each speaker, or for those who have one now if `speakers` is None."""
        if speakers is None:
            speakers = self.speakers.read(values) or [NARRATOR]
        choices = voice_choices()
        voices = values_of(choices)
        cast = {key: current_voice_name(voice) for key, voice in self._chosen(values).items()}
        by_key = {name_key(voice): voice for voice in voices}
        for key in map(name_key, speakers):
            if key not in cast:
                taken = [cast.get(name_key(speaker)) for speaker in speakers]
                cast[key] = by_key.get(key) or next((voice for voice in voices if voice not in taken), voices[0])
        updates = self.speakers.write(speakers) | self.remembered.write(cast)
        for speaker, voice_list in zip(speakers, self.lists, strict=False):
            voice = cast[name_key(speaker)]
            label = f"Voice of {_ROLES.get(speaker, speaker)}"
            # A voice that is gone leaves its list empty, so that nobody else takes the part unasked.
            wanted = voice if voice in voices else None
            updates[voice_list] = update_choices(choices, wanted, values[voice_list], visible=True, label=label)
        for voice_list in self.lists[len(speakers) :]:
            updates[voice_list] = gr.update(value=None, visible=False)
        return updates

    def read(self, speakers: list[str], values: Values) -> dict[str, Voice]:
        """Return each speaker's voice."""
        chosen = self._chosen(values)
        load_once = functools.cache(load_voice)
        cast = {}
        for speaker in speakers:
            if name_key(speaker) not in chosen:
                raise SwaraError(f"Choose a voice for {_ROLES.get(speaker, speaker)}.")
            cast[speaker] = load_once(current_voice_name(chosen[name_key(speaker)]))
        return cast

    def _chosen(self, values: Values) -> dict[str, str]:
        shown = zip(self.speakers.read(values), self.lists, strict=False)
        return self.remembered.read(values) | {name_key(name): values[x] for name, x in shown if values[x]}


class ChapterForm:
    """One source at a time, with the voices and settings that all share. The tab connects the start button."""

    def __init__(self) -> None:
        heading("Read, dub or act", "It goes on when you close this page, and resumes if it is interrupted.", step=1)
        label = "Open a text, book, video, subtitles, CSV or recording"
        self.upload = gr.UploadButton(label, size="md", elem_id="chapter-file")
        self.opening = SlowWork("open")
        kinds = [(title, kind) for kind, title in _KINDS.items()]
        self.kind = gr.Radio(kinds, value="text", label="Kind", container=False, elem_id="kind")
        self.language = gr.Radio(language_choices(codes_with_rules()), value="", label="Its language", render=False)
        text = TextSource(self.kind)
        self.book = BookSource()
        self.dub = DubSource()
        batch = BatchSource()
        self.act = ActSource(self.language)
        self.sources: dict[str, Source] = dict(
            zip(_KINDS, (text, text, self.book, self.dub, batch, self.act), strict=True)
        )
        self.notes = gr.HTML(padding=False, elem_id="source-notes", elem_classes="status")

    def lay_out_start(self) -> None:
        """Add the voices, the settings and the button."""
        heading("Choose the voices, and start", "The format is chosen afterwards, with the files.", step=2)
        self.cast = _CastPanel()
        with gr.Accordion("Language, speed, pauses and checking", open=False):
            self.language.render()
            with gr.Row():
                self.speed = control_widget("speed")
                self.strength = control_widget("strength")
            with gr.Row():
                self.pauses = {
                    ending: gr.Textbox(
                        "", label=f"After a {ending}, s", placeholder="The usual pause", max_lines=1, min_width=150
                    )
                    for ending in ("sentence", "paragraph", "chapter")
                }
            about = "Each is transcribed, and spoken again if words are lost. It takes longer."
            self.check = gr.Checkbox(label="Check every sentence", info=about)
        with gr.Row(equal_height=True):
            self.name = gr.Textbox(
                "", label="Its name", placeholder="Name it, if you like", container=False, max_lines=1, scale=3
            )
            self.start = gr.Button("Read it", variant="primary", scale=2, min_width=120, elem_id="start-chapter")
        self.work = SlowWork("chapter", [self.start])

    def connect(self, tab: gr.Tab) -> None:
        # The name of the last file without its ending, by the kind that it was opened as.
        self.file_name: Note[dict[str, str]] = Note(dict[str, str], {})
        sources = list(dict.fromkeys(self.sources.values()))
        self.cast.connect()
        self.book.names.connect(self.cast.lists[0])
        for source in sources:
            source.connect(tab)
        settings = {name: getattr(self, name) for name in ("name", "language", "speed", "strength", "check")}
        keep("reading-form", kind=self.kind, file_name=self.file_name, **settings, **self.pauses)
        casting: set[Any] = {self.kind, *self.cast.inputs}.union(*(source.inputs for source in sources))
        self.inputs = {self.file_name.box, *casting, *settings.values(), *self.pauses.values()}
        self.used_up = [self.name, *self.dub.used_up]
        opened = [self.kind, self.file_name.box, *(widget for source in sources for widget in source.outputs)]
        self.opening.on([self.upload.upload], self._open, inputs=[self.upload, self.kind], outputs=opened)
        shown = [self.start, self.pauses["chapter"], *(source.column for source in sources)]
        on_event([tab.select, self.kind.change], self._show_source, inputs=[self.kind], outputs=shown, keep_last=True)
        changes = [tab.select, self.kind.change, *(change for source in sources for change in source.changes)]
        on_event(changes, self._show_cast, inputs=casting, outputs=[self.notes, *self.cast.outputs], keep_last=True)

    def launch(self, progress: Progress, values: Values) -> tuple[str, Updates]:
        """Store the reading and start the job that speaks it. Return its name, and the updates of `used_up`."""
        kind = values[self.kind]
        title = values[self.book.title] if kind == "book" else self.file_name.read(values).get(kind, "")
        name = values[self.name].strip() or unused_chapter_name(title, _KINDS[kind])
        new_chapter_folder(name)  # Refuses a bad name before the wait for the plan.
        source = self.sources[kind]
        speakers, _ = _examine(source, values)
        controls = Controls(**read_settings(Controls, {"speed": self.speed, "strength": self.strength}, values))
        pauses = Pauses(*(_seconds_in(box, values) for box in self.pauses.values()))
        options = ReadingOptions(values[self.language] or None, controls, values[self.check], pauses=pauses)
        chapter = source.store(Request(name, self.cast.read(speakers, values), options), values, progress)
        start_chapter(chapter.folder.name, Output(formats_for(chapter)[0], keep_sound=values[self.dub.keep_sound]))
        return chapter.folder.name, {self.name: ""} | (self.dub.use_up(values) if kind == "dub" else {})

    def _open(self, progress: Progress, upload: str, chosen_kind: str) -> Updates:
        """Show a file in the source that reads it."""
        path = Path(upload)
        refuse_unread(path)
        kind: str = kind_of_file(path)
        if kind == "act" and chosen_kind != "act" and has_picture(path):
            kind = "dub"
        elif kind == "text" and chosen_kind == SCRIPT:
            kind = SCRIPT
        elif kind == "text" and (
            chosen_kind == "book" or len(read_book(path, progress).chapters) >= _MIN_BOOK_CHAPTERS
        ):
            kind = "book"
        return self.sources[kind].open(path, progress) | {self.kind: kind} | self.file_name.write({kind: path.stem})

    def _show_source(self, kind: str) -> Updates:
        shown = {source.column: gr.update(visible=source is self.sources[kind]) for source in self.sources.values()}
        return shown | {
            self.start: _START_LABELS.get(kind, f"Read the {kind}"),
            self.pauses["chapter"]: gr.update(visible=kind == "book"),
        }

    def _show_cast(self, values: Values) -> Updates:
        """Show the source's speakers and advice. While it has a mistake, the speakers stay as they are."""
        try:
            speakers, advice = _examine(self.sources[values[self.kind]], values)
        except SwaraError as error:
            return self.cast.show(None, values) | {self.notes: notes([str(error)], "problem")}
        return self.cast.show(speakers, values) | {self.notes: notes(advice, limit=_MAX_NOTES)}


def _seconds_in(box: gr.Textbox, values: Values) -> float | None:
    typed = values[box].strip().removesuffix("s").replace(",", ".")
    try:
        return float(typed) if typed else None
    except ValueError:
        raise SwaraError(f"“{box.label}” must be a number of seconds, such as 0.8, or be empty.") from None


def _examine(source: Source, values: Values) -> tuple[list[str], list[str]]:
    speakers, advice = source.examine(values)
    if len(speakers) > _MAX_SPEAKERS:
        raise SwaraError(
            f"There are {len(speakers)} speakers, and the page casts {_MAX_SPEAKERS}. Use the shell for more."
        )
    return speakers, advice
