"""The Dataset tab: choose or add a dataset, watch its job, and see what it holds."""

import itertools
from collections.abc import Callable
from typing import Any

import gradio as gr

from engine.corpus.dataset import list_datasets, load_dataset
from engine.corpus.metadata_file import NAME, write_metadata
from engine.corpus.queries import export_metadata, left_out
from engine.corpus.summary import summarise
from engine.errors import SwaraError
from engine.jobs.dataset_jobs import job_of, remove_dataset, start
from engine.jobs.launching import resume
from engine.training.runs.folder import list_runs
from studio.tabs.dataset.clip_table import ClipTable, Place
from studio.tabs.dataset.corpus_panel import CorpusPanel
from studio.tabs.dataset.overview import overview
from studio.tabs.dataset.sources import SourcesPanel, whisper_choice
from studio.widgets.job_panel import JobPanel
from studio.widgets.markup import facts, notes
from studio.widgets.work import QUICK, new_folder, plain_errors, tell

_MAX_LEFT_OUT = 200


class DatasetTab:
    def __init__(self) -> None:
        with gr.Tab("Dataset") as tab:
            self.sources = SourcesPanel()
            with gr.Row(equal_height=True, visible=False) as self.chooser:
                self.choice = gr.Dropdown([], label="Dataset", container=False, scale=4, elem_id="dataset-choice")
                again = gr.Button("Check again", size="md", min_width=130)
                compare = gr.Button("Compare speech with text", size="md", min_width=220)
                export = gr.Button("Export metadata.csv", size="md", min_width=190)
            self.job = JobPanel("dataset-job")
            self.exported = gr.File(label="Export", visible=False, interactive=False, elem_id="dataset-export")
            with gr.Column(visible=False) as self.contents:
                self.overview = gr.HTML(padding=False, elem_id="overview")
                self.clips = ClipTable()
                with gr.Accordion("Rows left out", open=False) as self.left_out_box:
                    self.left_out = gr.HTML(padding=False, elem_id="left-out")
                    export_left_out = gr.Button("Export the whole list", size="md")
            with gr.Accordion("More", open=False, visible=False) as self.more:
                self.where = gr.HTML(padding=False)
                model = whisper_choice()
                transcribe = gr.Button("Transcribe the clips that have no text", size="md")
                about = "A run of the ctc preset can do it where the built-in listener is weak, and in Korean."
                self.recogniser = gr.Dropdown(
                    _recognisers(), value="", label="Compare speech with text using", info=about, elem_id="recogniser"
                )
                with gr.Row(equal_height=True):
                    about = "Its edits, and any files uploaded or sliced into it, go for good. Your own folders stay."
                    sure = gr.Checkbox(label="I want to remove this dataset", info=about, container=False, scale=4)
                    remove = gr.Button("Remove dataset", variant="stop", size="md")
            corpora = CorpusPanel(tab)
        self.timer = gr.Timer(1.0, active=False)

        place = self.clips.place
        self.outputs = [self.sources.accordion, self.chooser, self.choice, self.exported, self.contents, self.overview]
        self.outputs += [self.left_out_box, self.left_out, self.more, self.where, self.timer]
        self.outputs += [*self.job.outputs, *self.clips.outputs]
        for triggers, add, inputs in self.sources.ways:
            self._on(triggers, lambda *values, add=add: self._open(add(*values)), *inputs)
        self._on([tab.select], self._return_to, place)
        self._on([self.choice.input], self._open, self.choice)
        self._on([again.click], lambda place: self._start(place, "check"), place)
        self._on(
            [compare.click], lambda place, by: self._start(place, "compare", recogniser=by), place, self.recogniser
        )
        tab.select(lambda: gr.update(choices=_recognisers()), None, self.recogniser, **QUICK)
        self.clips.listen_to_codec(corpora.codec)
        self._on([transcribe.click], lambda place, model: self._start(place, "transcribe", model=model), place, model)
        self._on([self.job.resume.click], self._resume, place)
        self._on([self.timer.tick], self._tick, place)
        self._on([remove.click], self._remove, place, sure).then(lambda: False, None, sure, **QUICK)
        self.job.stop.click(plain_errors(lambda place: job_of(place.open()).stop()), place, **QUICK)
        export.click(_export, place, self.exported, **QUICK)
        export_left_out.click(_export_left_out, place, self.exported, scroll_to_output=True, **QUICK)
        totals = [self.overview, self.left_out_box, self.left_out, self.contents, self.clips.view]
        self.clips.listen(lambda edit: edit.success(plain_errors(self._totals), place, totals, **QUICK))

    def _on(self, triggers: list[Any], handler: Callable[..., Any], *inputs: Any) -> Any:
        options = QUICK | {"concurrency_id": "clips", "concurrency_limit": 1}
        return gr.on(triggers, plain_errors(handler), list(inputs), self.outputs, **options)

    def _open(self, name: str | None) -> dict[Any, Any]:
        names = list_datasets()
        name = name if name in names else next(iter(names), None)
        updates: dict[Any, Any] = {
            self.sources.accordion: gr.update(open=name is None),
            self.chooser: gr.update(visible=name is not None),
            self.choice: gr.update(choices=names, value=name),
            self.exported: gr.update(value=None, visible=False),
            self.more: gr.update(visible=name is not None),
        }
        nothing = {self.contents: gr.update(visible=False), self.timer: gr.update(active=False)}
        if name is None:
            return updates | nothing | self.job.show(None) | {self.clips.place: Place()}
        try:
            updates[self.where] = facts({"Files are in": str(load_dataset(name).root)})
            return updates | self.clips.start_over(name) | self._refresh(Place(name))
        except SwaraError as error:  # A damaged dataset stays in the list, so that it can be removed.
            problem = {self.job.row: gr.update(visible=True), self.job.status: notes([str(error)], "problem")}
            return updates | nothing | self.job.show(None) | problem | {self.clips.place: Place(name)}

    def _return_to(self, place: Place) -> dict[Any, Any]:
        if place.dataset not in list_datasets():
            return self._open(None)
        return {self.choice: gr.update(choices=list_datasets(), value=place.dataset)} | self._refresh(place)

    def _refresh(self, place: Place) -> dict[Any, Any]:
        state = job_of(place.open()).state()
        timer = {self.timer: gr.update(active=bool(state and state.is_active))}
        return self.job.show(state) | timer | self._totals(place) | self.clips.show_page(place)

    def _tick(self, place: Place) -> Any:
        if place.dataset is None:
            return {self.timer: gr.update(active=False)}
        state = job_of(place.open()).state()
        return self.job.show(state) if state and state.is_active else self._refresh(place)

    def _totals(self, place: Place) -> dict[Any, Any]:
        dataset = place.open()
        summary = summarise(dataset)
        rows = itertools.islice(left_out(dataset), _MAX_LEFT_OUT)
        label = f"Rows left out ({summary.num_left_out:,})"
        return {
            self.contents: gr.update(visible=summary.num_clips + summary.num_left_out > 0),
            self.overview: overview(dataset, summary),
            self.left_out_box: gr.update(label=label, visible=summary.num_left_out > 0),
            self.left_out: notes(f"{row.source}, line {row.line}: {row.reason}" for row in rows),
            self.clips.view: self.clips.views(summary, place.shown.view),
        }

    def _start(self, place: Place, kind: str, **arguments: str) -> dict[Any, Any]:
        start(place.open(), kind, **arguments)
        return self._refresh(place)

    def _resume(self, place: Place) -> dict[Any, Any]:
        resume(job_of(place.open()))
        return self._refresh(place)

    def _remove(self, place: Place, sure: bool) -> dict[Any, Any]:
        if not sure or place.dataset is None:
            raise SwaraError("Tick the box to confirm that you want to remove this dataset.")
        remove_dataset(place.dataset)
        tell(f"{place.dataset} is removed.")
        return self._open(None)


def _recognisers() -> list[tuple[str, str]]:
    """A recogniser goes on making fewer errors after its held-out loss has turned, so the newest is offered."""
    newest = (checkpoint for run in list_runs() for checkpoint in run.checkpoints.readable()[-1:])
    own = [(checkpoint.label, str(checkpoint.folder)) for checkpoint in newest if checkpoint.manifest.task == "ctc"]
    return [("wav2vec2, for English and Hindi", ""), *own]


@plain_errors
def _export(place: Place) -> Any:
    dataset, path = place.open(), new_folder() / NAME
    label = f"{export_metadata(dataset, path):,} usable clips, with paths from {dataset.root}"
    return gr.update(value=str(path), label=label, visible=True)


@plain_errors
def _export_left_out(place: Place) -> Any:
    path = new_folder() / "left-out.csv"
    write_metadata(path, (tuple(map(str, row)) for row in left_out(place.open())), ("file", "line", "reason"))
    return gr.update(value=str(path), label="Rows left out", visible=True)
