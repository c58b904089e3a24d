"""The part of the Speak tab where the text is typed, and how it will be read is shown and corrected."""

import functools
from dataclasses import fields
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.text.prepare import prepare_text
from engine.text.pronunciations import (
    format_pronunciations,
    load_pronunciations,
    parse_pronunciations,
    save_pronunciations,
)
from studio.widgets.markup import notes
from studio.widgets.work import QUICK, plain_errors, tell

_FIRST_TEXT = "Hello! I can read dates like 3rd May, sums like ₹1,25,000, और हिंदी भी।"
LANGUAGES = [("Detect", ""), ("English", "en"), ("हिंदी", "hi")]
_LABELS = {"strength": "Likeness strength", "num_steps": "Steps", "cfg_scale": "Guidance"}
_COMMON = ("speed", "strength", "seed")


class TextPanel:
    def __init__(self, page: gr.Blocks, demo_chars: int = 0) -> None:
        """The demo has a limit on the text, and no pronunciation list."""
        with gr.Group():
            self.text = gr.Textbox(_FIRST_TEXT, label="Text", show_label=False, lines=5, max_lines=14, elem_id="text")
            self.language = gr.Radio(LANGUAGES, value="", label="Language", show_label=False)
        warnings = gr.HTML(padding=False, elem_id="text-warnings", elem_classes="status")
        with gr.Accordion("Speed, likeness and seed", open=False), gr.Row():
            widgets = {name: control_widget(name) for name in _COMMON}
        with (
            gr.Accordion("Sampling, pitch and energy of a flow model", open=False, visible=False) as self.flow_controls,
            gr.Row(),
        ):
            widgets |= {
                control.name: control_widget(control.name)
                for control in fields(Controls)
                if control.name not in _COMMON
            }
        self.controls = [widgets[control.name] for control in fields(Controls)]
        with gr.Accordion("Spoken form" + " and pronunciations" * (not demo_chars), open=False):
            spoken = gr.Textbox(label="What will be said", interactive=False, lines=2, max_lines=10)
            reading = (functools.partial(_read, demo_chars), [self.text, self.language], [spoken, warnings])
            if not demo_chars:
                _offer_pronunciations(page).success(*reading, **QUICK)
        gr.on([page.load, self.text.change, self.language.change], *reading, trigger_mode="always_last", **QUICK)


def _offer_pronunciations(page: gr.Blocks) -> Any:
    """Return the event that saves them."""
    entries = gr.Textbox(
        label="Pronunciation list",
        info="One name a line, respelled in Latin or Devanagari letters.",
        placeholder="Siobhan = shivawn",
        lines=3,
        max_lines=10,
        interactive=False,
    )
    save = gr.Button("Save list", size="md", interactive=False)
    page.load(_load_list, None, [entries, save], **QUICK)
    return save.click(_save_list, entries, entries, **QUICK)


def control_widget(name: str) -> gr.Slider | gr.Number:
    (control,) = (control for control in fields(Controls) if control.name == name)
    label, about = _LABELS.get(name, name.replace("_", " ").capitalize()), control.metadata["about"]
    value = getattr(Controls, name)
    if control.type is int:
        return gr.Number(value, label=label, info=about, precision=0, min_width=140)
    return gr.Slider(control.metadata["low"], control.metadata["high"], value, step=0.05, label=label, info=about)


def _read(demo_chars: int, text: str, language: str) -> tuple[str, str]:
    if 0 < demo_chars < len(text):
        return "", notes([f"The text has {len(text):,} characters, and the demo takes {demo_chars:,}."], "problem")
    if not text.strip():
        return "", ""
    try:
        prepared = prepare_text(text, language or None, load_pronunciations())
    except SwaraError as error:
        return "", notes([str(error)], "problem")
    return "\n".join(chunk.spoken for chunk in prepared.chunks), notes(prepared.warnings)


@plain_errors
def _load_list() -> tuple[Any, Any]:
    """The list can be saved only once it is shown, so that an empty box never replaces it."""
    return gr.update(value=format_pronunciations(load_pronunciations()), interactive=True), gr.update(interactive=True)


@plain_errors
def _save_list(text: str) -> str:
    entries = parse_pronunciations(text)
    save_pronunciations(entries)
    tell("The pronunciation list is saved.")
    return format_pronunciations(entries)
