"""A sentence's earlier takes: keeps the one that a retake replaces, lists them, and goes back to one.

Each is a file like a take's, in `earlier/SENTENCE/TIME.safetensors`, with the line that it said beside it as JSON.
"""

import dataclasses
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.speech.chapters.corrections import line_keys, line_of
from engine.speech.chapters.store import Chapter, Line, Notes, read_take, write_plan, write_take
from engine.storage.atomic import write_bytes
from engine.storage.files import erase
from engine.storage.integrity import value_checksum
from engine.storage.stored_json import read_json

MAX_EARLIER_TAKES = 20  # Of each sentence.


@dataclass(frozen=True)
class EarlierTake:
    path: Path
    line: Line

    @property
    def key(self) -> str:
        return self.path.stem

    @property
    def replaced_at(self) -> float:
        return int(self.key) / 1e9

    def read(self) -> tuple[Samples, Notes]:
        take = read_take(self.path)
        if take is None:
            raise SwaraError("That earlier take is damaged. Choose another.")
        return take

    def erase(self) -> None:
        erase(self.path.with_suffix(".json"))
        erase(self.path)


def earlier_takes(chapter: Chapter, number: int) -> list[EarlierTake]:
    """Return a sentence's earlier takes, the newest first."""
    takes = []
    for path in sorted(_folder(chapter, number).glob("[0-9]*.json"), reverse=True):
        with suppress(SwaraError):
            takes.append(EarlierTake(path.with_suffix(".safetensors"), read_json(Line, path, None)))
    return takes


def find_earlier_take(chapter: Chapter, number: int, key: str | None) -> EarlierTake:
    found = next((take for take in earlier_takes(chapter, number) if take.key == key), None)
    if found is None:
        raise SwaraError(f"Sentence {number + 1} no longer has that earlier take.")
    return found


@contextmanager
def replacing_take(chapter: Chapter, number: int) -> Iterator[None]:
    """Keep a sentence's take among its earlier ones, unless the block fails to replace it."""
    if not chapter.is_intact(number):
        yield
        return
    kept = EarlierTake(_folder(chapter, number) / f"{time.time_ns()}.safetensors", line_of(chapter, number))
    write_take(kept.path, *chapter.take(number))
    write_bytes(kept.path.with_suffix(".json"), json.dumps(dataclasses.asdict(kept.line)).encode())
    try:
        yield
    except SwaraError:
        kept.erase()
        raise
    for oldest in earlier_takes(chapter, number)[MAX_EARLIER_TAKES:]:
        oldest.erase()


def go_back(chapter: Chapter, number: int, key: str | None) -> Chapter:
    """Make an earlier take a sentence's own again, with its wording. The one that it replaces is kept in turn."""
    earlier = find_earlier_take(chapter, number, key)
    samples, notes = earlier.read()
    now = chapter.plan.lines[number]
    # A performance goes when its take is replaced. An acted take then stands in for it.
    performance = now.performance if now.performance == earlier.line.performance else ""
    line = dataclasses.replace(earlier.line, voice=now.voice, pause_s=now.pause_s, performance=performance)
    changed = chapter.with_line(number, line)
    with replacing_take(chapter, number):
        changed.keep(number, samples, notes)
        write_plan(chapter.folder, changed.plan)
        earlier.erase()
    chapter.discard_replaced(number, line)
    return changed


def _folder(chapter: Chapter, number: int) -> Path:
    """Return a folder that stays a sentence's own when its book is read again with other chapters."""
    return chapter.folder / "earlier" / value_checksum(list(line_keys(chapter.plan))[number], 20)
