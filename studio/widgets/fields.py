"""Form fields made from declared settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import gradio as gr

from engine.runtime.settings import offered


def setting_widget(field: dataclasses.Field[Any], value: Any = None, label: str | None = None) -> Any:
    value, about = field.default if value is None else value, field.metadata["about"]
    options = {"value": value, "label": label or field.name, "info": about[0].upper() + about[1:], "min_width": 170}
    if choices := field.metadata["choices"]:
        return gr.Dropdown(choices, filterable=False, **options)
    if isinstance(value, bool):
        return gr.Checkbox(**options)
    return gr.Textbox(max_lines=1, **options) if isinstance(value, str) else gr.Number(**options)


def read_fields(declared: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    """A field that was emptied has its default."""
    defaults = {field.name: field.default for field in offered(declared)}
    return {
        name: defaults[name] if value is None else value.strip() if isinstance(value, str) else value
        for name, value in values.items()
    }
