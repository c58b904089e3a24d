"""The part of the Voices tab where a voice's recording is cloned by another model."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import gradio as gr

from engine.models.record import ModelRecord
from engine.models.registry import pretrained_models
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.voices import library
from engine.voices.choosing import ModelChoice
from studio.widgets.events import Updates, show_done
from studio.widgets.model_facts import describe_model
from studio.widgets.work import SlowWork


@dataclasses.dataclass(frozen=True)
class _Offer:
    """One model's widgets."""

    model: ModelRecord
    column: gr.Column
    about: gr.HTML
    button: gr.Button


class ModelsPanel:
    """Each model's facts, over a button that saves its clone of the chosen voice."""

    def __init__(self) -> None:
        self._offers = []
        with gr.Accordion("Clone it with another model", open=False, visible=False) as self.accordion:
            for model in pretrained_models():
                with gr.Column() as column:
                    about = gr.HTML(padding=False)
                    button = gr.Button(f"Clone with {model.title}", size="md")
                self._offers.append(_Offer(model, column, about, button))
            self.work = SlowWork("other-model", [offer.button for offer in self._offers])
        self.outputs: list[Any] = [self.accordion]
        for offer in self._offers:
            self.outputs += [offer.column, offer.about]

    def connect(self, voice_list: gr.Radio, show_voice: Callable[[str], Updates], outputs: list[Any]) -> None:
        """Have each button clone the voice of `voice_list`, and then show the new voice."""

        def clone(model: ModelRecord, progress: Progress, name: str) -> Updates:
            return show_voice(_save_clone(name, model, progress))

        for offer in self._offers:
            handler = functools.partial(clone, offer.model)
            self.work.on([offer.button.click], handler, inputs=[voice_list], outputs=outputs)

    def show(self, voice: Voice | None) -> Updates:
        """Offer the models other than the voice's own, if it holds a recording."""
        if voice is None or voice.reference is None or voice.consent is None:
            return {self.accordion: gr.update(visible=False)}
        updates: Updates = {self.accordion: gr.update(visible=True)}
        for offer in self._offers:
            updates[offer.column] = gr.update(visible=offer.model.name != voice.base.kind)
            updates[offer.about] = describe_model(offer.model)
        return updates


def _save_clone(name: str, model: ModelRecord, progress: Progress) -> str:
    """Clone a saved voice's recording with a model, save that beside it, and return its name."""
    clone = ModelChoice(model).voice_for(library.load_voice(name), progress)
    assert clone is not None
    new_name = library.name_for_model(name, model)
    library.save_voice(dataclasses.replace(clone, name=new_name))
    show_done(f"{new_name} is saved with your voices.")
    return new_name
