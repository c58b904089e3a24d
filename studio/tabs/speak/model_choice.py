"""The Speak tab's list of models: Kokoro, and the checkpoints of the user's runs that can speak."""

from engine.checkpoints.checkpoint import Checkpoint, read_checkpoint
from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.training.runs.folder import list_runs, load_run
from engine.voices.trained import trained_voice

KOKORO = ""
_SPEAKING_TASKS = ("finetune", "flow")


def model_choices() -> list[tuple[str, str]]:
    choices = [("Kokoro", KOKORO)]
    for run in list_runs():
        best = run.checkpoints.best()
        for checkpoint in reversed(run.checkpoints.readable()):
            if checkpoint.manifest.task in _SPEAKING_TASKS:
                label = f"{checkpoint.label} ({checkpoint.manifest.task}{', best' * (checkpoint == best)})"
                choices.append((label, f"{run.name}/{checkpoint.step}"))
    return choices


def checkpoint_of(run_name: str, step: int | str | None) -> Checkpoint:
    folder = load_run(run_name).checkpoints.folder_of(int(step or 0))
    if not folder.is_dir():
        raise SwaraError(f"Step {step} of {run_name} is no longer kept. Choose another checkpoint.")
    return read_checkpoint(folder)


def chosen_model(choice: str | None) -> Voice | None:
    """Return the chosen checkpoint's own voice, or None for Kokoro."""
    return trained_voice(checkpoint_of(*choice.split("/"))) if choice else None
