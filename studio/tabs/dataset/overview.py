"""A dataset's totals, verdict and plots, as HTML."""

from collections import Counter
from html import escape

from matplotlib.figure import Figure

from engine.corpus.dataset import Dataset
from engine.corpus.summary import DURATION_BIN_S, PITCH_BIN_HZ, Summary, spell_duration, verdict
from engine.drawing import ACCENT, as_image, tone_down
from engine.text.quoting import counted
from studio.widgets.markup import notes

_MAX_BARS = 5
_SYNTHETIC = "This dataset is synthetic: Swara's starting voices spoke it. It is for trying things out."


def overview(dataset: Dataset, summary: Summary) -> str:
    is_ready = summary.num_usable > 0 and not summary.num_unmeasured
    parts = [_totals(summary), notes([verdict(summary)], "good" if is_ready else "advice")]
    if dataset.synthetic:
        parts.append(notes([_SYNTHETIC]))
    if summary.total_s:
        parts.append(_charts(summary))
    return "".join(parts)


def _totals(summary: Summary) -> str:
    counts = [
        counted(summary.num_clips, "clip"),
        counted(len(summary.seconds["speaker"]), "speaker"),
        f"{summary.num_flagged:,} flagged",
        f"{summary.num_excluded:,} excluded",
        f"{counted(summary.num_left_out, 'row')} left out",
    ]
    totals = [[spell_duration(summary.total_s), "usable audio"], *(count.split(" ", 1) for count in counts)]
    tiles = "".join(f"<div><b>{value}</b> {name}</div>" for value, name in totals)
    return f'<div class="totals">{tiles}</div>'


def _charts(summary: Summary) -> str:
    charts = {f"By {key}": _bars(seconds) for key, seconds in summary.seconds.items()}
    charts["Clip length, s"] = _histogram(summary.durations, DURATION_BIN_S, "Clip lengths")
    charts["Pitch, Hz"] = _histogram(summary.pitches, PITCH_BIN_HZ, "Median pitch of the clips")
    tiles = "".join(f"<div><h3>{title}</h3>{chart}</div>" for title, chart in charts.items())
    return f'<div class="charts">{tiles}</div>'


def _bars(seconds: Counter[str]) -> str:
    """Draw the largest shares as bars. They are HTML, because a speaker's name may be in any script."""
    bars = seconds.most_common()
    if len(bars) > _MAX_BARS:
        others = bars[_MAX_BARS - 1 :]
        others_s = sum(duration_s for _, duration_s in others)
        bars = [*bars[: _MAX_BARS - 1], (f"{len(others):,} others", others_s)]
    longest_s = max(duration_s for _, duration_s in bars)
    return "".join(
        f'<div class="bar" style="--share: {duration_s / longest_s:.1%}"><span>{escape(name)}</span>'
        f"<span>{spell_duration(duration_s)}</span></div>"
        for name, duration_s in bars
    )


def _histogram(counts: dict[float, int], bin_width: float, description: str) -> str:
    figure = Figure(figsize=(2.6, 1.45), layout="constrained")
    axes = figure.subplots()
    axes.bar(list(counts), list(counts.values()), 0.85 * bin_width, align="edge", color=ACCENT)
    axes.yaxis.get_major_locator().set_params(integer=True, nbins=3)  # type: ignore[call-arg]
    tone_down(axes)
    return as_image(figure, description)
