"""Connects the page's events to handlers.

A handler is an act or a view. An act changes the stored thing that it names, and draws nothing that depends on what is
chosen. A view follows it with `after_event`, and draws whatever is chosen by then. So a late answer cannot land on
something else. Acts that use a model run one at a time, ahead of any refining, with a progress bar and Cancel.
"""

import functools
import html
import inspect
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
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

_NO_STATUS: dict[str, Any] = {"show_progress": "hidden", "show_progress_on": []}
QUICK = _NO_STATUS | {"api_visibility": "private", "concurrency_limit": 4, "preprocess": False}
"""Gradio's options for an event that takes no time.

Without `show_progress_on`, each output gets a status. The browser then goes over every widget that has ever had one
whenever any event starts or ends, which takes seconds once a few tabs have been opened.

Gradio's preprocessing refuses a choice that it does not remember offering, as after a restart. A handler knows better.
"""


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
    options = _options(queue)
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
        event.then(showing_errors(handler), inputs, outputs, trigger_mode="always_last", **_options(queue))


def _options(queue: str | None) -> dict[str, Any]:
    return QUICK | {"concurrency_id": queue, "concurrency_limit": 1} if queue else dict(QUICK)


def in_browser(triggers: Sequence[Any], js: str, *, inputs: Any = None, outputs: Any = None) -> None:
    """Run a function in the browser, so that no press can come between the trigger and its effect."""
    gr.on(triggers, None, inputs, outputs, js=js, trigger_mode="multiple", **_NO_STATUS)


def put_browser_first(page: gr.Blocks) -> None:
    """Move the events of `in_browser` to the front. Gradio runs a trigger's in order, and waits for each answer."""
    for number, event in list(page.fns.items()):
        if event.fn is not None:
            page.fns[number] = page.fns.pop(number)


def showing_errors(handler: Handler) -> Handler:
    """Wrap a handler, so that a user's mistake is shown as a sentence and changes no widget."""

    @functools.wraps(handler)
    def guarded(*arguments: Any) -> Any:
        try:
            return handler(*map(_with_paths, arguments))
        except (SwaraError, OSError) as error:
            show_error(error)
        return gr.skip()

    return guarded


def _with_paths(value: Any) -> Any:
    """Replace Gradio's record of each uploaded file with its path, in a widget's value or in `Values`."""
    if isinstance(value, list):
        return list(map(_with_paths, value))
    if isinstance(value, dict):
        return value["path"] if "path" in value else {key: _with_paths(own) for key, own in value.items()}
    return value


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
_LATE_CANCEL_S = 1.0
_Work = tuple[str | None, "SlowWork"]  # An open page, and a kind of its work.
_running: set[_Work] = set()
_cancelled: set[_Work] = set()


def forget_visitor(request: gr.Request) -> None:
    """Stop the work of a visitor who has closed the page."""
    _cancelled.update(work for work in _running.copy() if work[0] == request.session_hash)


class SlowWork:
    """Work that takes its turn at the models. While it runs, its buttons are disabled, and a bar and Cancel show."""

    def __init__(self, kind: str, buttons: Sequence[gr.Button] = ()) -> None:
        self._ended_at = 0.0
        self.buttons: list[Any] = list(buttons)
        with gr.Row(visible=False, equal_height=True) as self.row:
            self.bar = gr.Textbox(show_label=False, interactive=False, max_lines=1, scale=4, elem_classes="working")
            cancel = gr.Button("Cancel", scale=1, min_width=100, elem_classes=f"cancel-{kind}")
        on_event([cancel.click], self._cancel)

    def on(self, triggers: list[Any], handler: Handler, *, inputs: Inputs, outputs: list[Any]) -> Dependency:
        """Call `handler(progress, *inputs)` on each trigger, and return that event.

        The inputs are read at the trigger. A generator's updates are shown as they come. A press that comes meanwhile
        is dropped, whereas the last change is handled afterwards.
        """

        # Gradio fills in the first two parameters, which it finds by their type and their default.
        def run(request: gr.Request, bar: gr.Progress = gr.Progress(), *values: Any) -> Any:  # noqa: B008
            with in_foreground(), self._working(request, bar) as progress:
                return on_model_thread(showing_errors(handler), progress, *values)

        def run_in_steps(request: gr.Request, bar: gr.Progress = gr.Progress(), *values: Any) -> Iterator[Any]:  # noqa: B008
            try:
                with self._working(request, bar) as progress:
                    yield from each_in_foreground(each_on_model_thread(handler(progress, *map(_with_paths, values))))
            except (SwaraError, OSError) as error:
                show_error(error)
                yield gr.skip()

        widgets = [self.row, *self.buttons]
        is_press = all(trigger.event_name in _PRESSES for trigger in triggers)
        in_browser(triggers, self._showing(is_busy=True), outputs=widgets)
        work = gr.on(
            triggers,
            run_in_steps if inspect.isgeneratorfunction(handler) else run,
            inputs,
            outputs,
            api_visibility="private",
            concurrency_id="models",
            show_progress_on=self.bar,
            trigger_mode="once" if is_press else "always_last",
            preprocess=False,
        )
        work.then(None, None, widgets, js=self._showing(is_busy=False), trigger_mode="multiple", **_NO_STATUS)
        return work

    @contextmanager
    def _working(self, request: gr.Request, bar: gr.Progress) -> Iterator[Progress]:
        """Yield a callback that moves the bar, and that stops the work once it is no longer wanted."""
        work = (request.session_hash, self)

        def report(fraction: float, message: str) -> None:
            if work in _cancelled:
                raise Cancelled
            bar(fraction, desc=message)

        _running.add(work)
        try:
            yield report
        finally:
            _running.discard(work)
            _cancelled.discard(work)
            self._ended_at = time.monotonic()

    def _cancel(self, request: gr.Request) -> None:
        """Cancel the work that runs or waits. A press that comes just after the work has ended is for nothing."""
        work = (request.session_hash, self)
        if work in _running or time.monotonic() - self._ended_at > _LATE_CANCEL_S:
            _cancelled.add(work)

    def _showing(self, is_busy: bool) -> str:
        """Return a function for the browser that shows the bar and disables the buttons, or does the opposite."""
        updates = [gr.update(visible=is_busy), *(gr.update(interactive=not is_busy) for _ in self.buttons)]
        return f"() => ({json.dumps(updates if self.buttons else updates[0])})"
