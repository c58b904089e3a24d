"""The Train tab: start runs, and watch the loss curves and log of any run of the workspace, whoever started it."""

import functools
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import gradio as gr
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.drawing import ACCENT, INK, PHONE_INCHES, SECOND, as_picture, style_axes
from engine.errors import SwaraError
from engine.jobs.state import JobState
from engine.jobs.training_jobs import pull_run, start_run, stop_run, summarise
from engine.runtime.progress import Progress
from engine.storage.integrity import value_checksum
from engine.training.runs.folder import Record, Run, list_runs, load_run
from engine.training.runs.following import is_followed, pull_in_background
from engine.training.runs.planning import shell_command
from engine.upkeep.removing import needs_of_run, remove_run
from studio.tabs.train.checkpoint_panel import CheckpointPanel
from studio.tabs.train.form import TrainForm, command_box
from studio.widgets.choices import Choice, update_choices
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event
from studio.widgets.job_panel import JobPanel
from studio.widgets.kept import Note, keep
from studio.widgets.markup import heading
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel

_MAX_POINTS = 300
_SCORE_TITLES = {"wer": "Word errors", "likeness": "Likeness"}
TITLE = "Train"


@dataclass(frozen=True)
class _Shown:
    """What the page last showed of a run. A part is sent again only when it changes."""

    name: str | None = None
    run_choices: tuple[Choice, ...] = ()
    curves_version: tuple[int, str] | None = None
    log_checksum: str = ""


class TrainTab:
    def __init__(self, tabs: gr.Tabs) -> None:
        with gr.Tab(TITLE) as tab:
            self.damage = DamageNotes("run")
            with gr.Row():
                with gr.Column(scale=4, min_width=300):
                    self.form = TrainForm()
                with gr.Column(scale=7, min_width=300):
                    self._lay_out_runs()
        self.shown = Note(_Shown, _Shown())
        self.timer = gr.Timer(2.0, active=False)
        self._connect(tabs, tab)

    def _lay_out_runs(self) -> None:
        heading("Runs", "Those started from the shell show here too.")
        self.run = gr.Radio([], label="Runs", show_label=False, visible=False, elem_id="run-list")
        with gr.Accordion("Follow a run from the Hub", open=False):
            with gr.Row():
                about = "Where the other computer backs it up."
                self.repo = gr.Textbox(label="Its repository", placeholder="owner/name", info=about, max_lines=1)
                self.followed = gr.Textbox(label="Its name", info="As it is called there.", max_lines=1)
            self.follow = gr.Button("Follow it", size="md")
            self.pulling = SlowWork("pull", [self.follow])
        self.job = JobPanel("run-job")
        self.curves = gr.HTML(padding=False, elem_id="curves")
        self.edit = gr.Button("Change its settings", size="md", visible=False)
        self.checkpoints = CheckpointPanel()
        with gr.Accordion("Log and settings", open=False, visible=False) as self.more:
            self.log = gr.Textbox(label="Log", interactive=False, lines=12, max_lines=12, elem_classes="shell")
            self.command = command_box("The same run from the shell", "run-command")
        self.removal = RemovalPanel("run", self.run)

    def _connect(self, tabs: gr.Tabs, tab: gr.Tab) -> None:
        form = self.form
        checkpoints = self.checkpoints
        form.connect(tab)
        pinned = checkpoints.connect(self.run)
        self.watched = {self.run, self.shown.box, checkpoints.step, checkpoints.shown.box}
        shown = [self.run, self.curves, self.edit, self.more, self.removal.row, self.log, self.command, self.shown.box]
        wiring: dict[str, Any] = {"inputs": self.watched, "outputs": shown + self.job.outputs + checkpoints.outputs}
        on_event(
            [tab.select, self.run.input, checkpoints.step.input], self.show, keep_last=True, queue="runs", **wiring
        )
        on_event([self.timer.tick], self.show, queue="runs", **wiring)
        removals = self.removal.connect(tab, remove_run, needs_of_run)
        self.damage.connect([tab.select, self.job.phase.change], removals)
        on_event([tabs.select], _tick_only_while_open, outputs=[self.timer])
        on_event([self.job.stop.click], _stop, inputs=[self.run])
        on_event([self.edit.click], form.fill_from, inputs=[self.run], outputs=form.outputs, scroll_to_output=True)
        started = form.work.on([form.start.click], self._start, inputs=form.inputs, outputs=[self.run, *form.outputs])
        resumed = form.work.on([self.job.resume.click], _resume, inputs=[self.run], outputs=[])
        keep("following", repo=self.repo, name=self.followed)
        asking = [self.follow.click, self.followed.submit]
        pulled = self.pulling.on(asking, _follow, inputs=[self.followed, self.repo], outputs=[self.run])
        after_event([pinned, started, resumed, pulled, *removals], self.show, queue="runs", **wiring)

    def show(self, values: Values) -> Updates:
        """Show the chosen run, or the busiest if that one is gone."""
        runs = {run.name: run for run in list_runs()}
        states = {run.name: summarise(run).state for run in runs.values()}
        chosen = values[self.run]
        name = chosen if chosen in runs else _busiest_run(states)
        choices = tuple((f"{run_name}: {state.status}", run_name) for run_name, state in states.items())
        before = self.shown.read(values)
        updates: Updates = {x: gr.update(visible=name is not None) for x in (self.edit, self.more, self.removal.row)}
        if name != chosen or choices != before.run_choices:
            updates[self.run] = update_choices(choices, name, chosen, visible=bool(runs))
        if name is None:
            nothing = self.shown.write(_Shown()) | {self.curves: ""}
            return updates | self.job.show(None) | self.checkpoints.hide() | nothing

        run = runs[name]
        num_bytes = run.metrics.path.stat().st_size if run.metrics.path.exists() else 0
        log = run.log_tail()
        now = _Shown(name, choices, (_growth_stage(num_bytes), states[name].status), value_checksum(log, 16))
        updates |= self.job.show(states[name]) | self.checkpoints.show(run, values) | self.shown.write(now)
        pull_in_background(run)
        updates[self.job.resume]["value"] = "Resume here" if is_followed(run) else "Resume"
        if is_followed(run) and states[name].is_active:  # Its computer may have died since its last report.
            updates[self.job.stop]["visible"], updates[self.job.resume]["visible"] = False, True
        if (name, now.curves_version) != (before.name, before.curves_version):
            updates[self.curves] = curves_picture(run.metrics.read())
        if (name, now.log_checksum) != (before.name, before.log_checksum):
            updates |= {self.log: log, self.command: _shell_command(run)}
        return updates

    def _start(self, progress: Progress, values: Values) -> Updates:
        name, updates = self.form.launch(progress, values)
        return updates | {self.run: name} if name else updates


def _follow(progress: Progress, name: str | None, repo: str | None) -> str:
    return pull_run(name or "", (repo or "").strip(), progress).name


def _resume(progress: Progress, name: str) -> None:
    start_run(load_run(name).name, None, {}, progress, lambda forecast: None)


def _busiest_run(states: dict[str, JobState]) -> str | None:
    """Return the name of the active run that changed last, or else of any run that did."""
    return max(states, key=lambda name: (states[name].is_active, states[name].updated_at), default=None)


def _tick_only_while_open(event: gr.SelectData) -> Any:
    return gr.update(active=event.value == TITLE)


def _shell_command(run: Run) -> str:
    try:
        return shell_command(run.name, run.config())
    except SwaraError as error:
        return f"# {error}"


def _stop(name: str) -> None:
    stop_run(load_run(name))
    gr.Info("It saves a checkpoint, and then stops.", title="Stopping", duration=5)


def curves_picture(records: Sequence[Record]) -> str:
    """Draw the total loss large, and under it each part of the loss, the learning rate and the throughput."""
    if not any("loss" in record for record in records):
        return ""
    return _cached_picture(json.dumps(records))


@functools.lru_cache(maxsize=4)  # Opening the tab again, or going back to a run, draws nothing.
def _cached_picture(records_json: str) -> str:
    records = json.loads(records_json)
    titles = _small_plot_titles(records)
    wide = _curves_figure(records, titles, 7.6, num_columns=4 if len(titles) % 4 == 0 else 3)
    narrow = _curves_figure(records, titles, PHONE_INCHES, num_columns=2)
    last_step = max(record["step"] for record in records)
    return as_picture(wide, narrow, f"Curves up to step {last_step}")


def _curves_figure(records: Sequence[Record], titles: dict[str, str], width: float, num_columns: int) -> Figure:
    num_rows = math.ceil(len(titles) / num_columns)
    figure = Figure(figsize=(width, 2.2 + 1.25 * num_rows))
    # It is drawn again and again beside a run, and an automatic layout would treble what that takes from the run.
    edge = 0.28 / figure.get_figheight()
    margins = {"left": 0.57 / width, "right": 0.97, "bottom": edge, "top": 1 - edge, "wspace": 0.6, "hspace": 0.5}
    grid = figure.add_gridspec(1 + num_rows, num_columns, height_ratios=[2] + [1] * num_rows, **margins)

    total = figure.add_subplot(grid[0, :])
    _draw_curve(total, records, "loss", "Loss, by step")
    total.legend(frameon=False, fontsize=8, labelcolor=INK)
    for index, (key, title) in enumerate(titles.items()):
        row, column = divmod(index, num_columns)
        _draw_curve(figure.add_subplot(grid[1 + row, column]), records, key, title)
    return figure


def _growth_stage(num_bytes: int) -> int:
    """Return a number that changes when the metrics grow by about a point of a curve, so a long run is seldom drawn."""
    return round(_MAX_POINTS * math.log1p(num_bytes))


def _small_plot_titles(records: Sequence[Record]) -> dict[str, str]:
    """Return the title of each small plot, by the key of its metric."""
    loss_keys = (key for record in records for key in record if key.startswith("loss_"))
    titles = {key: f"{key.removeprefix('loss_').capitalize()} loss" for key in loss_keys}
    keys = (key for record in records for key in record)
    score_keys = (key.split("_", 2) for key in keys if key.startswith(("val_wer_", "val_likeness_")))
    titles |= {f"{score}_{code}": f"{_SCORE_TITLES[score]}, {code}" for _, score, code in score_keys}
    if any("val_cer" in record for record in records):
        titles["cer"] = "Character errors"
    titles["lr"] = "Learning rate"
    titles["audio_s_per_s"] = "Audio, s per s"
    return titles


def _draw_curve(axes: Axes, records: Sequence[Record], key: str, title: str) -> None:
    training = _points(records, key)
    if len(training):
        marker = "o" if len(training) == 1 else ""  # One point makes no line.
        axes.plot(*training.T, color=ACCENT, label="Training", linewidth=1.3, marker=marker, markersize=3)
    held_out = _points(records, f"val_{key}")
    if len(held_out):
        axes.plot(*held_out.T, color=SECOND, label="Held out", linewidth=1.3, marker="o", markersize=3)
    style_axes(axes, title=title)
    axes.grid(axis="y", color=INK, alpha=0.2, linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5 if key == "loss" else 2, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:.3g}")
    if key.startswith(("cer", "wer_")):
        axes.set_ylim(bottom=0)


def _points(records: Sequence[Record], key: str) -> np.ndarray:
    """Return a metric's steps and values, as (points, 2). In a long run each point is the mean of its neighbours."""
    points = np.array([(record["step"], record[key]) for record in records if key in record])
    if len(points) <= _MAX_POINTS:
        return points
    return np.array([group.mean(axis=0) for group in np.array_split(points, _MAX_POINTS)])
