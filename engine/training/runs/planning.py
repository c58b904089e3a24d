"""From a name, a preset and a user's choices to a run's config, whether the run is new or goes on."""

import dataclasses
import itertools
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engine.errors import SwaraError
from engine.models.registry import MODELS
from engine.runtime.settings import offered
from engine.storage.files import rename
from engine.storage.text_files import read_text
from engine.storage.workspace import MAX_NAME_CHARS
from engine.training.config import LENGTHS, TrainConfig, list_presets, load_preset
from engine.training.runs.folder import Run, name_run

DEFAULT_PRESET = "finetune"
PATH_SETTINGS = ("data_dir", "init_from", "vocoder_from", "resume")
_MAX_PROMPT_BYTES = 100_000


def plan_config(run: Run, preset: str | None, choices: Mapping[str, Any]) -> TrainConfig:
    """Return the config that the run would have. One with checkpoints keeps the settings that are not chosen now."""
    choices = {name: _with_absolute_path(name, value) for name, value in choices.items()}
    if "prompts" in choices:
        choices["prompts"] = _read_prompts(choices["prompts"])
    if not run.exists:
        return load_preset(preset or DEFAULT_PRESET).changed(choices)
    stored = run.config()
    if not goes_on(run, choices):
        base = dataclasses.replace((load_preset(preset) if preset else stored).as_new(), data_dir=stored.data_dir)
        return base.changed({"resume": "auto", **choices})
    # The run has its own copy of the preset that began it, which may have changed or gone since.
    if preset and stored.preset not in (preset, str(Path(preset).expanduser().absolute())):
        wanted = load_preset(preset)
        if (wanted.task, wanted.options) != (stored.task, stored.options):
            raise SwaraError(
                f"The run {run.name!r} was made with the preset {stored.preset}, and its checkpoints do not match "
                f"{wanted.preset}. Leave the preset out to go on, or choose another name for a new run."
            )
    return stored.changed({**choices, "resume": "auto"})


def goes_on(run: Run, choices: Mapping[str, Any]) -> bool:
    """Return whether the run's own newest checkpoint is the one to go on from."""
    folders = run.checkpoints.folders()
    if not folders:
        return False
    resume = choices.get("resume", "auto")
    return resume == "auto" or Path(resume).expanduser().resolve() == folders[-1].resolve()


def set_aside(run: Run, config: TrainConfig, say: Callable[[str], None]) -> TrainConfig:
    """Make room for a run that starts again under its name. What it had is kept under another."""
    stem = run.name[: MAX_NAME_CHARS - 14].rstrip()
    for number in itertools.count(1):
        aside = name_run(f"{stem} earlier {number}")
        if not aside.folder.exists():
            break
    old_folder = run.folder.resolve()
    rename(run.folder, aside.folder)
    run.folder.mkdir()
    say(f"What {run.name!r} held is kept as the run {aside.name!r}.")
    moved = {}
    for name in ("resume", "init_from"):
        path = Path(getattr(config, name))
        if path.is_relative_to(old_folder):
            moved[name] = str(aside.folder / path.relative_to(old_folder))
    if "resume" in moved:
        run.metrics.path.write_bytes(aside.metrics.path.read_bytes())
    return config.changed(moved)


def shell_command(name: str, config: TrainConfig) -> str:
    """Return the command that makes the same run."""
    preset = load_preset(config.preset) if config.preset in list_presets() else TrainConfig(config.task, "")
    has_own_length = any(getattr(config, length) != getattr(preset, length) for length in LENGTHS)
    words = ["swara", "train", "--preset", config.preset, "--run", name]
    for field in offered(TrainConfig):
        value = getattr(config, field.name)
        # A new length on the command line drops the preset's other limits, so those that hold are given again.
        is_limit = has_own_length and field.name in ("max_steps", "max_minutes") and value
        if value != getattr(preset, field.name) or is_limit:
            words += _flag_words(field.name, value)
    return shlex.join(words)


def _flag_words(name: str, value: Any) -> list[str]:
    """Return the words of a command line that give a setting this value."""
    if isinstance(value, bool):
        return [f"--{name}" if value else f"--no-{name}"]
    text = str(value)
    if isinstance(value, float) and float(f"{value:g}") == value:
        text = f"{value:g}"
    if text.startswith("-"):  # Alone, it could be taken for a flag.
        return [f"--{name}={text}"]
    return [f"--{name}", text]


def _read_prompts(value: Any) -> Any:
    """Return the prompts of a text file, a line each, so that the run has its own copy. Other values stay."""
    if not isinstance(value, str) or not value.strip().strip('"').lower().endswith(".txt"):
        return value
    path = Path(value.strip().strip('"')).expanduser()
    lines = [line for line in read_text(path, _MAX_PROMPT_BYTES).splitlines() if line.strip()]
    if not lines:
        raise SwaraError(f"{path.name} has no prompts. Write one on each line.")
    return " | ".join(" ".join(line.replace("|", " ").split()) for line in lines)


def _with_absolute_path(name: str, value: Any) -> Any:
    """Return a setting's value, made absolute if it is an existing path, so that it holds in any working folder."""
    if name not in PATH_SETTINGS or not isinstance(value, str) or not value.strip():
        return value
    if (name == "resume" and value in ("auto", "none")) or (name == "init_from" and value in MODELS):
        return value
    try:
        path = Path(value.strip().strip('"')).expanduser()
        if path.is_file():
            return str(path.parent.resolve() / path.name)
        return str(path.resolve()) if path.exists() else value
    except (OSError, ValueError, RuntimeError):  # Whatever opens it will say what is wrong.
        return value
