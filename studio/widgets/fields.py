"""Form fields made from declared settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import gradio as gr

from engine.audio.presets import AS_MADE, DELIVERIES
from engine.models.controls import Controls
from engine.runtime.settings import check_values, offered

_CONTROL_LABELS = {"strength": "Likeness strength", "num_steps": "Steps", "cfg_scale": "Guidance"}


def setting_widget(field: dataclasses.Field[Any], value: Any = None, label: str | None = None) -> Any:
    """Add the widget that suits a setting's type. It holds `value`, or else the setting's default."""
    if value is None:
        value = field.default
    about = field.metadata["about"]
    options = {"value": value, "label": label or field.name, "info": about[0].upper() + about[1:], "min_width": 170}
    if field.metadata["choices"]:
        return gr.Dropdown(field.metadata["choices"], filterable=False, **options)
    if isinstance(value, bool):
        return gr.Checkbox(**options)
    if isinstance(value, str):
        return gr.Textbox(max_lines=1, **options)
    return gr.Number(**options)


def read_settings(declared: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """Check what a form's widgets hold, by the setting's name. A field that was emptied has its default."""
    defaults = {field.name: field.default for field in offered(declared)}
    settings = {}
    for name, value in values.items():
        if value is None:
            settings[name] = defaults[name]
        elif isinstance(value, str):
            settings[name] = value.strip()
        else:
            settings[name] = value
    return check_values(declared, settings, "The form")


def delivery_list(label: str) -> gr.Dropdown:
    """Add a list of the platforms that speech can be finished for. Its first value, for none, is empty."""
    choices = [(AS_MADE.title, ""), *((delivery.title, name) for name, delivery in DELIVERIES.items())]
    return gr.Dropdown(choices, value="", label=label, filterable=False, min_width=180)


def control_label(name: str) -> str:
    """Return what the page calls a field of `Controls`."""
    return _CONTROL_LABELS.get(name, name.replace("_", " ").capitalize())


def control_widget(name: str, visible: bool = True) -> gr.Slider | gr.Number:
    """Add a slider for a field of `Controls`, or a box if it is a whole number."""
    control = next(field for field in dataclasses.fields(Controls) if field.name == name)
    label = control_label(name)
    options = {"value": control.default, "label": label, "info": control.metadata["about"], "visible": visible}
    if isinstance(control.default, int):
        return gr.Number(precision=0, min_width=140, **options)
    return gr.Slider(control.metadata["low"], control.metadata["high"], step=0.05, min_width=260, **options)
