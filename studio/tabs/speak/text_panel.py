"""The part of the Speak tab with the text, the sliders, the spoken form and the pronunciation list."""

import dataclasses
import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gradio as gr
from gradio.events import Dependency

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
from studio.widgets.choices import kept_or_first, language_choices, update_choices, values_of
from studio.widgets.events import Updates, Values, after_event, on_event
from studio.widgets.fields import control_label, control_widget, read_settings
from studio.widgets.kept import Filler, Note, keep
from studio.widgets.markup import marks_help, notes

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
    """Edits the pronunciation list, which is saved when the box is left. What others have saved meanwhile stays."""

    def __init__(self) -> None:
        self.entries = gr.Textbox(
            "",
            label="Pronunciation list",
            info="One name a line, respelled in the letters of any language that Swara reads.",
            placeholder="Siobhan = shivawn",
            lines=3,
            max_lines=10,
        )
        self.status = gr.HTML(padding=False, elem_id="pronunciations-status", elem_classes="status")

    def connect(self, opening: list[Any]) -> Dependency:
        """Return the event that saves the list."""
        self._loaded: Note[dict[str, str]] = Note(dict[str, str], {})  # What the box last held, when that was saved.
        self._filler = Filler(self.entries, self._loaded)
        self.inputs: set[Any] = {self.entries, self._loaded.box}
        keep("pronunciations", entries=self.entries, loaded=self._loaded)
        outputs = [self._loaded.box, self._filler.output, self.status]
        triggers = [*opening, self.entries.blur]
        return on_event(triggers, self._refresh, inputs=self.inputs, outputs=outputs, keep_last=True)

    def save(self, values: Values) -> list[str]:
        """Save what has been changed in the box, and return any advice."""
        typed = parse_pronunciations(values[self.entries] or "")
        return [] if typed == self._loaded.read(values) else list(save_changes(self._loaded.read(values), typed))

    def _refresh(self, values: Values) -> Updates:
        """Save the box's changes, or else show those that others have made."""
        try:
            typed = parse_pronunciations(values[self.entries] or "")
            if typed != self._loaded.read(values):
                status = notes(self.save(values)) + notes(["The pronunciation list is saved."], "good")
                return self._loaded.write(typed) | {self.status: status}
        except SwaraError as error:
            return {self.status: notes([str(error)], "problem")}
        entries = readable_pronunciations()
        filled = {} if entries == typed else self._filler.fill(format_pronunciations(entries), values, entries)
        return filled | {self.status: ""}


class TextPanel:
    """The text, its language, the sliders and the spoken form. The demo limits the text, and has no pronunciations."""

    def __init__(self, demo_max_chars: int | None = None) -> None:
        self._demo_max_chars = demo_max_chars
        model = model_named(None)
        self.text = gr.Textbox(
            _example_text(model), label="Text", show_label=False, lines=4, max_lines=14, elem_id="text"
        )
        self.warnings = gr.HTML(padding=False, elem_id="text-warnings", elem_classes="status")

    def lay_out_options(self) -> None:
        """Add what a first text does without, each part folded away."""
        model = model_named(None)
        self.controls = _ControlsPanel(model)
        with gr.Accordion("Language, pauses and emphasis", open=False):
            self.language = gr.Radio(language_choices(model.languages), value="", label="Language", elem_id="language")
            marks_help()
        with gr.Accordion("Spoken form" if self._demo_max_chars else "Spoken form and pronunciations", open=False):
            self.spoken = gr.Textbox(label="What will be said", interactive=False, lines=2, max_lines=10)
            self._pronunciations = None if self._demo_max_chars else _PronunciationPanel()
        self.inputs = {self.text, self.language, *self.controls.inputs}

    def connect(self, opening: list[Any], choosers: list[Any], find_model: Callable[[Values], SpeakingModel]) -> None:
        """Keep the panel in step with the text, and with the model that `find_model` reads from the `choosers`."""

        def show_model(values: Values) -> Updates:
            with suppress(SwaraError):  # The notes say what is wrong with the voice or the model.
                return self._show_model(find_model(values), values[self.language])
            return {self.language: gr.skip()}

        def show_reading(values: Values) -> Updates:
            try:
                return self._show_reading(find_model(values), values[self.text], values[self.language] or None)
            except SwaraError as error:
                return {self.spoken: "", self.warnings: notes([str(error)], "problem")}

        keep("text", text=self.text, language=self.language, **self.controls.widgets)
        inputs = {self.text, self.language, *choosers}
        reading = [self.spoken, self.warnings]
        typing = [*opening, self.text.change, self.language.change]
        on_event(typing, show_reading, inputs=inputs, outputs=reading, keep_last=True)
        if choosers:
            choosing = [opening[0], *(widget.change for widget in choosers)]
            outputs = [self.language, *self.controls.outputs]
            chosen = on_event(choosing, show_model, inputs=inputs, outputs=outputs, keep_last=True)
            after_event([chosen], show_reading, inputs=inputs, outputs=reading)
        if self._pronunciations:
            after_event([self._pronunciations.connect(opening)], show_reading, inputs=inputs, outputs=reading)
            self.inputs |= self._pronunciations.inputs

    def save_pronunciations(self, values: Values) -> None:
        """Save the list as the page shows it, so that the press that leaves its box is spoken by it."""
        if self._pronunciations:
            self._pronunciations.save(values)

    def check_length(self, text: str) -> None:
        """Refuse a text that is longer than the demo takes."""
        if self._demo_max_chars and len(text) > self._demo_max_chars:
            raise SwaraError(f"The text has {len(text):,} characters, and the demo takes {self._demo_max_chars:,}.")
        if self._demo_max_chars and sum(pause.seconds for pause in read_marks(text).pauses) > _DEMO_MAX_PAUSES_S:
            raise SwaraError(f"In the demo, a text's pauses may add up to {_DEMO_MAX_PAUSES_S} s.")

    def _show_model(self, model: SpeakingModel, language: str) -> Updates:
        choices = language_choices(model.languages())
        language_list = update_choices(choices, kept_or_first(language, values_of(choices)), language)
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
