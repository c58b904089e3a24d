"""The part of the Voices tab where a voice is chosen for OpenAI's names."""

from typing import Any

import gradio as gr

from engine.text.quoting import in_series
from engine.voices import aliases, library
from studio.widgets.events import Updates, on_event, show_done


class AliasPanel:
    def __init__(self, voice: gr.Radio) -> None:
        with gr.Accordion("Speech clients", open=False):
            about = "Some clients offer only OpenAI's names. One that no voice has gets a starting voice."
            self.names = gr.CheckboxGroup(
                list(aliases.DEFAULTS), label="This voice answers to", info=about, elem_id="aliases"
            )
            save = gr.Button("Save these names", size="md")
        self.outputs: list[Any] = [self.names]
        self.saved = on_event([save.click], _save, inputs=[voice, self.names])

    def show(self, name: str) -> Updates:
        return {self.names: gr.update(label=f"{name} answers to", value=aliases.aliases_of(name))}


def _save(name: str, wanted: list[str]) -> None:
    aliases.set_aliases(library.load_voice(name).name, wanted)
    show_done(
        f"Speech clients that ask for {in_series(wanted)} get {name}." if wanted else f"{name} has no other name."
    )
