"""The part of the Speak tab with the sliders. Only those of the model that will speak are shown."""

import dataclasses

import gradio as gr

from engine.models.controls import Controls
from engine.models.record import ModelRecord
from studio.widgets.events import Updates, Values
from studio.widgets.fields import control_label, control_widget, read_settings


class ControlsPanel:
    """A widget for every field of `Controls`. At first it shows those of `model`."""

    def __init__(self, model: ModelRecord) -> None:
        names = [control.name for control in dataclasses.fields(Controls)]
        with gr.Accordion(_title(model), open=False) as self.accordion, gr.Row():
            self.widgets = {name: control_widget(name, visible=name in model.offered_controls) for name in names}
        self.inputs = set(self.widgets.values())
        self.outputs = [self.accordion, *self.widgets.values()]

    def show(self, model: ModelRecord) -> Updates:
        """Show the controls that a model has. The others are hidden, and keep their values."""
        updates: Updates = {self.accordion: gr.update(label=_title(model))}
        for name, widget in self.widgets.items():
            updates[widget] = gr.update(visible=name in model.offered_controls)
        return updates

    def read(self, values: Values, model: ModelRecord) -> Controls:
        """Return the settings of the controls that a model has. The others are at their defaults."""
        return Controls(
            **read_settings(Controls, {name: self.widgets[name] for name in model.offered_controls}, values)
        )


def _title(model: ModelRecord) -> str:
    """Return the names of a model's controls: "Speed, likeness strength, seed"."""
    return ", ".join(control_label(name) for name in model.offered_controls).capitalize()
