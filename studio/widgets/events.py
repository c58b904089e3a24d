"""Connects the page's events to handlers that take no time. `work.py` does the same for those that use a model."""

import functools
import html
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import Cancelled, SwaraError, file_error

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
