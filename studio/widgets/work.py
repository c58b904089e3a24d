"""Runs handlers that use a model: one at a time, ahead of any refining, with a progress bar and a Cancel button."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import Cancelled, SwaraError
from engine.jobs.scheduling import each_in_foreground, in_foreground
from engine.runtime.model_thread import each_on_model_thread, on_model_thread
from engine.runtime.progress import Progress
from studio.widgets.events import (
    QUICK,
    Handler,
    Inputs,
    Updates,
    needs_preprocessing,
    on_event,
    show_error,
    showing_errors,
)

_PRESSES = ("click", "submit")
# For each open page, the kinds of work that its visitor has cancelled. A page that is missing has been closed.
_cancelled: dict[str | None, set[str]] = {}


def forget_visitor(request: gr.Request) -> None:
    """Stop the work of a visitor who has closed the page."""
    _cancelled.pop(request.session_hash, None)


class SlowWork:
    """Work that takes its turn at the models. While it runs, its buttons are disabled, and a bar and Cancel show."""

    def __init__(self, kind: str, buttons: Sequence[gr.Button] = ()) -> None:
        self.kind = kind
        self.buttons = list(buttons)
        with gr.Row(visible=False, equal_height=True) as self.row:
            self.bar = gr.Textbox(show_label=False, interactive=False, max_lines=1, scale=4, elem_classes="working")
            cancel = gr.Button("Cancel", scale=1, min_width=100, elem_classes=f"cancel-{kind}")
        on_event([cancel.click], self._cancel)

    def on(self, triggers: list[Any], handler: Handler, *, inputs: Inputs, outputs: list[Any]) -> Dependency:
        """Call `handler(progress, *inputs)` on each trigger, and return that event.

        A generator's updates are shown as they come. A press that comes meanwhile is dropped, whereas the last change
        is handled afterwards.
        """

        # Gradio fills in the first two parameters, which it finds by their type and their default.
        def run(request: gr.Request, bar: gr.Progress = gr.Progress(), *values: Any) -> Any:  # noqa: B008
            with in_foreground():
                return on_model_thread(showing_errors(handler), self._progress(request, bar), *values)

        def run_in_steps(request: gr.Request, bar: gr.Progress = gr.Progress(), *values: Any) -> Iterator[Any]:  # noqa: B008
            try:
                yield from each_in_foreground(each_on_model_thread(handler(self._progress(request, bar), *values)))
            except (SwaraError, OSError) as error:
                show_error(error)
                yield gr.skip()

        widgets = [self.row, *self.buttons]
        is_press = all(trigger.event_name in _PRESSES for trigger in triggers)
        started = gr.on(
            triggers, self._start, outputs=widgets, trigger_mode="once" if is_press else "multiple", **QUICK
        )
        ended = started.then(
            run_in_steps if inspect.isgeneratorfunction(handler) else run,
            inputs,
            outputs,
            api_visibility="private",
            concurrency_id="models",
            show_progress_on=self.bar,
            trigger_mode="once" if is_press else "always_last",
            preprocess=needs_preprocessing(inputs),
        )
        ended.success(lambda: self._show(is_busy=False), outputs=widgets, **QUICK)
        ended.failure(lambda: self._show(is_busy=False), outputs=widgets, **QUICK)
        return ended

    def _progress(self, request: gr.Request, bar: gr.Progress) -> Progress:
        """Return a callback that moves the bar, and that stops the work once it is no longer wanted."""

        def report(fraction: float, message: str) -> None:
            cancelled = _cancelled.get(request.session_hash)
            if cancelled is None or self.kind in cancelled:
                raise Cancelled
            bar(fraction, desc=message)

        return report

    def _start(self, request: gr.Request) -> Updates:
        _cancelled.setdefault(request.session_hash, set()).discard(self.kind)
        return self._show(is_busy=True)

    def _cancel(self, request: gr.Request) -> None:
        _cancelled.setdefault(request.session_hash, set()).add(self.kind)

    def _show(self, is_busy: bool) -> Updates:
        buttons = {button: gr.update(interactive=not is_busy) for button in self.buttons}
        return buttons | {self.row: gr.update(visible=is_busy)}
