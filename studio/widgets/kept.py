"""Keeps the page's state in the browser, so that it outlives a reload, a lost connection and the server.

The server remembers nothing about an open page. What a handler needs is in a widget or a `Note`, and whatever the
server caches can be made again from those. `studio/static/kept.js` stores and restores the widgets of `keep`.
"""

import dataclasses
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

import gradio as gr

from engine.errors import SwaraError
from engine.storage.stored_json import parse_json
from studio.widgets.events import Updates, Values, in_browser

T = TypeVar("T")

Key = tuple[str, int, str]
"""What a text belongs to: the name of a book, a reading or a dataset, a number in it, and a mark against namesakes."""

_MAX_EDITED = 300


class Note(Generic[T]):
    """A value that the page holds as JSON in a hidden box. Handlers list `box` among their inputs and outputs."""

    def __init__(self, shape: Any, default: T) -> None:
        self._shape = shape
        self._default = default
        self.box = gr.Textbox(_as_json(default), visible="hidden", container=False, elem_classes="unseen")

    def read(self, values: Values) -> T:
        """Return the value. One that an earlier Swara kept in another shape gives the default."""
        with suppress(SwaraError, TypeError):
            value: T = parse_json(self._shape, values[self.box], "The note", version=None)
            return value
        return self._default

    def write(self, value: T) -> Updates:
        return {self.box: _as_json(value)}


def _as_json(value: object) -> str:
    return json.dumps(value, default=dataclasses.asdict, ensure_ascii=False, separators=(",", ":"))


def keep(group: str, **widgets: Any) -> None:
    """Have the browser store some widgets' values together whenever one changes, and start the page with them."""
    boxes = [widget.box if isinstance(widget, Note) else widget for widget in widgets.values()]
    for name, box in zip(widgets, boxes, strict=True):
        box.elem_classes = [*(box.elem_classes or []), f"kept--{group}--{name}"]
    js = f"(...values) => swaraKeep({json.dumps(group)}, {json.dumps(list(widgets))}, values)"
    in_browser([box.change for box in boxes], js, inputs=boxes)


class Filler:
    """Lets a handler fill a box, unless the user has typed there since it was called.

    `noted` is a note about what the box holds, which changes at the same moment or not at all.
    """

    def __init__(self, box: gr.Textbox, noted: Note[Any] | None = None) -> None:
        self._box = box
        self._offer: Note[list[str] | None] = Note(list[str] | None, None)
        self.output = self._offer.box
        filled = [box, noted.box] if noted else [box]
        js = f"""(offer, typed) => {{
            const [before, ...texts] = JSON.parse(offer) ?? [];
            const unchanged = Array({len(filled)}).fill({{__type__: "update"}});
            return ["null", ...(before === (typed ?? "") ? texts.slice(0, {len(filled)}) : unchanged)];
        }}"""
        in_browser([self.output.change], js, inputs=[self.output, box], outputs=[self.output, *filled])

    def fill(self, text: str, values: Values, noted: object = None) -> Updates:
        return self._offer.write([values[self._box] or "", text, _as_json(noted)])


class EditedBoxes:
    """Text boxes that show one item after another, and keep what is typed over each until it is saved.

    A handler only says which item is shown. The browser fills the boxes, so no answer can replace what was typed.
    """

    def __init__(self, group: str, boxes: Sequence[gr.Textbox]) -> None:
        self._boxes = list(boxes)
        self.shown: Note[tuple[Key, list[str]] | None] = Note(tuple[Key, list[str]] | None, None)
        self._edited: Note[list[tuple[Key, list[str]]]] = Note(list[tuple[Key, list[str]]], [])
        self.saved: Note[tuple[Key, list[str]] | None] = Note(tuple[Key, list[str]] | None, None)
        shown, edited, saved = self.shown.box, self._edited.box, self.saved.box
        self.inputs: set[Any] = {shown, edited, *boxes}
        keep(group, shown=shown, edited=edited, **{f"box{number}": box for number, box in enumerate(boxes)})
        same = "const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);"
        typing = f"""(shown, edited, ...typed) => {{ {same}
            const [key, stored] = JSON.parse(shown) ?? [];
            const others = JSON.parse(edited).filter(([other]) => !same(other, key)).slice(-{_MAX_EDITED});
            typed = typed.slice(0, {len(boxes)}).map((text) => text ?? "");
            return JSON.stringify(!key || same(typed, stored) ? others : [...others, [key, typed]]);
        }}"""
        in_browser([box.change for box in boxes], typing, inputs=[shown, edited, *boxes], outputs=edited)
        filling = f"""(shown, edited) => {{ {same}
            const [key, stored] = JSON.parse(shown) ?? [null, {json.dumps([""] * len(boxes))}];
            const texts = JSON.parse(edited).find(([other]) => same(other, key))?.[1] ?? stored;
            return {"texts" if len(boxes) > 1 else "texts[0]"};
        }}"""
        in_browser([shown.change], filling, inputs=[shown, edited], outputs=self._boxes)
        forgetting = f"""(saved, edited) => {{ {same}
            return ["null", JSON.stringify(JSON.parse(edited).filter((edit) => !same(edit, JSON.parse(saved))))];
        }}"""
        in_browser([saved.change], forgetting, inputs=[saved, edited], outputs=[saved, edited])

    def shown_key(self, values: Values) -> Key | None:
        """Return the item that is in the boxes. An act on their texts is on this, whatever has been chosen since."""
        shown = self.shown.read(values)
        return shown[0] if shown else None

    def show(self, key: Key, stored: Sequence[str], values: Values) -> Updates:
        """Put an item in the boxes, with its stored texts."""
        return {} if self.shown.read(values) == (key, list(stored)) else self.shown.write((key, list(stored)))

    def typed(self, values: Values) -> list[str]:
        return [values[box] or "" for box in self._boxes]

    def edited(self, values: Values) -> dict[Key, list[str]]:
        """Return what has been typed over each item, and not saved."""
        return dict(self._edited.read(values))

    def mark_saved(self, values: Values) -> Updates:
        """Return the update of `saved` that says that what the boxes held has been stored."""
        key = self.shown_key(values)
        return self.saved.write((key, self.typed(values)) if key else None)
