"""The one way to delete something in the page: a tick that names it, a button, and a bin to get it back from."""

from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import SwaraError
from engine.storage.bin import KEPT_DAYS, delete_for_good, find_in_bin, list_bin
from engine.upkeep.moving import restore
from studio.widgets.choices import kept_or_first, values_of
from studio.widgets.events import Updates, Values, after_event, on_event, show_done
from studio.widgets.markup import notes
from studio.widgets.safety.ticks import NamedTick, clear_on


class RemovalPanel:
    """Deletes what `chooser` holds. The tab shows `row` while that can be deleted, and the bin shows itself."""

    def __init__(
        self,
        kind: str,
        chooser: Any,
        name_of: Callable[[Any], str] = str,
        noun: str = "",
        noun_of: Callable[[Any], str] | None = None,
    ) -> None:
        """`noun` is what the page calls the kind, and `noun_of` what it calls one of them, where those differ."""
        self._noun = noun = noun or kind
        self._noun_of = noun_of or (lambda target: noun)
        self._chooser = chooser
        self._name_of = name_of
        with gr.Column(visible=False, elem_id=f"delete-{kind}", elem_classes="removal") as self.row:
            self._needs = gr.HTML(padding=False, elem_classes="status")
            with gr.Row(equal_height=True):
                self._tick = NamedTick(f"I want to delete this {noun}", scale=3)
                self._button = gr.Button(f"Delete {noun}", variant="stop", size="md", min_width=150)
        self._bin = _BinPanel(kind, noun)

    def connect(
        self, tab: gr.Tab, remove: Callable[[Any], object], needs_of: Callable[[Any], Sequence[str]] | None = None
    ) -> list[Dependency]:
        """Have the button call `remove`. Return the events after which the tab must list its things again.

        `needs_of` says what depends on a thing.
        """

        def name_target(target: Any) -> Updates:
            try:
                name = "" if target is None else self._name_of(target)
                needs = needs_of(target) if needs_of and name else []
            except SwaraError:  # It has just gone.
                return {self._needs: ""}
            noun = self._noun_of(target) if name else self._noun
            label = f"I want to delete the {noun} “{name}”"
            return self._tick.name(target, label) | {self._needs: notes(needs), self._button: f"Delete {noun}"}

        def confirm(values: Values) -> bool:
            target = values[self._chooser]
            if not self._tick.confirms(values, target):
                raise SwaraError(f"Tick the box to confirm that you want to delete this {self._noun}.")
            name = self._name_of(target)
            remove(target)
            show_done(f"{name} is in the bin, where it can be restored for {KEPT_DAYS} days.")
            return False

        clear_on([self._chooser.change], self._tick.box)
        naming = [tab.select, self._chooser.change, self._tick.box.input]
        named = [self._needs, self._button, *self._tick.outputs]
        on_event(naming, name_target, inputs=[self._chooser], outputs=named, keep_last=True)
        inputs = {self._chooser, *self._tick.inputs}
        deleted = on_event([self._button.click], confirm, inputs=inputs, outputs=[self._tick.box])
        return [deleted, self._bin.connect(tab, deleted)]


class _BinPanel:
    """The deleted things of one kind."""

    def __init__(self, kind: str, noun: str) -> None:
        self._kind = kind
        with gr.Accordion("Bin", open=False, visible=False, elem_id=f"bin-{kind}") as self._accordion:
            with gr.Row(equal_height=True):
                self._choice = gr.Dropdown([], label=f"Deleted {noun}s", container=False, filterable=False, scale=3)
                self._restore = gr.Button("Restore", size="md", min_width=150)
            with gr.Row(equal_height=True):
                self._tick = NamedTick("I want to erase it for good", scale=3)
                self._erase = gr.Button("Erase for good", variant="stop", size="md", min_width=150)

    def connect(self, tab: gr.Tab, deleted: Dependency) -> Dependency:
        """Keep the list current, and return the event that restores something."""
        shown = [self._accordion, self._choice]
        on_event([tab.select], self._show, inputs=[self._choice], outputs=shown)
        after_event([deleted], lambda: self._show(None), outputs=shown)
        clear_on([self._choice.change], self._tick.box)
        naming = [self._choice.change, self._tick.box.input]
        on_event(naming, self._name_choice, inputs=[self._choice], outputs=self._tick.outputs, keep_last=True)
        on_event([self._erase.click], self._erase_choice, inputs={self._choice, *self._tick.inputs}, outputs=shown)
        return on_event([self._restore.click], self._restore_choice, inputs=[self._choice], outputs=shown)

    def _show(self, key: str | None) -> Updates:
        choices = [(binned.describe(), binned.key) for binned in list_bin(self._kind)]
        return {
            self._accordion: gr.update(label=f"Bin ({len(choices):,})", visible=bool(choices)),
            self._choice: gr.update(choices=choices, value=kept_or_first(key, values_of(choices))),
        }

    def _name_choice(self, key: str | None) -> Updates:
        name = next((binned.name for binned in list_bin(self._kind) if binned.key == key), "")
        return self._tick.name(key, f"I want to erase “{name}” for good")

    def _restore_choice(self, key: str | None) -> Updates:
        show_done(f"{restore(find_in_bin(key))} is restored.")
        return self._show(None)

    def _erase_choice(self, values: Values) -> Updates:
        binned = find_in_bin(values[self._choice])
        if not self._tick.confirms(values, binned.key):
            raise SwaraError(f"Tick the box to confirm that you want to erase {binned.name} for good.")
        delete_for_good(binned)
        show_done(f"{binned.name} is erased.")
        return self._show(None)
