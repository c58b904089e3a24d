"""AI Hub's Korean corpora: a folder of clips for each speaker, and zips of JSON labels anywhere in the dataset."""

import posixpath
from collections.abc import Iterator

from engine.corpus.layouts.clips import CLIPS
from engine.corpus.layouts.folder import Folder
from engine.corpus.layouts.record import Layout
from engine.corpus.readers.locating import Locator
from engine.corpus.readers.rows import Rejected, Row
from engine.text.languages.ko.language import KOREAN


def _recognise(folder: Folder) -> list[str]:
    if folder.labels is None or not any(_label_of(folder, name) is not None for name in folder.audio_files):
        return []
    return [] if folder.tables else folder.audio_files


def _read(locator: Locator, folder: Folder, name: str) -> Iterator[Row | Rejected]:
    text = _label_of(folder, name)
    if text is None:
        yield from CLIPS.read(locator, folder, name)
        return
    fields = {"audio": name, "text": text, "speaker": posixpath.basename(folder.relative), "language": KOREAN.code}
    yield locator.row(folder.source(name), 1, fields)


def _label_of(folder: Folder, name: str) -> str | None:
    if folder.labels is None:
        return None
    return folder.labels.text_of(f"{folder.root.name}/{folder.source(name)}")


AI_HUB = Layout("AI Hub", _recognise, _read, covers_subfolders=False)
