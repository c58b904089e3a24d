"""Reads folders that have no table: LibriSpeech's chapters, and clips with or without a text file beside each."""

import functools
import posixpath
from collections.abc import Iterator
from pathlib import Path

from engine.corpus.readers.labels import Labels
from engine.corpus.readers.lines import numbered_lines
from engine.corpus.readers.locating import AUDIO_FOLDERS, Locator, is_audio_name
from engine.corpus.readers.rows import MAX_TEXT_CHARS, Rejected, Row
from engine.errors import SwaraError
from engine.storage.text_files import read_text

_TEXT_SUFFIXES = (".normalized.txt", ".txt", ".lab")


def read_librispeech(locator: Locator, source: str) -> Iterator[Row | Rejected]:
    path = locator.root / source
    # SPEAKERS.TXT lies above subset/speaker/chapter.
    above = path.parents[min(3, len(path.parents) - 1)]
    genders = _librispeech_genders(above) if above.is_relative_to(locator.root) or not locator.confined else {}
    for number, line in numbered_lines(path):
        name, *text = line.split(maxsplit=1)
        speaker = name.partition("-")[0]
        fields = {"audio": name, "text": "".join(text), "speaker": speaker, "gender": genders.get(speaker, "")}
        yield locator.row(source, number, fields)


@functools.lru_cache(maxsize=4)
def _librispeech_genders(folder: Path) -> dict[str, str]:
    path = folder / "SPEAKERS.TXT"
    rows = (line.split("|") for _, line in numbered_lines(path)) if path.is_file() else ()
    return {row[0].strip(): row[1] for row in rows if len(row) > 1}


def read_clips(locator: Locator, folder: str, names: list[str], labels: Labels | None) -> Iterator[Row | Rejected]:
    """Each subfolder of the dataset is taken for a speaker. For a clip with a label, its own folder is."""
    texts = {name.casefold(): name for name in names if name.casefold().endswith(_TEXT_SUFFIXES)}
    speaker = next((part for part in folder.split("/") if part.casefold() not in AUDIO_FOLDERS), "")
    for name in filter(is_audio_name, names):
        source = posixpath.join(folder, name)
        if labels is not None and (label := labels.text_of(f"{locator.root.name}/{source}")) is not None:
            fields = {"audio": name, "text": label, "speaker": posixpath.basename(folder), "language": "ko"}
            yield locator.row(source, 1, fields)
            continue
        beside = (stem.casefold() + suffix for stem in (name.rpartition(".")[0], name) for suffix in _TEXT_SUFFIXES)
        text_name = next((texts[key] for key in beside if key in texts), None)
        try:
            text = read_text(locator.root / folder / text_name, 4 * MAX_TEXT_CHARS) if text_name else ""
        except SwaraError as error:
            yield Rejected(source, 1, str(error))
        else:
            yield locator.row(source, 1, {"audio": name, "text": text, "speaker": speaker})
