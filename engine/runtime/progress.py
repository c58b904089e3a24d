"""How long work reports on itself. A callback cancels the work by raising `Cancelled`."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

Progress = Callable[[float, str], None]
"""Called with the fraction done, from 0 to 1, and what is being done."""

_BAR_STEPS = 1000
_BAR_DELAY_S = 0.5  # Work that ends sooner shows no bar.


def ignore_progress(fraction: float, message: str) -> None:
    """Report to nobody."""


def progress_span(progress: Progress, start: float, end: float) -> Progress:
    """Return a callback that maps one stage's 0 to 1 onto `start` to `end` of the whole."""
    return lambda fraction, message: progress(start + (end - start) * fraction, message)


class ProgressBar:
    """A progress callback that draws a tqdm bar in a terminal or a notebook, and nothing anywhere else."""

    def __init__(self) -> None:
        self.is_visible = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._bar: Any = None

    def __call__(self, fraction: float, message: str) -> None:
        if self.is_visible:
            bar = self._opened()
            bar.set_description_str(message, refresh=False)
            bar.update(round(_BAR_STEPS * min(fraction, 1.0)) - bar.n)

    def write(self, message: str) -> None:
        """Print a line above the bar."""
        if self.is_visible:
            self._opened().write(message, file=sys.stderr)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.n = _BAR_STEPS  # A notebook keeps an unfinished bar on the page.
            self._bar.close()
            self._bar = None

    def _opened(self) -> Any:
        if self._bar is None:
            with warnings.catch_warnings(action="ignore"):  # Without ipywidgets, tqdm warns and draws in text.
                from tqdm.auto import tqdm
            layout = "{percentage:3.0f}%|{bar}| {elapsed} {desc:48}"
            self._bar = tqdm(total=_BAR_STEPS, bar_format=layout, leave=False, miniters=0, delay=_BAR_DELAY_S)
        return self._bar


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
