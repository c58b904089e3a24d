"""The part of the Train tab where a run's checkpoints are heard, pinned and kept as voices."""

import shutil
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.checkpoints.checkpoint import Checkpoint
from engine.drawing import as_image
from engine.models.voice import CONSENT_STATEMENT
from engine.training.runs.folder import Run
from engine.voices.cloning import confirm_consent
from engine.voices.trained import save_trained_voice
from studio.tabs.speak.model_choice import checkpoint_of
from studio.widgets.markup import heading, notes
from studio.widgets.players import player
from studio.widgets.work import QUICK, new_folder, plain_errors, tell

_NUM_PLAYERS = 5
_PICTURE, _HEARD = "alignment.png", "transcripts.txt"
_WORDS = {
    "en": "English",
    "hi": "Hindi",
    "ko": "Korean",
    "vocoder": "A recording through the neural vocoder",
    "ema": "averaged weights",
}


@dataclass(frozen=True)
class Shown:
    """One reading of a run's folder. The worker writes there meanwhile, so all that is shown comes from this."""

    choices: list[tuple[str, int]] = field(default_factory=list)
    step: int | None = None
    is_pinned: bool = False
    files: list[str] = field(default_factory=list)  # That step's samples.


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

        keeping = [run_name, self.step, name, consent]
        gr.on([keep.click, name.submit], _keep, keeping, [name, consent], **QUICK)

    def show(self, run: Run | None, now: Shown, before: Shown | None, step: int | None) -> dict[Any, Any]:
        """Send only what has changed, so that players keep playing. `step` is the page's choice."""
        updates: dict[Any, Any] = {self.box: gr.update(visible=bool(now.choices))}
        if before is None or now.step != step:
            updates[self.step] = gr.update(choices=now.choices, value=now.step)
        elif now.choices != before.choices:
            updates[self.step] = gr.update(choices=now.choices)
        if run is None or now.step is None:
            return updates
        updates[self.pin] = "Unpin" if now.is_pinned else "Pin"
        if before is None or (now.step, now.files) != (before.step, before.files):
            updates |= self._samples(run.samples_of(now.step), now.files)
        return updates

    def _samples(self, folder: Path, files: list[str]) -> dict[Any, Any]:
        samples = [folder / name for name in files if name.endswith(".wav")]
        updates: dict[Any, Any] = {self.alignment: "", self.note: ""}
        if _PICTURE in files:
            updates[self.alignment] = as_image((folder / _PICTURE).read_bytes(), "Alignment")
        if _HEARD in files:
            updates[self.note] = f'<pre class="heard">{escape((folder / _HEARD).read_text(encoding="utf-8"))}</pre>'
        elif not samples:
            updates[self.note] = notes(["This checkpoint has no samples. The log says why, or they are on the way."])
        updates |= {widget: gr.update(value=None, visible=False) for widget in self.players}
        return updates | {widget: _playing(path) for widget, path in zip(self.players, samples, strict=False)}


def look_at(run: Run, step: int | None) -> Shown:
    """Return what to show of `step`, or of the newest checkpoint if that one is not there."""
    checkpoints, best = run.checkpoints.readable(), run.checkpoints.best()
    if not checkpoints:
        return Shown()
    shown = next((checkpoint for checkpoint in checkpoints if checkpoint.step == step), checkpoints[-1])
    choices = [(_describe(checkpoint, best), checkpoint.step) for checkpoint in reversed(checkpoints)]
    files = sorted(path.name for path in run.samples_of(shown.step).glob("[!.]*"))
    return Shown(choices, shown.step, shown.is_pinned, files)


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
