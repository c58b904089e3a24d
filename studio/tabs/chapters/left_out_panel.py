"""What a book or a subtitle file has that is not spoken, with the choice to put it back."""

from collections.abc import Sequence
from html import escape
from typing import Any

import gradio as gr

from engine.text.left_out import LeftOut, by_reason, count_words
from engine.text.quoting import counted
from studio.widgets.events import Updates, Values

_MAX_LISTED = 1000  # Different texts of one reason. The shell's --list has all.
_MAX_CHOICE_CHARS = 90


class LeftOutPanel:
    """It is hidden while nothing is left out."""

    def __init__(self, name: str) -> None:
        with gr.Accordion("Left out", open=False, visible=False, elem_id=f"{name}-left-out") as self.frame:
            self.listing = gr.HTML(padding=False, elem_classes="left-out")
            self.reasons = gr.CheckboxGroup([], label="Put back all of a kind")
            self.texts = gr.Dropdown(
                [], value=[], label="Put back single pieces", multiselect=True, allow_custom_value=True
            )
        self.inputs: set[Any] = {self.reasons, self.texts}
        self.outputs: list[Any] = [self.frame, self.listing, self.reasons, self.texts]
        self.changes = [self.reasons.change, self.texts.change]

    def show(self, left_out: Sequence[LeftOut], kept: Values | None = None) -> Updates:
        """List what is left out. Choices in `kept` that still apply stay chosen."""
        groups = {reason: list(dict.fromkeys(texts)) for reason, texts in by_reason(left_out).items()}
        listing = "".join(_listed(reason, texts) for reason, texts in groups.items())
        texts = dict.fromkeys(text for own in groups.values() for text in own[:_MAX_LISTED])
        num_words = sum(count_words(piece.text) for piece in left_out)
        chosen = self.chosen(left_out, kept) if kept else []
        return {
            self.frame: gr.update(label=f"Left out: {counted(num_words, 'word')}", visible=bool(groups)),
            self.listing: listing,
            self.reasons: gr.update(choices=list(groups), value=[x for x in groups if x in chosen]),
            self.texts: gr.update(
                choices=[(x[:_MAX_CHOICE_CHARS], x) for x in texts], value=[x for x in texts if x in chosen]
            ),
        }

    def chosen(self, left_out: Sequence[LeftOut], values: Values) -> list[str]:
        """Return what the user has put back, as far as it is among `left_out`."""
        known = {part for piece in left_out for part in (piece.reason, piece.text)}
        return [wanted for wanted in (*values[self.reasons], *(values[self.texts] or ())) if wanted in known]


def _listed(reason: str, texts: list[str]) -> str:
    items = [*map(escape, texts[:_MAX_LISTED])]
    if len(texts) > _MAX_LISTED:
        items.append(f"and {len(texts) - _MAX_LISTED:,} more, which --list --json shows in the shell")
    rows = "".join(f"<li>{item}</li>" for item in items)
    summary = f"<summary>{escape(reason)} ({len(texts):,})</summary>"
    return f"<details{' open' * (len(texts) <= 5)}>{summary}<ul>{rows}</ul></details>"
