"""The Speak tab's list of models: those that need no checkpoint, and the checkpoints that speak."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from engine.checkpoints.checkpoint import MANIFEST, read_checkpoint
from engine.errors import SwaraError
from engine.hub.published import fetch_published, is_hub_name
from engine.models.record import ModelRecord
from engine.models.registry import (
    checkpoint_voice,
    import_checkpoint,
    load_model,
    model_named,
    model_of,
    pretrained_models,
)
from engine.models.voice import Voice
from engine.runtime.model_thread import on_model_thread
from engine.runtime.progress import Progress
from engine.voices.cloning import ModelChoice, choose_model
from studio.widgets.choices import (
    Choice,
    checkpoint_choices,
    chosen_checkpoint,
    kept_or_first,
    update_choices,
    values_of,
)
from studio.widgets.events import SlowWork, in_browser, on_event, show_advice
from studio.widgets.markup import describe_model

_NO_CHOICE = ("The voice's own", "")


@dataclass(frozen=True)
class SpeakingModel:
    """The model that would speak if Speak were pressed now. The sliders and the languages on offer are its own."""

    record: ModelRecord
    voice: Voice | None = None  # It names the checkpoint, where the model needs one.

    def languages(self) -> tuple[str, ...]:
        """Return the codes of the languages that it speaks. A checkpoint is loaded to learn them."""
        if self.voice and self.record.needs_checkpoint:
            return tuple(on_model_thread(load_model, self.voice.base).languages)
        return self.record.languages


def model_list(opening: list[Any]) -> gr.Dropdown:
    """Add the list, over the chosen model's facts. It gains the checkpoints on the `opening` triggers."""
    about = "Another model clones the voice's recording. If there is none, a checkpoint speaks as it was trained."
    with gr.Accordion("Other models", open=False) as accordion:
        models = gr.Dropdown(_pretrained_choices(), value="", label="Model", info=about, filterable=False)
        facts = gr.HTML(padding=False, elem_id="about-model", elem_classes="status")
        with gr.Accordion("Add a published model, or an F5-TTS checkpoint", open=False), gr.Column():
            about = "One that Swara published, as owner/name. F5-TTS's may be on this computer too, with its vocab.txt."
            source = gr.Textbox("", label="File, folder or Hub name", info=about, max_lines=1)
            add = gr.Button("Add it to the models", size="md")
            adding = SlowWork("checkpoint", [add])
    js = "(model) => ({__type__: 'update', ...(model ? {open: true} : {})})"  # A model that is in use is in sight.
    in_browser([opening[0]], js, inputs=models, outputs=accordion)
    adding.on([add.click, source.submit], _add_checkpoint, inputs=[source], outputs=[models])
    on_event(opening, refresh_model_list, inputs=[models], outputs=[models])
    on_event([opening[0], models.change], _describe_choice, inputs=[models], outputs=[facts], keep_last=True)
    return models


def refresh_model_list(chosen: str) -> Any:
    """Offer the models and checkpoints that there are now."""
    choices = [*_pretrained_choices(), *checkpoint_choices()]
    return update_choices(choices, kept_or_first(chosen, values_of(choices)), chosen)


def _add_checkpoint(progress: Progress, source: str) -> Any:
    """Copy a checkpoint into the workspace, and choose it."""
    name = source.strip().strip('"')
    checkpoint = import_checkpoint(name, progress, show_advice) if name else None
    if checkpoint is None and name and is_hub_name(Path(name)):
        folder = fetch_published(name, progress)
        if not (folder / MANIFEST).is_file():
            raise SwaraError(f"{name} is a voice, and no model. Add it in the Voices tab.")
        checkpoint = read_checkpoint(folder)
        checkpoint_voice(checkpoint)  # It refuses one that does not speak.
    if checkpoint is None:
        raise SwaraError("No checkpoint was found there. Give a Hub name, or F5-TTS's .safetensors or .pt file.")
    return gr.update(choices=[*_pretrained_choices(), *checkpoint_choices()], value=f"/{checkpoint.weights_hash}")


def _describe_choice(chosen: str) -> str:
    """Return the facts of the chosen model, as HTML. A checkpoint has none."""
    if chosen not in values_of(_pretrained_choices()[1:]):
        return ""
    return describe_model(model_named(chosen))


def read_model_choice(chosen: str) -> ModelChoice:
    """Return what the list's value stands for. For a checkpoint, that may load it and clone its run's reference."""
    if _is_checkpoint(chosen):
        return choose_model(checkpoint=chosen_checkpoint(chosen))
    return choose_model(chosen or None)


def find_speaking_model(chosen: str, voice: Voice | None) -> SpeakingModel:
    """Find the model that would speak `voice`, or a new clip if that is None. It clones nothing, and so is quick."""
    if _is_checkpoint(chosen):
        own_voice = checkpoint_voice(chosen_checkpoint(chosen))
        return SpeakingModel(model_of(own_voice.base), own_voice)
    if chosen:
        return SpeakingModel(read_model_choice(chosen).record_for(voice))
    return SpeakingModel(ModelChoice().record_for(voice), voice)


def _pretrained_choices() -> list[Choice]:
    return [_NO_CHOICE, *((record.title, record.name) for record in pretrained_models())]


def _is_checkpoint(chosen: str) -> bool:
    return "/" in chosen
