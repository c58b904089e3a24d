"""What the page's lists offer. A choice is a label and the value that a handler gets."""

from collections.abc import Sequence
from typing import Any, TypeVar

import gradio as gr

from engine.checkpoints.checkpoint import Checkpoint
from engine.errors import SwaraError
from engine.models.record import ModelRecord
from engine.models.registry import checkpoint_with, imported_checkpoints
from engine.text.languages.registry import get_language
from engine.training.runs.folder import list_runs, load_run
from engine.training.tasks.registry import speaks
from engine.voices.library import VoiceEntry, list_voices

Choice = tuple[str, str]
Value = TypeVar("Value")

_voice_stamps: dict[str, object] = {}  # Of every voice that a list has offered, by its name then.


def values_of(choices: Sequence[Choice]) -> list[str]:
    return [value for _, value in choices]


def kept_or_first(wanted: Value | None, values: Sequence[Value]) -> Value | None:
    """Return `wanted` if it is still among the values, or else the first of them, if there is one."""
    if wanted in values:
        return wanted
    return values[0] if values else None


def update_choices(choices: Sequence[Any], value: object, chosen: object, **options: Any) -> Any:
    """Return the update that gives a list its choices and `value`, where it held `chosen` when the event began.

    A value that is the same is not sent, because it would undo a choice that the user has made since.
    """
    if value != chosen:
        options["value"] = value
    return gr.update(choices=choices, **options)


def language_choices(codes: Sequence[str], detect: str = "") -> list[Choice]:
    """Return Detect, whose value is `detect`, and then each language under its own name."""
    return [("Detect", detect), *native_names(codes)]


def native_names(codes: Sequence[str]) -> list[Choice]:
    return [(get_language(code).native_name, code) for code in codes]


def accent_choices(model: ModelRecord) -> list[Choice]:
    return [(accent.capitalize(), accent) for accent in model.accents]


def voice_choices() -> list[Choice]:
    entries = list_voices()
    _voice_stamps.update((entry.name, entry.stamp) for entry in entries)
    return [voice_choice(entry) for entry in entries]


def current_voice_name(name: str) -> str:
    """Return the name that a voice has now, which differs if it was renamed after a list offered it."""
    entries = list_voices()
    stamp = _voice_stamps.get(name)
    if stamp is None or any(entry.name == name for entry in entries):
        return name
    return next((entry.name for entry in entries if entry.stamp == stamp), name)


def voice_choice(entry: VoiceEntry) -> Choice:
    if entry.origin == "saved":
        return entry.name, entry.name
    return f"{entry.name} ({entry.origin} voice)", entry.name


def checkpoint_choices() -> list[Choice]:
    """Return the checkpoints that speak, each run's newest first. The value is RUN/STEP, or else /HASH."""
    choices = []
    for run in list_runs():
        best = run.checkpoints.best()
        for checkpoint in reversed(run.checkpoints.readable()):
            if speaks(checkpoint):
                about = f"{checkpoint.manifest.task}, best" if checkpoint == best else checkpoint.manifest.task
                choices.append((f"{checkpoint.label} ({about})", f"{run.name}/{checkpoint.step}"))
    for checkpoint in imported_checkpoints():
        choices.append((f"{checkpoint.label} ({checkpoint.manifest.task})", f"/{checkpoint.weights_hash}"))
    return choices


def chosen_checkpoint(value: str) -> Checkpoint:
    """Read the checkpoint that a value from `checkpoint_choices` stands for."""
    run_name, _, step = value.partition("/")
    checkpoint = checkpoint_of(run_name, step) if run_name else checkpoint_with(step)
    if checkpoint is None:
        raise SwaraError("That checkpoint is no longer in the workspace. Add it again, or choose another.")
    return checkpoint


def checkpoint_of(run_name: str, step: int | str | None) -> Checkpoint:
    """Read a checkpoint that a list offered. Its run may have deleted it since."""
    return load_run(run_name).checkpoint_at(int(step or 0))
