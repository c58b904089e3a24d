"""Which voice speaks when a speech client asks for one of OpenAI's."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import sole_writer, write_bytes
from engine.storage.repairs import set_aside
from engine.storage.stored_json import read_json
from engine.storage.versions import NewerFormat
from engine.storage.workspace import workspace_root

FORMAT_VERSION = 1
DEFAULTS = {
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


@dataclass(frozen=True)
class _Stored:
    voices: dict[str, str]


def load_aliases() -> dict[str, str]:
    """Return the voices that the user has chosen, by OpenAI's name."""
    if not _path().exists():
        return {}
    return read_json(_Stored, _path(), FORMAT_VERSION, "Choose the voices for OpenAI's names again.").voices


def aliases_of(voice_name: str) -> list[str]:
    """Return the names that a voice was chosen for. If the file is damaged, there are none."""
    with suppress(SwaraError):
        return sorted(alias for alias, chosen in load_aliases().items() if chosen == voice_name)
    return []


def set_aliases(voice_name: str, wanted: Collection[str]) -> None:
    """Have a voice answer to just these names. Any others that it had go back to their starting voices."""
    for alias in wanted:
        if alias not in DEFAULTS:
            raise SwaraError(f"{alias[:40]!r} is not one of OpenAI's names, which are: {', '.join(DEFAULTS)}.")
    with sole_writer(_path()):
        try:
            others = {alias: chosen for alias, chosen in load_aliases().items() if chosen != voice_name}
        except NewerFormat:
            raise
        except SwaraError:
            set_aside(_path())
            others = {}
        stored = {"format_version": FORMAT_VERSION, "voices": others | dict.fromkeys(wanted, voice_name)}
        write_bytes(_path(), json.dumps(stored, indent=1).encode())


def follow_rename(name: str, new_name: str) -> None:
    if own := aliases_of(name):
        set_aliases(new_name, own)


def _path() -> Path:
    return workspace_root() / "aliases.json"
