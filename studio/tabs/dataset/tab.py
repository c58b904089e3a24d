"""The Dataset tab: choose or add a dataset, watch its job, and see what it holds."""

import functools
import itertools
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.corpus.dataset import list_datasets, load_dataset
from engine.corpus.queries import left_out
from engine.corpus.summary import summarise
from engine.errors import SwaraError
from engine.jobs.dataset_jobs import check_if_recovered, job_named, job_of, resume_job, start
from engine.text.languages.registry import names_with_rules
from engine.training.runs.folder import list_runs
from engine.training.tasks.registry import transcribes
from engine.upkeep.damage.datasets import dataset_problem
from engine.upkeep.dependents import needs_of_dataset
from engine.upkeep.removing import remove_dataset
from studio.tabs.dataset.clip_table import QUEUE, ClipTable
from studio.tabs.dataset.corpus_panel import CorpusPanel
from studio.tabs.dataset.export_panel import ExportPanel
from studio.tabs.dataset.overview import overview
from studio.tabs.dataset.selection import Selection
from studio.tabs.dataset.sources import Source, SourcesPanel, whisper_choice
from studio.widgets.choices import Choice, kept_or_first
from studio.widgets.events import Handler, Updates, after_event, on_event
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.markup import facts, notes
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel

_MAX_LEFT_OUT = 200


class DatasetTab:
    def __init__(self) -> None:
        with gr.Tab("Dataset") as tab:
            self.damage = DamageNotes("dataset")
            self.adding = SourcesPanel()
            self._lay_out_dataset()
            with gr.Accordion("More", open=False, visible=False) as self.more:
                self._lay_out_more()
            self.corpora = CorpusPanel(tab)
            self.removal = RemovalPanel("dataset", self.choice)
        self.timer = gr.Timer(1.0, active=False)
        self.totals = [self.contents, self.overview, self.left_out_box, self.left_out]
        frame = [self.adding.accordion, self.chooser, self.choice, self.exports.offer.file, self.more, self.where]
        self.outputs = [*frame, self.removal.row, *self.totals, self.timer, *self.job.outputs, *self.clips.outputs]
        self._connect(tab)

    def _lay_out_dataset(self) -> None:
        with gr.Row(equal_height=True, visible=False) as self.chooser:
            self.choice = gr.Dropdown([], label="Dataset", container=False, scale=4, elem_id="dataset-choice")
            self.check = gr.Button("Check again", size="md", min_width=130)
            self.compare = gr.Button("Compare speech with text", size="md", min_width=220)
            self.export = gr.Button("Export metadata.csv", size="md", min_width=190)
            with_audio = gr.Button("Export with audio", size="md", min_width=170)
        self.job = JobPanel("dataset-job")
        self.exports = ExportPanel(with_audio)
        with gr.Column(visible=False) as self.contents:
            self.overview = gr.HTML(padding=False, elem_id="overview")
            self.clips = ClipTable()
            with gr.Accordion("Rows left out", open=False) as self.left_out_box:
                self.left_out = gr.HTML(padding=False, elem_id="left-out")
                self.export_left_out = gr.Button("Export the whole list", size="md")

    def _lay_out_more(self) -> None:
        self.where = gr.HTML(padding=False)
        self.whisper = whisper_choice()
        self.transcribe = gr.Button("Transcribe the clips that have no text", size="md")
        about = "A recogniser that you train can do it where the built-in one is weak, and in other languages."
        self.recogniser = gr.Dropdown(
            _recognisers(), value="", label="Compare speech with text using", info=about, elem_id="recogniser"
        )

    def _connect(self, tab: gr.Tab) -> None:
        selection = self.clips.selection
        for source in self.adding.sources:
            add = functools.partial(self._add, source)
            outputs = [*self.outputs, *source.used_up]
            on_event(source.triggers, add, inputs=source.inputs, outputs=outputs, queue=QUEUE)
        self._on([tab.select], self._return_to, inputs=[selection])
        chosen = [self.choice, selection]
        on_event([self.choice.change], self._choose, inputs=chosen, outputs=self.outputs, queue=QUEUE, keep_last=True)
        self._on([self.timer.tick], self._tick, inputs=[selection])
        self._on([self.check.click], self._check, inputs=[selection])
        self._on([self.compare.click], self._compare, inputs=[selection, self.recogniser])
        self._on([self.transcribe.click], self._transcribe, inputs=[selection, self.whisper])
        self._on([self.job.resume.click], self._resume, inputs=[selection])
        changes = self.removal.connect(tab, remove_dataset, needs_of_dataset)
        for changed in changes:
            after_event(changed, self._return_to, inputs=[selection], outputs=self.outputs)
        self.damage.connect([tab.select, self.job.phase.change], changes)

        on_event([tab.select], lambda: gr.update(choices=_recognisers()), outputs=[self.recogniser])
        on_event([self.job.stop.click], _stop, inputs=[selection])
        self.exports.connect(selection, self.export, self.export_left_out)
        totals = [*self.totals, self.clips.view, self.exports.offer.file]
        for edit in self.clips.edits:
            after_event(edit, self._show_edited, inputs=[selection], outputs=totals, queue=QUEUE)
        self.clips.clip.connect_codec(selection, self.corpora.codec, self.corpora.weights)

    def _on(self, triggers: list[Any], handler: Handler, inputs: list[Any]) -> Dependency:
        """Connect a handler that may update any part of the tab."""
        return on_event(triggers, handler, inputs=inputs, outputs=self.outputs, queue=QUEUE)

    def _add(self, source: Source, *values: Any) -> Updates:
        return self._open(source.add(*values)) | dict.fromkeys(source.used_up)

    def _choose(self, name: str | None, selection: Selection) -> Any:
        """Open the dataset that the user has chosen. One that a handler chose is open already."""
        return gr.skip() if name == selection.dataset_name else self._open(name)

    def _open(self, name: str | None) -> Updates:
        """Show a dataset afresh, or the first if that one is gone."""
        names = list_datasets()
        name = kept_or_first(name, names)
        updates: Updates = {
            self.adding.accordion: gr.update(open=name is None),
            self.chooser: gr.update(visible=name is not None),
            self.choice: gr.update(choices=names, value=name),
            self.exports.offer.file: self.exports.offer.withdraw(),
            self.removal.row: gr.update(visible=name is not None),
            self.more: gr.update(visible=name is not None),
        }
        if name is None:
            return updates | self._show_no_contents(None)
        try:
            updates[self.where] = facts({"Files are in": str(load_dataset(name).root)})
            return updates | self.clips.start_over(name) | self._refresh(Selection(name))
        except SwaraError as error:  # A damaged dataset stays in the list, so that it can be removed.
            problem = {self.job.row: gr.update(visible=True), self.job.status: notes([str(error)], "problem")}
            return updates | self._show_no_contents(name) | problem

    def _show_no_contents(self, name: str | None) -> Updates:
        return self.job.show(None) | {
            self.contents: gr.update(visible=False),
            self.timer: gr.update(active=False),
            self.clips.selection: Selection(name),
        }

    def _return_to(self, selection: Selection) -> Updates:
        """Bring the tab up to date when it is opened, and keep the visitor's place in it."""
        names = list_datasets()
        if selection.dataset_name not in names or dataset_problem(selection.dataset_name):
            return self._open(selection.dataset_name)
        return {self.choice: gr.update(choices=names)} | self._refresh(selection)

    def _refresh(self, selection: Selection) -> Updates:
        check_if_recovered(selection.dataset())
        state = job_of(selection.dataset()).state()
        updates = self.job.show(state) | {self.timer: gr.update(active=is_active(state))}
        updates[self.exports.offer.file] = self.exports.offer.withdraw()
        return updates | self._show_totals(selection) | self.clips.show_page(selection)

    def _tick(self, selection: Selection) -> Updates:
        """Move the job's bar, and show the dataset again once the job has ended."""
        name = selection.dataset_name
        state = job_named(name).state() if name in list_datasets() else None
        return self.job.show(state) if is_active(state) else self._return_to(selection)

    def _show_edited(self, selection: Selection) -> Updates:
        withdrawn = self.exports.offer.withdraw(changed=selection.dataset_name)
        return self._show_totals(selection) | {self.exports.offer.file: withdrawn}

    def _show_totals(self, selection: Selection) -> Updates:
        dataset = selection.dataset()
        summary = summarise(dataset)
        rows = itertools.islice(left_out(dataset), _MAX_LEFT_OUT)
        label = f"Rows left out ({summary.num_left_out:,})"
        return self.clips.show_views(summary, selection.filter.view) | {
            self.contents: gr.update(visible=summary.num_clips + summary.num_left_out > 0),
            self.overview: overview(dataset, summary),
            self.left_out_box: gr.update(label=label, visible=summary.num_left_out > 0),
            self.left_out: notes(f"{row.source}, line {row.line}: {row.reason}" for row in rows),
        }

    def _check(self, selection: Selection) -> Updates:
        start(selection.dataset(), "check")
        return self._refresh(selection)

    def _compare(self, selection: Selection, recogniser: str) -> Updates:
        start(selection.dataset(), "compare", recogniser=recogniser)
        return self._refresh(selection)

    def _transcribe(self, selection: Selection, whisper: str) -> Updates:
        start(selection.dataset(), "transcribe", model=whisper)
        return self._refresh(selection)

    def _resume(self, selection: Selection) -> Updates:
        resume_job(selection.dataset())
        return self._refresh(selection)


def _recognisers() -> list[Choice]:
    """Return the built-in recogniser, and the newest checkpoint of each run that trains one.

    A recogniser goes on making fewer errors after its held-out loss has turned, so the best by loss is not offered.
    """
    choices = [(f"wav2vec2, for {names_with_rules('and')}", "")]
    for run in list_runs():
        checkpoints = run.checkpoints.readable()
        if checkpoints and transcribes(checkpoints[-1]):
            newest = checkpoints[-1]
            choices.append((newest.label, str(newest.folder)))
    return choices


def _stop(selection: Selection) -> None:
    job_of(selection.dataset()).stop()
