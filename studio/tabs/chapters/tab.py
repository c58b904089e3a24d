"""The Chapters tab: start a long text, watch it, retake a sentence, and take the files away."""

import gradio as gr

from engine.audio.io.encode import FILE_FORMATS
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import job_of, remove_chapter
from engine.jobs.launching import resume
from engine.runtime.progress import Progress
from engine.speech.chapters import narration
from engine.speech.chapters.store import Chapter, chapter_folder, list_chapters, read_chapter
from engine.speech.chapters.subtitles import SUBTITLE_FORMATS
from studio.tabs.chapters.form import ChapterForm
from studio.widgets.choices import kept_or_first
from studio.widgets.events import Updates, Values, after_event, on_event
from studio.widgets.files import new_folder, speech_file
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.markup import heading, notes
from studio.widgets.players import emptied_and_hidden, player
from studio.widgets.work import SlowWork

_MAX_NOTES = 20
_MAX_LABEL_CHARS = 80


class ChaptersTab:
    def __init__(self) -> None:
        with gr.Tab("Chapters") as tab, gr.Row():
            with gr.Column(scale=5, min_width=300):
                self.form = ChapterForm(tab)
            with gr.Column(scale=6, min_width=300):
                self._lay_out_chapter()
        self.timer = gr.Timer(1.0, active=False)
        self._connect(tab)

    def _lay_out_chapter(self) -> None:
        heading("Your chapters", "Each keeps its sentences, so that any one can be retaken.")
        self.name = gr.Dropdown([], label="Chapters", container=False, visible=False, elem_id="chapter-choice")
        self.job = JobPanel("chapter-job")
        self.doubts = gr.HTML(padding=False, elem_id="doubts", elem_classes="status")
        with gr.Column(visible=False) as self.contents:
            with gr.Row(equal_height=True):
                self.audio_format = _format_choice(FILE_FORMATS, "mp3", "Audio")
                self.subtitle_format = _format_choice(SUBTITLE_FORMATS, "srt", "Subtitles")
            self.export = gr.Button("Make the audio and subtitles", variant="primary")
            self.exporting = SlowWork("export", [self.export])
            self.whole = player("The whole chapter", "chapter-player")
            self.files = gr.File(label="Files", file_count="multiple", interactive=False, elem_id="chapter-files")
            self.sentence = gr.Dropdown([], label="Sentence", info="Type to search.", elem_id="sentence")
            self.take = player("This sentence", "sentence-player")
            about = "Respell a word here if it is said wrongly. The subtitle stays as it was written."
            self.wording = gr.Textbox(label="What is said", info=about, lines=2, elem_id="wording")
            self.retake = gr.Button("Retake this sentence")
            self.retaking = SlowWork("retake", [self.retake])
        with gr.Row(equal_height=True, visible=False) as self.removal:
            self.sure = gr.Checkbox(label="I want to delete this chapter", container=False, scale=3)
            self.remove = gr.Button("Delete chapter", variant="stop", size="md")

    def _connect(self, tab: gr.Tab) -> None:
        sentence = [self.sentence, self.take, self.wording]
        exported = [self.whole, self.files]
        shown = [self.name, self.doubts, self.contents, self.removal, self.timer, *self.job.outputs]
        shown += sentence + exported

        on_event([tab.select, self.name.input], self._show, inputs=[self.name], outputs=shown)
        on_event([self.timer.tick], self._tick, inputs=[self.name], outputs=shown)
        on_event([self.sentence.input], self._choose_sentence, inputs=[self.name, self.sentence], outputs=sentence)
        on_event([self.job.stop.click], _stop, inputs=[self.name])
        on_event([self.job.resume.click], self._resume, inputs=[self.name], outputs=shown)
        removed = on_event([self.remove.click], self._remove, inputs=[self.name, self.sure], outputs=shown)
        after_event(removed, lambda: False, outputs=[self.sure])

        form = self.form
        form.work.on([form.start.click], self._start, inputs=form.inputs, outputs=[*shown, form.name])
        formats = [self.audio_format, self.subtitle_format]
        self.exporting.on([self.export.click], self._export, inputs=[self.name, *formats], outputs=exported)
        self.retaking.on(
            [self.retake.click], self._retake, inputs=[self.name, self.sentence, self.wording], outputs=shown
        )

    def _start(self, progress: Progress, values: Values) -> Updates:
        name = self.form.launch(progress, values)
        return self._show(name) | {self.form.name: ""}

    def _show(self, name: str | None, number: int | None = None) -> Updates:
        """Show a chapter, or the first if that one is gone, with its sentence `number` chosen."""
        names = list_chapters()
        name = kept_or_first(name, names)
        state = job_of(name).state() if name else None
        updates = self.job.show(state) | {
            self.name: gr.update(choices=names, value=name, visible=bool(name)),
            self.removal: gr.update(visible=state is not None and not state.is_active),
            self.timer: gr.update(active=is_active(state)),
            self.contents: gr.update(visible=False),
            self.doubts: "",
            self.whole: emptied_and_hidden(),
            self.files: emptied_and_hidden(),
        }
        if state and state.status == "finished":
            try:
                updates |= self._show_contents(_open(name), number)
            except SwaraError as error:  # A damaged chapter stays in the list, so that it can be deleted.
                updates[self.doubts] = notes([str(error)], "problem")
        return updates

    def _show_contents(self, chapter: Chapter, number: int | None) -> Updates:
        """List a finished chapter's sentences. With no `number`, the first that is in doubt is chosen."""
        doubts = chapter.doubts()
        choices = []
        for index, line in enumerate(chapter.plan.lines):
            label = _sentence_label(index, line.speaker, line.chunk.written, is_in_doubt=index in doubts)
            choices.append((label, index))
        if number is None:
            number = next(iter(doubts), 0)
        warnings = [*chapter.plan.warnings, *narration.describe_doubts(chapter)]
        return self._show_sentence(chapter, number) | {
            self.contents: gr.update(visible=True),
            self.doubts: notes(warnings[:_MAX_NOTES]),
            self.sentence: gr.update(choices=choices, value=number),
        }

    def _choose_sentence(self, name: str, number: int) -> Updates:
        return self._show_sentence(_open(name), number)

    def _show_sentence(self, chapter: Chapter, number: int) -> Updates:
        samples, take_notes = chapter.take(number)
        return {self.take: speech_file(f"sentence-{number + 1}", [samples]), self.wording: take_notes.spoken}

    def _tick(self, name: str | None) -> Updates:
        """Move the job's bar, and show the chapter once the job has ended."""
        state = job_of(name).state() if name in list_chapters() else None
        return self.job.show(state) if is_active(state) else self._show(name)

    def _resume(self, name: str) -> Updates:
        resume(job_of(name))
        return self._show(name)

    def _retake(self, progress: Progress, name: str, number: int, wording: str) -> Updates:
        narration.retake(_open(name), number, wording, progress)
        return self._show(name, number)

    def _export(self, progress: Progress, name: str, audio_format: str, subtitle_format: str) -> Updates:
        chapter = _open(name)
        folder = new_folder()
        audio = folder / f"{name}.{audio_format}"
        subtitles = folder / f"{name}.{subtitle_format}"
        narration.export(chapter, audio, subtitles, progress)
        return {
            self.whole: gr.update(value=str(audio), visible=True),
            self.files: gr.update(value=[str(audio), str(subtitles)], visible=True),
        }

    def _remove(self, name: str, sure: bool) -> Updates:
        if not sure:
            raise SwaraError("Tick the box to confirm that you want to delete this chapter.")
        remove_chapter(name)
        return self._show(None)


def _open(name: str | None) -> Chapter:
    return read_chapter(chapter_folder(name))


def _stop(name: str) -> None:
    job_of(name).stop()


def _format_choice(names: tuple[str, ...], default: str, label: str) -> gr.Radio:
    choices = [(name.upper(), name) for name in names]
    return gr.Radio(choices, value=default, label=label, min_width=200, scale=len(names))


def _sentence_label(number: int, speaker: str, written: str, is_in_doubt: bool) -> str:
    parts = [f"{number + 1}."]
    if is_in_doubt:
        parts.append("(check)")
    if speaker:
        parts.append(f"{speaker}:")
    one_line = " ".join(written.split())
    parts.append(one_line[:_MAX_LABEL_CHARS])
    return " ".join(parts)
