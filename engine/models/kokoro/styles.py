"""Built-in voices: the blends that Swara ships, and Kokoro's stock voice packs where they can be had.

A voice pack is a table of style vectors [510, 256], one for each number of phonemes.
"""

import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy

from engine.errors import SwaraError
from engine.hub.catalogue import KOKORO
from engine.models.kokoro import ACCENTS, NAME, STARTING_ACCENTS
from engine.models.record import BuiltInVoice
from engine.models.voice import BaseModel, Voice
from engine.storage.workspace import shipped

TABLE_SHAPE = (510, 256)
_ANY_WEIGHTS = BaseModel(NAME, KOKORO.repo, KOKORO.revision, weights_hash="")
_STOCK_NAME = re.compile(r"[abh][fm]_[a-z]+")  # American, British or Hindi; then the gender.
_ACCENT_BY_INITIAL = {"a": "american", "b": "british", "h": "indian"}


def built_in_voices() -> list[BuiltInVoice]:
    """Return the starting voices, and the stock voices that are on this computer."""
    voices = []
    for name in starting_styles():
        voices.append(BuiltInVoice(name, "starting", functools.partial(starting_voice, name), _language_of(name)))
    for name, path in stock_files().items():
        voices.append(BuiltInVoice(name, "stock", functools.partial(stock_voice, path), _language_of(name)))
    return voices


def _language_of(name: str) -> str:
    """Return the language of a starting or a stock voice. Both begin with the first letter of their accent."""
    for language, accents in STARTING_ACCENTS.items():
        if any(accent[0] == name[0] for accent in accents):
            return language
    return "en"


@functools.cache
def starting_styles() -> dict[str, np.ndarray]:
    """Return the shipped tables by name, such as `hindi-female`."""
    tables = safetensors.numpy.load_file(shipped("assets") / "starting_styles.safetensors")
    return dict(sorted(tables.items()))


def starting_voice(name: str) -> Voice:
    return _voice(name, starting_styles()[name])


def stock_files() -> dict[str, Path]:
    """Return the stock voices on this computer by name. Never uses the network."""
    folders = [folder / "voices" for folder in reversed(KOKORO.local_folders())]  # The later folder wins.
    chosen = os.environ.get("SWARA_STOCK_VOICES")
    if chosen:
        folders.append(Path(chosen).expanduser())
    files = {path.stem: path for folder in folders for path in folder.glob("*.bin") if _STOCK_NAME.fullmatch(path.stem)}
    return dict(sorted(files.items()))


def download_stock_voices(wanted: str | None = None) -> None:
    """Fetch the stock voices if `wanted` could be one, or, with no name, if there are none here.

    Nothing is raised if the Hub cannot be reached or lacks them, since Swara works without them.
    """
    is_needed = not stock_files() if wanted is None else _STOCK_NAME.fullmatch(wanted)
    if is_needed:
        KOKORO.fetch_optional("voices/[abh][fm]_*.bin")


def read_stock_table(path: Path) -> np.ndarray:
    expected = 4 * TABLE_SHAPE[0] * TABLE_SHAPE[1]
    if path.stat().st_size != expected:
        raise SwaraError(
            f"{path} has {path.stat().st_size} bytes, and a stock voice has {expected}. Download it again."
        )
    return np.fromfile(path, "<f4").reshape(TABLE_SHAPE)


def stock_voice(path: Path) -> Voice:
    return _voice(path.stem, read_stock_table(path))


def _voice(name: str, table: np.ndarray) -> Voice:
    return Voice(name, _ANY_WEIGHTS, {"styles": table, **accent_flags(_ACCENT_BY_INITIAL[name[0]])})


def accent_flags(accent: str) -> dict[str, np.ndarray]:
    """Return an accent as a voice stores it. Every voice has the flag `british`, and only an Indian one `indian`."""
    flags = {"british": np.array(accent == "british")}
    if accent == "indian":
        flags["indian"] = np.array(True)
    return flags


def flagged_accent(fitted: Mapping[str, object]) -> str:
    """Return the accent that `accent_flags` stored."""
    return next((accent for accent in ACCENTS if fitted.get(accent)), ACCENTS[0])
