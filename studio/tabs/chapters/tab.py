"""The Chapters tab: start a long text, watch it, retake a sentence, and take the files away."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from engine.audio.io.encode import FILE_FORMATS
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import job_of, remove_chapter
from engine.jobs.launching import resume
from engine.runtime.progress import Progress
from engine.speech.chapters import narration
from engine.speech.chapters.store import Chapter, Notes, chapter_folder, list_chapters, read_chapter
from engine.speech.chapters.subtitles import SUBTITLE_FORMATS
from studio.tabs.chapters.form import ChapterForm
from studio.widgets.job_panel import JobPanel
from studio.widgets.markup import heading, notes
from studio.widgets.players import player, speech_file
from studio.widgets.work import QUICK, SlowWork, new_folder, plain_errors

_MAX_LISTED = 20


class ChaptersTab:
    def __init__(self) -> None:
        with gr.Tab("Chapters") as tab, gr.Row():
            with gr.Column(scale=5, min_width=300):
                self.form = ChapterForm(tab)
            with gr.Column(scale=6, min_width=300):
                heading("Your chapters", "Each keeps its sentences, so that any one can be retaken.")
                self.name = gr.Dropdown([], label="Chapters", container=False, visible=False, elem_id="chapter-choice")
                self.job = JobPanel("chapter-job")
                self.doubts = gr.HTML(padding=False, elem_id="doubts", elem_classes="status")
                with gr.Column(visible=False) as self.box:
                    with gr.Row(equal_height=True):
                        audio, subtitles = (
                            _formats(FILE_FORMATS, "mp3", "Audio"),
                            _formats(SUBTITLE_FORMATS, "srt", "Subtitles"),
                        )
                    export = gr.Button("Make the audio and subtitles", variant="primary")
                    exporting = SlowWork("export", [export])
                    self.whole = player("The whole chapter", "chapter-player")
                    self.files = gr.File(
                        label="Files", file_count="multiple", interactive=False, elem_id="chapter-files"
                    )
                    self.sentence = gr.Dropdown([], label="Sentence", info="Type to search.", elem_id="sentence")
                    self.take = player("This sentence", "sentence-player")
                    about = "Respell a word here if it is said wrongly. The subtitle stays as it was written."
                    self.wording = gr.Textbox(label="What is said", info=about, lines=2, elem_id="wording")
                    retake = gr.Button("Retake this sentence")
                    retaking = SlowWork("retake", [retake])
                with gr.Row(equal_height=True, visible=False) as self.removal:
                    sure = gr.Checkbox(label="I want to delete this chapter", container=False, scale=3)
                    remove = gr.Button("Delete chapter", variant="stop", size="md")
        self.timer = gr.Timer(1.0, active=False)

        self.outputs = [self.name, self.doubts, self.box, self.whole, self.files, self.sentence, self.take]
        self.outputs += [self.wording, self.removal, self.timer, *self.job.outputs]
        self.form.work.on([self.form.start.click], self._start, self.form.inputs, [*self.outputs, self.form.name])
        self._on([tab.select, self.name.input], self._show, self.name)
        self._on([self.timer.tick], self._tick, self.name)
        self._on([self.sentence.input], lambda name, number: self._hear(_open(name), number), self.name, self.sentence)
        self._on([self.job.resume.click], self._resume, self.name)
        self._on([remove.click], self._remove, self.name, sure).then(lambda: False, None, sure, **QUICK)
        self.job.stop.click(plain_errors(lambda name: job_of(name).stop()), self.name, **QUICK)
        exporting.on([export.click], _export, [self.name, audio, subtitles], [self.whole, self.files])
        retaking.on([retake.click], self._retake, [self.name, self.sentence, self.wording], self.outputs)

    def _on(self, triggers: list[Any], handler: Callable[..., Any], *inputs: Any) -> Any:
        return gr.on(triggers, plain_errors(handler), list(inputs), self.outputs, **QUICK)

    def _start(self, progress: Progress, *values: Any) -> dict[Any, Any]:
        return self._show(self.form.launch(progress, *values)) | {self.form.name: ""}

    def _show(self, name: str | None, number: int | None = None) -> dict[Any, Any]:
        names = list_chapters()
        name = name if name in names else next(iter(names), None)
        state = job_of(name).state() if name else None
        updates = self.job.show(state) | {
            self.name: gr.update(choices=names, value=name, visible=bool(name)),
            self.removal: gr.update(visible=bool(state and not state.is_active)),
            self.timer: gr.update(active=bool(state and state.is_active)),
            self.box: gr.update(visible=False),
            self.doubts: "",
            **{widget: gr.update(value=None, visible=False) for widget in (self.whole, self.files)},
        }
        try:
            return updates | (self._contents(_open(name), number) if state and state.status == "finished" else {})
        except SwaraError as error:  # A damaged chapter stays in the list, so that it can be deleted.
            return updates | {self.doubts: notes([str(error)], "problem")}

    def _contents(self, chapter: Chapter, number: int | None) -> dict[Any, Any]:
        doubts, lines = chapter.doubts(), chapter.plan.lines
        choices = [(_label(n, line.speaker, line.chunk.written, doubts.get(n)), n) for n, line in enumerate(lines)]
        number = next(iter(doubts), 0) if number is None else number
        return self._hear(chapter, number) | {
            self.box: gr.update(visible=True),
            self.doubts: notes([*chapter.plan.warnings, *narration.describe_doubts(chapter)][:_MAX_LISTED]),
            self.sentence: gr.update(choices=choices, value=number),
        }

    def _hear(self, chapter: Chapter, number: int) -> dict[Any, Any]:
        samples, known = chapter.take(number)
        return {self.take: speech_file(f"sentence-{number + 1}", [samples]), self.wording: known.spoken}

    def _tick(self, name: str | None) -> dict[Any, Any]:
        state = job_of(name).state() if name in list_chapters() else None
        return self.job.show(state) if state and state.is_active else self._show(name)

    def _resume(self, name: str) -> dict[Any, Any]:
        resume(job_of(name))
        return self._show(name)

    def _retake(self, progress: Progress, name: str, number: int, wording: str) -> dict[Any, Any]:
        narration.retake(_open(name), number, wording, progress)
        return self._show(name, number)

    def _remove(self, name: str, sure: bool) -> dict[Any, Any]:
        if not sure:
            raise SwaraError("Tick the box to confirm that you want to delete this chapter.")
        remove_chapter(name)
        return self._show(None)


def _open(name: str | None) -> Chapter:
    return read_chapter(chapter_folder(name))


def _formats(names: tuple[str, ...], first: str, label: str) -> gr.Radio:
    return gr.Radio([(name.upper(), name) for name in names], value=first, label=label, min_width=200, scale=len(names))


def _label(number: int, speaker: str, written: str, doubt: Notes | None) -> str:
    return f"{number + 1}. {'(check) ' * bool(doubt)}{f'{speaker}: ' * bool(speaker)}{' '.join(written.split())[:80]}"


def _export(progress: Progress, name: str, audio: str, subtitles: str) -> tuple[Any, Any]:
    chapter, folder = _open(name), new_folder()
    files = folder / f"{name}.{audio}", folder / f"{name}.{subtitles}"
    narration.export(chapter, *files, progress)
    return gr.update(value=str(files[0]), visible=True), gr.update(value=list(map(str, files)), visible=True)
