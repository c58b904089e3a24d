"""A run's curves, as one picture."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.drawing import ACCENT, INK, SECOND, as_image, tone_down
from engine.training.runs.metrics import Record

_MAX_POINTS = 300
_COLUMNS = 3


def curves_picture(records: Sequence[Record]) -> str:
    """The total loss is large, and under it are each part of the loss, the learning rate and the throughput."""
    if not any("loss" in record for record in records):
        return ""
    parts = dict.fromkeys(key for record in records for key in record if key.startswith("loss_"))
    small = {key: f"{key.removeprefix('loss_').capitalize()} loss" for key in parts}
    small |= {"cer": "Character errors"} if any("val_cer" in record for record in records) else {}
    small |= {"lr": "Learning rate", "audio_s_per_s": "Audio, s per s"}
    num_columns = 4 if len(small) % 4 == 0 else _COLUMNS
    num_rows = math.ceil(len(small) / num_columns)
    figure = Figure(figsize=(7.6, 2.2 + 1.25 * num_rows))
    # It is drawn again and again beside a run, and an automatic layout would treble what that takes from the run.
    edge = 0.28 / figure.get_figheight()
    margins = {"left": 0.075, "right": 0.98, "bottom": edge, "top": 1 - edge, "wspace": 0.52, "hspace": 0.5}
    grid = figure.add_gridspec(1 + num_rows, num_columns, height_ratios=[2, *[1] * num_rows], **margins)
    total = figure.add_subplot(grid[0, :])
    _draw(total, records, "loss", "Loss, by step")
    total.legend(frameon=False, fontsize=8, labelcolor=INK)
    for index, (key, title) in enumerate(small.items()):
        _draw(figure.add_subplot(grid[1 + index // num_columns, index % num_columns]), records, key, title)
    return as_image(figure, f"Curves up to step {max(record['step'] for record in records)}")


def growth_stage(num_bytes: int) -> int:
    """Changes when the metrics have grown by about one point of a curve, so that a long run is seldom redrawn."""
    return round(_MAX_POINTS * math.log1p(num_bytes))


def _draw(axes: Axes, records: Sequence[Record], key: str, title: str) -> None:
    for name, label, colour, marker in ((key, "Training", ACCENT, ""), (f"val_{key}", "Held out", SECOND, "o")):
        points = np.array([(record["step"], record[name]) for record in records if name in record])
        if len(points):
            points = np.array([part.mean(axis=0) for part in np.array_split(points, min(len(points), _MAX_POINTS))])
            marker = marker or ("o" if len(points) == 1 else "")
            axes.plot(*points.T, color=colour, label=label, linewidth=1.3, marker=marker, markersize=3)
    tone_down(axes, title=title)
    axes.grid(axis="y", color=INK, alpha=0.2, linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5 if key == "loss" else 2, integer=True))
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.yaxis.set_major_formatter("{x:.3g}")
