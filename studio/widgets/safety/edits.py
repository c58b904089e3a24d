"""Keeps unsaved edits of a stored text, whatever else is clicked, and ties a confirmation tick to one named thing."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import gradio as gr

from engine.voices import library
from studio.widgets.events import Updates, Values, in_browser, on_event

Key = tuple[str, int]
"""What a text belongs to: the name of a chapter or a dataset, and a number in it."""

HOW_TO_REPLACE = "tick the box under the name"


def browser_note(value: object = None) -> gr.Textbox:
    """Add a hidden box that keeps JSON state in the browser, to say what other widgets show.

    A `gr.State` would not do. It changes on the server at once, so a second event could pair it with older values.
    """
    return gr.Textbox(json.dumps(value), visible="hidden", container=False, elem_classes="unseen")


class EditedBoxes:
    """Text boxes that show one item after another. A handler that fills them has `inputs` and `outputs`."""

    def __init__(self, boxes: Sequence[gr.Textbox]) -> None:
        self._boxes = list(boxes)
        self._shown = browser_note()  # The item's key, and what it held when the boxes were filled.
        self._unsaved = gr.State({})
        self.inputs: set[Any] = {self._shown, self._unsaved, *boxes}
        self.outputs: list[Any] = [self._shown, *boxes]

    def shown_key(self, values: Values) -> Key | None:
        shown = json.loads(values[self._shown])
        return (shown[0][0], shown[0][1]) if shown else None

    def show(self, key: Key, stored: Sequence[str], values: Values) -> Updates:
        """Fill the boxes with an item's stored texts, or with what was typed over them and not yet saved."""
        note = json.dumps([key, stored])
        if note == values[self._shown]:
            return {self._shown: note}  # The user may be typing.
        unsaved: dict[Key, list[str]] = values[self._unsaved]
        if shown_key := self.shown_key(values):
            unsaved.pop(shown_key, None)
            if self._typed(values) != json.loads(values[self._shown])[1]:
                unsaved[shown_key] = self._typed(values)
        return dict(zip(self._boxes, unsaved.get(key, stored), strict=True)) | {self._shown: note}

    def mark_saved(self, values: Values) -> None:
        """Note in `values` that what the boxes hold has been stored."""
        if key := self.shown_key(values):
            values[self._unsaved].pop(key, None)
            values[self._shown] = json.dumps([key, self._typed(values)])

    def _typed(self, values: Values) -> list[str]:
        return [values[box] or "" for box in self._boxes]


def clear_on(triggers: Sequence[Any], *ticks: gr.Checkbox) -> None:
    """Untick the boxes whenever what they were ticked for gives way to something else."""
    for tick in ticks:
        in_browser(triggers, "() => false", outputs=tick)


class NamedTick:
    """A tick whose label names its target. It confirms only what the label named when the button was pressed."""

    def __init__(self, label: str, **options: Any) -> None:
        self.box = gr.Checkbox(label=label, container=False, **options)
        self._target = browser_note()
        self.inputs: set[Any] = {self.box, self._target}
        self.outputs: list[Any] = [self.box, self._target]

    def name(self, target: object, label: str, **options: Any) -> Updates:
        return {self.box: gr.update(label=label, **options), self._target: json.dumps(target)}

    def confirms(self, values: Values, target: object) -> bool:
        return bool(values[self.box]) and target is not None and values[self._target] == json.dumps(target)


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
