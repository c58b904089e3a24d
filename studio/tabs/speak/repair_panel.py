"""The part of the Speak tab where the cleaning of a clip is heard and turned off, and its stretch is picked."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import gradio as gr
import numpy as np

from engine.audio.analysis.activity import Span, find_speech
from engine.audio.analysis.measures import at_level, high_pass
from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.errors import SwaraError
from engine.voices.reference import MAX_TOTAL_S, PreparedReference
from engine.voices.stretch import MAX_REFERENCE_S
from studio.tabs.speak.draft import Draft
from studio.widgets.events import Updates, Values
from studio.widgets.files import audio_file
from studio.widgets.players import labelled_players

# As `prepare_reference` joins clips, so that the player's times are its times.
_LEVEL_DB = -25.0
_GAP_S = 0.1
_TIME_HINT = "Write it as minutes and seconds, such as 1:05, or as seconds."


class RepairPanel:
    """Each of its two parts is shown only for a clip that needs it."""

    def __init__(self) -> None:
        with gr.Column(visible=False, elem_id="cleaning", elem_classes="card") as self.cleaning:
            self.clean = gr.Checkbox(True, label="Remove noise and music", container=False)
            self.versions = gr.HTML(padding=False)
        with gr.Column(visible=False, elem_id="stretch", elem_classes="card") as self.picking:
            self.whole = gr.HTML(padding=False)
            with gr.Row():
                self.start = gr.Textbox(label="From", max_lines=1, min_width=80)
                self.end = gr.Textbox(label="To", max_lines=1, min_width=80)
            self.pick = gr.Button("Use this stretch", size="md")
        self.outputs = [self.cleaning, self.clean, self.versions, self.picking, self.whole, self.start, self.end]

    def show_new(self, draft: Draft) -> Updates:
        """Show new clips. The whole recording is offered if there is a choice of stretches in it."""
        has_choice = draft.prepared is not None and _has_choice_of_stretch(draft.prepared)
        whole = ""
        if has_choice:
            whole = labelled_players({"Whole recording": audio_file("recording", _joined(draft.clips))})
        return self.show(draft) | {self.picking: gr.update(visible=has_choice), self.whole: whole}

    def show(self, draft: Draft) -> Updates:
        """Show the cleaning and the stretch that a draft was prepared with."""
        versions = ""
        if draft.versions:
            original, cleaned = draft.versions
            files = {"As recorded": audio_file("recorded", [original]), "Cleaned": audio_file("cleaned", [cleaned])}
            versions = labelled_players(files)
        start_s, end_s = draft.stretch_s or (draft.prepared.stretch_s if draft.prepared else (0.0, 0.0))
        return {
            self.cleaning: gr.update(visible=bool(versions) or not draft.clean),
            self.clean: draft.clean,
            self.versions: versions,
            self.start: format_time(start_s),
            self.end: format_time(end_s),
        }

    def picked(self, values: Values) -> Span:
        """Return the stretch that is typed."""
        return parse_time(values[self.start], "start"), parse_time(values[self.end], "end")


def format_time(time_s: float) -> str:
    """Write a time as a player does, with tenths of a second if it has any: "1:05" or "1:05.5"."""
    minutes, tenths = divmod(round(10 * time_s), 600)
    return f"{minutes}:{tenths / 10:04.1f}".removesuffix(".0")


def parse_time(text: str, what: str) -> float:
    """Return the seconds of "1:05.5" or of "65.5"."""
    minutes, _, seconds = text.strip().rpartition(":")
    try:
        parts = (float(minutes or 0), float(seconds))
    except ValueError:
        parts = (math.nan, math.nan)
    time_s = 60 * parts[0] + parts[1]
    if "-" in text or not time_s <= 2 * MAX_TOTAL_S:
        raise SwaraError(f"The {what} of the stretch, {text[:20]!r}, is not a time in the recording. {_TIME_HINT}")
    return time_s


def _has_choice_of_stretch(prepared: PreparedReference) -> bool:
    return prepared.has_other_speaker or prepared.duration_s > MAX_REFERENCE_S


def _joined(clips: Sequence[Path]) -> Iterator[Samples]:
    """Yield the clips that hold speech, levelled and laid end to end."""
    for clip in clips:
        samples = at_level(high_pass(decode(clip, max_duration_s=MAX_TOTAL_S).samples), _LEVEL_DB)
        if len(clips) == 1 or find_speech(samples):
            yield samples.clip(-1, 1)
            yield np.zeros(to_samples(_GAP_S), np.float32)
