"""The part of the Train tab where a run's checkpoints are heard, pinned and kept as voices."""

import shutil
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.checkpoints.checkpoint import Checkpoint
from engine.drawing import as_image
from engine.models.voice import CONSENT_STATEMENT
from engine.training.runs import Run, load_run
from engine.voices.cloning import confirm_consent
from engine.voices.trained import save_trained_voice
from studio.markup import heading, notes
from studio.model_choice import checkpoint_of
from studio.players import player
from studio.work import QUICK, new_folder, plain_errors, tell

_NUM_PLAYERS = 5
_WORDS = {
    "en": "English",
    "hi": "Hindi",
    "ko": "Korean",
    "vocoder": "A recording through the neural vocoder",
    "ema": "averaged weights",
}


class CheckpointPanel:
    def __init__(self, run_name: gr.Radio) -> None:
        with gr.Column(visible=False) as self.box:
            heading("Checkpoints", "The last few, the best and the pinned are kept.")
            with gr.Row(equal_height=True):
                self.step = gr.Dropdown(
                    [], label="Checkpoint", container=False, filterable=False, scale=4, elem_id="checkpoint"
                )
                self.pin = gr.Button("Pin", size="md", min_width=110)
            self.note = gr.HTML(padding=False, elem_classes="status")
            with gr.Row(elem_id="samples"):
                self.players = [player("Sample", f"sample-{number}") for number in range(_NUM_PLAYERS)]
            self.alignment = gr.HTML(padding=False, elem_id="alignment")
            consent = gr.Checkbox(label=CONSENT_STATEMENT, container=False, elem_id="checkpoint-consent")
            with gr.Row(equal_height=True):
                name = gr.Textbox(
                    label="Name for the voice", placeholder="Name for the voice", container=False, scale=3
                )
                keep = gr.Button("Use this checkpoint as a voice", size="md", scale=3, min_width=240)
        self.outputs = [self.box, self.step, self.pin, self.note, self.alignment, *self.players]

        chosen = [run_name, self.step]
        self.step.input(plain_errors(lambda run, step: self.show(load_run(run), step)), chosen, self.outputs, **QUICK)
        self.pin.click(plain_errors(self._toggle_pin), chosen, self.outputs, **QUICK)
        gr.on([keep.click, name.submit], _keep, [*chosen, name, consent], [name, consent], **QUICK)

    def show(self, run: Run | None, step: int | None = None) -> dict[Any, Any]:
        """Show `step`, or the newest checkpoint if that one is not there."""
        checkpoints = run.checkpoints.readable() if run else []
        if run is None or not checkpoints:
            return {self.box: gr.update(visible=False), self.step: gr.update(choices=[], value=None)}
        shown = next((checkpoint for checkpoint in checkpoints if checkpoint.step == step), checkpoints[-1])
        samples = sorted(run.samples_of(shown.step).glob("*.wav"))[:_NUM_PLAYERS]
        picture = run.samples_of(shown.step) / "alignment.png"
        heard = run.samples_of(shown.step) / "transcripts.txt"
        updates = {
            self.alignment: as_image(picture.read_bytes(), "Alignment") if picture.is_file() else "",
            self.box: gr.update(visible=True),
            self.step: gr.update(choices=self.choices(run), value=shown.step),
            self.pin: "Unpin" if shown.is_pinned else "Pin",
            self.note: f'<pre class="heard">{escape(heard.read_text(encoding="utf-8"))}</pre>'
            if heard.is_file()
            else ""
            if samples
            else notes(["This checkpoint has no samples. The log says why, or they are on the way."]),
        }
        updates |= {widget: gr.update(value=None, visible=False) for widget in self.players}
        return updates | {widget: _playing(path) for widget, path in zip(self.players, samples, strict=False)}

    def choices(self, run: Run) -> list[tuple[str, int]]:
        best = run.checkpoints.best()
        return [(_describe(checkpoint, best), checkpoint.step) for checkpoint in reversed(run.checkpoints.readable())]

    def _toggle_pin(self, name: str, step: int) -> dict[Any, Any]:
        checkpoint = checkpoint_of(name, step)
        checkpoint.pin(not checkpoint.is_pinned)
        return self.show(load_run(name), step)


def _describe(checkpoint: Checkpoint, best: Checkpoint | None) -> str:
    parts = [f"Step {checkpoint.step:,}"]
    if checkpoint.manifest.val_loss is not None:
        parts.append(f"held-out loss {checkpoint.manifest.val_loss:.3f}")
    return ", ".join([*parts, *["best"] * (checkpoint == best), *["pinned"] * checkpoint.is_pinned])


def _playing(sample: Path) -> Any:
    """The page is given a copy, because it may not read the workspace."""
    label = ", ".join(_WORDS.get(word, word) for word in sample.stem.split("_"))
    return gr.update(value=str(shutil.copy(sample, new_folder())), label=label, visible=True)


@plain_errors
def _keep(run_name: str, step: int, name: str, consent: bool) -> tuple[str, bool]:
    record, checkpoint = confirm_consent(consent, "Tick the box"), checkpoint_of(run_name, step)
    saved = save_trained_voice(checkpoint, name.strip() or checkpoint.label[-60:], record)
    tell(f"{saved} is saved with your voices. Choose it in the Speak tab.")
    return "", False
