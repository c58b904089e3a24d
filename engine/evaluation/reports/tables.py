"""A comparison as HTML, for the page and the report alike. Whatever came from a user is escaped."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from html import escape
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from engine.drawing import ACCENT, INK, SECOND, as_image, tone_down
from engine.evaluation.comparison import Comparison
from engine.evaluation.evaluating import Evaluation
from engine.evaluation.listening.trials import QUESTIONS, verdict_on
from engine.evaluation.scores import LABELS, Scores, spell_score

Address = Callable[[Path], str]
"""Gives the browser a way to a file."""

_PLOTTED = ("wer", "similarity", "dnsmos", "pitch_error_semitones")
_COLOURS = (ACCENT, SECOND, "#16a34a", "#a855f7")


def audio_element(address: str, label: str) -> str:
    return f'<audio controls preload="none" aria-label="{escape(label)}" src="{escape(address)}"></audio>'


def grid_table(comparison: Comparison, address: Address) -> str:
    problems, has_recordings = comparison.problems(), any(line.is_recorded for line in comparison.lines)

    def cell(audio: Path, label: str, otherwise: str) -> str:
        if not audio.exists():
            return f'<td class="waiting">{escape(otherwise)}</td>'
        picture = audio.with_suffix(".png")
        image = f'<img alt="Mel and pitch" src="{escape(address(picture))}">' if picture.exists() else ""
        return f"<td>{image}{audio_element(address(audio), label)}</td>"

    names = [*["Real recording"] * has_recordings, *(system.name for system in comparison.systems)]
    rows = []
    for number, line in enumerate(comparison.lines):
        cells = [cell(comparison.recording(number), names[0], "Never recorded")] * has_recordings
        cells += [
            cell(comparison.cell(index, number), system.name, problems.get((index, number), "Not spoken yet"))
            for index, system in enumerate(comparison.systems)
        ]
        rows += [f'<th colspan="{len(names)}" class="prompt">{escape(line.text)}</th>', "".join(cells)]
    reference = f'<p class="reference">Reference {audio_element(address(comparison.reference_audio), "Reference")}</p>'
    return reference + _table("cells", map(escape, names), rows)


def verdict_tables(comparison: Comparison) -> str:
    parts = []
    for question, wording in QUESTIONS.items():
        if verdict := verdict_on(comparison, question):
            rows = []
            for place in verdict.ranking.order:
                middle, low, high = verdict.ranking.preference(place)
                bar = f'<div class="interval" style="--low:{low:.1%};--middle:{middle:.1%};--high:{high:.1%}"></div>'
                name = escape(comparison.systems[verdict.systems[place]].name)
                rows.append(
                    f"<td>{name}</td><td>{middle:.0%} <small>{low:.0%} to {high:.0%}</small></td><td>{bar}</td>"
                )
            kind = "advice" if verdict.winner is None else "good"
            table = _table("ranking", ["System", "Preferred to an average rival", "95% interval"], rows)
            parts.append(f'<h3>{wording}</h3><p class="note {kind}">{escape(verdict.sentence)}</p>{table}')
    return "".join(parts) or "<p>Nobody has voted yet.</p>"


def scores_table(comparison: Comparison) -> str:
    if (evaluation := comparison.evaluation) is None:
        return "<p>The scores come once the grid is full.</p>"
    ranked = sorted(evaluation.systems, key=lambda scores: -scores.merit)
    rows = [_score_row(str(place), scores) for place, scores in enumerate(ranked, start=1)]
    rows += [_score_row("", evaluation.recordings)] if evaluation.recordings else []
    headings = (f"{label}<small>{escape(evaluation.judges[measure])}</small>" for measure, label in LABELS.items())
    alarms = (f'<p class="note problem">{escape(f"{s.name}: {alarm}")}</p>' for s in ranked for alarm in s.alarms)
    hint = "<p><small>In order of similarity less word errors, with 95% intervals over the prompts.</small></p>"
    return "".join(
        [*alarms, _table("scores", ["", "System", *headings], rows), hint, _over_steps(comparison, evaluation)]
    )


def _score_row(place: str, scores: Scores) -> str:
    cells = [place, escape(scores.name)]
    for measure in LABELS:
        interval = " to ".join(spell_score(measure, end) for end in scores.intervals[measure] or ())
        cells.append(f"{spell_score(measure, scores.values[measure])}<small>{interval}</small>")
    return "".join(f"<td>{cell}</td>" for cell in cells)


def _table(kind: str, headings: Iterable[str], rows: Iterable[str]) -> str:
    head, body = "".join(f"<th>{heading}</th>" for heading in headings), "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="compared {kind}"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _over_steps(comparison: Comparison, evaluation: Evaluation) -> str:
    """A line for each run with several checkpoints here, between the base and the real recordings."""
    runs: dict[str, list[tuple[int, Scores]]] = defaultdict(list)
    anchors = [(evaluation.recordings, "--")] if evaluation.recordings else []
    for system, scores in zip(comparison.systems, evaluation.systems, strict=True):
        if system.kind == "checkpoint":
            runs[system.run].append((system.step, scores))
        elif system.is_base:
            anchors.append((scores, ":"))
    if not any(len(points) > 1 for points in runs.values()):
        return ""
    figure = Figure(figsize=(10, 2.3), layout="constrained")
    for axes, measure in zip(figure.subplots(1, len(_PLOTTED)), _PLOTTED, strict=True):
        for number, points in enumerate(runs.values()):
            known = sorted((step, value) for step, scores in points if (value := scores.values[measure]) is not None)
            if known:
                axes.plot(*zip(*known, strict=True), marker="o", markersize=4, color=_COLOURS[number % len(_COLOURS)])
        for scores, dashes in anchors:
            if (value := scores.values[measure]) is not None:
                axes.axhline(value, color=INK, linestyle=dashes, linewidth=1)
        tone_down(axes, title=f"{LABELS[measure]}, by step")
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    # The legend is HTML, because matplotlib's font has no Devanagari.
    legend = (f'<b style="color:{_COLOURS[n % len(_COLOURS)]}">{escape(run)}</b>. ' for n, run in enumerate(runs))
    caption = f"<p><small>{''.join(legend)}Dashes: the real recordings. Dots: the base.</small></p>"
    return as_image(figure, "Scores by step") + caption
