"""Form fields made from declared settings."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import gradio as gr

from engine.audio.io.formats import AS_MADE, DELIVERIES
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.runtime.settings import check_values, offered
from studio.widgets.events import Values

_CONTROL_LABELS = {"strength": "Likeness strength", "num_steps": "Steps", "cfg_scale": "Guidance"}


def setting_widget(field: dataclasses.Field[Any], value: Any = None, label: str | None = None) -> Any:
    """Add the widget that suits a setting's type. It holds `value`, or else the setting's default."""
    if value is None:
        value = field.default
    about = field.metadata["about"]
    options = {"value": value, "label": label or field.name, "info": about[0].upper() + about[1:], "min_width": 170}
    options["elem_classes"] = "setting"
    if field.metadata["choices"]:
        return gr.Dropdown(field.metadata["choices"], filterable=False, **options)
    if isinstance(value, bool):
        return gr.Checkbox(**options)
    if isinstance(value, str):
        return gr.Textbox(max_lines=1, **options)
    return gr.Number(**options)


@contextmanager
def named_by_label(widgets: Mapping[str, Any]) -> Iterator[None]:
    """Have an error call each setting what the page calls it. `widgets` are given by the setting's name."""
    try:
        yield
    except SwaraError as error:
        message = str(error)
        for name, widget in widgets.items():
            # A plain word is a setting's name only as a flag, or where the sentence is about its value.
            bare = rf"(?<![\w/\\'\"-]){name}(?![\w/\\'\"])" if "_" in name else rf"^{name}(?= is )"
            message = re.sub(rf"--{name}\b|{bare}", f"“{widget.label}”", message)
        error.args = (message,)
        raise


def read_settings(declared: Any, widgets: Mapping[str, Any], values: Values) -> dict[str, Any]:
    """Check what a form's widgets hold, by the setting's name. A field that was emptied has its default."""
    defaults = {field.name: field.default for field in offered(declared)}
    settings = {}
    for name, widget in widgets.items():
        value = values[widget].strip() if isinstance(values[widget], str) else values[widget]
        settings[name] = defaults[name] if value is None else value
    with named_by_label(widgets):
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
