"""How long work reports on itself. A callback cancels the work by raising `Cancelled`."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done, from 0 to 1, and what is being done."""


def ignore_progress(fraction: float, message: str) -> None:
    """Report to nobody."""


def progress_span(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps one stage's 0 to 1 onto `start` to `end` of the whole."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)
