"""The notes at the top of a tab that name what is damaged there, and what has been mended."""

from collections.abc import Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import SwaraError
from engine.storage.repairs import dismiss_repairs, list_repairs
from engine.upkeep.damage import find_damage
from studio.widgets.events import Updates, after_event, on_event
from studio.widgets.markup import notes

_MAX_NOTES = 10


class DamageNotes:
    def __init__(self, kind: str) -> None:
        self._kind = kind
        with gr.Row(visible=False, equal_height=True) as self._row:
            self._notes = gr.HTML(padding=False, elem_id=f"damage-{kind}", scale=6)
            self._dismiss = gr.Button("Dismiss", size="md", scale=0, min_width=110, elem_classes="aside")

    def connect(self, triggers: Sequence[Any], events: Sequence[Dependency]) -> None:
        """Look for damage on each trigger, and after each event."""
        outputs = [self._row, self._notes, self._dismiss]
        on_event(triggers, self._show, outputs=outputs, keep_last=True)
        dismissed = on_event([self._dismiss.click], lambda: dismiss_repairs(self._kind))
        after_event([*events, dismissed], self._show, outputs=outputs)

    def _show(self) -> Updates:
        try:
            damage = find_damage(self._kind)
        except SwaraError as error:
            damage = [str(error)]
        repairs = list_repairs(self._kind)  # Looking may have mended something.
        return {
            self._row: gr.update(visible=bool(damage or repairs)),
            self._notes: notes(damage, "problem", _MAX_NOTES) + notes(repairs, limit=_MAX_NOTES),
            self._dismiss: gr.update(visible=bool(repairs)),
        }
