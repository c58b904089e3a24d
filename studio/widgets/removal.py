"""The one way to delete something in the page: a tick that names it, and a button."""

from collections.abc import Callable
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import SwaraError
from studio.widgets.events import Updates, on_event, show_done


class RemovalPanel:
    """Deletes what `chooser` holds. The tick belongs to that one thing, and goes when another is chosen."""

    def __init__(self, noun: str, chooser: Any, name_of: Callable[[Any], str] = str) -> None:
        self._noun = noun
        self._chooser = chooser
        self._name_of = name_of
        with gr.Row(equal_height=True, visible=False, elem_classes="removal") as self.row:
            self._sure = gr.Checkbox(label=f"I want to delete this {noun}", container=False, scale=3)
            self._button = gr.Button(f"Delete {noun}", variant="stop", size="md", min_width=150)
        self._named = gr.State(None)  # What the tick's label names.

    def connect(self, remove: Callable[[Any], object], warn: Callable[[Any], str] | None = None) -> Dependency:
        """Have the button call `remove`, and return that event. `warn` says what depends on a thing, if anything."""

        def name_target(target: Any) -> Updates:
            if target is None:
                return {self._named: None}
            label = f"I want to delete the {self._noun} “{self._name_of(target)}”"
            return {self._named: target, self._sure: gr.update(label=label, info=warn(target) if warn else "")}

        def confirm(target: Any, named: Any, is_sure: bool) -> bool:
            if not is_sure or target is None or target != named:
                raise SwaraError(f"Tick the box to confirm that you want to delete this {self._noun}.")
            name = self._name_of(target)
            remove(target)
            show_done(f"{name} is deleted.")
            return False

        # In the browser, so that no press can come between the choice and the loss of the tick.
        self._chooser.change(None, None, self._sure, js="() => false")
        naming = [self._chooser.change, self._sure.input]
        on_event(naming, name_target, inputs=[self._chooser], outputs=[self._named, self._sure], keep_last=True)
        inputs = [self._chooser, self._named, self._sure]
        return on_event([self._button.click], confirm, inputs=inputs, outputs=[self._sure])
