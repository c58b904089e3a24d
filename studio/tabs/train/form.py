"""The part of the Train tab where a run is set up. Its fields come from the run's declared settings."""

import dataclasses
import json
from typing import Any

import gradio as gr

from engine.corpus.dataset import NAME_PREFIX, by_name, list_datasets
from engine.errors import SwaraError
from engine.jobs.training_jobs import check_run, start_run
from engine.runtime.progress import Progress
from engine.runtime.settings import offered
from engine.training.config import LENGTHS, TrainConfig, describe_preset, list_presets, load_preset
from engine.training.runs.folder import load_run, name_run, unused_run_name
from engine.training.runs.planning import DEFAULT_PRESET, shell_command
from studio.widgets.events import SlowWork, Updates, Values, in_browser, on_event
from studio.widgets.fields import named_by_label, read_settings, setting_widget
from studio.widgets.markup import heading, notes
from studio.widgets.safety.edits import browser_note

_MAIN_LABELS = {"max_minutes": "Minutes to train", "speaker": "Speaker"}  # These stand outside "All settings".
_LIMITS = ("max_steps", "max_minutes")
_KEPT_ACROSS_PRESETS = ("data_dir", "speaker", "hf_repo", "push_to_hub")


class TrainForm:
    """A run's settings. The tab connects Start, because it then shows the run."""

    def __init__(self, tab: gr.Tab) -> None:
        self._lay_out()
        editable: list[Any] = [self.preset, self.name, *self.fields.values()]
        self.inputs = {self.edited_run, *editable}
        self.outputs = [self.edited_run, self.base, *editable, self.forecast]

        on_event([tab.select], _list_datasets, outputs=[self.dataset, self.first_dataset])
        js = "(chosen, first) => chosen || JSON.parse(first)"  # Here, so that it replaces nothing that was just typed.
        in_browser([self.first_dataset.change], js, inputs=[self.dataset, self.first_dataset], outputs=self.dataset)
        inputs = {self.base, *self.inputs}
        on_event([self.preset.change], self._use_preset, inputs=inputs, outputs=self.outputs, keep_last=True)
        for name in _LIMITS:  # As in the shell, a new length takes the place of the preset's other limits.
            others = [self.fields[length].input for length in LENGTHS if length != name]
            js = f"(base, value) => value === JSON.parse(base).{name} ? 0 : value"
            in_browser(others, js, inputs=[self.base, self.fields[name]], outputs=self.fields[name])
        changes = [widget.change for widget in editable]
        on_event(changes, self._shell_command, inputs=self.inputs, outputs=[self.command], keep_last=True)
        self.work.on([self.check.click], self._check, inputs=self.inputs, outputs=[self.forecast])

    def _lay_out(self) -> None:
        heading("Start a run", "It goes on when you close this page or the studio.")
        declared = {field.name: field for field in offered(TrainConfig)}
        defaults = load_preset(DEFAULT_PRESET)
        self.edited_run = gr.State("")  # The run whose settings the form was filled from.
        self.base = browser_note(dataclasses.asdict(defaults))  # The settings that the fields were last filled with.
        self.first_dataset = browser_note()
        with gr.Group():
            about = "One from the Dataset tab, or type a folder, a Hub name or a list of long recordings."
            self.dataset = gr.Dropdown(
                [], label="Dataset", info=about, allow_custom_value=True, elem_id="train-dataset"
            )
            about = describe_preset(DEFAULT_PRESET)
            self.preset = gr.Dropdown(
                list_presets(), value=DEFAULT_PRESET, label="Preset", info=about, filterable=False
            )
            self.name = gr.Textbox(label="Run name", placeholder="The dataset's name", max_lines=1)
            self.fields: dict[str, Any] = {"data_dir": self.dataset}
            with gr.Row():
                for name, label in _MAIN_LABELS.items():
                    self.fields[name] = setting_widget(declared[name], getattr(defaults, name), label)
        with gr.Accordion("All settings", open=False), gr.Row(elem_id="all-settings"):
            for name, field in declared.items():
                if name not in self.fields:
                    self.fields[name] = setting_widget(field, getattr(defaults, name))
        with gr.Row():
            self.check = gr.Button("Check first", min_width=120)
            self.start = gr.Button("Start", variant="primary", elem_id="start-run", scale=2, min_width=120)
        self.work = SlowWork("run", [self.check, self.start])
        self.forecast = gr.HTML(padding=False, elem_id="forecast", elem_classes="status")
        self.command = command_box("This run from the shell", "form-command")

    def fill_from(self, run_name: str) -> Updates:
        """Put a run's settings in the form, so that Start resumes it with any that are changed."""
        config = dataclasses.replace(load_run(run_name).config(), resume="auto")
        presets = list(list_presets())
        if config.preset not in presets:
            presets.append(config.preset)
        updates = {widget: getattr(config, name) for name, widget in self.fields.items()}
        return updates | {
            self.dataset: config.data_dir.removeprefix(NAME_PREFIX),
            self.base: json.dumps(dataclasses.asdict(config)),
            self.edited_run: run_name,
            self.name: run_name,
            self.preset: gr.update(choices=presets, value=config.preset, info=""),
            self.forecast: notes([f"Start goes on with {run_name}, using the settings as you leave them."]),
        }

    def launch(self, progress: Progress, values: Values) -> tuple[str | None, Updates]:
        """Start the run, and return its name and the form's updates. A refusal stays on the page, with no name."""
        forecast: list[str] = []
        try:
            name, preset, settings = self._read(values)
            with named_by_label(self.fields):
                run = start_run(name, preset, settings, progress, forecast.append, strict=True)
        except SwaraError as error:
            return None, {self.forecast: notes([str(error)], "problem")}
        return run.name, {self.forecast: notes([" ".join(forecast)], "good"), self.edited_run: "", self.name: ""}

    def _check(self, progress: Progress, values: Values) -> str:
        """Return the run's forecast, or why it could not start."""
        forecast: list[str] = []
        try:
            name, preset, settings = self._read(values)
            with named_by_label(self.fields):
                check_run(name, preset, settings, progress, forecast.append)
        except SwaraError as error:
            return notes([str(error)], "problem")
        return notes([" ".join(forecast)], "good")

    def _use_preset(self, values: Values) -> Any:
        """Fill the form from a preset that the user has chosen. What they have typed over the last one stays."""
        preset_name = values[self.preset]
        base = json.loads(values[self.base])
        if preset_name == base["preset"]:  # A run's settings have just been put in.
            return gr.skip()
        preset = load_preset(preset_name)
        kept = {name for name, widget in self.fields.items() if values[widget] != base[name]}
        kept.update(_KEPT_ACROSS_PRESETS, LENGTHS if kept.intersection(LENGTHS) else ())
        updates = {widget: getattr(preset, name) for name, widget in self.fields.items() if name not in kept}
        return updates | {
            self.preset: gr.update(info=describe_preset(preset_name)),
            self.base: json.dumps(dataclasses.asdict(preset)),
            self.edited_run: "",
            self.forecast: "",
        }

    def _read(self, values: Values) -> tuple[str, str | None, dict[str, Any]]:
        """Check the form, and return the run's name, preset and settings.

        A run that exists is refused unless the form was filled from it, and then goes on without a preset.
        """
        settings = read_settings(TrainConfig, self.fields, values)
        settings["data_dir"] = by_name(settings["data_dir"])
        typed_name = (values[self.name] or "").strip()
        run = name_run(typed_name or unused_run_name(settings["data_dir"]))
        if run.exists and run.name != values[self.edited_run]:
            raise SwaraError(f"There is already a run called {run.name!r}. Resume it, or choose another name.")
        return run.name, None if run.exists else values[self.preset], settings

    def _shell_command(self, values: Values) -> str:
        try:
            name, _, settings = self._read(values)
            with named_by_label(self.fields):
                return shell_command(name, load_preset(values[self.preset]).changed(settings))
        except SwaraError as error:
            return f"# {error}"


def command_box(label: str, elem_id: str) -> gr.Textbox:
    """Add a box for a shell command, with a button that copies it."""
    return gr.Textbox(label=label, interactive=False, buttons=["copy"], lines=2, elem_id=elem_id, elem_classes="shell")


def _list_datasets() -> tuple[Any, str]:
    """Offer the datasets, and name the first."""
    names = list_datasets()
    return gr.update(choices=names), json.dumps(names[0] if names else None)
