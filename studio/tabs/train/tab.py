"""The Train tab: start runs, and watch any run of the workspace, whoever started it."""

from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.jobs.training_jobs import Summary, job_of, remove_run, start_run, summarise
from engine.runtime.progress import Progress
from engine.training.runs.folder import Run, list_runs, load_run
from engine.training.runs.planning import shell_command
from studio.tabs.speak.model_choice import checkpoint_of
from studio.tabs.train.checkpoint_panel import CheckpointPanel, Shown, look_at
from studio.tabs.train.curves import curves_picture, growth_stage
from studio.tabs.train.form import TrainForm, command_box
from studio.widgets.job_panel import JobPanel
from studio.widgets.markup import heading
from studio.widgets.work import QUICK, plain_errors, tell

Seen = dict[str, Any]
"""What each part of the page last showed. A part is sent again only when that changes, so players keep playing."""


class TrainTab:
    def __init__(self, tabs: gr.Tabs) -> None:
        with gr.Tab("Train") as tab, gr.Row():
            with gr.Column(scale=4, min_width=320):
                self.form = TrainForm()
            with gr.Column(scale=7, min_width=340):
                heading("Runs", "Those started from the shell show here too.")
                self.run = gr.Radio([], label="Runs", show_label=False, visible=False, elem_id="run-list")
                self.job = JobPanel("run-job")
                self.curves = gr.HTML(padding=False, elem_id="curves")
                self.checkpoints = CheckpointPanel(self.run)
                with gr.Accordion("Log and settings", open=False, visible=False) as self.more:
                    self.log = gr.Textbox(label="Log", interactive=False, lines=12, max_lines=12, elem_classes="shell")
                    self.command = command_box("The same run from the shell", "run-command")
                    edit = gr.Button("Change its settings", size="md")
                    with gr.Row(equal_height=True):
                        self.sure = gr.Checkbox(
                            label="I want to delete this run and its checkpoints", container=False, scale=4
                        )
                        remove = gr.Button("Delete run", variant="stop", size="md")
        self.seen, self.timer = gr.State(Seen()), gr.Timer(2.0, active=False)

        self.outputs = [self.run, self.curves, self.more, self.log, self.command, self.seen]
        self.outputs += [*self.job.outputs, *self.checkpoints.outputs]
        form, self.watching = self.form, [self.run, self.checkpoints.step, self.seen]
        in_turn: dict[str, Any] = QUICK | {"concurrency_id": "runs", "concurrency_limit": 1}
        choosing = [tab.select, self.run.input, self.checkpoints.step.input]
        gr.on(choosing, plain_errors(self._show), self.watching, self.outputs, trigger_mode="always_last", **in_turn)
        self.timer.tick(self._tick, self.watching, self.outputs, **in_turn)
        self.checkpoints.pin.click(plain_errors(self._toggle_pin), self.watching, self.outputs, **in_turn)
        tabs.select(_only_while_shown, None, self.timer, **QUICK)
        tab.select(form.list_datasets, form.fields["data_dir"], form.fields["data_dir"], **QUICK)
        form.work.on([form.start.click], self._start, form.inputs, [*form.outputs, *self.outputs])
        form.work.on([self.job.resume.click], self._resume, [self.run], self.outputs)
        self.job.stop.click(_stop, self.run, **QUICK)
        edit.click(plain_errors(form.fill_from), self.run, form.outputs, scroll_to_output=True, **QUICK)
        remove.click(plain_errors(self._remove), [self.run, self.sure], [*self.outputs, self.sure], **in_turn)

    def _tick(self, name: str | None, step: int | None, seen: Seen) -> dict[Any, Any]:
        """If it crossed with the choice of another run, either may be stale, so the next tick shows all afresh."""
        return self._show(name, step, seen) if name == seen.get("run", name) else {self.seen: Seen()}

    def _show(self, name: str | None, step: int | None = None, seen: Seen | None = None) -> dict[Any, Any]:
        runs = {run.name: (run, summarise(run)) for run in list_runs()}
        order = sorted(runs, key=lambda key: (not runs[key][1].state.is_active, -runs[key][1].state.updated_at))
        name = name if name in runs else next(iter(order), None)
        seen, step = (seen, step) if seen and seen.get("run") == name else ({}, None)
        now: Seen = {"run": name, "list": [(_label(summary), summary.name) for _, summary in runs.values()]}
        updates: dict[Any, Any] = {self.seen: now, self.more: gr.update(visible=name is not None)}
        if now["list"] != seen.get("list"):
            updates[self.run] = gr.update(choices=now["list"], visible=bool(runs), **({} if seen else {"value": name}))
        if name is None:
            return updates | self.job.show(None) | self.checkpoints.show(None, Shown(), None, None) | {self.curves: ""}
        run, summary = runs[name]
        num_bytes = run.metrics.path.stat().st_size if run.metrics.path.exists() else 0
        now |= {
            "metrics": [growth_stage(num_bytes), summary.state.status],
            "log": run.log_tail(),
            "checkpoints": look_at(run, step),
        }
        updates |= self.checkpoints.show(run, now["checkpoints"], seen.get("checkpoints"), step)
        if now["metrics"] != seen.get("metrics"):
            updates[self.curves] = curves_picture(run.metrics.read())
        if now["log"] != seen.get("log"):
            updates |= {self.log: now["log"], self.command: _command(run)}
        return updates | self.job.show(summary.state)

    def _toggle_pin(self, name: str, step: int, seen: Seen) -> dict[Any, Any]:
        checkpoint = checkpoint_of(name, step)
        checkpoint.pin(not checkpoint.is_pinned)
        return self._show(name, step, seen)

    def _start(self, progress: Progress, *values: Any) -> dict[Any, Any]:
        name, updates = self.form.launch(progress, *values)
        return updates | self._show(name) if name else updates

    def _resume(self, progress: Progress, name: str) -> dict[Any, Any]:
        return self._show(start_run(load_run(name).name, None, {}, progress, lambda message: None).name)

    def _remove(self, name: str, sure: bool) -> dict[Any, Any]:
        if not sure:
            raise SwaraError("Tick the box to confirm that you want to delete this run.")
        remove_run(name)
        tell(f"{name} is deleted.")
        return self._show(None) | {self.sure: False}


def _only_while_shown(event: gr.SelectData) -> Any:
    return gr.update(active=event.value == "Train")


def _label(summary: Summary) -> str:
    return f"{summary.name}: {summary.state.status}"


def _command(run: Run) -> str:
    try:
        return shell_command(run.name, run.config())
    except SwaraError as error:
        return f"# {error}"


@plain_errors
def _stop(name: str) -> None:
    job_of(load_run(name)).stop()
    gr.Info("It saves a checkpoint, and then stops.", title="Stopping", duration=5)
