"""The part of the Train tab where a run is set up. Its fields come from the run's declared settings."""

import dataclasses
from contextlib import suppress
from html import escape
from typing import Any

import gradio as gr

from engine.corpus.dataset import NAME_PREFIX, by_name, datasets_folder, list_datasets, load_dataset
from engine.corpus.summary import summarise
from engine.errors import SwaraError
from engine.jobs.training_jobs import check_run, start_run
from engine.runtime.progress import Progress
from engine.runtime.settings import offered
from engine.training.config import LENGTHS, TrainConfig, describe_preset, list_presets, load_preset
from engine.training.runs.folder import load_run, name_run, unused_run_name
from engine.training.runs.planning import DEFAULT_PRESET, shell_command
from studio.widgets.choices import update_choices
from studio.widgets.events import SlowWork, Updates, Values, in_browser, on_event
from studio.widgets.fields import named_by_label, read_settings, setting_widget
from studio.widgets.kept import Note, keep
from studio.widgets.markup import heading, notes

# These stand outside "All settings".
_MAIN_LABELS = {"max_minutes": "Minutes to train", "lr": "Learning rate", "speaker": "Speaker"}
# What a user may want, and the presets that give it, the usual one first.
_GOALS = {
    "My voice": [DEFAULT_PRESET],
    "A pretrained model on my data": ["f5-finetune"],
    "A new model": ["flow-tiny", "flow-small", "flow-200m"],
}
_LIMITS = ("max_steps", "max_minutes")
_KEPT_ACROSS_PRESETS = ("data_dir", "speaker", "hf_repo", "push_to_hub")


class TrainForm:
    """A run's settings. The tab connects Start, because it then shows the run."""

    def __init__(self) -> None:
        self._lay_out()

    def connect(self, tab: gr.Tab) -> None:
        self.edited_run = Note(str, "")  # The run whose settings the form was filled from.
        # The settings that the fields were last filled with.
        self.base: Note[dict[str, Any]] = Note(dict[str, Any], dataclasses.asdict(load_preset(DEFAULT_PRESET)))
        self._usable_dataset: Note[str | None] = Note(str | None, None)
        chosen = {"goal": self.goal, "every_preset": self.every_preset, "preset": self.preset, "name": self.name}
        keep("run-form", edited_run=self.edited_run, base=self.base, **chosen, **self.fields)
        editable: list[Any] = [self.preset, self.name, *self.fields.values()]
        self.inputs = {self.edited_run.box, *editable}
        self.outputs = [
            self.edited_run.box,
            self.base.box,
            self.goal,
            self.about,
            self.starting,
            *editable,
            self.forecast,
        ]

        usable = self._usable_dataset.box
        on_event([tab.select], self._list_datasets, outputs=[self.dataset, usable])
        js = (
            "(chosen, usable) => chosen || JSON.parse(usable)"  # Here, so that it replaces nothing that was just typed.
        )
        in_browser([usable.change], js, inputs=[self.dataset, usable], outputs=self.dataset)
        inputs = {self.base.box, self.goal, self.every_preset, *self.inputs}
        wiring: dict[str, Any] = {"inputs": inputs, "outputs": self.outputs, "keep_last": True, "queue": "run-form"}
        on_event([self.goal.input], lambda values: self._use(_GOALS[values[self.goal]][0], values), **wiring)
        choosing = [tab.select, self.preset.input, self.every_preset.input]
        on_event(choosing, lambda values: self._use(values[self.preset], values), **wiring)
        for name in _LIMITS:  # As in the shell, a new length takes the place of the preset's other limits.
            others = [self.fields[length].input for length in LENGTHS if length != name]
            js = f"(base, value) => value === JSON.parse(base).{name} ? 0 : value"
            in_browser(others, js, inputs=[self.base.box, self.fields[name]], outputs=self.fields[name])
        changes = [tab.select, self.base.box.change, *(widget.change for widget in editable)]
        on_event(changes, self._shell_command, inputs=self.inputs, outputs=[self.command], keep_last=True)
        self.work.on([self.check.click], self._check, inputs=self.inputs, outputs=[self.forecast])

    def _lay_out(self) -> None:
        heading("Start a run", "It goes on when you close this page or the studio.")
        declared = {field.name: field for field in offered(TrainConfig)}
        defaults = load_preset(DEFAULT_PRESET)
        self.goal = gr.Radio(list(_GOALS), value=next(iter(_GOALS)), label="What do you want?", elem_id="goal")
        self.preset = gr.Dropdown(
            [DEFAULT_PRESET], value=DEFAULT_PRESET, label="Preset", filterable=False, visible=False
        )
        self.about = gr.HTML(padding=False, elem_id="about-preset")
        with gr.Group():
            about = "One from the Dataset tab, or type a folder, a Hub name or a list of long recordings."
            self.dataset = gr.Dropdown(
                [], label="Dataset", info=about, allow_custom_value=True, elem_id="train-dataset"
            )
            self.name = gr.Textbox(label="Run name", placeholder="The dataset's name", max_lines=1, elem_id="run-name")
            self.fields: dict[str, Any] = {"data_dir": self.dataset}
            with gr.Row():
                for name, label in _MAIN_LABELS.items():
                    self.fields[name] = setting_widget(declared[name], getattr(defaults, name), label)
        with gr.Column(visible=False) as self.starting:
            self.fields["init_from"] = setting_widget(declared["init_from"], label="Start from")
        with gr.Accordion("All settings", open=False):
            about = "Those of a speech recogniser, a vocoder and tests too."
            self.every_preset = gr.Checkbox(label="Offer every preset", info=about, container=False)
            with gr.Row(elem_id="all-settings"):
                for name, field in declared.items():
                    if name not in self.fields:
                        self.fields[name] = setting_widget(field, getattr(defaults, name))
            self.command = command_box("This run from the shell", "form-command")
        with gr.Row():
            self.check = gr.Button("Check first", min_width=120)
            self.start = gr.Button("Start", variant="primary", elem_id="start-run", scale=2, min_width=120)
        self.work = SlowWork("run", [self.check, self.start])
        self.forecast = gr.HTML(padding=False, elem_id="forecast", elem_classes="status")

    def choose_dataset(self, name: str) -> Updates:
        """Set the form up for a new run on a dataset."""
        dataset = gr.update(choices=list_datasets(), value=name)
        return self.edited_run.write("") | {self.dataset: dataset, self.fields["speaker"]: "", self.forecast: ""}

    def fill_from(self, run_name: str) -> Updates:
        """Put a run's settings in the form, so that Start resumes it with any that are changed."""
        config = dataclasses.replace(load_run(run_name).config(), resume="auto")
        updates = {widget: getattr(config, name) for name, widget in self.fields.items()}
        updates |= self.base.write(dataclasses.asdict(config)) | self.edited_run.write(run_name)
        updates |= self._offer_presets(config.preset, {})
        return updates | {
            self.dataset: config.data_dir.removeprefix(NAME_PREFIX),
            self.name: run_name,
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
        return run.name, self.edited_run.write("") | {self.forecast: notes([" ".join(forecast)], "good"), self.name: ""}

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

    def _use(self, preset_name: str, values: Values) -> Updates:
        """Fill the form from a preset. What the user has typed over the last one stays."""
        updates = self._offer_presets(preset_name, values)
        base = self.base.read(values)
        if preset_name == base.get("preset"):
            return updates
        preset = load_preset(preset_name)
        kept = {name for name, widget in self.fields.items() if values[widget] != base.get(name)}
        kept.update(_KEPT_ACROSS_PRESETS, LENGTHS if kept.intersection(LENGTHS) else ())
        updates |= {widget: getattr(preset, name) for name, widget in self.fields.items() if name not in kept}
        return updates | self.base.write(dataclasses.asdict(preset)) | self.edited_run.write("") | {self.forecast: ""}

    def _offer_presets(self, preset_name: str, values: Values) -> Updates:
        """Show a preset with its goal. The list is shown where that leaves a choice."""
        goal = next((goal for goal, presets in _GOALS.items() if preset_name in presets), None)
        with_all = values.get(self.every_preset)
        is_plain = preset_name == DEFAULT_PRESET and not with_all
        presets = _GOALS[goal] if goal and not with_all else list(dict.fromkeys([*list_presets(), preset_name]))
        return {
            self.goal: gr.skip() if goal == values.get(self.goal, "") else goal,
            self.preset: update_choices(presets, preset_name, values.get(self.preset), visible=len(presets) > 1),
            self.starting: gr.update(visible=bool(not is_plain or values.get(self.fields["init_from"], True))),
            self.about: f'<p class="hint">{escape(describe_preset(preset_name))}</p>',
        }

    def _list_datasets(self) -> Updates:
        """Offer the datasets, and name the newest that can be trained on."""
        names = list_datasets()
        newest_first = sorted(names, key=lambda name: -(datasets_folder() / name).stat().st_mtime)
        usable = next(filter(_is_usable, newest_first), None)
        return self._usable_dataset.write(usable) | {self.dataset: gr.update(choices=names)}

    def _read(self, values: Values) -> tuple[str, str | None, dict[str, Any]]:
        """Check the form, and return the run's name, preset and settings.

        A run that exists is refused unless the form was filled from it, and then goes on without a preset.
        """
        settings = read_settings(TrainConfig, self.fields, values)
        settings["data_dir"] = by_name(settings["data_dir"])
        typed_name = (values[self.name] or "").strip()
        run = name_run(typed_name or unused_run_name(settings["data_dir"]))
        if run.exists and run.name != self.edited_run.read(values):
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


def _is_usable(name: str) -> bool:
    with suppress(SwaraError):
        return summarise(load_dataset(name)).num_usable > 1
    return False
