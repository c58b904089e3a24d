"""The part of the Train tab where a run is set up. Its fields come from the run's declared settings."""

import dataclasses
from typing import Any

import gradio as gr

from engine.corpus.dataset import list_datasets
from engine.errors import SwaraError
from engine.jobs.training_jobs import check_run, start_run
from engine.runtime.progress import Progress
from engine.runtime.settings import check_values, offered
from engine.training.config import TrainConfig, describe_preset, list_presets, load_preset
from engine.training.runs.folder import load_run, name_run, unused_run_name
from engine.training.runs.planning import DEFAULT_PRESET, shell_command
from studio.widgets.fields import read_fields, setting_widget
from studio.widgets.markup import heading, notes
from studio.widgets.work import QUICK, SlowWork, plain_errors

_FIELDS = {field.name: field for field in offered(TrainConfig)}
_MAIN = {"max_minutes": "Minutes to train", "speaker": "Speaker"}


class TrainForm:
    def __init__(self) -> None:
        heading("Start a run", "It goes on when you close this page or the studio.")
        preset = load_preset(DEFAULT_PRESET)
        self.editing = gr.State("")  # The run whose settings the form was filled from.
        with gr.Group():
            about = "One from the Dataset tab, or type a folder, a Hub name or a list of long recordings."
            dataset = gr.Dropdown([], label="Dataset", info=about, allow_custom_value=True, elem_id="train-dataset")
            about = describe_preset(DEFAULT_PRESET)
            self.preset = gr.Dropdown(
                list_presets(), value=DEFAULT_PRESET, label="Preset", info=about, filterable=False
            )
            self.name = gr.Textbox(label="Run name", placeholder="The dataset's name", max_lines=1)
            self.fields: dict[str, Any] = {"data_dir": dataset}
            with gr.Row():
                self.fields |= {name: _widget(name, preset) for name in _MAIN}
        with gr.Accordion("All settings", open=False), gr.Row():
            self.fields |= {name: _widget(name, preset) for name in _FIELDS if name not in self.fields}
        with gr.Row():
            check = gr.Button("Check first", min_width=120)
            self.start = gr.Button("Start", variant="primary", elem_id="start-run", scale=2, min_width=120)
        self.work = SlowWork("run", [check, self.start])
        self.forecast = gr.HTML(padding=False, elem_id="forecast", elem_classes="status")
        self.command = command_box("This run from the shell", "form-command")

        self.inputs: list[Any] = [self.editing, self.preset, self.name, *self.fields.values()]
        self.outputs = [*self.inputs, self.forecast]
        self.preset.input(plain_errors(self._use_preset), self.preset, self.outputs, **QUICK)
        changes = [widget.change for widget in self.inputs[1:]]
        gr.on(changes, self._command, self.inputs, self.command, trigger_mode="always_last", **QUICK)
        self.work.on([check.click], self._check, self.inputs, [self.forecast])

    def list_datasets(self, chosen: str | None) -> Any:
        names = list_datasets()
        return gr.update(choices=names, value=chosen or next(iter(names), None))

    def fill_from(self, name: str) -> dict[Any, Any]:
        config = dataclasses.replace(load_run(name).config(), resume="auto")
        choices = list(dict.fromkeys([*list_presets(), config.preset]))
        return {widget: getattr(config, key) for key, widget in self.fields.items()} | {
            self.editing: name,
            self.name: name,
            self.preset: gr.update(choices=choices, value=config.preset, info=""),
            self.forecast: notes([f"Start goes on with {name}, using the settings as you leave them."]),
        }

    def launch(self, progress: Progress, *values: Any) -> tuple[str | None, dict[Any, Any]]:
        """Return the name of the run that was started, and the form's updates. A refusal stays on the page."""
        said: list[str] = []
        try:
            run = start_run(*self._request(*values), progress, said.append)
        except SwaraError as error:
            return None, {self.forecast: notes([str(error)], "problem")}
        return run.name, {self.forecast: notes([" ".join(said)], "good"), self.editing: "", self.name: ""}

    def _check(self, progress: Progress, *values: Any) -> str:
        said: list[str] = []
        try:
            check_run(*self._request(*values), progress, said.append)
        except SwaraError as error:
            return notes([str(error)], "problem")
        return notes([" ".join(said)], "good")

    def _use_preset(self, name: str) -> dict[Any, Any]:
        preset, own = load_preset(name), ("data_dir", "speaker", "hf_repo", "push_to_hub")
        updates = {widget: getattr(preset, key) for key, widget in self.fields.items() if key not in own}
        return updates | {self.preset: gr.update(info=describe_preset(name)), self.editing: "", self.forecast: ""}

    def _request(self, editing: str, preset: str, name: str, *values: Any) -> tuple[str, str | None, dict[str, Any]]:
        choices = read_fields(TrainConfig, dict(zip(self.fields, values, strict=True)))
        run = name_run((name or "").strip() or unused_run_name(choices["data_dir"]))
        if run.exists and run.name != editing:
            raise SwaraError(f"There is already a run called {run.name!r}. Resume it, or choose another name.")
        return run.name, None if run.exists else preset, check_values(TrainConfig, choices, "The form")

    def _command(self, editing: str, preset: str, *values: Any) -> str:
        try:
            name, _, choices = self._request(editing, preset, *values)
            return shell_command(name, load_preset(preset).changed(choices))
        except SwaraError as error:
            return f"# {error}"


def command_box(label: str, elem_id: str) -> gr.Textbox:
    return gr.Textbox(label=label, interactive=False, buttons=["copy"], lines=2, elem_id=elem_id, elem_classes="shell")


def _widget(name: str, preset: TrainConfig) -> Any:
    return setting_widget(_FIELDS[name], getattr(preset, name), _MAIN.get(name))
