"""How the page runs the engine: plain errors, a progress bar, a Cancel button and files to hand back."""

import functools
import html
import inspect
import secrets
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import gradio as gr
from gradio.context import LocalContext

from engine.errors import Cancelled, SwaraError
from engine.runtime.progress import Progress
from studio.demo import visitors

QUICK: dict[str, Any] = {"api_visibility": "private", "show_progress": "hidden", "concurrency_limit": 4}
"""Options for an event that takes no time."""

_cancelled: dict[str | None, set[str]] = {}  # For each visitor, the kinds of work that they have cancelled.


def plain_errors(handler: Callable[..., Any]) -> Callable[..., Any]:
    """Show a user's mistake as a sentence. Gradio would take it for HTML."""

    @functools.wraps(handler)
    def guarded(*arguments: Any) -> Any:
        try:
            return handler(*arguments)
        except SwaraError as error:
            return _explain(error)

    return guarded


def _explain(error: SwaraError) -> Any:
    if isinstance(error, Cancelled):
        gr.Info("Nothing was changed.", title="Cancelled", duration=4)
    else:
        gr.Warning(html.escape(str(error)), title="That did not work", duration=15)
    return gr.skip()


def tell(message: str) -> None:
    gr.Info(html.escape(message), title="Done", duration=5)


def new_folder() -> Path:
    """Return an empty folder, with a name that cannot be guessed, for a file that the page will offer."""
    folder = visitors.scratch_folder() / secrets.token_hex(16)
    folder.mkdir()
    visitors.claim(folder, current_visitor())
    return folder


def current_visitor() -> str | None:
    """Return the demo's name for the browser whose event is being handled."""
    request = LocalContext.request.get(None)
    return dict(request.cookies).get(visitors.COOKIE) if request else None


def address_of(path: Path) -> str:
    """Return where the browser finds a file in such a folder."""
    return f"gradio_api/file={quote(path.as_posix())}"


def forget_visitor(request: gr.Request) -> None:
    """Stop the work of a visitor who has closed the page."""
    _cancelled.pop(request.session_hash, None)


class SlowWork:
    """Work that takes its turn at the models. While it runs, buttons rest, and a bar and Cancel show here."""

    def __init__(self, kind: str, buttons: Sequence[gr.Button] = ()) -> None:
        self.kind, self.buttons = kind, list(buttons)
        with gr.Row(visible=False, equal_height=True) as self.row:
            self.bar = gr.Textbox(show_label=False, interactive=False, max_lines=1, scale=4, elem_classes="working")
            gr.Button("Cancel", scale=1, min_width=100, elem_classes=f"cancel-{kind}").click(self._cancel, **QUICK)

    def on(self, triggers: list[Any], handler: Callable[..., Any], inputs: list[Any], outputs: list[Any]) -> None:
        """Call `handler(progress, *inputs)` on each trigger. A generator's updates are shown as they come."""

        def run(request: gr.Request, bar: gr.Progress = gr.Progress(), *values: Any) -> Any:  # noqa: B008
            return plain_errors(handler)(self._progress(request, bar), *values)

        def run_in_steps(request: gr.Request, bar: gr.Progress = gr.Progress(), *values: Any) -> Iterator[Any]:  # noqa: B008
            try:
                yield from handler(self._progress(request, bar), *values)
            except SwaraError as error:
                yield _explain(error)

        widgets = [self.row, *self.buttons]
        started = gr.on(triggers, self._start, None, widgets, trigger_mode="multiple", **QUICK)
        done = started.then(
            run_in_steps if inspect.isgeneratorfunction(handler) else run,
            inputs,
            outputs,
            api_visibility="private",
            concurrency_id="models",
            show_progress_on=self.bar,
            trigger_mode="always_last",
        )
        for ending in (done.success, done.failure):
            ending(functools.partial(self._show, False), None, widgets, **QUICK)

    def _progress(self, request: gr.Request, bar: gr.Progress) -> Progress:
        def report(fraction: float, message: str) -> None:
            if self.kind in _cancelled.get(request.session_hash, {self.kind}):
                raise Cancelled
            bar(fraction, desc=message)

        return report

    def _start(self, request: gr.Request) -> Any:
        _cancelled.setdefault(request.session_hash, set()).discard(self.kind)
        return self._show(True)

    def _cancel(self, request: gr.Request) -> None:
        _cancelled.setdefault(request.session_hash, set()).add(self.kind)

    def _show(self, busy: bool) -> list[Any]:
        return [gr.update(visible=busy), *(gr.update(interactive=not busy) for _ in self.buttons)]
