"""Ties a confirmation tick to one named thing."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gradio as gr

from engine.voices import library
from studio.widgets.events import Updates, Values, in_browser, on_event
from studio.widgets.kept import Note

HOW_TO_REPLACE = "tick the box under the name"


def clear_on(triggers: Sequence[Any], *ticks: gr.Checkbox) -> None:
    """Untick the boxes whenever what they were ticked for gives way to something else."""
    for tick in ticks:
        in_browser(triggers, "() => false", outputs=tick)


class NamedTick:
    """A tick whose label names its target. It confirms only what the label named when the button was pressed."""

    def __init__(self, label: str, **options: Any) -> None:
        self.box = gr.Checkbox(label=label, container=False, **options)
        self._target: Note[object] = Note(Any, None)
        self.inputs: set[Any] = {self.box, self._target.box}
        self.outputs: list[Any] = [self.box, self._target.box]

    def name(self, target: object, label: str, **options: Any) -> Updates:
        return {self.box: gr.update(label=label, **options)} | self._target.write(target)

    def confirms(self, values: Values, target: object) -> bool:
        return bool(values[self.box]) and target is not None and self._target.read(values) == target


class ReplaceTick:
    """Appears under a box while that holds the name of a saved voice, and lets a new voice take its place."""

    def __init__(self, name: gr.Textbox) -> None:
        self._name = name
        self._tick = NamedTick("Replace that voice", visible=False, elem_classes="replace")
        self._find: Callable[[Values], str | None] = lambda values: None
        self.inputs = {name, *self._tick.inputs}

    def connect(self, find: Callable[[Values], str | None], inputs: Iterable[Any] = (), info: str = "") -> None:
        """Have `find` give the saved voice that the box names, if there is one."""
        self._find = find

        def offer(values: Values) -> Updates:
            taken = find(values)
            label = f"Replace the voice “{taken}”" if taken else "Replace that voice"
            return self._tick.name(taken, label, info=info, visible=taken is not None)

        clear_on([self._name.change], self._tick.box)
        triggers = [self._name.change, self._name.blur]
        on_event(triggers, offer, inputs={self._name, *inputs}, outputs=self._tick.outputs, keep_last=True)

    def connect_to_library(self) -> None:
        self.connect(lambda values: library.saved_name(values[self._name] or ""), info="It goes to the bin.")

    def is_wanted(self, values: Values) -> bool:
        return self._tick.confirms(values, self._find(values))
