"""The part of the Dataset tab that shows one clip: its measures, its sound and its transcript."""

import sqlite3
from typing import Any

import gradio as gr

from engine.audio.finishing import limit
from engine.codecs.codec import load_codec
from engine.corpus.checks.faults import checks_in
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from studio.tabs.dataset.selection import Selection
from studio.widgets.events import Updates, Values
from studio.widgets.files import audio_file
from studio.widgets.markup import facts, notes
from studio.widgets.players import emptied_and_hidden, player
from studio.widgets.plots import clip_picture
from studio.widgets.safety.edits import EditedBoxes
from studio.widgets.work import SlowWork

EXCLUDE = "Exclude"
INCLUDE = "Include again"
_MAX_PLAYED_S = 120
_MAX_CODED_S = 30
_HINT = '<p class="position">Click a clip to hear it and mend it. The worst come first.</p>'


class ClipPanel:
    """The chosen clip. The table connects Save and Exclude, because they change its rows too."""

    def __init__(self) -> None:
        self.about = gr.HTML(padding=False, elem_id="clip-about")
        with gr.Column(visible=False) as self.details:
            self.audio = player("Clip", "clip-player", autoplay=True)
            self.picture = gr.HTML(padding=False)
            with gr.Group():
                self.text = gr.Textbox(label="Transcript", lines=2, elem_id="clip-text")
                self.speaker = gr.Textbox(label="Speaker", max_lines=1, elem_id="clip-speaker")
            with gr.Row():
                self.save = gr.Button("Save as reviewed", variant="primary", size="md")
                self.exclude = gr.Button(EXCLUDE, size="md")
            self.round_trip = gr.Button("Hear it through the codec chosen under Large corpora", size="md")
            self.coding = SlowWork("codec", [self.round_trip])
            self.coded = player("After the codec", "codec-player", autoplay=True, visible=False)
        players = [self.audio, self.coded]
        self.edits = EditedBoxes([self.text, self.speaker])
        self.outputs = [self.about, self.details, self.picture, self.exclude, *self.edits.outputs, *players]

    def connect_codec(self, selection: gr.State, codec: gr.Dropdown, weights: gr.Textbox) -> None:
        """Make the codec's button use the codec and the weights that another panel's widgets hold."""
        self.coding.on(
            [self.round_trip.click], _through_codec, inputs=[selection, codec, weights], outputs=[self.coded]
        )

    def show(self, selection: Selection, values: Values) -> Updates:
        """Show what the index says of the chosen clip, and leave its player as it is."""
        if selection.clip_id is None:
            return {self.about: _HINT, self.details: gr.update(visible=False)}
        clip = selection.clip()
        key = (selection.dataset_name or "", selection.clip_id)
        return self.edits.show(key, [clip["text"], clip["speaker"]], values) | {
            self.about: _describe(clip),
            self.details: gr.update(visible=True),
            self.exclude: INCLUDE if clip["excluded"] else EXCLUDE,
        }

    def play(self, selection: Selection) -> Updates:
        """Play and draw the chosen clip."""
        try:
            samples = selection.clip_samples(_MAX_PLAYED_S)
        except SwaraError as error:  # It can still be excluded.
            return {self.audio: None, self.picture: notes([str(error)], "problem"), self.coded: emptied_and_hidden()}
        return {
            self.audio: audio_file("clip", [limit(samples)]),
            self.picture: clip_picture(samples, energy=True),
            self.coded: emptied_and_hidden(),
        }


def problems_of(clip: sqlite3.Row) -> list[str]:
    """Return the labels of the checks that a clip failed, after "Excluded" if it is."""
    labels = [check.label for check in checks_in(clip["flags"])]
    return ["Excluded", *labels] if clip["excluded"] else labels


def _through_codec(progress: Progress, selection: Selection, name: str, weights: str) -> Any:
    samples = selection.clip_samples(_MAX_CODED_S)
    codec = load_codec(name, weights, progress)
    progress(0.5, f"Encoding and decoding with {name}")
    decoded = limit(codec.round_trip(samples))
    return gr.update(value=audio_file(name, [decoded]), label=f"After {name}", visible=True)


def _describe(clip: sqlite3.Row) -> str:
    values = {"File": clip["audio_file"], "Listed in": f"{clip['source']}, line {clip['line']} ({clip['language']})"}
    if clip["speech_s"]:
        letters_per_s = (clip["num_letters"] or 0) / clip["speech_s"]
        values["Sound"] = (
            f"{clip['level_db']:.0f} dBFS, {clip['clearance_db']:.0f} dB above the noise, "
            f"up to {clip['bandwidth_hz'] / 1000:.1f} kHz, {letters_per_s:.0f} letters/s"
        )
    if clip["unknown_symbols"]:
        values["Cannot say"] = clip["unknown_symbols"]
    if clip["heard"] is not None:
        values["Heard as"] = clip["heard"]
    if clip["copy_of"] not in (None, clip["id"]):
        values["Copy of"] = f"clip {clip['copy_of']}"
    return facts(values) + notes(problems_of(clip))
