"""A run's config: the defaults, then a preset, then the user's own choices."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import StrictInt, StrictStr

from engine.errors import SwaraError
from engine.hub.names import is_repo_id
from engine.runtime.settings import check_values, setting
from engine.storage.atomic import write_bytes
from engine.storage.stored_json import check_shape, check_version
from engine.storage.text_files import read_text
from engine.storage.workspace import shipped
from engine.text.left_out import has_words
from engine.training.tasks.registry import TASKS

FORMAT_VERSION = 4
LENGTHS = ("epochs", "max_steps", "max_minutes")
_MAX_BYTES = 100_000
_MAX_PROMPTS = 20
_MAX_PROMPT_CHARS = 300
_BACKSLASHES = (
    "Between double quotes, a backslash starts an escape. Put a path in single quotes, or use forward slashes."
)


@dataclass(frozen=True)
class TrainConfig:
    """A run's settings. Each `setting` is a flag of `swara train`, a key of a preset and a field of the form."""

    task: str
    preset: str
    options: dict[str, Any] = field(default_factory=dict)  # The task's own, from the table of its name.
    budget_steps: int = 0  # What `max_minutes` came to, once that was measured.
    # What it has trained on: some of the clips by their content, and the one speaker if there is only one.
    known_clips: str = ""
    known_speaker: str = ""
    strangers: str = ""  # `Selection.marks` of the speakers whom it holds out, once it has chosen them.

    data_dir: str = setting("", "a folder, its metadata file, a zip, a dataset's name or a Hub dataset")
    speaker: str = setting("", "train on this speaker alone")
    epochs: int = setting(200, "passes over the data", low=1)
    max_steps: int = setting(0, "the most optimiser steps; 0 is no cap")
    max_minutes: float = setting(0.0, "a time budget, turned into a step count once; 0 is none")
    batch_size: int = setting(0, "the most clips on each device at a time; 0 is automatic", high=65_536)
    batch_frames: int = setting(0, "the most mel frames in a batch, references included; 0 is automatic")
    grad_accum: int = setting(1, "batches to each optimiser step", low=1, high=4096)
    lr: float = setting(1e-4, "the peak learning rate", low=1e-12)
    warmup_steps: int = setting(1000, "steps for the learning rate to reach its peak")
    ema_decay: float = setting(0.999, "the decay of the weights' moving average (EMA)", high=1)
    seed: int = setting(42, "the same seed gives the same run", high=2**32 - 1)
    precision: str = setting("auto", "the floating-point format", choices=("auto", "fp16", "bf16", "fp32"))
    num_workers: int = setting(-1, "processes that load data; -1 is automatic", low=-1, high=256)
    max_clip_s: float = setting(30.0, "longer clips are left out", low=1, high=120)
    max_repeats: int = setting(
        4, "the most times an epoch that a clip is drawn, to even out languages and speakers", low=1
    )
    resume: str = setting("auto", "auto, none or a checkpoint to go on from")
    init_from: str = setting("", "a checkpoint whose weights a new run starts from; for F5-TTS also f5 or f5-hindi")
    save_every: int = setting(5, "epochs between checkpoints; 0 is off")
    save_every_steps: int = setting(0, "steps between checkpoints; 0 is off")
    save_every_minutes: float = setting(10.0, "the most minutes between checkpoints; 0 is off")
    validate_every: int = setting(0, "steps between extra validations, of which a best one is saved; 0 is off")
    keep_last: int = setting(3, "recent checkpoints to keep, besides the best and the pinned", low=2)
    log_every: int = setting(10, "steps between lines of the log", low=1)
    hold_out_speakers: bool = setting(True, "flow, f5: keep a few whole speakers out of training, to judge clones by")
    judged_takes: int = setting(12, "flow, f5: takes in each language that score a checkpoint; 0 is off", high=200)
    prompts: str = setting("", "flow, f5: what samples and scored takes say: sentences with | between, or a text file")
    method: str = setting("auto", "f5: train every weight, or LoRA", choices=("auto", "whole", "lora"))
    train_vocoder: bool = setting(False, "flow: train a neural vocoder beside the model")
    vocoder_from: str = setting("", "flow: charactr/vocos-mel-24khz, griffin-lim, or a checkpoint with a vocoder")
    gradient_checkpointing: bool = setting(False, "flow, f5: less memory, for about a third more time")
    compile: bool = setting(True, "use torch.compile on an NVIDIA GPU")
    push_to_hub: bool = setting(False, "back the run up in --hf_repo")
    hf_repo: str = setting("", "a private Hub repository, as owner/name")

    def __post_init__(self) -> None:
        self._refuse_settings_of_other_tasks()
        if len(self.prompt_list()) > _MAX_PROMPTS or any(len(x) > _MAX_PROMPT_CHARS for x in self.prompt_list()):
            raise SwaraError(f"prompts is too long. Give at most {_MAX_PROMPTS}, of {_MAX_PROMPT_CHARS} characters.")
        if self.push_to_hub and not self.hf_repo:
            raise SwaraError("A backup needs a place: give hf_repo, as owner/name.")
        if self.hf_repo and not is_repo_id(self.hf_repo):
            raise SwaraError("hf_repo must be the name of a Hub repository, as owner/name.")

    def _refuse_settings_of_other_tasks(self) -> None:
        for other in TASKS.values():
            for name in other.own_settings:
                is_set = getattr(self, name) != getattr(TrainConfig, name)
                if is_set and name not in TASKS[self.task].own_settings:
                    raise SwaraError(
                        f"{name} is for the {other.name} presets, and this run trains {self.task}. Leave it out."
                    )

    def prompt_list(self) -> list[str]:
        """Return the user's prompts."""
        return [" ".join(prompt.split()) for prompt in re.split(r"[|\n]", self.prompts) if has_words(prompt)]

    def task_options(self) -> Any:
        """Return the task's own settings, as the dataclass that its record names."""
        return TASKS[self.task].options(**self.options)

    def changed(self, choices: Mapping[str, Any]) -> "TrainConfig":
        """Apply a user's choices. A new length replaces the limits in steps and minutes that were not chosen."""
        choices = check_values(TrainConfig, choices, "The run")
        if any(name in LENGTHS and value != getattr(self, name) for name, value in choices.items()):
            choices = {"max_steps": 0, "max_minutes": 0.0, **choices}
        if choices.get("max_minutes", self.max_minutes) != self.max_minutes:
            choices["budget_steps"] = 0
        return dataclasses.replace(self, **choices)

    def as_new(self) -> "TrainConfig":
        """Return the settings without what a run has worked out for itself."""
        return dataclasses.replace(self, budget_steps=0, known_clips="", known_speaker="", strangers="")


@dataclass(frozen=True)
class _RunOnlyKeys:
    """What a run's config holds and a preset does not."""

    preset: StrictStr = ""
    budget_steps: StrictInt = 0
    known_clips: StrictStr = ""
    known_speaker: StrictStr = ""
    strangers: StrictStr = ""


def list_presets() -> list[str]:
    """Return the names of the shipped presets."""
    return sorted(path.stem for path in shipped("presets").glob("*.toml"))


def describe_preset(name: str) -> str:
    """Return what a shipped preset is for, from the comment on its first line. Any other name gives no text."""
    if name not in list_presets():
        return ""
    text = (shipped("presets") / f"{name}.toml").read_text(encoding="utf-8")
    return text.partition("\n")[0].lstrip("# ")


def load_preset(name: str) -> TrainConfig:
    """Return a shipped preset by its name, or the user's own from a TOML file."""
    if name in list_presets():
        return _parse(_read_toml(shipped("presets") / f"{name}.toml"), name, f"The preset {name}")
    path = Path(name).expanduser().absolute()
    if path.suffix.lower() != ".toml":
        raise SwaraError(f"There is no preset called {name!r}. Use {', '.join(list_presets())}, or a .toml file.")
    stored = _read_toml(path)
    if "format_version" in stored:  # Another run's config serves as a preset.
        return dataclasses.replace(read_config(path).as_new(), preset=str(path))
    return _parse(stored, str(path), path.name)


def read_config(path: Path) -> TrainConfig:
    """Read the `config.toml` of a run."""
    stored = _read_toml(path)
    check_version(str(path), stored.pop("format_version", None), FORMAT_VERSION)
    if not isinstance(stored.get(str(stored.get("task"))), dict):  # That table is written last.
        raise SwaraError(f"{path} is damaged: it is cut short.")
    own = check_shape(_RunOnlyKeys, stored, str(path))
    as_preset = {key: value for key, value in stored.items() if key not in dataclasses.asdict(own)}
    return dataclasses.replace(_parse(as_preset, own.preset, str(path)), **dataclasses.asdict(own))


def write_config(config: TrainConfig, path: Path) -> None:
    """Write every setting, with the task's own in a table of its name."""
    stored = {"format_version": FORMAT_VERSION, **dataclasses.asdict(config)}
    stored[config.task] = stored.pop("options")
    write_bytes(path, tomli_w.dumps(stored).encode())


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_BYTES)
    try:
        stored = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        advice = f" {_BACKSLASHES}" if "\\" in text else ""
        raise SwaraError(f"{path} is not valid TOML: {error}.{advice}") from error
    for name, value in stored.items():
        if isinstance(value, str) and re.search("[\b\t\n\f\r]", value) and "format_version" not in stored:
            raise SwaraError(f"In {path}, {name} reads as {value!r}. {_BACKSLASHES}")
    return stored


def _parse(stored: dict[str, Any], preset: str, where: str) -> TrainConfig:
    task = stored.pop("task", None)
    if not isinstance(task, str) or task not in TASKS:
        raise SwaraError(f"{where} has task = {task!r}. It must be one of: {', '.join(TASKS)}.")
    table = stored.pop(task, {})
    if not isinstance(table, dict):
        raise SwaraError(f"In {where}, {task} must be a table, written [{task}].")
    declared: Any = TASKS[task].options
    checked = check_values(declared, table, f"[{task}] in {where}")
    options = dataclasses.asdict(declared(**checked))
    return TrainConfig(task, preset, options, **check_values(TrainConfig, stored, where))
