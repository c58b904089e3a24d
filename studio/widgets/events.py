"""Connects the page's events to handlers.

Those that use a model run one at a time, ahead of any refining, with a progress bar and a Cancel button.
"""

import functools
import html
import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import Cancelled, SwaraError, file_error
from engine.jobs.scheduling import each_in_foreground, in_foreground
from engine.runtime.model_thread import each_on_model_thread, on_model_thread
from engine.runtime.progress import Progress

Handler = Callable[..., Any]

Inputs = list[Any] | set[Any] | None
"""A handler gets a list's values as its arguments, and a set's as one argument, of the type `Values`."""

Values = dict[Any, Any]
"""What each widget holds, by widget."""

Updates = dict[Any, Any]
"""A new value or a `gr.update` for each widget that changes, by widget."""

QUICK: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "show_progress_on": [],
    "concurrency_limit": 4,
}
"""Gradio's options for an event that takes no time.

Without `show_progress_on`, each output gets a status. The browser then goes over every widget that has ever had one
whenever any event starts or ends, which takes seconds once a few tabs have been opened.
"""

_PLAIN_WIDGETS = (gr.Dropdown, gr.Radio, gr.CheckboxGroup, gr.Checkbox, gr.Textbox, gr.Button, gr.State)


def on_event(
    triggers: Sequence[Any],
    handler: Handler,
    *,
    inputs: Inputs = None,
    outputs: list[Any] | None = None,
    queue: str | None = None,
    keep_last: bool = False,
    scroll_to_output: bool = False,
) -> Dependency:
    """Call `handler` on any of the triggers, and show a SwaraError that it raises as a message.

    Handlers that name the same `queue` run one at a time. With `keep_last`, the last trigger that comes while the
    handler runs is handled afterwards, where Gradio would drop it.
    """
    options = _options(inputs, queue)
    if scroll_to_output:  # It is the status that scrolls.
        options.update(scroll_to_output=True, show_progress_on=None)
    if keep_last:
        options.update(trigger_mode="always_last")
    return gr.on(triggers, showing_errors(handler), inputs, outputs, **options)


def after_event(
    events: Sequence[Dependency],
    handler: Handler,
    *,
    inputs: Inputs = None,
    outputs: list[Any] | None = None,
    queue: str | None = None,
) -> None:
    """Call `handler` whenever one of the events has ended. If it is still at work from before, it runs again."""
    for event in events:
        event.then(showing_errors(handler), inputs, outputs, trigger_mode="always_last", **_options(inputs, queue))


def _options(inputs: Inputs, queue: str | None) -> dict[str, Any]:
    options = dict(QUICK, preprocess=needs_preprocessing(inputs))
    if queue:
        options.update(concurrency_id=queue, concurrency_limit=1)
    return options


def needs_preprocessing(inputs: Inputs) -> bool:
    """Return whether any input is more than text or a tick.

    Gradio's preprocessing refuses, in its own words, a choice that has just left its list. A handler knows better.
    """
    return not all(isinstance(widget, _PLAIN_WIDGETS) for widget in inputs or ())


def in_browser(triggers: Sequence[Any], js: str, *, inputs: Any = None, outputs: Any = None) -> None:
    """Run a function in the browser, so that no press can come between the trigger and its effect."""
    gr.on(triggers, None, inputs, outputs, js=js)


def showing_errors(handler: Handler) -> Handler:
    """Wrap a handler, so that a user's mistake is shown as a sentence and changes no widget."""

    @functools.wraps(handler)
    def guarded(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except (SwaraError, OSError) as error:
            show_error(error)
        return gr.skip()

    return guarded


def show_error(error: SwaraError | OSError) -> None:
    """Show an error in a corner of the page. It is escaped, because Gradio would take it for HTML."""
    if isinstance(error, Cancelled):
        gr.Info("Nothing was changed.", title="Cancelled", duration=4)
    else:
        message = str(file_error(error) if isinstance(error, OSError) else error)
        gr.Warning(html.escape(message), title="That did not work", duration=15)


def show_advice(message: str) -> None:
    """Give advice in a corner of the page."""
    gr.Warning(html.escape(message), title="Advice", duration=15)


def show_done(message: str) -> None:
    """Say in a corner of the page that something has been done."""
    gr.Info(html.escape(message), title="Done", duration=5)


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
