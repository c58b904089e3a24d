"""How long work reports on itself. A callback cancels the work by raising `Cancelled`."""

import time
from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done, from 0 to 1, and what is being done."""


def ignore_progress(fraction: float, message: str) -> None:
    """Report to nobody."""


def progress_span(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps one stage's 0 to 1 onto `start` to `end` of the whole."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)


class Forecast:
    """Says how long work will still take, from its pace so far. The first step, which loads things, is not timed."""

    def __init__(self, amount: float) -> None:
        self._left = amount
        self._done = 0.0
        self._started_at: float | None = None

    def advance(self, amount: float) -> None:
        """Note that a step of this size is done."""
        self._left -= amount
        if self._started_at is None:
            self._started_at = time.monotonic()
        else:
            self._done += amount

    def added_to(self, message: str) -> str:
        """Return a message with the time that is left, once that is known."""
        if self._started_at is None or not self._done:
            return message
        left_s = self._left * (time.monotonic() - self._started_at) / self._done
        return f"{message}, {rough_duration(left_s)} left"


def rough_duration(duration_s: float) -> str:
    """Return "under a minute", "about 12 min" or "about 2 h 5 min"."""
    if duration_s < 60:
        return "under a minute"
    hours, minutes = divmod(round(duration_s / 60), 60)
    return f"about {hours} h {minutes} min" if hours else f"about {minutes} min"
