"""A comparison as HTML: tables and a chart for the page, and a report that holds them all in one file.

Whatever came from a user is escaped.
"""

import io
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path

import soundfile
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from engine.drawing import ACCENT, INK, PHONE_INCHES, SECOND, as_picture, data_url, style_axes
from engine.evaluation.comparison import Comparison
from engine.evaluation.listening import QUESTIONS, Verdict, verdict_on
from engine.evaluation.scores import BETTER, LABELS, Evaluation, Scores
from engine.evaluation.systems import System
from engine.storage.atomic import write_bytes
from engine.storage.integrity import is_whole

_REAL = "Real recording"
_CHARTED_MEASURES = ("wer", "similarity", "dnsmos", "distill_mos", "pitch_error_semitones")
_LEAST_TOP = {"wer": 0.05, "pitch_error_semitones": 1.0}  # Of the axis of a measure that cannot be negative.
_RUN_COLOURS = (ACCENT, SECOND, "#16a34a", "#a855f7")

RunScores = list[tuple[int, Scores]]
"""The step and the scores of each of a run's checkpoints."""

Address = Callable[[Path], str]
"""Gives the browser a way to a file."""

STYLESHEET = Path(__file__).with_name("comparison.css")

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>:root {{ color-scheme: light dark; }}
body {{ max-width: 1200px; margin: auto; padding: 16px; font: 15px system-ui; }}
{style}</style></head>
<body><h1>{title}</h1>
<p>Made with Swara. All speech here is synthetic, except the reference and the real recordings.</p>
<h2>Blind listening</h2>{verdict}<h2>Scores</h2>{scores}<h2>What each system said</h2>{grid}</body></html>
"""


def write_report(comparison: Comparison, path: Path) -> None:
    """Write the verdicts, the scores and all the audio as one HTML file."""
    page = _PAGE.format(
        title=escape(comparison.title),
        style=STYLESHEET.read_text(encoding="utf-8"),
        verdict=verdict_tables(comparison),
        scores=scores_table(comparison),
        grid=grid_table(comparison, _embedded),
    )
    write_bytes(path, page.encode())


def _embedded(path: Path) -> str:
    """Return a data URL that holds a picture or a WAV file."""
    return data_url(path.read_bytes()) if path.suffix == ".png" else data_url(_as_flac(path), "audio/flac")


def _as_flac(wav_path: Path) -> bytes:
    """Recode a WAV file, with its comment. FLAC halves the size, and adds no fault to what is being judged."""
    file = io.BytesIO()
    with soundfile.SoundFile(wav_path) as wav, soundfile.SoundFile(file, "w", wav.samplerate, 1, format="FLAC") as flac:
        if wav.comment:
            flac.comment = wav.comment
        flac.write(wav.read(dtype="int16"))
    return file.getvalue()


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
    headings = [
        f"{label}<small>{BETTER[measure].capitalize()} is better</small>"
        f"<small>{escape(evaluation.judge_of(measure) or 'Not scored')}</small>"
        for measure, label in LABELS.items()
    ]
    rows = [_score_row(str(place), scores) for place, scores in enumerate(ranked, start=1)]
    if evaluation.recordings:
        rows.append(_score_row("", evaluation.recordings))
    parts.append(_table("scores", ["", "System", *headings], rows))
    parts.append("<p><small>In order of similarity less word errors, with 95% intervals over the prompts.</small></p>")
    parts += [f'<p class="note advice">{escape(cause)}</p>' for cause in evaluation.why_unjudged()]
    parts.append(scores_by_step(comparison.systems, evaluation))
    return "".join(parts)


def _best_by_score(ranked: Sequence[Scores]) -> str:
    """Name the system that clones the speaker best, if similarity was judged and that system raised no alarm."""
    best, second, *_ = ranked
    if best.alarms or best.values["similarity"] is None:
        return ""
    sentence = f"By score, {best.name} is closest to this speaker."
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

    colours = {run: _RUN_COLOURS[index % len(_RUN_COLOURS)] for index, run in enumerate(runs)}
    measured = {name for scores in evaluation.systems for name, value in scores.values.items() if value is not None}
    measures = [measure for measure in _CHARTED_MEASURES if measure in measured]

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
    style_axes(axes, title=LABELS[measure])
    axes.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    if measure in _LEAST_TOP:
        axes.set_ylim(0, max(axes.get_ylim()[1], _LEAST_TOP[measure]))
    if measure == "wer":
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _plot_run(axes: Axes, measure: str, checkpoints: RunScores, colour: str) -> None:
    points = [(step, value) for step, scores in checkpoints if (value := scores.values.get(measure)) is not None]
    if points:
        steps, values = zip(*sorted(points), strict=True)
        axes.plot(steps, values, marker="o", markersize=4, color=colour, clip_on=False)
