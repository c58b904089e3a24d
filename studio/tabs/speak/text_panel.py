"""The part of the Speak tab with the text, the sliders, the spoken form and the pronunciation list."""

import dataclasses
import functools
import json
from collections.abc import Callable
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.record import ModelRecord
from engine.models.registry import model_named
from engine.runtime.model_thread import on_model_thread
from engine.text.languages.registry import get_language, languages_with_rules
from engine.text.marks import read_marks
from engine.text.prepare import PreparedText, prepare_text
from engine.text.pronunciations import (
    format_pronunciations,
    load_pronunciations,
    parse_pronunciations,
    readable_pronunciations,
    save_changes,
)
from engine.voices.cloning import prepare_as_written
from studio.tabs.speak.model_choice import SpeakingModel
from studio.widgets.choices import kept_or_first, language_choices, values_of
from studio.widgets.events import Updates, Values, after_event, on_event, show_advice, show_done
from studio.widgets.fields import control_label, control_widget, read_settings
from studio.widgets.markup import marks_help, notes
from studio.widgets.safety.edits import browser_note

_DEMO_MAX_PAUSES_S = 30
_ENGLISH_EXAMPLE = "Hello! I can read dates like 3rd May, and sums like ₹1,25,000."


class _ControlsPanel:
    """A widget for every field of `Controls`. It shows only those of the model that will speak, at first `model`."""

    def __init__(self, model: ModelRecord) -> None:
        names = [control.name for control in dataclasses.fields(Controls)]
        with gr.Accordion(_controls_title(model), open=False) as self.accordion, gr.Row():
            self.widgets = {name: control_widget(name, visible=name in model.offered_controls) for name in names}
        self.inputs = set(self.widgets.values())
        self.outputs = [self.accordion, *self.widgets.values()]

    def show(self, model: ModelRecord) -> Updates:
        """Show the controls that a model has. The others are hidden, and keep their values."""
        updates: Updates = {self.accordion: gr.update(label=_controls_title(model))}
        for name, widget in self.widgets.items():
            updates[widget] = gr.update(visible=name in model.offered_controls)
        return updates

    def read(self, values: Values, model: ModelRecord) -> Controls:
        """Return the settings of the controls that a model has. The others are at their defaults."""
        return Controls(
            **read_settings(Controls, {name: self.widgets[name] for name in model.offered_controls}, values)
        )


def _controls_title(model: ModelRecord) -> str:
    """Return the names of a model's controls: "Speed, likeness strength, seed"."""
    return ", ".join(control_label(name) for name in model.offered_controls).capitalize()


class _PronunciationPanel:
    """Edits the pronunciation list. Only changes are saved, so what others have saved meanwhile stays."""

    def __init__(self) -> None:
        self.entries = gr.Textbox(
            "",
            label="Pronunciation list",
            info="One name a line, respelled in the letters of any language that Swara reads.",
            placeholder="Siobhan = shivawn",
            lines=3,
            max_lines=10,
            interactive=False,
        )
        self.save = gr.Button("Save list", size="md", interactive=False)
        self._loaded = browser_note()  # The entries that the box was last filled with.
        self._inputs = [self.entries, self._loaded]
        self._outputs = [*self._inputs, self.save]
        self.saved = on_event([self.save.click], self._save, inputs=self._inputs, outputs=self._outputs)

    def load_on(self, triggers: list[Any]) -> None:
        on_event(triggers, self._load, inputs=self._inputs, outputs=self._outputs)

    def _load(self, text: str, loaded: str) -> Any:
        """Show the saved list, unless the box has changes that are not saved."""
        before = json.loads(loaded)
        entries = readable_pronunciations()
        if before == entries or (before is not None and text != format_pronunciations(before)):
            return gr.skip()
        return self._show(entries)

    def _save(self, text: str, loaded: str) -> Updates:
        for advice in save_changes(json.loads(loaded) or {}, parse_pronunciations(text)):
            show_advice(advice)
        show_done("The pronunciation list is saved.")
        return self._show(load_pronunciations())

    def _show(self, entries: dict[str, str]) -> Updates:
        return {
            self.entries: gr.update(value=format_pronunciations(entries), interactive=True),
            self._loaded: json.dumps(entries),
            self.save: gr.update(interactive=True),
        }


class TextPanel:
    """The text, its language, the sliders and the spoken form. The demo limits the text, and has no pronunciations."""

    def __init__(self, demo_max_chars: int | None = None) -> None:
        self._demo_max_chars = demo_max_chars
        model = model_named(None)
        with gr.Group():
            self.text = gr.Textbox(
                _example_text(model), label="Text", show_label=False, lines=5, max_lines=14, elem_id="text"
            )
            self.language = gr.Radio(
                language_choices(model.languages), value="", label="Language", show_label=False, elem_id="language"
            )
        marks_help()
        self.warnings = gr.HTML(padding=False, elem_id="text-warnings", elem_classes="status")
        self.controls = _ControlsPanel(model)
        with gr.Accordion("Spoken form" if demo_max_chars else "Spoken form and pronunciations", open=False):
            self.spoken = gr.Textbox(label="What will be said", interactive=False, lines=2, max_lines=10)
            self._pronunciations = None if demo_max_chars else _PronunciationPanel()
        self.inputs = {self.text, self.language, *self.controls.inputs}

    def connect(self, opening: list[Any], choosers: list[Any], find_model: Callable[[Values], SpeakingModel]) -> None:
        """Keep the panel in step with the text, and with the model that `find_model` reads from the `choosers`."""

        def show_model(values: Values) -> Updates:
            return self._show_model(find_model(values), values[self.language])

        def show_reading(values: Values) -> Updates:
            try:
                return self._show_reading(find_model(values), values[self.text], values[self.language] or None)
            except SwaraError as error:
                return {self.spoken: "", self.warnings: notes([str(error)], "problem")}

        inputs = {self.text, self.language, *choosers}
        reading = [self.spoken, self.warnings]
        typing = [*opening, self.text.change, self.language.change]
        on_event(typing, show_reading, inputs=inputs, outputs=reading, keep_last=True)
        if choosers:
            choosing = [widget.change for widget in choosers]
            outputs = [self.language, *self.controls.outputs]
            chosen = on_event(choosing, show_model, inputs=inputs, outputs=outputs, keep_last=True)
            after_event([chosen], show_reading, inputs=inputs, outputs=reading)
        if self._pronunciations:
            self._pronunciations.load_on(opening)
            after_event([self._pronunciations.saved], show_reading, inputs=inputs, outputs=reading)

    def check_length(self, text: str) -> None:
        """Refuse a text that is longer than the demo takes."""
        if self._demo_max_chars and len(text) > self._demo_max_chars:
            raise SwaraError(f"The text has {len(text):,} characters, and the demo takes {self._demo_max_chars:,}.")
        if self._demo_max_chars and sum(pause.seconds for pause in read_marks(text).pauses) > _DEMO_MAX_PAUSES_S:
            raise SwaraError(f"In the demo, a text's pauses may add up to {_DEMO_MAX_PAUSES_S} s.")

    def _show_model(self, model: SpeakingModel, language: str) -> Updates:
        choices = language_choices(model.languages())
        language_list = gr.update(choices=choices, value=kept_or_first(language, values_of(choices)))
        return self.controls.show(model.record) | {self.language: language_list}

    def _show_reading(self, model: SpeakingModel, text: str, language: str | None) -> Updates:
        self.check_length(text)
        if not text.strip():
            return {self.spoken: "", self.warnings: ""}
        prepared = _prepare(model, text, language)
        spoken = "\n".join(chunk.spoken for chunk in prepared.chunks)
        return {self.spoken: spoken, self.warnings: notes(prepared.warnings)}


def languages_hint() -> str:
    """Return what a text may be written in, for a heading: "English, Hindi or a mix"."""
    names = ", ".join(language.name for language in languages_with_rules())
    return f"{names} or a mix"


def _example_text(model: ModelRecord) -> str:
    """Return the text that the page opens with. It has a sentence in each of the model's languages."""
    others = [get_language(code).sentences.golden_prompt for code in model.languages if code != "en"]
    return " ".join([_ENGLISH_EXAMPLE, *others]).strip()


def _prepare(model: SpeakingModel, text: str, language: str | None) -> PreparedText:
    prepare = functools.partial(prepare_as_written, text, language, model.record, model.voice)
    as_written = on_model_thread(prepare) if model.record.needs_checkpoint else prepare()  # It loads the checkpoint.
    return as_written or prepare_text(
        text, language, load_pronunciations(), accent=model.record.accent_for(model.voice)
    )
