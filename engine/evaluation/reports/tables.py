"""A comparison as HTML, for the page and the report alike. Whatever came from a user is escaped."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path

from engine.evaluation.comparison import Comparison
from engine.evaluation.listening.trials import QUESTIONS, Verdict, verdict_on
from engine.evaluation.reports.chart import scores_by_step
from engine.evaluation.scores import LABELS, Scores
from engine.storage.wholeness import is_whole

Address = Callable[[Path], str]
"""Gives the browser a way to a file."""

_REAL = "Real recording"


def audio_element(address: str, label: str) -> str:
    return f'<audio controls preload="none" aria-label="{escape(label)}" src="{escape(address)}"></audio>'


def grid_table(comparison: Comparison, address: Address) -> str:
    """Return the reference's player, and a table of what each system made of each prompt."""
    problems = comparison.problems()
    has_recordings = any(line.is_recorded for line in comparison.lines)
    headings = [escape(system.name) for system in comparison.systems]
    if has_recordings:
        headings.insert(0, _REAL)
    rows = []
    for number, line in enumerate(comparison.lines):
        cells = []
        if has_recordings:
            cells.append(_audio_cell(comparison.recording(number), _REAL, "Never recorded", address))
        for index, system in enumerate(comparison.systems):
            if_missing = problems.get((index, number), "Not spoken yet")
            cells.append(_audio_cell(comparison.cell(index, number), system.name, if_missing, address))
        rows.append(f'<th colspan="{len(headings)}" class="prompt">{escape(line.text)}</th>')
        rows.append("".join(cells))
    reference = "is damaged"
    if is_whole(comparison.reference_audio):
        reference = audio_element(address(comparison.reference_audio), "Reference")
    return f'<p class="reference">Reference {reference}</p>{_table("cells", headings, rows)}'


def verdict_tables(comparison: Comparison) -> str:
    """Return the verdict and the ranking on each question that has votes."""
    parts = []
    for question, wording in QUESTIONS.items():
        verdict = verdict_on(comparison, question)
        if verdict is None:
            continue
        tone = "advice" if verdict.winner is None else "good"
        parts.append(f'<h3>{wording}</h3><p class="note {tone}">{escape(verdict.sentence)}</p>')
        parts.append(_ranking_table(comparison, verdict))
    return "".join(parts) or "<p>Nobody has voted yet.</p>"


def scores_table(comparison: Comparison) -> str:
    """Return the alarms, the scores with the best system first, and their chart."""
    evaluation = comparison.evaluation
    if evaluation is None:
        return "<p>The scores come once the grid is full.</p>"
    ranked = sorted(evaluation.systems, key=lambda scores: -scores.merit)
    parts = [_best_by_score(ranked)]
    for scores in ranked:
        parts += [f'<p class="note problem">{escape(scores.name)}: {escape(alarm)}</p>' for alarm in scores.alarms]
    headings = [f"{label}<small>{escape(evaluation.judge_of(measure))}</small>" for measure, label in LABELS.items()]
    rows = [_score_row(str(place), scores) for place, scores in enumerate(ranked, start=1)]
    if evaluation.recordings:
        rows.append(_score_row("", evaluation.recordings))
    parts.append(_table("scores", ["", "System", *headings], rows))
    parts.append("<p><small>In order of similarity less word errors, with 95% intervals over the prompts.</small></p>")
    parts.append(scores_by_step(comparison.systems, evaluation))
    return "".join(parts)


def _best_by_score(ranked: Sequence[Scores]) -> str:
    """Name the system that clones the speaker best, if likeness was judged and that system raised no alarm."""
    best, second, *_ = ranked
    if best.alarms or best.values["similarity"] is None:
        return ""
    sentence = f"By score, {best.name} clones this speaker best."
    best_interval = best.intervals["similarity"]
    second_interval = second.intervals["similarity"]
    is_clear = second.alarms or (best_interval and second_interval and best_interval[0] > second_interval[1])
    if not is_clear:
        sentence += f" Its lead over {second.name} in similarity is within chance, so let listening decide."
    return f'<p class="note {"good" if is_clear else "advice"}">{escape(sentence)}</p>'


def _audio_cell(audio: Path, label: str, if_missing: str, address: Address) -> str:
    if not is_whole(audio):
        return f'<td class="waiting">{"Damaged" if audio.exists() else escape(if_missing)}</td>'
    picture = audio.with_suffix(".png")
    image = f'<img alt="Mel and pitch" src="{escape(address(picture))}">' if is_whole(picture) else ""
    return f"<td>{image}{audio_element(address(audio), label)}</td>"


def _ranking_table(comparison: Comparison, verdict: Verdict) -> str:
    rows = []
    for place in verdict.ranking.order:
        name = escape(comparison.systems[verdict.systems[place]].name)
        middle, low, high = verdict.ranking.preference(place)
        preference = f"{middle:.0%} <small>{low:.0%} to {high:.0%}</small>"
        bar = f'<div class="interval" style="--low:{low:.1%};--middle:{middle:.1%};--high:{high:.1%}"></div>'
        rows.append(f"<td>{name}</td><td>{preference}</td><td>{bar}</td>")
    return _table("ranking", ["System", "Preferred to an average rival", "95% interval"], rows)


def _score_row(place: str, scores: Scores) -> str:
    cells = [place, escape(scores.name)]
    for measure in LABELS:
        cells.append(f"{scores.format_value(measure)}<small>{scores.format_interval(measure)}</small>")
    return "".join(f"<td>{cell}</td>" for cell in cells)


def _table(css_class: str, headings: Iterable[str], rows: Iterable[str]) -> str:
    """Wrap headings and rows, which are HTML already, in a table."""
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<div class="compared {css_class}"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
