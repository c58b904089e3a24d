"""Keeps what was typed over a stored text until it is saved, whatever else is clicked meanwhile."""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from studio.widgets.events import Updates, Values

Key = tuple[str, int]
"""What a text belongs to: the name of a chapter or a dataset, and a number in it."""


def browser_note(value: object = None) -> gr.Textbox:
    """Add an unseen box for JSON that says what other widgets show.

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
