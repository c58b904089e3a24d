"""What a chapter is to say. A book, a dub and a batch are chapters too, divided into sections."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from engine.models.controls import Controls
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
