"""The chart of a comparison's scores against training steps."""

import math
from collections import defaultdict
from collections.abc import Sequence
from html import escape

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from engine.drawing import ACCENT, INK, PHONE_INCHES, SECOND, as_picture, tone_down
from engine.evaluation.scores import LABELS, Evaluation, Scores
from engine.evaluation.systems import System

_MEASURES = ("wer", "similarity", "dnsmos", "distill_mos", "pitch_error_semitones")
_LEAST_TOP = {"wer": 0.05, "pitch_error_semitones": 1.0}  # Of the axis of a measure that cannot be negative.
_COLOURS = (ACCENT, SECOND, "#16a34a", "#a855f7")

RunScores = list[tuple[int, Scores]]
"""The step and the scores of each of a run's checkpoints."""


def scores_by_step(systems: Sequence[System], evaluation: Evaluation) -> str:
    """Draw a line for each run, between the base and the real recordings, and return it as HTML.

    There is no chart unless some run has several checkpoints here.
    """
    runs: dict[str, RunScores] = defaultdict(list)
    anchors: list[tuple[Scores, str]] = []  # Each with its line's style.
    if evaluation.recordings:
        anchors.append((evaluation.recordings, "--"))
    for system, scores in zip(systems, evaluation.systems, strict=True):
        if system.kind == "checkpoint":
            runs[system.run].append((system.step, scores))
        elif system.is_base:
            anchors.append((scores, ":"))
    if not any(len(checkpoints) > 1 for checkpoints in runs.values()):
        return ""

    colours = {run: _COLOURS[index % len(_COLOURS)] for index, run in enumerate(runs)}
    measures = [measure for measure in _MEASURES if _is_measured(measure, evaluation)]

    def draw(width: float, row_height: float, num_columns: int) -> Figure:
        num_rows = math.ceil(len(measures) / num_columns)
        figure = Figure(figsize=(width, row_height * num_rows), layout="constrained")
        for place, measure in enumerate(measures, start=1):
            axes = figure.add_subplot(num_rows, num_columns, place)
            for run, checkpoints in runs.items():
                _plot_run(axes, measure, checkpoints, colours[run])
            _finish_axes(axes, measure, anchors)
        return figure

    # The legend is HTML, because matplotlib's font lacks scripts that a run's name may be in.
    legend = "".join(f'<b style="color:{colour}">{escape(run)}</b>. ' for run, colour in colours.items())
    caption = f"<p><small>By training step. {legend}Dashes: the real recordings. Dots: the base.</small></p>"
    return as_picture(draw(10, 2.3, len(measures)), draw(PHONE_INCHES, 1.5, 2), "Scores by step") + caption


def _finish_axes(axes: Axes, measure: str, anchors: list[tuple[Scores, str]]) -> None:
    for scores, line_style in anchors:
        value = scores.values.get(measure)
        if value is not None:
            axes.axhline(value, color=INK, linestyle=line_style, linewidth=1, clip_on=False)
    tone_down(axes, title=LABELS[measure])
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    if measure in _LEAST_TOP:
        axes.set_ylim(0, max(axes.get_ylim()[1], _LEAST_TOP[measure]))
    if measure == "wer":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _is_measured(measure: str, evaluation: Evaluation) -> bool:
    return any(scores.values.get(measure) is not None for scores in evaluation.systems)


def _plot_run(axes: Axes, measure: str, checkpoints: RunScores, colour: str) -> None:
    points = []
    for step, scores in checkpoints:
        value = scores.values.get(measure)
        if value is not None:
            points.append((step, value))
    if points:
        steps, values = zip(*sorted(points), strict=True)
        axes.plot(steps, values, marker="o", markersize=4, color=colour, clip_on=False)
