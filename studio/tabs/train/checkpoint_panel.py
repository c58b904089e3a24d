"""The part of the Train tab where a run's checkpoints are heard, pinned and kept as voices."""

import zipfile
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.checkpoints.checkpoint import Checkpoint
from engine.drawing import as_image
from engine.models.registry import can_export, export_checkpoint
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import Progress
from engine.storage.files import temporary_folder
from engine.storage.integrity import is_whole
from engine.text.languages.registry import get_language
from engine.text.quoting import in_series
from engine.training.runs.folder import Run, load_run
from engine.training.runs.following import set_pinned
from engine.training.tasks.registry import speaks, too_little_learned
from engine.upkeep.removing import voices_speaking_with
from engine.voices.cloning import confirm_consent, save_trained_voice
from engine.voices.library import check_new_name, unused_name
from studio.widgets.choices import checkpoint_of, update_choices
from studio.widgets.events import SlowWork, Updates, Values, on_event, show_advice, show_done
from studio.widgets.files import new_folder, offered_copy
from studio.widgets.kept import Note, keep
from studio.widgets.markup import heading, notes
from studio.widgets.players import Offer, emptied_and_hidden, player
from studio.widgets.safety.ticks import HOW_TO_REPLACE, ReplaceTick, clear_on

PIN = "Pin"
_NUM_PLAYERS = 5
_MAX_LABEL_CHARS = 60  # Of a checkpoint's label, when that becomes a voice's name.
_ALIGNMENT_FILE = "alignment.png"
_TRANSCRIPTS_FILE = "transcripts.txt"
# What the words in a sample's file name stand for. Any other word is a language's code.
_SAMPLE_WORDS = {"vocoder": "A recording through the neural vocoder", "ema": "averaged weights"}


@dataclass(frozen=True)
class CheckpointSnapshot:
    """One reading of a run's folder. The worker writes there meanwhile, so all that is shown comes from this."""

    run: str | None = None
    choices: list[tuple[str, int]] = field(default_factory=list)
    step: int | None = None
    is_pinned: bool = False
    files: list[str] = field(default_factory=list)  # That step's samples.
    shortfall: str | None = None  # Why it is not offered as a voice, if it is not.
    can_export: bool = False
    speaks: bool = False
    is_kept: bool = True  # False if only the step's samples are left.


class CheckpointPanel:
    """A run's checkpoints. An act is on the checkpoint that is shown, which its button names."""

    def __init__(self) -> None:
        with gr.Column(visible=False) as self.box:
            heading("Checkpoints", "The last few, the best and the pinned are kept, and every save's samples.")
            with gr.Row(equal_height=True):
                self.step = gr.Dropdown(
                    [], label="Checkpoint", container=False, filterable=False, scale=4, elem_id="checkpoint"
                )
                self.pin = gr.Button(PIN, size="md", min_width=110)
            self.note = gr.HTML(padding=False, elem_classes="status")
            with gr.Row(elem_id="samples"):
                self.players = [player("Sample", f"sample-{number}") for number in range(_NUM_PLAYERS)]
            self.alignment = gr.HTML(padding=False, elem_id="alignment")
            self.shortfall = gr.HTML(padding=False, elem_classes="status")
            with gr.Column() as self.keeping:
                self.consent = gr.Checkbox(label=CONSENT_STATEMENT, container=False, elem_id="checkpoint-consent")
                with gr.Row(equal_height=True):
                    self.name = gr.Textbox(
                        label="Name for the voice", placeholder="Name for the voice", container=False, scale=3
                    )
                    self.keep = gr.Button("Use it as a voice", size="md", scale=3, min_width=240)
                self.replace = ReplaceTick(self.name)
            with gr.Column(visible=False) as self.exporting:
                self.export = gr.Button("Export for F5-TTS", size="md")
                self.work = SlowWork("export", [self.export])
                self.exported = Offer("Weights, vocabulary and config", "checkpoint-export")
            self.compare = gr.Button("Next: compare it by ear", variant="primary", elem_id="to-compare")

    def connect(self, run_name: gr.Radio) -> Dependency:
        """Connect the acts, and return the one that pins."""
        self.shown = Note(CheckpointSnapshot, CheckpointSnapshot())
        shown = self.shown.box
        self.outputs = [self.box, self.step, self.pin, self.note, self.alignment, *self.players]
        self.outputs += [self.shortfall, self.keeping, self.keep, self.exporting, self.compare, shown]
        keep("checkpoint", run=run_name, name=self.name)
        self.replace.connect_to_library()
        clear_on([run_name.change], self.consent)
        self.work.on([self.export.click], self._export, inputs={shown}, outputs=[self.exported.file])
        on_event([run_name.change, self.step.input], lambda: self.exported.withdraw(), outputs=[self.exported.file])
        on_event(
            [self.keep.click, self.name.submit],
            self._keep_as_voice,
            inputs={shown, self.consent, *self.replace.inputs},
            outputs=[self.name, self.consent],
        )
        return on_event([self.pin.click], self._set_pinned, inputs={shown, self.pin})

    def checkpoint(self, values: Values) -> Checkpoint:
        shown = self.shown.read(values)
        return checkpoint_of(shown.run or "", shown.step)

    def _set_pinned(self, values: Values) -> None:
        checkpoint = self.checkpoint(values)
        is_pinned = values[self.pin] == PIN  # What the button said, so that a second press cannot undo the first.
        set_pinned(load_run(checkpoint.run_name or ""), checkpoint, is_pinned, show_advice)
        if not is_pinned and (voices := voices_speaking_with({checkpoint.weights_hash})):
            show_advice(f"Without it, {in_series(voices, 'and')} cannot speak, and the run may now delete it.")

    def _keep_as_voice(self, values: Values) -> tuple[str, bool]:
        """Save a checkpoint as a voice, and clear the name and the consent for the next one."""
        consent = confirm_consent(values[self.consent], "Tick the box")
        checkpoint = self.checkpoint(values)
        replace = self.replace.is_wanted(values)
        name = (values[self.name] or "").strip() or unused_name(checkpoint.label[-_MAX_LABEL_CHARS:].strip())
        saved_name = save_trained_voice(checkpoint, check_new_name(name, replace, HOW_TO_REPLACE), consent, replace)
        show_done(f"{saved_name} is saved with your voices, from {checkpoint.label}. Choose it in the Speak tab.")
        return "", False

    def _export(self, progress: Progress, values: Values) -> Any:
        """Offer a checkpoint as a zip of the files that its model's own tools load."""
        checkpoint = self.checkpoint(values)
        progress(0.0, f"Exporting {checkpoint.label}")
        with temporary_folder() as folder:
            export_checkpoint(checkpoint, folder)
            progress(0.5, "Packing its files")
            path = new_folder() / f"{checkpoint.label}.zip"
            with zipfile.ZipFile(path, "w") as archive:
                for file in sorted(folder.iterdir()):
                    archive.write(file, file.name)
        return self.exported.show(path, label=f"{checkpoint.label}: weights, vocabulary and config")

    def hide(self) -> Updates:
        hidden = {self.box: gr.update(visible=False), self.step: gr.update(choices=[], value=None)}
        return hidden | self.shown.write(CheckpointSnapshot())

    def show(self, run: Run, values: Values) -> Updates:
        """Show the chosen checkpoint. While that is the newest, each newer one takes its place.

        Only what has changed is sent, so that players keep playing.
        """
        before = self.shown.read(values)
        is_same_run = before.run == run.name
        chosen = values[self.step]
        is_following = not is_same_run or (chosen == before.step and chosen in [step for _, step in before.choices[:1]])
        now = read_snapshot(run, None if is_following else chosen)
        updates = self.shown.write(now) | {self.box: gr.update(visible=bool(now.choices))}
        if now.step != chosen or now.choices != before.choices:
            updates[self.step] = update_choices(now.choices, now.step, chosen)
        if now.step is None or now == before:
            return updates
        updates |= {
            self.pin: gr.update(value="Unpin" if now.is_pinned else PIN, visible=now.is_kept),
            self.keep: f"Use step {now.step:,} as a voice",
            self.compare: gr.update(value=f"Next: compare step {now.step:,} by ear", visible=now.speaks),
            self.shortfall: notes([now.shortfall] if now.shortfall else []),
            self.keeping: gr.update(visible=now.is_kept and not now.shortfall),
            self.exporting: gr.update(visible=now.can_export),
        }
        if (now.run, now.step, now.files) != (before.run, before.step, before.files):
            updates |= self._show_samples(run.samples_of(now.step), now.files)
        return updates

    def _show_samples(self, folder: Path, files: list[str]) -> Updates:
        samples = [folder / name for name in files if name.endswith(".wav")]
        updates: Updates = {self.alignment: "", self.note: ""}
        if _ALIGNMENT_FILE in files:
            updates[self.alignment] = as_image((folder / _ALIGNMENT_FILE).read_bytes(), "Alignment")
        if _TRANSCRIPTS_FILE in files:
            transcripts = (folder / _TRANSCRIPTS_FILE).read_text(encoding="utf-8", errors="replace")
            updates[self.note] = f'<pre class="transcripts">{escape(transcripts)}</pre>'
        elif not samples:
            updates[self.note] = notes(["This checkpoint has no samples. The log says why, or they are on the way."])
        for widget, sample in zip(self.players, samples, strict=False):
            updates[widget] = gr.update(value=str(offered_copy(sample)), label=_sample_label(sample), visible=True)
        for widget in self.players[len(samples) :]:
            updates[widget] = emptied_and_hidden()
        return updates


def read_snapshot(run: Run, step: int | None) -> CheckpointSnapshot:
    """Return what to show of `step`, or of the newest checkpoint if that one is not there."""
    checkpoints = run.checkpoints.readable()
    if not checkpoints:
        return CheckpointSnapshot(run.name)
    best = run.checkpoints.best()
    labels = {own: f"Step {own:,}, samples only" for own in run.sampled_steps() if own < checkpoints[-1].step}
    labels |= {checkpoint.step: _checkpoint_label(checkpoint, best) for checkpoint in checkpoints}
    choices = [(labels[own], own) for own in sorted(labels, reverse=True)]
    step = step if step is not None and step in labels else checkpoints[-1].step
    files = sorted(path.name for path in run.samples_of(step).glob("[!.]*") if is_whole(path))
    shown = next((checkpoint for checkpoint in checkpoints if checkpoint.step == step), None)
    if shown is None:
        return CheckpointSnapshot(run.name, choices, step, files=files, is_kept=False)
    budget_steps = shown.manifest.training.get("config", {}).get("budget_steps", 0)
    shortfall = too_little_learned(shown.manifest.task, budget_steps)
    return CheckpointSnapshot(
        run.name, choices, shown.step, shown.is_pinned, files, shortfall, can_export(shown), speaks(shown)
    )


def _checkpoint_label(checkpoint: Checkpoint, best: Checkpoint | None) -> str:
    parts = [f"Step {checkpoint.step:,}"]
    if checkpoint.manifest.val_loss is not None:
        parts.append(f"held-out loss {checkpoint.manifest.val_loss:.3f}")
    if checkpoint == best:
        parts.append("best")
    if checkpoint.is_pinned:
        parts.append("pinned")
    return ", ".join(parts)


def _sample_label(sample: Path) -> str:
    return ", ".join(_SAMPLE_WORDS.get(word) or get_language(word).name for word in sample.stem.split("_"))
