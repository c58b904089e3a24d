"""Turns texts and their voices into the lines of a plan."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from engine.audio import watermark
from engine.errors import Cancelled, SwaraError
from engine.models.controls import Controls
from engine.models.record import ModelRecord
from engine.models.registry import model_of
from engine.models.voice import Voice, fingerprint
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.scripts import Turn
from engine.speech.chapters.store import Line, Plan, Section
from engine.speech.synthesis import END_S, plan_take
from engine.storage.integrity import value_checksum
from engine.text.direction import PLAIN, Direction
from engine.text.prepare import Chunk, NothingToSpeak
from engine.text.pronunciations import load_pronunciations
from engine.text.quoting import quoted

TURN_S = 0.35  # Between two speakers.
MAX_PAUSE_S = 30.0
_MAX_WARNINGS = 200

Planned = tuple[Plan, dict[int, Voice]]


@dataclass(frozen=True)
class Pauses:
    """The silence to put after a sentence, a paragraph and a book's chapter. None leaves it to the voice."""

    sentence_s: float | None = None
    paragraph_s: float | None = None
    chapter_s: float | None = None

    def __post_init__(self) -> None:
        for name, pause_s in vars(self).items():
            if pause_s is not None and not 0 <= pause_s <= MAX_PAUSE_S:
                after = name.removesuffix("_s")
                raise SwaraError(f"The pause after a {after} is {pause_s:g} s. It must be from 0 to {MAX_PAUSE_S:g}.")

    def in_place_of(self, usual_s: Mapping[str, float]) -> dict[str, float]:
        """Return the pauses by a chunk's ending. One after a paragraph is no shorter than a sentence's, unless set."""
        sentence_s = usual_s["sentence"] if self.sentence_s is None else self.sentence_s
        paragraph_s = max(usual_s["paragraph"], sentence_s) if self.paragraph_s is None else self.paragraph_s
        return {**usual_s, "sentence": sentence_s, "paragraph": paragraph_s}


@dataclass(frozen=True)
class ReadingOptions:
    """How a text is to be read, whatever its kind."""

    language: str | None = None
    controls: Controls = dataclasses.field(default_factory=Controls)
    check: bool = False
    default_model: ModelRecord | None = None  # Its own voice speaks for a speaker who has none.
    pauses: Pauses = Pauses()


class Planner:
    """Collects lines, a turn at a time. A speaker whose voice is None gets the default for their first words."""

    def __init__(self, cast: Mapping[str, Voice | None], options: ReadingOptions, progress: Progress) -> None:
        self.cast = dict(cast)
        self.lines: list[Line] = []
        self.sections: list[Section] = []
        self.warnings: list[str] = []
        self._options = options
        self._loading = progress_span(progress, 0.0, 0.0)
        self._lead_s = 0.0
        self._voices: list[Voice] = []
        self._default_voices: dict[str, Voice] = {}
        self._pauses_s: dict[Voice, Mapping[str, float]] = {}
        self._pronunciations = load_pronunciations()

    def add(self, text: str, speaker: str, gap_s: float | None = None, stands_alone: bool = False) -> float:
        """Add a turn. After it comes the pause that it marks, or else `gap_s`, or else its voice's own.

        Return the pause that it marks before its first word. That follows the turn before, unless it `stands_alone`.
        """
        options = self._options
        voice = self.cast[speaker]
        take = plan_take(
            text, voice, options.language, options.controls, self._loading, default_model=options.default_model
        )
        voice = voice or self._default_voices.setdefault(take.voice.name, take.voice)
        self.cast[speaker] = voice
        if voice not in self._voices:
            self._voices.append(voice)
            self._pauses_s[voice] = options.pauses.in_place_of(take.pauses_s)
        lead_s = 0.0 if stands_alone else take.text.lead_s
        if not self.lines:
            self._lead_s = lead_s
        elif lead_s:  # It takes the place of the usual gap between speakers.
            pause_s = (self.lines[-1].chunk.pause_s or 0) + lead_s
            self.lines[-1] = dataclasses.replace(self.lines[-1], pause_s=pause_s)
        for chunk in take.text.chunks:
            usual_s = self._pauses_s[voice][chunk.ending]
            if gap_s is not None and chunk is take.text.chunks[-1]:
                usual_s = gap_s
            self.lines.append(Line(chunk, speaker, self._voices.index(voice), take.pause_after(chunk, usual_s)))
        self.warnings += take.warnings
        return take.text.lead_s

    def add_if_speakable(self, text: str, speaker: str, gap_s: float | None, where: str) -> None:
        """Add a turn of a long work, or warn that it has nothing to say. Messages begin with `where`."""
        try:
            self.add(text, speaker, gap_s)
        except NothingToSpeak:
            self.warnings.append(f"{where}: {quoted(text)} cannot be spoken, and was left out.")
        except Cancelled:
            raise
        except SwaraError as error:
            raise SwaraError(f"{where}: {error}") from error

    def end_section(self, title: str, **details: Any) -> None:
        """Make a section of the lines since the last one, if there are any. `details` are its other fields."""
        first = self.sections[-1].stop if self.sections else 0
        if first < len(self.lines):
            self.sections.append(Section(title, first, len(self.lines), **details))

    def finish(self, **details: Any) -> Planned:
        """Return the plan and its voices. `details` are the plan's other fields."""
        plan = Plan(
            lines=tuple(self.lines),
            controls=self._options.controls,
            check=self._options.check,
            lead_s=self._lead_s,
            warnings=tuple(dict.fromkeys(self.warnings))[:_MAX_WARNINGS],
            sections=tuple(self.sections),
            pronunciations=self._pronunciations,
            **details,
        )
        return plan, dict(enumerate(self._voices))


def plan_chapter(
    turns: list[Turn], cast: Mapping[str, Voice | None], options: ReadingOptions, progress: Progress
) -> Planned:
    """Split a text or a script into sentences, each with its voice and the pause after it."""
    planner = Planner(cast, options, progress)
    paragraph_s = options.pauses.paragraph_s
    turn_s = max(TURN_S, options.pauses.sentence_s or 0.0) if paragraph_s is None else paragraph_s
    for turn in turns:
        try:
            planner.add(turn.text, turn.speaker, END_S if turn is turns[-1] else turn_s)
        except SwaraError as error:
            if len(turns) == 1 or isinstance(error, Cancelled):
                raise
            raise SwaraError(f"Line {turn.line}: {error}") from error
    return planner.finish()


def with_named_takes(plan: Plan, voices: dict[int, Voice]) -> Planned:
    """Name each line's take by a hash of its inputs, so that a later plan reuses the takes that it shares."""
    sounds = {number: fingerprint(voice) for number, voice in voices.items()}
    num_seen: Counter[str] = Counter()
    lines = []
    for line in plan.lines:
        name = _sound_digest(line.chunk, sounds[line.voice], model_of(voices[line.voice].base).settled(plan.controls))
        num_seen[name] += 1
        lines.append(dataclasses.replace(line, take=f"{name}-{num_seen[name]}"))
    return dataclasses.replace(plan, lines=tuple(lines)), voices


def _sound_digest(chunk: Chunk, voice_key: str, controls: Controls) -> str:
    """Return a digest of all that decides how a chunk sounds."""
    deciding = (chunk.spoken, chunk.language, chunk.directions, voice_key, controls, watermark.is_wanted())
    return value_checksum(deciding, 20)


def as_one(parts: Sequence[Chunk], replaced: Chunk) -> Chunk:
    """Merge `parts`, with their directions, into one chunk that takes the place of `replaced`."""
    directions: list[Direction] = []
    if any(part.directions for part in parts):
        for part in parts:
            directions += part.directions or [PLAIN] * len(part.spoken.split())
    spoken = " ".join(part.spoken for part in parts)
    return dataclasses.replace(replaced, spoken=spoken, directions=tuple(directions))
