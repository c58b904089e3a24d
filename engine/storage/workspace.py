"""The folder that holds a user's voices, datasets and runs."""

import os
import unicodedata
from pathlib import Path

import platformdirs

from engine.errors import SwaraError

MAX_NAME_CHARS = 64
_MAX_NAME_BYTES = 200  # Most file systems allow 255, and a suffix and a temporary name need room.
_WINDOWS_DEVICES = {"con", "prn", "aux", "nul"} | {f"{port}{n}" for port in ("com", "lpt") for n in range(1, 10)}


def workspace_root() -> Path:
    """Return `$SWARA_HOME`, or the platform's user data folder. It may not exist yet."""
    chosen = os.environ.get("SWARA_HOME")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("swara", appauthor=False)


def check_name(name: str, what: str) -> str:
    """Return `name` tidied, if it is safe as a file name on every platform."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name:
        raise SwaraError(f"The {what} needs a name.")
    if len(name) > MAX_NAME_CHARS or len(name.encode(errors="replace")) > _MAX_NAME_BYTES:
        raise SwaraError(f"The {what} name is {len(name)} characters long. Use at most {MAX_NAME_CHARS}.")
    is_plain = all(unicodedata.category(char)[0] in "LMN" or char in " -_.'()" for char in name)
    is_device = name.split(".")[0].lower() in _WINDOWS_DEVICES
    if not is_plain or is_device or name.startswith((".", "-")) or name.endswith("."):
        raise SwaraError(
            f"{name!r} cannot be a {what} name. Use letters, digits, spaces, hyphens and underscores, "
            "starting with a letter or digit."
        )
    return name


def name_key(name: str) -> str:
    """Return what two names share when some file system would take them for one."""
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()
