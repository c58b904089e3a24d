"""The Dataset tab: choose or add a dataset, watch its job, see its totals and plots, and export it."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable
from html import escape
from typing import Any

import gradio as gr
from gradio.events import Dependency
from matplotlib.figure import Figure

from engine.corpus.dataset import Dataset, list_datasets, load_dataset
from engine.corpus.exporting import export_dataset, export_left_out, export_metadata
from engine.corpus.index import journal_bytes
from engine.corpus.metadata_file import NAME
from engine.corpus.queries import left_out
from engine.corpus.summary import DURATION_BIN_S, PITCH_BIN_HZ, Summary, spell_duration, summarise, verdict
from engine.drawing import ACCENT, as_image, style_axes
from engine.errors import SwaraError
from engine.jobs.dataset_jobs import check_if_recovered, job_named, job_of, resume_job, start, start_slicing_long_clips
from engine.runtime.progress import Progress
from engine.text.languages.registry import names_with_rules
from engine.text.quoting import counted
from engine.training.runs.folder import list_runs
from engine.training.tasks.registry import transcribes
from engine.upkeep.removing import needs_of_dataset, remove_dataset
from studio.tabs.dataset.clip_table import QUEUE, ClipTable, chosen_dataset
from studio.tabs.dataset.corpus_panel import CorpusPanel
from studio.tabs.dataset.sources import Source, source_tabs, whisper_choice
from studio.widgets.choices import Choice, kept_or_first, update_choices
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event
from studio.widgets.files import new_folder, withdraw
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.kept import Note
from studio.widgets.markup import facts, notes
from studio.widgets.players import Offer
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel

_MAX_BARS = 5
_SYNTHETIC = "This dataset is synthetic: Swara's starting voices spoke it. It is for trying things out."

_MAX_LEFT_OUT = 200


def overview(dataset: Dataset, summary: Summary) -> str:
    """Return a dataset's totals, verdict and plots, as HTML."""
    is_ready = summary.num_usable > 0 and not summary.num_unmeasured
    parts = [_totals(summary), notes([verdict(summary)], "good" if is_ready else "advice")]
    if dataset.synthetic:
        parts.append(notes([_SYNTHETIC]))
    if summary.total_s:
        parts.append(_charts(summary))
    return "".join(parts)


def _totals(summary: Summary) -> str:
    counts = [
        counted(summary.num_clips, "clip"),
        counted(len(summary.seconds["speaker"]), "speaker"),
        f"{summary.num_flagged:,} flagged",
        f"{summary.num_excluded:,} excluded",
        f"{counted(summary.num_left_out, 'row')} left out",
    ]
    totals = [[spell_duration(summary.total_s), "usable audio"], *(count.split(" ", 1) for count in counts)]
    tiles = "".join(f"<div><b>{value}</b> {name}</div>" for value, name in totals)
    return f'<div class="totals">{tiles}</div>'


def _charts(summary: Summary) -> str:
    charts = {f"By {key}": _bars(seconds) for key, seconds in summary.seconds.items()}
    charts["Clip length, s"] = _histogram(tuple(summary.durations.items()), DURATION_BIN_S, "Clip lengths")
    charts["Pitch, Hz"] = _histogram(tuple(summary.pitches.items()), PITCH_BIN_HZ, "Median pitch of the clips")
    tiles = "".join(f"<div><h3>{title}</h3>{chart}</div>" for title, chart in charts.items())
    return f'<div class="charts">{tiles}</div>'


def _bars(seconds: Counter[str]) -> str:
    """Draw the largest shares as bars. They are HTML, because a speaker's name may be in any script."""
    bars = seconds.most_common()
    if len(bars) > _MAX_BARS:
        others = bars[_MAX_BARS - 1 :]
        others_s = sum(duration_s for _, duration_s in others)
        bars = [*bars[: _MAX_BARS - 1], (f"{len(others):,} others", others_s)]
    longest_s = max(duration_s for _, duration_s in bars)
    return "".join(
        f'<div class="bar" style="--share: {duration_s / longest_s:.1%}"><span>{escape(name)}</span>'
        f"<span>{spell_duration(duration_s)}</span></div>"
        for name, duration_s in bars
    )


@functools.lru_cache(maxsize=16)
def _histogram(bins: tuple[tuple[float, int], ...], bin_width: float, description: str) -> str:
    counts = dict(bins)
    figure = Figure(figsize=(2.6, 1.45), layout="constrained")
    axes = figure.subplots()
    axes.bar(list(counts), list(counts.values()), 0.85 * bin_width, align="edge", color=ACCENT)
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=3)  # type: ignore[call-arg]
    style_axes(axes)
    return as_image(figure, description)


class DatasetTab:
    def __init__(self) -> None:
        with gr.Tab("Dataset") as tab:
            self.damage = DamageNotes("dataset")
            with gr.Accordion("Add a dataset") as self.adding:
                self.sources = source_tabs()
            self._lay_out_dataset()
            with gr.Accordion("More", open=False):
                with gr.Column(visible=False) as self.more:
                    self._lay_out_more()
                self.corpora = CorpusPanel()
            self.removal = RemovalPanel("dataset", self.choice)
        self.timer = gr.Timer(1.0, active=False)
        self.opened: Note[str | None] = Note(str | None, None)  # The dataset that the tab last showed.
        self._connect(tab)

    def _lay_out_dataset(self) -> None:
        with gr.Row(equal_height=True, visible=False) as self.chooser:
            self.choice = gr.Dropdown([], label="Dataset", container=False, scale=4, elem_id="dataset-choice")
            self.check = gr.Button("Check again", size="md", min_width=130)
            self.compare = gr.Button("Compare speech with text", size="md", min_width=220)
            self.export = gr.Button("Export metadata.csv", size="md", min_width=190)
            self.export_audio = gr.Button("Export with audio", size="md", min_width=170)
        self.job = JobPanel("dataset-job")
        self.exporting = SlowWork("export", [self.export_audio])
        self.exported = Offer("Export", "dataset-export")  # It is withdrawn whenever the dataset changes.
        with gr.Column(visible=False) as self.contents:
            self.overview = gr.HTML(padding=False, elem_id="overview")
            self.slice = gr.Button("Slice the clips that are too long", size="md", visible=False)
            self.clips = ClipTable()
            with gr.Accordion("Rows left out", open=False) as self.left_out_box:
                self.left_out = gr.HTML(padding=False, elem_id="left-out")
                self.export_left_out = gr.Button("Export the whole list", size="md")
            self.train = gr.Button("Next: train on this dataset", variant="primary", elem_id="to-train")

    def _lay_out_more(self) -> None:
        self.where = gr.HTML(padding=False)
        self.whisper = whisper_choice()
        self.transcribe = gr.Button("Transcribe the clips that have no text", size="md")
        about = "A recogniser that you train can do it where the built-in one is weak, and in other languages."
        self.recogniser = gr.Dropdown(
            _recognisers(), value="", label="Compare speech with text using", info=about, elem_id="recogniser"
        )

    def _connect(self, tab: gr.Tab) -> None:
        edits = self.clips.connect(self.choice)
        self.corpora.connect(tab, self.clips.clip.edits)
        frame = [self.adding, self.chooser, self.choice, self.more, self.where, self.removal.row, self.opened.box]
        totals = [self.contents, self.overview, self.slice, self.train, self.left_out_box, self.left_out]
        outputs = [*frame, *totals, self.exported.file, self.timer, *self.job.outputs, *self.clips.outputs]
        wiring: dict[str, Any] = {"inputs": {self.opened.box, *self.clips.inputs}, "outputs": outputs, "queue": QUEUE}
        on_event([tab.select, self.choice.change], self._show, keep_last=True, **wiring)
        on_event([self.timer.tick], self._tick, **wiring)
        after_event(edits, self._show_edited, **wiring)

        def act(button: gr.Button, handler: Callable[..., object], *inputs: Any) -> Dependency:
            def on_dataset(name: str | None, *values: Any) -> None:
                handler(chosen_dataset(name), *values)

            return on_event([button.click], on_dataset, inputs=[self.choice, *inputs])

        chosen = [self.choice, self.adding]
        acts = [
            act(self.check, lambda dataset: start(dataset, "check")),
            act(self.compare, lambda dataset, using: start(dataset, "compare", recogniser=using), self.recogniser),
            act(self.transcribe, lambda dataset, model: start(dataset, "transcribe", model=model), self.whisper),
            act(self.job.resume, resume_job),
            on_event([self.slice.click], self._slice, inputs=[self.choice], outputs=chosen),
        ]
        for source in self.sources:
            add = functools.partial(self._add, source)
            acts.append(on_event(source.triggers, add, inputs=source.inputs, outputs=[*chosen, *source.used_up]))
        act(self.job.stop, lambda dataset: job_of(dataset).stop())
        removals = self.removal.connect(tab, remove_dataset, needs_of_dataset)
        after_event([*acts, *removals], self._show, **wiring)
        self.damage.connect([tab.select, self.job.phase.change], removals)

        on_event([tab.select], lambda: gr.update(choices=_recognisers()), outputs=[self.recogniser])
        exporting: dict[str, Any] = {"inputs": [self.choice], "outputs": [self.exported.file]}
        on_event([self.export.click], self._export_metadata, queue=QUEUE, **exporting)
        on_event([self.export_left_out.click], self._export_left_out, queue=QUEUE, scroll_to_output=True, **exporting)
        self.exporting.on([self.export_audio.click], self._export_with_audio, **exporting)

    def _add(self, source: Source, *values: Any) -> Updates:
        return self._choose_new(source.add(*values)) | dict.fromkeys(source.used_up)

    def _slice(self, name: str | None) -> Updates:
        return self._choose_new(start_slicing_long_clips(chosen_dataset(name)))

    def _choose_new(self, name: str) -> Updates:
        return {self.choice: gr.update(choices=list_datasets(), value=name), self.adding: gr.update(open=False)}

    def _show(self, values: Values) -> Updates:
        """Show the chosen dataset, or the first if that one is gone."""
        names = list_datasets()
        name = kept_or_first(values[self.choice], names)
        updates = self.opened.write(name) | {
            self.choice: update_choices(names, name, values[self.choice]),
            self.exported.file: self.exported.withdraw(),
        }
        updates |= {
            widget: gr.update(visible=name is not None) for widget in (self.chooser, self.removal.row, self.more)
        }
        if name is None or self.opened.read(values) is None:
            updates[self.adding] = gr.update(open=name is None)
        empty = self.job.show(None) | {self.contents: gr.update(visible=False), self.timer: gr.update(active=False)}
        if name is None:
            return updates | empty
        try:
            return updates | self._show_contents(load_dataset(name), values | {self.choice: name})
        except SwaraError as error:  # A damaged dataset stays in the list, so that it can be removed.
            problem = {self.job.row: gr.update(visible=True), self.job.status: notes([str(error)], "problem")}
            return updates | empty | problem

    def _show_contents(self, dataset: Dataset, values: Values) -> Updates:
        check_if_recovered(dataset)
        state = job_of(dataset).state()
        summary = summarise(dataset)
        rows = itertools.islice(left_out(dataset), _MAX_LEFT_OUT)
        label = f"Rows left out ({summary.num_left_out:,})"
        num_long = summary.flags.get("too_long", 0)
        slicing = f"Slice the {counted(num_long, 'long clip')} into a new dataset"
        updates = self.job.show(state) | self.clips.show(summary, values)
        return updates | {
            self.timer: gr.update(active=is_active(state)),
            self.where: facts({"Files are in": str(dataset.root)}),
            self.contents: gr.update(visible=summary.num_clips + summary.num_left_out > 0),
            self.overview: overview(dataset, summary),
            self.slice: gr.update(value=slicing, visible=num_long > 0),
            self.train: gr.update(value=f"Next: train on {dataset.name}", visible=summary.num_usable > 0),
            self.left_out_box: gr.update(label=label, visible=summary.num_left_out > 0),
            self.left_out: notes(f"{row.source}, line {row.line}: {row.reason}" for row in rows),
        }

    def _tick(self, values: Values) -> Updates:
        """Move the job's bar, and show the dataset again once the job has ended."""
        name = values[self.choice]
        state = job_named(name).state() if name in list_datasets() else None
        return self.job.show(state) if is_active(state) else self._show(values)

    def _show_edited(self, values: Values) -> Updates:
        self.exported.withdraw(changed=self.clips.listing.read(values).dataset_name)
        return self._show(values)

    def _export_metadata(self, name: str | None) -> Any:
        dataset = chosen_dataset(name)
        path = new_folder() / NAME
        label = f"{counted(export_metadata(dataset, path), 'usable clip')}, with paths from {dataset.root}"
        return self.exported.show(path, dataset.name, label)

    def _export_left_out(self, name: str | None) -> Any:
        path = new_folder() / "left-out.csv"
        export_left_out(chosen_dataset(name), path)
        return self.exported.show(path, name, "Rows left out")

    def _export_with_audio(self, progress: Progress, name: str | None) -> Any:
        dataset = chosen_dataset(name)
        edits_before = journal_bytes(dataset.folder)
        path = new_folder() / f"{dataset.name}.zip"
        num_clips = export_dataset(dataset, path, progress)
        if journal_bytes(dataset.folder) != edits_before:
            withdraw(path)
            raise SwaraError(f"{dataset.name} was edited while it was being exported. Export it again.")
        label = f"{counted(num_clips, 'usable clip')} of {dataset.name}, with audio"
        return self.exported.show(path, dataset.name, label)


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
