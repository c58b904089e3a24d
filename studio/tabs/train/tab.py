"""The Train tab: start runs, and watch any run of the workspace, whoever started it."""

from dataclasses import dataclass
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.jobs.state import JobState
from engine.jobs.training_jobs import job_of, start_run, summarise
from engine.runtime.progress import Progress
from engine.text.quoting import in_series
from engine.training.runs.folder import Run, list_runs, load_run
from engine.training.runs.planning import shell_command
from engine.upkeep.dependents import needs_of_run, voices_speaking_with
from engine.upkeep.removing import remove_run
from studio.tabs.train.checkpoint_panel import PIN, CheckpointPanel, CheckpointSnapshot, read_snapshot
from studio.tabs.train.curves import curves_picture, growth_stage
from studio.tabs.train.form import TrainForm, command_box
from studio.widgets.choices import Choice, checkpoint_of, relisted
from studio.widgets.events import Updates, Values, after_event, on_event, show_advice
from studio.widgets.job_panel import JobPanel
from studio.widgets.markup import heading
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel

_TITLE = "Train"
_QUEUE = "runs"


@dataclass(frozen=True)
class RunSnapshot:
    """What the page last showed of a run. A part is sent again only when it changes, so that players keep playing."""

    name: str | None
    run_choices: list[Choice]
    curves_version: tuple[int, str] | None = None
    log: str | None = None
    checkpoints: CheckpointSnapshot | None = None


class TrainTab:
    def __init__(self, tabs: gr.Tabs) -> None:
        with gr.Tab(_TITLE) as tab:
            self.damage = DamageNotes("run")
            with gr.Row():
                with gr.Column(scale=4, min_width=300):
                    self.form = TrainForm(tab)
                with gr.Column(scale=7, min_width=300):
                    self._lay_out_runs()
        self.snapshot = gr.State(None)
        self.timer = gr.Timer(2.0, active=False)
        self.watched = [self.run, self.checkpoints.step, self.snapshot]
        self._connect(tabs, tab)

    def _lay_out_runs(self) -> None:
        heading("Runs", "Those started from the shell show here too.")
        self.run = gr.Radio([], label="Runs", show_label=False, visible=False, elem_id="run-list")
        self.job = JobPanel("run-job")
        self.curves = gr.HTML(padding=False, elem_id="curves")
        self.checkpoints = CheckpointPanel(self.run)
        with gr.Accordion("Log and settings", open=False, visible=False) as self.more:
            self.log = gr.Textbox(label="Log", interactive=False, lines=12, max_lines=12, elem_classes="shell")
            self.command = command_box("The same run from the shell", "run-command")
            self.edit = gr.Button("Change its settings", size="md")
        self.removal = RemovalPanel("run", self.run)

    def _connect(self, tabs: gr.Tabs, tab: gr.Tab) -> None:
        form = self.form
        shown = [self.run, self.curves, self.more, self.removal.row, self.log, self.command, self.snapshot]
        shown += self.job.outputs + self.checkpoints.outputs

        choosing = [tab.select, self.run.input, self.checkpoints.step.input]
        on_event(choosing, self._show, inputs=self.watched, outputs=shown, queue=_QUEUE, keep_last=True)
        on_event([self.timer.tick], self._tick, inputs=self.watched, outputs=shown, queue=_QUEUE)
        pin = self.checkpoints.pin
        on_event([pin.click], self._set_pinned, inputs=[*self.watched, pin], outputs=shown, queue=_QUEUE)
        changes = self.removal.connect(tab, remove_run, needs_of_run)
        for changed in changes:
            after_event(changed, self._show, inputs=[self.run], outputs=shown)
        self.damage.connect([tab.select, self.job.phase.change], changes)
        on_event([tabs.select], _tick_only_while_open, outputs=[self.timer])
        on_event([self.job.stop.click], _stop, inputs=[self.run])
        on_event([self.edit.click], form.fill_from, inputs=[self.run], outputs=form.outputs, scroll_to_output=True)
        form.work.on([form.start.click], self._start, inputs=form.inputs, outputs=[*form.outputs, *shown])
        form.work.on([self.job.resume.click], self._resume, inputs=[self.run], outputs=shown)

    def _tick(self, name: str | None, step: int | None, before: RunSnapshot | None) -> Updates:
        """Refresh the run that is shown.

        If this tick crossed with the choice of another run, either may be stale, so the next tick shows all afresh.
        """
        if before and before.name != name:
            return {self.snapshot: None}
        return self._show(name, step, before)

    def _show(
        self, name: str | None, step: int | None = None, before: RunSnapshot | None = None, is_chosen: bool = True
    ) -> Updates:
        """Show a run, or the busiest if that one is gone. What is the same as `before` is not sent.

        `is_chosen` says whether the list of runs holds that name already.
        """
        runs = {run.name: run for run in list_runs()}
        states = {run.name: summarise(run).state for run in runs.values()}
        chosen = name if is_chosen else None
        if name not in runs:
            name = _busiest_run(states)
        if before is None or before.name != name:
            before = None
            step = None

        choices = [(f"{run_name}: {state.status}", run_name) for run_name, state in states.items()]
        updates: Updates = {widget: gr.update(visible=name is not None) for widget in (self.more, self.removal.row)}
        if before is None:
            updates[self.run] = relisted(choices, name, chosen, visible=bool(runs))
        elif choices != before.run_choices:
            updates[self.run] = gr.update(choices=choices, visible=bool(runs))

        if name is None:
            nothing = {self.curves: "", self.snapshot: RunSnapshot(None, choices)}
            return updates | self.job.show(None) | self.checkpoints.hide() | nothing
        return updates | self._show_run(runs[name], states[name], step, choices, before or RunSnapshot(name, choices))

    def _show_run(
        self, run: Run, state: JobState, step: int | None, run_choices: list[Choice], before: RunSnapshot
    ) -> Updates:
        num_bytes = run.metrics.path.stat().st_size if run.metrics.path.exists() else 0
        curves_version = (growth_stage(num_bytes), state.status)
        log = run.log_tail()
        checkpoints = read_snapshot(run, step)

        updates = self.job.show(state) | self.checkpoints.show(run, checkpoints, before.checkpoints, step)
        if curves_version != before.curves_version:
            updates[self.curves] = curves_picture(run.metrics.read())
        if log != before.log:
            updates[self.log] = log
            updates[self.command] = _shell_command(run)
        updates[self.snapshot] = RunSnapshot(run.name, run_choices, curves_version, log, checkpoints)
        return updates

    def _set_pinned(self, name: str, step: int, before: RunSnapshot | None, label: str) -> Updates:
        checkpoint = checkpoint_of(name, step)
        checkpoint.pin(label == PIN)  # What the button said, so that a second press cannot undo the first.
        if label != PIN and (voices := voices_speaking_with({checkpoint.weights_hash})):
            show_advice(f"Without it, {in_series(voices, 'and')} cannot speak, and the run may now delete it.")
        return self._show(name, step, before)

    def _start(self, progress: Progress, values: Values) -> Updates:
        name, updates = self.form.launch(progress, values)
        if name:
            updates |= self._show(name, is_chosen=False)
        return updates

    def _resume(self, progress: Progress, name: str) -> Updates:
        run = load_run(name)
        start_run(run.name, None, {}, progress, lambda forecast: None)
        return self._show(run.name)


def _busiest_run(states: dict[str, JobState]) -> str | None:
    """Return the name of the active run that changed last, or else of any run that did."""
    return max(states, key=lambda name: (states[name].is_active, states[name].updated_at), default=None)


def _tick_only_while_open(event: gr.SelectData) -> Any:
    return gr.update(active=event.value == _TITLE)


def _shell_command(run: Run) -> str:
    try:
        return shell_command(run.name, run.config())
    except SwaraError as error:
        return f"# {error}"


def _stop(name: str) -> None:
    job_of(load_run(name)).stop()
    gr.Info("It saves a checkpoint, and then stops.", title="Stopping", duration=5)
