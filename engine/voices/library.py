"""The voice library: the user's saved voices, the starting voices and any stock voices.

It also stores the aliases, which say what voice speaks when a speech client asks for one of OpenAI's.
"""

import dataclasses
import json
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engine.checkpoints.checkpoint import read_checkpoint
from engine.errors import SwaraError
from engine.hub import published
from engine.models import registry
from engine.models.record import BuiltInVoice, ModelRecord
from engine.models.voice import Voice, read_voice, write_voice
from engine.storage import files, workspace
from engine.storage.atomic import write_bytes, write_lock
from engine.storage.bin import Binned, put_copy_in_bin, put_in_bin, take_from_bin
from engine.storage.outputs import check_outputs
from engine.storage.repairs import set_aside
from engine.storage.stored_json import NewerFormat, read_json
from engine.storage.workspace import MAX_NAME_CHARS, check_name, name_key, workspace_root

_ALIASES_VERSION = 1
DEFAULT_ALIASES = {
    "alloy": "american-female",
    "ash": "american-male",
    "ballad": "british-male",
    "cedar": "american-male",
    "coral": "american-female",
    "echo": "american-male",
    "fable": "british-male",
    "marin": "american-female",
    "nova": "american-female",
    "onyx": "american-male",
    "sage": "british-female",
    "shimmer": "british-female",
    "verse": "american-male",
}
"""OpenAI's names, each with the starting voice that answers to it until the user chooses another."""

SUFFIX = ".safetensors"

_changing = threading.Lock()


@dataclass(frozen=True)
class VoiceEntry:
    name: str
    origin: Literal["saved", "starting", "stock"]
    stamp: tuple[int, int, int] | None = None  # Of a saved voice's file. Renaming it does not change this.


def list_voices() -> list[VoiceEntry]:
    """Return the saved voices, and then each model's built-in ones."""
    saved = saved_files()
    entries = [VoiceEntry(name, "saved", _stamp(path)) for name, path in saved.items()]
    return entries + [VoiceEntry(name, voice.origin) for name, voice in built_in_voices().items() if name not in saved]


def built_in_voices() -> dict[str, BuiltInVoice]:
    """Return the voices that come with the models and are on this computer, by name."""
    return {voice.name: voice for model in registry.MODELS.values() for voice in model.built_in_voices()}


def download_voices(wanted: str | None = None) -> None:
    """Fetch the built-in voices that do not ship with Swara: all that are missing, or those that `wanted` may be."""
    for model in registry.MODELS.values():
        if model.download_voices:
            model.download_voices(wanted)


def default_voice_name(language: str = "en", model: ModelRecord | None = None) -> str:
    """Return the name of the voice that speaks a language when none is chosen."""
    model = model or registry.model_named(None)
    if not model.default_voices:
        raise SwaraError(f"{model.title} has no voice of its own. Give it a clip to clone, or a cloned voice.")
    first = next(iter(model.default_voices.values()))
    return model.default_voices.get(language, first)


def load_voice(name: str) -> Voice:
    """Return the voice of that name, in any letter case. A name is never taken as a path."""
    entry = _find(name)
    if entry is None:
        download_voices(name)
        entry = _find(name)
    if entry is None:
        known = ", ".join(entry.name for entry in list_voices())
        raise SwaraError(f"There is no voice called {name!r}. The voices are: {known}.")
    if entry.origin == "saved":
        return dataclasses.replace(read_voice(saved_files()[entry.name]), name=entry.name)
    return built_in_voices()[entry.name].load()


def resolve_voice(name_or_file: str | Path) -> Voice:
    """Return a voice by its name, or else from its file, or else from the Hub."""
    path = Path(name_or_file)
    if isinstance(name_or_file, Path):
        return read_voice(path)
    if published.is_hub_name(path):
        return published_voice(path.as_posix())
    looks_like_file = path.suffix == SUFFIX or len(path.parts) > 1
    if looks_like_file and not _find(name_or_file):
        return read_voice(path)
    return load_voice(name_or_file)


def published_voice(repo: str) -> Voice:
    """Fetch a published voice, or the voice of a published checkpoint."""
    return voice_in_release(repo, published.fetch_published(repo))


def voice_in_release(repo: str, folder: Path) -> Voice:
    if (folder / published.VOICE).is_file():
        return read_voice(folder / published.VOICE)
    return dataclasses.replace(registry.checkpoint_voice(read_checkpoint(folder)), name=repo.partition("/")[2])


def check_new_name(name: str, replace: bool = False, how_to_replace: str = "") -> str:
    """Return the name that a new voice would be saved under. A refusal offers `how_to_replace`, if there is a way."""
    name = check_name(name, "voice")
    taken = _find(name)
    if taken and taken.origin != "saved":
        raise SwaraError(f"{taken.name!r} is the name of a built-in voice. Choose another name.")
    if taken and not replace:
        other_way = f", or {how_to_replace} to replace that one" if how_to_replace else ""
        raise SwaraError(f"There is already a voice called {taken.name!r}. Choose another name{other_way}.")
    return taken.name if taken else name


def saved_name(name: str) -> str | None:
    """Return the name of the saved voice that `name` stands for, in any letter case, if there is one."""
    entry = _find(name)
    return entry.name if entry and entry.origin == "saved" else None


def unused_name(wanted: str) -> str:
    """Return `wanted`, with a number after it if it is taken."""
    return workspace.unused_name(wanted, (entry.name for entry in list_voices()))


def name_for_model(name: str, model: ModelRecord) -> str:
    """Return a free name for a voice's clone by another model: "Asha (Pocket TTS)"."""
    for other in registry.MODELS.values():
        name = name.removesuffix(f" ({other.title})")
    ending = f" ({model.title})"
    return unused_name(name[: MAX_NAME_CHARS - len(ending)].rstrip() + ending)


def save_voice(voice: Voice, replace: bool = False) -> Path:
    """Save a voice under its name, and pin the checkpoint that it needs, if any. What it replaces goes to the bin."""
    with _changing:
        path = _path(check_new_name(voice.name, replace))
        if registry.needs_checkpoint(voice):
            registry.find_checkpoint(voice.base).pin()
        if path.exists():
            put_copy_in_bin("voice", path)
        write_voice(voice, path)
        return path


def update_voice(voice: Voice) -> None:
    """Store a change that can be made again, such as its accent, in a saved voice."""
    with _changing:
        write_voice(voice, _own_file(voice.name, "changed"))


def rename_voice(name: str, new_name: str) -> str:
    with _changing:
        path = _own_file(name, "renamed")
        new_name = check_name(new_name, "voice")
        if new_name.casefold() != path.stem.casefold():
            check_new_name(new_name)
        files.rename(path, _path(new_name))
        if aliases := aliases_of(path.stem):
            set_aliases(new_name, aliases)
        return new_name


def delete_voice(name: str) -> None:
    """Move a saved voice to the bin."""
    with _changing:
        put_in_bin("voice", _own_file(name, "deleted"))


def restore_voice(binned: Binned) -> str:
    """Take a voice out of the bin, under a name that is free, and return that name."""
    with _changing:
        name = unused_name(binned.name)
        take_from_bin(binned, _path(name))
        return name


def export_voice(name: str, out: Path, with_reference: bool = False) -> Path:
    """Write a voice to the file `out`, or into that folder. The speaker's recording is left out unless asked for."""
    voice = load_voice(name)
    path = out / (voice.name + SUFFIX) if out.is_dir() else out
    if path.suffix != SUFFIX:
        raise SwaraError(f"Cannot export to {path.name}. Give a folder that exists, or a name that ends in {SUFFIX}.")
    if path.resolve().parent == _path(name).parent.resolve():
        raise SwaraError(
            f"{path.parent} holds your saved voices, which an export could replace. Choose another folder."
        )
    model = registry.model_of(voice.base)
    if model.voice_is_recording and not with_reference:
        raise SwaraError(
            f"The recording could be rebuilt from {voice.name}, as from any voice of {model.title}. "
            "To export it, agree to include the recording (--with_reference)."
        )
    check_outputs([path])
    write_voice(voice if with_reference else dataclasses.replace(voice, reference=None), path)
    return path


def import_voice(path: Path, name: str | None = None) -> str:
    """Add a voice from its file, under its own name or one that must be free, and return the name that it got."""
    voice = read_voice(path)
    return adopt_voice(voice if name is None else dataclasses.replace(voice, name=check_new_name(name)))


def adopt_voice(voice: Voice) -> str:
    """Add a voice to the library, under a name that is free, and return that name."""
    registry.check_voice(voice)
    try:
        name = check_name(voice.name, "voice")
    except SwaraError:
        name = "Imported voice"
    return save_voice(dataclasses.replace(voice, name=unused_name(name))).stem


def _path(name: str) -> Path:
    return workspace_root() / "voices" / (name + SUFFIX)


def saved_files() -> dict[str, Path]:
    saved = (path for path in (workspace_root() / "voices").glob(f"*{SUFFIX}") if not path.name.startswith("."))
    return {path.stem: path for path in sorted(saved, key=lambda path: path.stem.casefold())}


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:  # It has just been renamed or deleted.
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _find(name: str) -> VoiceEntry | None:
    return next((entry for entry in list_voices() if name_key(entry.name) == name_key(name)), None)


def _own_file(name: str, action: str) -> Path:
    """Return a saved voice's file. Any other voice is refused, as one that cannot be `action`."""
    entry = _find(name)
    if entry is None:
        raise SwaraError(f"There is no voice called {name!r}.")
    if entry.origin != "saved":
        raise SwaraError(f"{entry.name!r} is a built-in voice, so it cannot be {action}.")
    return saved_files()[entry.name]


@dataclass(frozen=True)
class _StoredAliases:
    voices: dict[str, str]


def load_aliases() -> dict[str, str]:
    """Return the voices that the user has chosen, by OpenAI's name."""
    if not _aliases_path().exists():
        return {}
    remedy = "Choose the voices for OpenAI's names again."
    return read_json(_StoredAliases, _aliases_path(), _ALIASES_VERSION, remedy).voices


def aliases_of(voice_name: str) -> list[str]:
    """Return the names that a voice was chosen for. If the file is damaged, there are none."""
    with suppress(SwaraError):
        return sorted(alias for alias, chosen in load_aliases().items() if chosen == voice_name)
    return []


def set_aliases(voice_name: str, wanted: Collection[str]) -> None:
    """Have a voice answer to just these names. Any others that it had go back to their starting voices."""
    for alias in wanted:
        if alias not in DEFAULT_ALIASES:
            raise SwaraError(f"{alias[:40]!r} is not one of OpenAI's names, which are: {', '.join(DEFAULT_ALIASES)}.")
    with write_lock(_aliases_path()):
        try:
            others = {alias: chosen for alias, chosen in load_aliases().items() if chosen != voice_name}
        except NewerFormat:
            raise
        except SwaraError:
            set_aside(_aliases_path())
            others = {}
        stored = {"format_version": _ALIASES_VERSION, "voices": others | dict.fromkeys(wanted, voice_name)}
        write_bytes(_aliases_path(), json.dumps(stored, indent=1).encode())


def voice_for_client(name: str) -> Voice:
    """Return the voice that a speech client means. One of OpenAI's names stands for the voice chosen for it."""
    if name.lower() not in DEFAULT_ALIASES or _find(name):
        return load_voice(name)
    chosen = load_aliases().get(name.lower())
    return load_voice(chosen if chosen and _find(chosen) else DEFAULT_ALIASES[name.lower()])


def _aliases_path() -> Path:
    return workspace_root() / "aliases.json"
