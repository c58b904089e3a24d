"""A dataset's totals, verdict and plots, as HTML."""

from collections import Counter
from html import escape

from matplotlib.figure import Figure

from engine.corpus.dataset import Dataset
from engine.corpus.summary import DURATION_BIN_S, PITCH_BIN_HZ, Summary, spell_duration, verdict
from engine.drawing import ACCENT, as_image, tone_down
from studio.widgets.markup import notes

_MAX_BARS = 5


def overview(dataset: Dataset, summary: Summary) -> str:
    totals = {
        "usable audio": spell_duration(summary.total_s),
        "clips": f"{summary.num_clips:,}",
        "speakers": f"{len(summary.seconds['speaker']):,}",
        "flagged": f"{summary.num_flagged:,}",
        "excluded": f"{summary.num_excluded:,}",
        "rows left out": f"{summary.num_left_out:,}",
    }
    tiles = "".join(f"<div><b>{value}</b> {name}</div>" for name, value in totals.items())
    synthetic = ["This dataset is synthetic: Swara's starting voices spoke it. It is for trying things out."]
    parts = [
        f'<div class="totals">{tiles}</div>',
        notes([verdict(summary)], "good" if summary.num_usable and not summary.num_unmeasured else "advice"),
        notes(synthetic if dataset.synthetic else []),
    ]
    if summary.total_s:
        charts = [(f"By {key}", _bars(seconds)) for key, seconds in summary.seconds.items()]
        charts.append(("Clip length, s", _histogram(summary.durations, DURATION_BIN_S, "Clip lengths")))
        charts.append(("Pitch, Hz", _histogram(summary.pitches, PITCH_BIN_HZ, "Median pitch of the clips")))
        parts.append(f'<div class="charts">{"".join(f"<div><h3>{t}</h3>{chart}</div>" for t, chart in charts)}</div>')
    return "".join(parts)


def _bars(seconds: Counter[str]) -> str:
    """These are HTML, because a speaker's name may be in any script."""
    bars = seconds.most_common(_MAX_BARS if len(seconds) <= _MAX_BARS else _MAX_BARS - 1)
    if others := len(seconds) - len(bars):
        bars.append((f"{others:,} others", seconds.total() - sum(value for _, value in bars)))
    longest = max(value for _, value in bars)
    return "".join(
        f'<div class="bar" style="--share: {value / longest:.1%}"><span>{escape(name)}</span>'
        f"<span>{spell_duration(value)}</span></div>"
        for name, value in bars
    )


def _histogram(counts: dict[float, int], width: float, description: str) -> str:
    figure = Figure(figsize=(2.6, 1.45), layout="constrained")
    axes = figure.subplots()
    axes.bar(list(counts), list(counts.values()), 0.85 * width, align="edge", color=ACCENT)
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=3)  # type: ignore[call-arg]
    tone_down(axes)
    return as_image(figure, description)
