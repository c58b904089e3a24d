"""The Books and dubs tab: start a reading of any kind, watch it, retake a sentence, and take the files away."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.video import VIDEO_FORMATS
from engine.errors import SwaraError
from engine.jobs import chapter_jobs
from engine.jobs.chapter_jobs import job_of, last_output, start_chapter
from engine.runtime.progress import Progress
from engine.speech.chapters.corrections import apply_corrections, pending_corrections
from engine.speech.chapters.joining import SUBTITLE_FORMATS, describe_doubts
from engine.speech.chapters.output import Output
from engine.speech.chapters.store import PLAN, Chapter, chapter_folder, chapters_folder, list_chapters, read_chapter
from engine.speech.dubbing.dub import overruns
from engine.speech.finished_files import VIDEO, finished_files, formats_for
from engine.text.quoting import counted
from studio.tabs.chapters.form import ChapterForm
from studio.tabs.chapters.sentence_panel import SentencePanel
from studio.tabs.chapters.sources import KEEP_SOUND_LABEL
from studio.widgets.choices import kept_or_first, update_choices
from studio.widgets.events import Updates, Values, after_event, in_browser, on_event
from studio.widgets.fields import delivery_list
from studio.widgets.files import offered_once
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.kept import Note, keep
from studio.widgets.markup import notes
from studio.widgets.players import emptied_and_hidden, media_element
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel

_MAX_NOTES = 20


class _FilesPanel:
    """Chooses, makes and offers a reading's files. They show only while they match the reading and the choices."""

    def __init__(self) -> None:
        with gr.Row(equal_height=True):
            self.format = gr.Dropdown([], label="Format", filterable=False, min_width=130)
            self.delivery = delivery_list("Finished for")
            self.subtitles = gr.Dropdown([], label="Subtitle file", filterable=False, min_width=130)
        self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, container=False, visible=False)
        self.make = gr.Button("Make the files", variant="primary")
        self.preview = gr.HTML(padding=False, elem_id="chapter-player")
        self.files = gr.File(label="Files", file_count="multiple", interactive=False, elem_id="chapter-files")
        self.choices: list[Any] = [self.format, self.delivery, self.subtitles, self.keep_sound]
        self.outputs = [*self.choices, self.make, self.preview, self.files]

    def read(self, chapter: Chapter, values: Values) -> Output:
        """Return what the lists ask for. A format that the platform does not take gives way to one that it does."""
        audio_format, delivery, subtitles, keep_sound = (values[widget] for widget in self.choices)
        formats = formats_for(chapter, delivery)
        audio_format = audio_format if audio_format in formats else formats[0]
        with_subtitles = bool(subtitles) and chapter.plan.kind == "book"
        return Output(audio_format, delivery, subtitles or Output.subtitle_format, keep_sound, with_subtitles)

    def show(self, chapter: Chapter, output: Output, values: Values) -> Updates:
        """Show some choices, with their files if those are made, and otherwise with the button that makes them."""
        is_book = chapter.plan.kind == "book"
        formats = dict.fromkeys([*formats_for(chapter, output.delivery), output.format])
        subtitles = [*([("None", "")] * is_book), *((name.upper(), name) for name in SUBTITLE_FORMATS)]
        subtitle_format = "" if is_book and not output.with_subtitles else output.subtitle_format
        has_subtitles = is_book or chapter.plan.kind == "text"
        updates = self.hide_files() | {
            self.format: update_choices([(_label(x, chapter), x) for x in formats], output.format, values[self.format]),
            self.subtitles: update_choices(subtitles, subtitle_format, values[self.subtitles], visible=has_subtitles),
            self.keep_sound: gr.update(visible=chapter.video_path is not None),
        }
        if output.delivery != values[self.delivery]:
            updates[self.delivery] = output.delivery
        if output.keep_sound != values[self.keep_sound]:
            updates[self.keep_sound]["value"] = output.keep_sound
        made = finished_files(chapter)
        if made is None or made.output != output:
            return updates
        paths = [offered_once(chapter.files_folder / name) for name in made.sizes]
        suffix = paths[0].suffix[1:]
        return updates | {
            self.make: gr.update(visible=False),
            self.preview: "" if suffix == "zip" else media_element(paths[0], is_video=suffix in VIDEO_FORMATS),
            self.files: gr.update(value=[str(path) for path in paths], visible=True),
        }

    def hide_files(self) -> Updates:
        return {self.make: gr.update(visible=True), self.preview: "", self.files: emptied_and_hidden()}


def _label(audio_format: str, chapter: Chapter) -> str:
    if audio_format == VIDEO:
        return "The video"
    is_divided = chapter.plan.kind == "book" and audio_format != formats_for(chapter)[0]
    return f"{audio_format.upper()}, a file a chapter" if is_divided else audio_format.upper()


class ChaptersTab:
    def __init__(self) -> None:
        with gr.Tab("Books and dubs") as tab:
            self.damage = DamageNotes("chapter")
            with gr.Row():
                with gr.Column(scale=5, min_width=300):
                    self.form = ChapterForm()
                with gr.Column(scale=6, min_width=300):
                    self.form.lay_out_start()
                    self._lay_out_reading()
        self.sentences.add_notes()
        self.listed = Note(str, "")  # The reading whose sentences and formats the lists hold, if they hold any.
        self.timer = gr.Timer(1.0, active=False)
        self.inputs = {self.name, self.listed.box, *self.files.choices, *self.sentences.inputs}
        frame = [self.name, self.listed.box, self.doubts, self.correct, self.contents, self.removal.row, self.timer]
        self.outputs = [*frame, *self.job.outputs, *self.files.outputs, *self.sentences.outputs]
        self._connect(tab)

    def _lay_out_reading(self) -> None:
        self.job = JobPanel("chapter-job")
        about = "Each keeps its sentences, so that any one can be retaken."
        self.name = gr.Dropdown([], label="Your readings", info=about, visible=False, elem_id="chapter-choice")
        self.doubts = gr.HTML(padding=False, elem_id="doubts", elem_classes="status")
        self.correct = gr.Button("Remake", size="md", visible=False, elem_id="correct")
        with gr.Column(visible=False) as self.contents:
            self.files = _FilesPanel()
            self.sentences = SentencePanel()
        self.removal = RemovalPanel("chapter", self.name, noun="reading", noun_of=_noun_of)

    def _connect(self, tab: gr.Tab) -> None:
        form = self.form
        sentences = self.sentences
        keep("reading", name=self.name)
        form.connect(tab)
        wiring: dict[str, Any] = {"inputs": self.inputs, "outputs": self.outputs, "queue": "chapters"}
        view = functools.partial(on_event, inputs=self.inputs, outputs=self.outputs, queue="chapters", keep_last=True)
        in_browser([self.name.change], "() => ({__type__: 'update', visible: false})", outputs=self.contents)
        view([tab.select, self.name.change], self._show)
        view([sentences.part.input], self._show_part)
        view(
            [sentences.sentence.change, sentences.earlier.change, sentences.edits.shown.box.change], self._show_sentence
        )
        view([widget.input for widget in self.files.choices], self._show_files)
        on_event([self.timer.tick], self._tick, **wiring)

        on_event([self.job.stop.click], lambda name: job_of(name).stop(), inputs=[self.name])
        removals = self.removal.connect(tab, chapter_jobs.remove_chapter)
        self.damage.connect([tab.select, self.job.phase.change], removals)
        acts = [
            form.work.on([form.start.click], self._start, inputs=form.inputs, outputs=[self.name, *form.used_up]),
            on_event([self.job.resume.click], _resume, inputs=[self.name]),
            on_event([self.correct.click], _correct, inputs=[self.name]),
            on_event([self.files.make.click], self._make_files, inputs={self.listed.box, *self.files.choices}),
        ]
        after_event([*acts, *removals, *sentences.connect(self.name), form.book.names.saved], self._show, **wiring)

    def _start(self, progress: Progress, values: Values) -> Updates:
        name, updates = self.form.launch(progress, values)
        return updates | {self.name: gr.update(choices=_choices(list_chapters()), value=name)}

    def _make_files(self, values: Values) -> None:
        chapter = _open(self.listed.read(values) or None)
        start_chapter(chapter.folder.name, self.files.read(chapter, values))

    def _show(self, values: Values, number: int | None = None) -> Updates:
        """Show the chosen reading, or the newest if that one is gone."""
        names = list_chapters()
        name = kept_or_first(values[self.name], names)
        state = job_of(name).state() if name else None
        updates = self.job.show(state) | self.listed.write("")
        updates |= {
            self.name: update_choices(_choices(names), name, values[self.name], visible=bool(name)),
            self.removal.row: gr.update(visible=bool(name) and not is_active(state)),
            self.timer: gr.update(active=is_active(state)),
            self.contents: gr.update(visible=False),
            self.correct: gr.update(visible=False),
            self.doubts: "",
        }
        if name is None or is_active(state):
            return updates | self.files.hide_files()
        try:
            chapter = _open(name)
        except SwaraError as error:  # A damaged reading stays in the list, so that it can be deleted.
            return updates | {self.doubts: notes([str(error)], "problem")}
        try:
            return updates | self._show_contents(chapter, number, values)
        except SwaraError as error:
            return updates | self.job.offer_resume() | {self.doubts: notes([str(error)], "problem")}

    def _show_contents(self, chapter: Chapter, number: int | None, values: Values) -> Updates:
        """Show a reading's files and sentences, or offer to speak those that it lacks."""
        name = chapter.folder.name
        if missing := chapter.missing():
            lacking = f"It lacks a good take of {counted(len(missing), 'sentence')}. Resume speaks what is missing."
            return self.job.offer_resume() | {self.doubts: notes([chapter.describe_damage() or lacking])}
        late = overruns(chapter) if chapter.plan.kind == "dub" else []
        marks = dict.fromkeys(chapter.doubts(), "check") | {n: "too long" for x in late for n in x.section.numbers}
        doubts = [x.describe(f"Sentence {x.section.first + 1}") for x in late]
        doubts += [*describe_doubts(chapter), *chapter.plan.warnings]
        num_changed = len(pending_corrections(chapter))
        remake = f"Remake the {counted(num_changed, 'sentence')} that the pronunciation list has changed"
        is_listed = self.listed.read(values) == name
        output = self.files.read(chapter, values) if is_listed else _last_output(chapter)
        if number is None:
            number = self.sentences.chosen_number(chapter, marks, is_listed, values)
        updates = self.files.show(chapter, output, values) | self.sentences.show_list(chapter, marks, number, values)
        updates |= self.listed.write(name)
        return updates | {
            self.contents: gr.update(visible=True),
            self.doubts: notes(doubts, limit=_MAX_NOTES),
            self.correct: gr.update(value=remake, visible=num_changed > 0),
        }

    def _listed_chapter(self, values: Values) -> Chapter | None:
        """Return the chosen reading, unless the lists are still those of another."""
        return _open(values[self.name]) if values[self.name] == self.listed.read(values) else None

    def _show_files(self, values: Values) -> Any:
        chapter = self._listed_chapter(values)
        return self.files.show(chapter, self.files.read(chapter, values), values) if chapter else gr.skip()

    def _show_part(self, values: Values) -> Any:
        chapter = self._listed_chapter(values)
        for section in chapter.plan.sections if chapter else ():
            if section.first == values[self.sentences.part] and values[self.sentences.sentence] not in section.numbers:
                return self._show(values, section.first)
        return gr.skip()

    def _show_sentence(self, values: Values) -> Any:
        try:
            chapter = self._listed_chapter(values)
            number = values[self.sentences.sentence]
            if chapter is None or number not in range(len(chapter.plan.lines)):
                return gr.skip()
            return self.sentences.show(chapter, number, values)
        except SwaraError:  # It is damaged, or gone.
            return self._show(values)

    def _tick(self, values: Values) -> Updates:
        """Move the job's bar, and show the reading once the job has ended."""
        name = values[self.name]
        state = job_of(name).state() if name in list_chapters() else None
        return self.job.show(state) if is_active(state) else self._show(values)


def _resume(name: str) -> None:
    start_chapter(name, _last_output(_open(name)))


def _correct(name: str) -> None:
    chapter_jobs.check_idle(name)
    apply_corrections(_open(name))
    _resume(name)


def _last_output(chapter: Chapter) -> Output:
    return last_output(chapter.folder.name) or Output(formats_for(chapter)[0])


def _choices(names: list[str]) -> list[tuple[str, str]]:
    """Return the readings by name. By their last change, a retake would reorder the list while it is open."""
    return [(f"{name} ({_noun_of(name)})", name) for name in sorted(names, key=str.casefold)]


def _noun_of(name: str) -> str:
    with suppress(SwaraError, OSError):
        return _cached_noun(chapters_folder() / name, (chapters_folder() / name / PLAN).stat().st_mtime_ns)
    return "reading"


@functools.lru_cache(maxsize=1000)
def _cached_noun(folder: Path, changed_at_ns: int) -> str:
    return read_chapter(folder).noun


def _open(name: str | None) -> Chapter:
    return read_chapter(chapter_folder(name))
