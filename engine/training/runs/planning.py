"""From a name, a preset and a user's choices to a run's config, whether the run is new or goes on."""

import dataclasses
import itertools
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engine.errors import SwaraError
from engine.runtime.settings import offered
from engine.storage.files import rename
from engine.storage.workspace import MAX_NAME_CHARS
from engine.training.config import LENGTHS, TrainConfig, list_presets, load_preset
from engine.training.runs.folder import Run, name_run

DEFAULT_PRESET = "finetune"


def plan_config(run: Run, preset: str | None, choices: Mapping[str, Any]) -> TrainConfig:
    """A run that has checkpoints keeps its stored settings, except those that are chosen now."""
    choices = {name: _anchored(name, value) for name, value in choices.items()}
    if not run.exists:
        return load_preset(preset or DEFAULT_PRESET).changed(choices)
    stored = run.config()
    wanted = load_preset(preset) if preset else stored
    if not goes_on(run, choices):
        base = dataclasses.replace(wanted, data_dir=stored.data_dir, budget_steps=0)
        return base.changed({"resume": "auto", **choices})
    if (wanted.task, wanted.options) != (stored.task, stored.options):
        raise SwaraError(
            f"The run {run.name!r} was made with the preset {stored.preset}, and its checkpoints do not match "
            f"{wanted.preset}. Leave the preset out to go on, or choose another name for a new run."
        )
    return stored.changed({**choices, "resume": "auto"})


def goes_on(run: Run, choices: Mapping[str, Any]) -> bool:
    """Return whether the run's own newest checkpoint is the one to go on from."""
    folders, resume = run.checkpoints.folders(), choices.get("resume", "auto")
    return bool(folders) and (resume == "auto" or Path(resume).expanduser().resolve() == folders[-1].resolve())


def set_aside(run: Run, config: TrainConfig, say: Callable[[str], None]) -> TrainConfig:
    """Make room for a run that starts again under its name. What it had is kept under another."""
    names = (f"{run.name[: MAX_NAME_CHARS - 14].rstrip()} earlier {number}" for number in itertools.count(1))
    aside = next(other for other in map(name_run, names) if not other.folder.exists())
    old_home = run.folder.resolve()
    rename(run.folder, aside.folder)
    run.folder.mkdir()
    say(f"What {run.name!r} held is kept as the run {aside.name!r}.")
    moved = {
        name: str(aside.folder / path.relative_to(old_home))
        for name in ("resume", "init_from")
        if (path := Path(getattr(config, name))).is_relative_to(old_home)
    }
    if "resume" in moved:
        run.metrics.path.write_bytes(aside.metrics.path.read_bytes())
    return config.changed(moved)


def shell_command(name: str, config: TrainConfig) -> str:
    """Return the command that makes the same run."""
    preset = load_preset(config.preset) if config.preset in list_presets() else TrainConfig(config.task, "")
    has_own_length = any(getattr(config, length) != getattr(preset, length) for length in LENGTHS)
    words = ["swara", "train", "--preset", config.preset, "--run", name]
    for key, value in ((field.name, getattr(config, field.name)) for field in offered(TrainConfig)):
        is_limit = has_own_length and key in ("max_steps", "max_minutes") and value
        if value != getattr(preset, key) or is_limit:
            text = f"{value:g}" if isinstance(value, float) and float(f"{value:g}") == value else str(value)
            flag = f"--{key}" if value is not False else f"--no-{key}"
            words += [flag] if isinstance(value, bool) else [f"{flag}={text}"] if text[:1] == "-" else [flag, text]
    return shlex.join(words)


def _anchored(name: str, value: Any) -> Any:
    """A stored path must mean the same from any working folder."""
    is_path = name in ("data_dir", "init_from", "vocoder_from") or (name == "resume" and value not in ("auto", "none"))
    if not is_path or not isinstance(value, str) or not value.strip():
        return value
    try:
        path = Path(value.strip().strip('"')).expanduser()
        return str(path.parent.resolve() / path.name if path.is_file() else path.resolve()) if path.exists() else value
    except (OSError, ValueError, RuntimeError):  # Whatever opens it will say what is wrong.
        return value
