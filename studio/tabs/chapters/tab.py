"""The Chapters tab: start a reading of any kind, watch it, retake a sentence, and take the files away."""

import functools
import json
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.video import VIDEO_FORMATS
from engine.errors import SwaraError
from engine.jobs import chapter_jobs
from engine.jobs.chapter_jobs import job_of, last_output, start_chapter
from engine.runtime.progress import Progress
from engine.speech.chapters import acting, narration
from engine.speech.chapters.corrections import apply_corrections, pending_corrections, wording_of
from engine.speech.chapters.joining import SUBTITLE_FORMATS, describe_doubts
from engine.speech.chapters.store import Chapter, chapter_folder, list_chapters, read_chapter
from engine.speech.finished_files import VIDEO, Output, finished_files, formats_for
from engine.text.quoting import counted
from studio.tabs.chapters.form import ChapterForm
from studio.tabs.chapters.sources import KEEP_SOUND_LABEL
from studio.widgets.choices import kept_or_first, update_choices
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event
from studio.widgets.fields import delivery_list
from studio.widgets.files import offered_once, speech_file
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.markup import heading, notes
from studio.widgets.players import emptied_and_hidden, media_element, player, recorder
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.edits import EditedBoxes, browser_note
from studio.widgets.safety.removal import RemovalPanel

_MAX_LABEL_CHARS = 80

_MAX_NOTES = 20


class _FilesPanel:
    """Chooses, makes and offers a chapter's files. They show only while they match the chapter and the choices."""

    def __init__(self) -> None:
        with gr.Row(equal_height=True):
            self.format = gr.Dropdown([], label="Format", filterable=False, min_width=130)
            self.delivery = delivery_list("Finished for")
            subtitles = [(name.upper(), name) for name in SUBTITLE_FORMATS]
            self.subtitles = gr.Dropdown(subtitles, label="Subtitle format", filterable=False, min_width=130)
        self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, container=False, visible=False)
        self.make = gr.Button("Make the files", variant="primary")
        self.preview = gr.HTML(padding=False, elem_id="chapter-player")
        self.files = gr.File(label="Files", file_count="multiple", interactive=False, elem_id="chapter-files")
        self.choices: list[Any] = [self.format, self.delivery, self.subtitles, self.keep_sound]
        self.outputs = [*self.choices, self.make, self.preview, self.files]

    def read(self, values: Values) -> Output:
        return Output(*(values[widget] for widget in self.choices))

    def show(self, chapter: Chapter, output: Output | None) -> Updates:
        """Show the choices that a chapter's job last had, and its files."""
        output = output or Output(formats_for(chapter)[0])
        formats = [(_format_label(name, chapter), name) for name in formats_for(chapter)]
        return self.show_files(chapter, output) | {
            self.format: gr.update(choices=formats, value=output.format),
            self.delivery: output.delivery,
            self.subtitles: gr.update(value=output.subtitle_format, visible=chapter.plan.kind == "text"),
            self.keep_sound: gr.update(value=output.keep_sound, visible=chapter.video_path is not None),
        }

    def show_files(self, chapter: Chapter, output: Output) -> Updates:
        """Show the files if they are those of `output`, and otherwise the button that makes them."""
        made = finished_files(chapter)
        if made is None or made.output != output:
            return self.hide_files()
        paths = [offered_once(chapter.files_folder / name) for name in made.sizes]
        suffix = paths[0].suffix[1:]
        return {
            self.make: gr.update(visible=False),
            self.preview: "" if suffix == "zip" else media_element(paths[0], is_video=suffix in VIDEO_FORMATS),
            self.files: gr.update(value=[str(path) for path in paths], visible=True),
        }

    def hide_files(self) -> Updates:
        return {self.make: gr.update(visible=True), self.preview: "", self.files: emptied_and_hidden()}


def _format_label(name: str, chapter: Chapter) -> str:
    if name == VIDEO:
        return "The video"
    is_divided = chapter.plan.kind == "book" and name != formats_for(chapter)[0]
    return f"{name.upper()}, a file a chapter" if is_divided else name.upper()


class _SentencePanel:
    """Plays, retakes or acts one sentence. A book's are listed a chapter at a time. The tab connects the widgets."""

    def __init__(self) -> None:
        self.part = gr.Dropdown([], label="Part of the book", visible=False, filterable=False)
        self.sentence = gr.Dropdown([], label="Sentence", info="Type to search.", elem_id="sentence")
        self.take = player("This sentence", "sentence-player")
        about = "Respell a word here if it is said wrongly. The subtitle stays as it was written."
        self.wording = gr.Textbox("", label="What is said", info=about, lines=2, elem_id="wording")
        self.retake = gr.Button("Retake this sentence")
        self.read = gr.Button("Retake it without my performance", size="md", visible=False)
        with gr.Accordion("Act this sentence yourself", open=False):
            self.clip = recorder("Your performance", "retake-performance")
            self.act = gr.Button("Retake it as I acted it")
        self.work = SlowWork("retake", [self.retake, self.read, self.act])
        self.edits = EditedBoxes([self.wording])
        self.inputs: set[Any] = {self.part, self.sentence, *self.edits.inputs}
        self.outputs = [self.part, self.sentence, self.take, self.read, self.clip, *self.edits.outputs]

    def show(self, chapter: Chapter, number: int | None, values: Values) -> Updates:
        """List the sentences, with one chosen. With no `number`, that is the first that is in doubt."""
        plan = chapter.plan
        doubts = chapter.doubts()
        if number is None or not 0 <= number < len(plan.lines):
            number = next(iter(doubts), 0)
        parts = plan.sections if plan.kind == "book" else ()
        part = next((section for section in parts if number in section.numbers), None)
        listed = part.numbers if part else range(len(plan.lines))
        choices = [(_sentence_label(chapter, index, index in doubts), index) for index in listed]
        titles = [(section.title, section.first) for section in parts]
        return self.show_sentence(chapter, number, values) | {
            self.part: gr.update(choices=titles, value=part.first if part else None, visible=len(parts) > 1),
            self.sentence: gr.update(choices=choices, value=number),
        }

    def show_sentence(self, chapter: Chapter, number: int, values: Values) -> Updates:
        samples, notes = chapter.take(number)
        key = (chapter.folder.name, number)
        updates: Updates = {} if self.edits.shown_key(values) == key else {self.clip: None}
        updates[self.take] = speech_file(f"sentence-{number + 1}", [samples])
        updates[self.read] = gr.update(visible=notes.is_acted)
        return updates | self.edits.show(key, [wording_of(chapter, number)], values)


def _sentence_label(chapter: Chapter, number: int, is_in_doubt: bool) -> str:
    line = chapter.plan.lines[number]
    doubt = " (check)" if is_in_doubt else ""
    speaker = f" {line.speaker}:" if line.speaker else ""
    text = " ".join(line.chunk.written.split())[:_MAX_LABEL_CHARS]
    return f"{number + 1}.{doubt}{speaker} {text}"


class ChaptersTab:
    def __init__(self) -> None:
        with gr.Tab("Chapters") as tab:
            self.damage = DamageNotes("chapter")
            with gr.Row():
                with gr.Column(scale=5, min_width=300):
                    self.form = ChapterForm(tab)
                with gr.Column(scale=6, min_width=300):
                    self._lay_out_chapter()
            self.shown = browser_note()  # The name of the chapter that the widgets show.
        self.timer = gr.Timer(1.0, active=False)
        self.inputs = {self.name, self.shown, *self.sentences.inputs}
        frame = [self.name, self.shown, self.doubts, self.correct, self.contents, self.removal.row, self.timer]
        self.outputs = [*frame, *self.job.outputs, *self.files.outputs, *self.sentences.outputs]
        self._connect(tab)

    def _lay_out_chapter(self) -> None:
        heading("Your chapters", "Each keeps its sentences, so that any one can be retaken.")
        self.name = gr.Dropdown([], label="Chapters", container=False, visible=False, elem_id="chapter-choice")
        self.job = JobPanel("chapter-job")
        self.doubts = gr.HTML(padding=False, elem_id="doubts", elem_classes="status")
        self.correct = gr.Button("Remake", size="md", visible=False, elem_id="correct")
        with gr.Column(visible=False) as self.contents:
            self.files = _FilesPanel()
            self.sentences = _SentencePanel()
        self.removal = RemovalPanel("chapter", self.name)

    def _connect(self, tab: gr.Tab) -> None:
        files = self.files
        sentences = self.sentences
        on = functools.partial(on_event, inputs=self.inputs, outputs=self.outputs, queue="chapters")
        on([tab.select], self._show_chosen)
        on([self.name.change], self._choose, keep_last=True)
        on([self.timer.tick], self._tick)
        on([sentences.part.change], self._choose_part)
        # A click sends `input` twice, and the second answer would replace what has been typed since the first.
        on([sentences.sentence.change], self._choose_sentence)
        on([self.job.resume.click], self._resume)
        on([self.correct.click], self._correct)
        on([files.make.click], self._make_files, inputs={*self.inputs, *files.choices})
        on([widget.input for widget in files.choices], self._show_files, inputs={*self.inputs, *files.choices})
        on_event([self.job.stop.click], lambda name: job_of(name).stop(), inputs=[self.name])
        changes = self.removal.connect(tab, chapter_jobs.remove_chapter)
        self.damage.connect([tab.select, self.job.phase.change], changes)
        after_event([*changes, self.form.book.names.saved], self._show_chosen, inputs=self.inputs, outputs=self.outputs)

        form = self.form
        form.work.on(
            [form.start.click], self._start, inputs=form.inputs | self.inputs, outputs=[*self.outputs, form.name]
        )
        sentences.work.on([sentences.retake.click], self._retake, inputs=self.inputs, outputs=self.outputs)
        as_read = functools.partial(self._retake, as_read=True)
        sentences.work.on([sentences.read.click], as_read, inputs=self.inputs, outputs=self.outputs)
        with_clip = {sentences.clip, *self.inputs}
        sentences.work.on([sentences.act.click], self._retake, inputs=with_clip, outputs=self.outputs)

    def _choose(self, values: Values) -> Any:
        """Show the chapter that the user has chosen. One that a handler chose is shown already."""
        return gr.skip() if values[self.name] == json.loads(values[self.shown]) else self._show_chosen(values)

    def _start(self, progress: Progress, values: Values) -> Updates:
        return self._show(self.form.launch(progress, values), values) | {self.form.name: ""}

    def _show_chosen(self, values: Values) -> Updates:
        return self._show(values[self.name], values)

    def _show(self, name: str | None, values: Values) -> Updates:
        """Show a chapter, or the first if that one is gone. It keeps its chosen sentence."""
        names = list_chapters()
        name = kept_or_first(name, names)
        state = job_of(name).state() if name else None
        updates = self.job.show(state) | {
            self.name: update_choices(names, name, values[self.name], visible=bool(name)),
            self.shown: json.dumps(name),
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
        except SwaraError as error:  # A damaged chapter stays in the list, so that it can be deleted.
            return updates | {self.doubts: notes([str(error)], "problem")}
        try:
            return updates | self._show_contents(chapter, values)
        except SwaraError as error:
            return updates | self.job.offer_resume() | {self.doubts: notes([str(error)], "problem")}

    def _show_contents(self, chapter: Chapter, values: Values) -> Updates:
        """Show a chapter's files and sentences, or offer to speak those that it lacks."""
        name = chapter.folder.name
        if missing := chapter.missing():
            lacking = f"It lacks a good take of {counted(len(missing), 'sentence')}. Resume speaks what is missing."
            return self.job.offer_resume() | {self.doubts: notes([chapter.describe_damage() or lacking])}
        made = finished_files(chapter)
        doubts = [*(made.doubts if made else describe_doubts(chapter)), *chapter.plan.warnings]
        num_changed = len(pending_corrections(chapter))
        remake = f"Remake the {counted(num_changed, 'sentence')} that the pronunciation list has changed"
        shown_key = self.sentences.edits.shown_key(values)
        number = shown_key[1] if shown_key and shown_key[0] == name else None
        updates = self.files.show(chapter, last_output(name)) | self.sentences.show(chapter, number, values)
        return updates | {
            self.contents: gr.update(visible=True),
            self.doubts: notes(doubts, limit=_MAX_NOTES),
            self.correct: gr.update(value=remake, visible=num_changed > 0),
        }

    def _show_files(self, values: Values) -> Updates:
        return self.files.show_files(_open(values[self.name]), self.files.read(values))

    def _choose_part(self, values: Values) -> Updates:
        chapter = _open(values[self.name])
        first = values[self.sentences.part]
        section = next((section for section in chapter.plan.sections if section.first == first), None)
        if section is None or values[self.sentences.sentence] in section.numbers:  # The list was opened and closed.
            return {self.sentences.take: gr.skip()}
        return self.sentences.show(chapter, first, values)

    def _choose_sentence(self, values: Values) -> Updates:
        name = values[self.name]
        number = values[self.sentences.sentence]
        if self.sentences.edits.shown_key(values) == (name, number):  # Another handler chose it, and has shown it.
            return {self.sentences.take: gr.skip()}
        chapter = _open(name)
        try:
            return self.sentences.show_sentence(chapter, number, values)
        except SwaraError as error:
            problem = {self.doubts: notes([str(error)], "problem"), self.contents: gr.update(visible=False)}
            return self.job.offer_resume() | problem

    def _tick(self, values: Values) -> Updates:
        """Move the job's bar, and show the chapter once the job has ended."""
        name = values[self.name]
        state = job_of(name).state() if name in list_chapters() else None
        return self.job.show(state) if is_active(state) else self._show(name, values)

    def _resume(self, values: Values) -> Updates:
        name = values[self.name]
        start_chapter(name, last_output(name) or Output(formats_for(_open(name))[0]))
        return self._show(name, values)

    def _correct(self, values: Values) -> Updates:
        apply_corrections(self._idle_chapter(values))
        return self._resume(values)

    def _make_files(self, values: Values) -> Updates:
        start_chapter(values[self.name], self.files.read(values))
        return self._show_chosen(values)

    def _retake(self, progress: Progress, values: Values, as_read: bool = False) -> Updates:
        """Retake the chosen sentence. It follows the user's performance if that is among the `values`."""
        panel = self.sentences
        chapter = self._idle_chapter(values)
        performance = None
        if panel.clip in values:
            if not values[panel.clip]:
                raise SwaraError("There is no recording yet. Act the sentence, or upload it.")
            performance = acting.read_performance(Path(values[panel.clip]))
        narration.retake(chapter, values[panel.sentence], values[panel.wording], progress, performance, as_read)
        panel.edits.mark_saved(values)
        return self._show_chosen(values)

    def _idle_chapter(self, values: Values) -> Chapter:
        chapter_jobs.check_idle(values[self.name])
        return _open(values[self.name])


def _open(name: str | None) -> Chapter:
    return read_chapter(chapter_folder(name))
