"""A chapter's plan and its folder: its sentences, its voices, and a take of each sentence that has been spoken.

A book, a dub and a batch are chapters too, divided into sections. To users, each of them is a reading.
"""

import dataclasses
import itertools
import json
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.numpy

from engine.audio.finishing import from_pcm16, to_pcm16
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.models.protocol import TimedWord
from engine.models.voice import Voice, read_voice, write_voice
from engine.storage.atomic import creating_folder, write_bytes
from engine.storage.files import erase, remove_folder
from engine.storage.integrity import arrays_checksum
from engine.storage.stored_json import check_shape, parse_json, read_json
from engine.storage.workspace import check_name, name_key, tidy_name, unused_name, workspace_root
from engine.text.prepare import Chunk

Kind = Literal["text", "book", "dub", "batch"]


@dataclass(frozen=True)
class Wording:
    """What the user has a sentence say, in place of what is written."""

    typed: str
    parts: tuple[Chunk, ...] = ()  # As they are spoken, if a pause is marked anywhere in it.
    lead_s: float = 0.0


@dataclass(frozen=True)
class Line:
    chunk: Chunk
    speaker: str
    voice: int  # Its place among the chapter's voices.
    pause_s: float  # After it.
    take: str = ""  # The name of its take's file, if that is not its number.
    wording: Wording | None = None  # `chunk` has its spoken form.
    performance: str = ""  # The name of the recording that it follows, if the user has acted it.


@dataclass(frozen=True)
class Section:
    """The lines from `first` up to `stop`: a book's chapter, a batch's row, or a slot of a dub."""

    title: str
    first: int
    stop: int
    file_name: str = ""  # When it is written alone. It may lack an ending.
    lead_s: float = 0.0  # The pause that a mark puts before it, when it is written alone.
    start_s: float = 0.0  # Of its cues.
    end_s: float = 0.0

    @property
    def numbers(self) -> range:
        return range(self.first, self.stop)


@dataclass(frozen=True)
class Plan:
    lines: tuple[Line, ...]
    controls: Controls
    check: bool
    lead_s: float = 0.0
    warnings: tuple[str, ...] = ()
    kind: Kind = "text"
    sections: tuple[Section, ...] = ()
    title: str = ""
    author: str = ""
    video_s: float = 0.0  # The length of a dub's video, if it has one.
    origin: str = ""  # Stands for the file and the voices of a `swara book`, which finds its chapter again by this.
    pronunciations: Mapping[str, str] = field(default_factory=dict)  # The list that the lines were read by.


FORMAT_VERSION = 5
_EARLIER_DEFAULTS = {"num_steps": 20, "cfg_scale": 1.6}  # Up to version 4. They are now 0, for the model's own.
PLAN = "chapter.json"


@dataclass(frozen=True)
class Notes:
    """A take's metadata: what it says, its word timestamps, and what the ASR check found."""

    spoken: str
    attempt: int = 0
    words: tuple[TimedWord, ...] = ()
    heard: str | None = None  # The ASR transcript, or None where it was not checked.
    lost: tuple[str, ...] = ()
    doubt: str = ""  # What its length suggests is wrong with it.
    haste: float = 1.0  # The speed-up with which it was spoken to fit a dub's slot.
    is_acted: bool = False

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.lost or self.doubt)


@dataclass(frozen=True, eq=False)
class Chapter:
    folder: Path
    plan: Plan = field(repr=False)

    @property
    def cover_path(self) -> Path:
        return self.folder / "cover.jpg"

    @property
    def video_path(self) -> Path | None:
        return next(self.folder.glob("video.*"), None)

    @property
    def music_path(self) -> Path | None:
        return next(self.folder.glob("music.*"), None)

    @property
    def noun(self) -> str:
        """What the page calls it."""
        plan = self.plan
        if plan.kind != "text":
            return plan.kind
        if len(plan.lines) == 1 and plan.lines[0].performance:
            return "acted line"
        return "script" if any(line.speaker for line in plan.lines) else "text"

    @property
    def files_folder(self) -> Path:
        """Where the finished files are. It goes as soon as a take or the plan changes."""
        return self.folder / "files"

    def discard_files(self) -> None:
        if self.files_folder.exists():
            remove_folder(self.files_folder)

    def voice(self, number: int) -> Voice:
        return read_voice(self.folder / "voices" / f"{number}.safetensors")

    def notes(self, number: int) -> Notes | None:
        """Return the notes on a sentence's take, or None if it has no take yet, or a damaged one."""
        return _notes_in(self._take(number))

    def required_notes(self, number: int) -> Notes:
        """Return the notes on a sentence's take, or refuse a sentence that has none."""
        notes = self.notes(number)
        if notes is None:
            raise SwaraError(f"Sentence {number + 1} has not been spoken yet. Resume speaks it.")
        return notes

    def take(self, number: int) -> tuple[Samples, Notes]:
        """Return a sentence's audio and notes."""
        notes = self.required_notes(number)
        pcm = _checked_pcm(self._take(number))
        if pcm is None:
            raise SwaraError(f"The take of sentence {number + 1} is damaged. Resume speaks it again.")
        return from_pcm16(pcm), notes

    def is_intact(self, number: int) -> bool:
        """Return whether a sentence has a take that matches its checksum. This reads all of it."""
        return _checked_pcm(self._take(number)) is not None

    def num_samples(self, number: int) -> int:
        """Return the length of a sentence's take."""
        self.required_notes(number)
        with safetensors.safe_open(self._take(number), "np") as file:
            return file.get_slice("samples").get_shape()[0]

    def missing(self) -> list[int]:
        """Return the sentences that have no take, or a damaged one."""
        return [number for number in range(len(self.plan.lines)) if self.notes(number) is None]

    def describe_damage(self) -> str | None:
        """Say which takes are there but cannot be read, if any."""
        damaged = [number + 1 for number in self.missing() if self._take(number).exists()]
        if not damaged:
            return None
        others = f", as are {len(damaged) - 1:,} more" if len(damaged) > 1 else ""
        return f"The take of sentence {damaged[0]:,} is damaged{others}. Resume speaks what is missing."

    def keep(self, number: int, samples: Samples, notes: Notes) -> None:
        """Store a sentence's take, in place of any earlier one."""
        self.discard_files()
        write_take(self._take(number), samples, notes)

    def keep_performance(self, samples: Samples) -> str:
        """Store a recording of an acted sentence, and return the name by which a line refers to it."""
        name = secrets.token_hex(10)
        _write_audio(self._performance(name), samples, {})
        return name

    def performance(self, number: int) -> Samples | None:
        """Return the recording that a sentence follows, or None if it was not acted or the recording is damaged."""
        name = self.plan.lines[number].performance
        pcm = _checked_pcm(self._performance(name)) if name else None
        return None if pcm is None else from_pcm16(pcm)

    def with_line(self, number: int, line: Line) -> "Chapter":
        """Return the chapter with another line in one place. Nothing is stored."""
        lines = (*self.plan.lines[:number], line, *self.plan.lines[number + 1 :])
        return Chapter(self.folder, dataclasses.replace(self.plan, lines=lines))

    def discard_replaced(self, number: int, line: Line) -> None:
        """Delete the take and the performance of a sentence, where the `line` that has replaced it has others."""
        old = self.plan.lines[number]
        if old.take != line.take:
            erase(self._take(number))
        if old.performance not in ("", line.performance):
            erase(self._performance(old.performance))

    def doubts(self) -> dict[int, Notes]:
        """Return the sentences that still lack words, or are of an unlikely length."""
        every = ((number, self.notes(number)) for number in range(len(self.plan.lines)))
        return {number: notes for number, notes in every if notes and notes.is_in_doubt}

    def _take(self, number: int) -> Path:
        return self.folder / "takes" / f"{self.plan.lines[number].take or number}.safetensors"

    def _performance(self, name: str) -> Path:
        return self.folder / "performances" / f"{name}.safetensors"


def write_take(path: Path, samples: Samples, notes: Notes) -> None:
    _write_audio(path, samples, {"notes": json.dumps(dataclasses.asdict(notes))})


def read_take(path: Path) -> tuple[Samples, Notes] | None:
    """Return a take's audio and notes, or None if it is damaged."""
    pcm, notes = _checked_pcm(path), _notes_in(path)
    return None if pcm is None or notes is None else (from_pcm16(pcm), notes)


def _notes_in(path: Path) -> Notes | None:
    try:
        with safetensors.safe_open(path, "np") as file:
            return parse_json(Notes, file.metadata()["notes"], "The take", version=None)
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, SwaraError):
        return None


def _write_audio(path: Path, samples: Samples, header: dict[str, str]) -> None:
    tensors = {"samples": to_pcm16(samples)}
    write_bytes(path, safetensors.numpy.save(tensors, header | {"checksum": arrays_checksum(tensors)}))


def _checked_pcm(path: Path) -> np.ndarray | None:
    try:
        with safetensors.safe_open(path, "np") as file:
            pcm = file.get_tensor("samples")
            checksum = file.metadata().get("checksum")  # The first release wrote none.
    except (OSError, safetensors.SafetensorError, AttributeError):
        return None
    return pcm if checksum in (None, arrays_checksum({"samples": pcm})) else None


def chapters_folder() -> Path:
    return workspace_root() / "chapters"


def list_chapters() -> list[str]:
    """Return the names of the chapters, the newest first."""
    plans = sorted(chapters_folder().glob(f"[!.]*/{PLAN}"), key=lambda path: -path.stat().st_mtime)
    return [path.parent.name for path in plans]


def new_chapter_folder(name: str) -> Path:
    name = check_name(name, "reading")
    if name_key(name) in map(name_key, list_chapters()):
        raise SwaraError(f"There is already a reading called {name!r}. Choose another name.")
    return chapters_folder() / name


def unused_chapter_name(title: str, noun: str = "Book") -> str:
    """Return a name for a chapter that is free, and as near to a title as a name can be."""
    if tidied := tidy_name(title, ""):
        return unused_name(tidied, list_chapters())
    keys = set(map(name_key, list_chapters()))
    return next(name for number in itertools.count(1) if name_key(name := f"{noun} {number}") not in keys)


def chapter_folder(name: str | None) -> Path:
    if name is None or name not in list_chapters():
        raise SwaraError("Choose a reading first." if name is None else f"There is no reading called {name!r}.")
    return chapters_folder() / name


def readable_chapters() -> Iterator[Chapter]:
    """Yield the chapters that are not damaged, the newest first."""
    for name in list_chapters():
        with suppress(SwaraError):
            yield read_chapter(chapters_folder() / name)


def write_chapter(
    folder: Path,
    plan: Plan,
    voices: Mapping[int, Voice],
    cover: bytes | None = None,
    video: Path | None = None,
    music: Path | None = None,
) -> Chapter:
    """Store a new chapter, whole or not at all, with a book's cover or copies of a dub's video and music."""
    if folder.exists():  # An earlier release began it, and was killed.
        remove_folder(folder)
    try:
        with creating_folder(folder) as partial:
            write_voices(partial, voices)
            if cover:
                Chapter(partial, plan).cover_path.write_bytes(cover)
            if video:
                shutil.copyfile(video, partial / f"video{video.suffix.lower() or '.mkv'}")
            if music:
                shutil.copyfile(music, partial / f"music{music.suffix.lower() or '.mka'}")
            write_plan(partial, plan)
    except OSError as error:
        raise SwaraError(f"Cannot write {folder}: {error.strerror}. Check the free space.") from error
    return Chapter(folder, plan)


def write_voices(folder: Path, voices: Mapping[int, Voice]) -> None:
    """Copy a chapter's voices into it, less their recordings, so that it can be finished if they are deleted."""
    for number, voice in voices.items():
        write_voice(dataclasses.replace(voice, reference=None), folder / "voices" / f"{number}.safetensors")


def write_plan(folder: Path, plan: Plan) -> Chapter:
    """Store a chapter's plan. The takes that it still names are kept."""
    chapter = Chapter(folder, plan)
    chapter.discard_files()
    write_bytes(folder / PLAN, json.dumps({"format_version": FORMAT_VERSION, **dataclasses.asdict(plan)}).encode())
    return chapter


def is_chapter(folder: Path) -> bool:
    return (folder / PLAN).is_file()


def read_chapter(folder: Path) -> Chapter:
    remedy = "Delete it, and make it again."
    stored = read_json(dict[str, Any], folder / PLAN, FORMAT_VERSION, remedy)
    plan = check_shape(Plan, stored, str(folder / PLAN), remedy)
    if stored["format_version"] < 5:
        unset = {name: 0 for name, value in _EARLIER_DEFAULTS.items() if getattr(plan.controls, name) == value}
        plan = dataclasses.replace(plan, controls=dataclasses.replace(plan.controls, **unset))
    return Chapter(folder, plan)
