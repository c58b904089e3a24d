"""Where files are: the workspace of a user's voices, datasets and runs, safe names in it, and shipped assets."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import platformdirs

from engine.errors import SwaraError

MAX_NAME_CHARS = 64
MAX_NAME_BYTES = 200  # Most file systems allow 255, and a suffix and a temporary name need room.
_NUMBER_CHARS = 5
_WINDOWS_DEVICES = {"con", "prn", "aux", "nul"} | {f"{port}{n}" for port in ("com", "lpt") for n in range(1, 10)}


def workspace_root() -> Path:
    """Return `$SWARA_HOME`, or the platform's user data folder. It may not exist yet."""
    chosen = os.environ.get("SWARA_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("swara", appauthor=False)


def shipped(folder: str) -> Path:
    """Return the `assets` or `presets` folder, which is beside `engine` in a checkout, and inside it in a wheel."""
    package = Path(__file__).resolve().parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder


def check_name(name: str, what: str) -> str:
    """Return `name` tidied, if it is safe as a file name on every platform."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name:
        raise SwaraError(f"The {what} needs a name.")
    if len(name) > MAX_NAME_CHARS or len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise SwaraError(f"The {what} name is {len(name)} characters long. Use at most {MAX_NAME_CHARS}.")
    if not all(map(_is_plain, name)) or is_device_name(name) or name.startswith((".", "-")) or name.endswith("."):
        raise SwaraError(
            f"{name!r} cannot be a {what} name. Use letters, digits, spaces, hyphens and underscores, "
            "starting with a letter or digit."
        )
    return name


def tidy_name(title: str, fallback: str) -> str:
    """Return the name nearest to any text that `check_name` accepts, with room for a number after it."""
    title = unicodedata.normalize("NFC", title.replace("’", "'").replace(": ", " - "))
    name = " ".join("".join(char if _is_plain(char) else " " for char in title).split())
    name = name[: MAX_NAME_CHARS - _NUMBER_CHARS].encode()[: MAX_NAME_BYTES - _NUMBER_CHARS].decode(errors="ignore")
    name = name.strip(" .-")
    return fallback if not name or is_device_name(name) else name


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    """Return `wanted`, with a number after it if it is taken."""
    keys = set(map(name_key, taken))
    name = wanted
    number = 1
    while name_key(name) in keys:
        number += 1
        name = f"{wanted[: MAX_NAME_CHARS - _NUMBER_CHARS].rstrip()} {number}"
    return name


def is_device_name(name: str) -> bool:
    """Return whether Windows would take a file of this name for a device."""
    return name.split(".")[0].lower() in _WINDOWS_DEVICES


def _is_plain(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN" or char in " -_.'’()"


def name_key(name: str) -> str:
    """Return a name case-folded and normalised, so that names that a file system would confuse compare equal."""
    return unicodedata.normalize("NFC", " ".join(name.replace("’", "'").split())).casefold()
