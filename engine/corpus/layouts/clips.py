"""Clips with no list: each may have a text file beside it, and each subfolder of the dataset is a speaker."""

from collections.abc import Iterator

from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.locating import AUDIO_FOLDERS, Locator
from engine.corpus.readers.rows import MAX_TEXT_CHARS, Rejected, Row
from engine.errors import SwaraError
from engine.storage.text_files import read_text

_TEXT_SUFFIXES = (".normalized.txt", ".txt", ".lab")
_NO_NAMES = (*AUDIO_FOLDERS, "data", "train", "dev", "val", "valid", "validation", "eval", "test")  # Of folders.


def _recognise(folder: Folder) -> list[str]:
    return folder.audio_files


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    speaker = next((part for part in folder.relative.split("/") if part.casefold() not in _NO_NAMES), "")
    yield row_with_sidecar(locator, folder.source(name), {"audio": name, "speaker": speaker}, folder, name)


def row_with_sidecar(locator: Locator, source: str, fields: dict[str, str], texts: Folder, name: str) -> Row | Rejected:
    """Return a clip's row, with the text that the folder `texts` has for the audio file `name`."""
    try:
        text = _read_sidecar(texts, name)
    except SwaraError as error:
        return Rejected(source, 1, str(error))
    return locator.row(source, 1, fields | {"text": text})


def _read_sidecar(folder: Folder, audio_name: str) -> str:
    """Return the text of `a.txt` or `a.wav.txt` for `a.wav`, or "" if it has no text file."""
    for stem in (audio_name.rpartition(".")[0], audio_name):
        for suffix in _TEXT_SUFFIXES:
            name = folder.files_by_folded_name.get(stem.casefold() + suffix)
            if name:
                return read_text(folder.path / name, 4 * MAX_TEXT_CHARS)
    return ""


CLIPS = Layout("clips with or without text files", _recognise, _read, covers_subfolders=False, is_guess=True)
