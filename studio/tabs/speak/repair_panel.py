"""The cards that only some clips need: who talks when, with the stretch to clone, and the removal of noise."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import gradio as gr

from engine.audio.analysis.activity import Span
from engine.errors import SwaraError
from engine.voices.reference import MAX_TOTAL_S, PreparedReference
from engine.voices.stretch import MAX_REFERENCE_S
from studio.tabs.speak.draft import Draft, Recipe
from studio.widgets.events import Updates, Values
from studio.widgets.files import audio_file
from studio.widgets.players import format_time, labelled_players

_TIME_HINT = "Write it as minutes and seconds, such as 1:05, or as seconds."
_TURN_GAP_S = 1.0


class StretchPanel:
    """Draws who talks when, over From and To. It shows for a recording that has a choice of stretches."""

    def __init__(self) -> None:
        with gr.Column(visible=False, elem_id="stretch", elem_classes="card") as self.card:
            self.turns = gr.HTML(padding=False)
            self.whole = gr.HTML(padding=False)
            with gr.Row():
                self.boxes = [gr.Textbox("", label=label, max_lines=1, min_width=80) for label in ("From", "To")]
        self.outputs: list[Any] = [self.card, self.turns, self.whole]

    def show(self, draft: Draft, prepared: PreparedReference) -> Updates:
        if not (draft.other_speech or prepared.duration_s > MAX_REFERENCE_S or draft.recipe.stretch_s):
            return {self.card: gr.update(visible=False)}
        return {
            self.card: gr.update(visible=True),
            self.turns: _timeline(draft, prepared),
            self.whole: labelled_players({"Whole recording": draft.recipe.whole_recording()}),
        }

    def keep_open(self, draft: Draft) -> Updates:
        """Show the boxes of a clip that could not be prepared, since their times may be the cause."""
        return {self.card: gr.update(visible=draft.is_usable)}

    def picked(self, draft: Draft, values: Values) -> Span | None:
        """Return the stretch that is typed, or None while the boxes are empty or hold Swara's own choice."""
        start, end = ((values[box] or "").strip() for box in self.boxes)
        if (start, end) in (draft.times, ("", "")):
            return None
        return parse_time(start, "start"), parse_time(end, "end")


def times_of(stretch_s: Span) -> tuple[str, str]:
    return format_time(stretch_s[0]), format_time(stretch_s[1])


def parse_time(text: str, what: str) -> float:
    """Return the seconds of "1:05.5" or of "65.5"."""
    minutes, _, seconds = text.strip().rpartition(":")
    try:
        time_s = 60 * float(minutes or 0) + float(seconds)
    except ValueError:
        time_s = math.nan
    if "-" in text or not time_s <= 2 * MAX_TOTAL_S:
        raise SwaraError(f"The {what} of the stretch, {text[:20]!r}, is not a time in the recording. {_TIME_HINT}")
    return time_s


def _timeline(draft: Draft, prepared: PreparedReference) -> str:
    """Return a row of bars for each speaker, and one for what is cloned, as HTML. A bar's title has its times."""
    first_s, last_s = prepared.stretch_s
    duration_s = prepared.duration_s
    rows = {
        "own": ("Main speaker" if draft.other_speech else "Speech", draft.own_speech),
        "other": ("Someone else", draft.other_speech),
        "used": (
            "Cloned",
            [(max(a, first_s), min(b, last_s)) for a, b in prepared.own_speech if first_s < b and a < last_s],
        ),
    }
    html = ""
    for kind, (label, spans) in rows.items():
        bars = "".join(
            f'<i style="left: {start_s / duration_s:.2%}; width: {(end_s - start_s) / duration_s:.2%}"'
            f' title="{" to ".join(times_of((start_s, end_s)))}"></i>'
            for start_s, end_s in _turns(spans)
        )
        html += f'<span>{label}</span><div class="{kind}">{bars}</div>' if bars else ""
    ticks = "".join(f"<small>{format_time(round(duration_s * n / 4))}</small>" for n in range(5))
    return (
        f'<div class="timeline" aria-label="Who talks when">{html}<span></span><div class="ticks">{ticks}</div></div>'
    )


def _turns(spans: Sequence[Span]) -> list[Span]:
    """Join the spans that only a breath parts."""
    turns: list[Span] = []
    for start_s, end_s in spans:
        turns.append((turns.pop()[0] if turns and start_s - turns[-1][1] < _TURN_GAP_S else start_s, end_s))
    return turns


class CleaningPanel:
    """Plays a clip with and without its noise, and turns the cleaning off. It shows for a clip that has noise."""

    def __init__(self) -> None:
        with gr.Column(visible=False, elem_id="cleaning", elem_classes="card") as self.card:
            self.clean = gr.Checkbox(True, label="Remove noise and music", container=False)
            self.versions = gr.HTML(padding=False)
        self.outputs: list[Any] = [self.card, self.versions]

    def show(self, recipe: Recipe) -> Updates:
        cleaned = dataclasses.replace(recipe, clean=True).made.prepared
        versions = ""
        if cleaned and cleaned.original is not None:
            recorded = audio_file("recorded", [cleaned.original])
            files = {"As recorded": recorded, "Cleaned": audio_file("cleaned", [cleaned.reference.samples])}
            versions = labelled_players(files)
        return {self.card: gr.update(visible=bool(versions) or not recipe.clean), self.versions: versions}
