"""A run's curves, as one picture."""

import functools
import json
import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.drawing import ACCENT, INK, PHONE_INCHES, SECOND, as_picture, tone_down
from engine.training.runs.metrics import Record

_MAX_POINTS = 300


def curves_picture(records: Sequence[Record]) -> str:
    """Draw the total loss large, and under it each part of the loss, the learning rate and the throughput."""
    if not any("loss" in record for record in records):
        return ""
    return _drawn(json.dumps(records))


@functools.lru_cache(maxsize=4)  # Opening the tab again, or going back to a run, draws nothing.
def _drawn(records_json: str) -> str:
    records = json.loads(records_json)
    titles = _small_plot_titles(records)
    wide = _figure(records, titles, 7.6, num_columns=4 if len(titles) % 4 == 0 else 3)
    narrow = _figure(records, titles, PHONE_INCHES, num_columns=2)
    last_step = max(record["step"] for record in records)
    return as_picture(wide, narrow, f"Curves up to step {last_step}")


def _figure(records: Sequence[Record], titles: dict[str, str], width: float, num_columns: int) -> Figure:
    num_rows = math.ceil(len(titles) / num_columns)
    figure = Figure(figsize=(width, 2.2 + 1.25 * num_rows))
    # It is drawn again and again beside a run, and an automatic layout would treble what that takes from the run.
    edge = 0.28 / figure.get_figheight()
    margins = {"left": 0.57 / width, "right": 0.97, "bottom": edge, "top": 1 - edge, "wspace": 0.6, "hspace": 0.5}
    grid = figure.add_gridspec(1 + num_rows, num_columns, height_ratios=[2] + [1] * num_rows, **margins)

    total = figure.add_subplot(grid[0, :])
    _draw(total, records, "loss", "Loss, by step")
    total.legend(frameon=False, fontsize=8, labelcolor=INK)
    for index, (key, title) in enumerate(titles.items()):
        row, column = divmod(index, num_columns)
        _draw(figure.add_subplot(grid[1 + row, column]), records, key, title)
    return figure


def growth_stage(num_bytes: int) -> int:
    """Return a number that changes when the metrics grow by about a point of a curve, so a long run is seldom drawn."""
    return round(_MAX_POINTS * math.log1p(num_bytes))


def _small_plot_titles(records: Sequence[Record]) -> dict[str, str]:
    """Return the title of each small plot, by the key of its metric."""
    titles = {}
    for record in records:
        for key in record:
            if key.startswith("loss_") and key not in titles:
                titles[key] = f"{key.removeprefix('loss_').capitalize()} loss"
    if any("val_cer" in record for record in records):
        titles["cer"] = "Character errors"
    titles["lr"] = "Learning rate"
    titles["audio_s_per_s"] = "Audio, s per s"
    return titles


def _draw(axes: Axes, records: Sequence[Record], key: str, title: str) -> None:
    training = _points(records, key)
    if len(training):
        marker = "o" if len(training) == 1 else ""  # One point makes no line.
        axes.plot(*training.T, color=ACCENT, label="Training", linewidth=1.3, marker=marker, markersize=3)
    held_out = _points(records, f"val_{key}")
    if len(held_out):
        axes.plot(*held_out.T, color=SECOND, label="Held out", linewidth=1.3, marker="o", markersize=3)
    tone_down(axes, title=title)
    axes.grid(axis="y", color=INK, alpha=0.2, linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5 if key == "loss" else 2, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:.3g}")
    if key == "cer":
        axes.set_ylim(bottom=0)


def _points(records: Sequence[Record], key: str) -> np.ndarray:
    """Return a metric's steps and values, as (points, 2). In a long run each point is the mean of its neighbours."""
    points = np.array([(record["step"], record[key]) for record in records if key in record])
    if len(points) <= _MAX_POINTS:
        return points
    return np.array([group.mean(axis=0) for group in np.array_split(points, _MAX_POINTS)])
