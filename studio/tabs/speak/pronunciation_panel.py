"""The part of the Speak tab where the pronunciation list is edited."""

import json
from typing import Any

import gradio as gr

from engine.text.pronunciation_edits import readable_pronunciations, save_changes
from engine.text.pronunciations import format_pronunciations, load_pronunciations, parse_pronunciations
from studio.widgets.events import Updates, on_event, show_advice, show_done
from studio.widgets.safety.edits import browser_note


class PronunciationPanel:
    """Only what was changed in the box is saved, so what another page or the shell has saved meanwhile stays."""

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
