"""How a word is to be said, and where in a text that holds."""

import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields

SPEEDS = (0.5, 2.0)
PITCHES = (-12.0, 12.0)  # Semitones.
_MAX_DEPTH = 8  # Of spans inside each other. Any more are ignored.


@dataclass(frozen=True, slots=True)
class Direction:
    """What the marks round a word ask for."""

    emphasis: float = 0.0  # 1 is the usual emphasis, and under 0 plays a word down.
    speed: float = 1.0
    pitch: float = 0.0  # Semitones.
    phonemes: str | None = None  # Empty for a word whose sounds are given with the word before it.

    def asked(self) -> list[str]:
        """Return the names of the fields that a mark has set."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def inside(self, outer: "Direction") -> "Direction":
        """Return what holds where this direction's span lies in another's."""
        return Direction(
            emphasis=self.emphasis or outer.emphasis,
            speed=min(max(self.speed * outer.speed, SPEEDS[0]), SPEEDS[1]),
            pitch=min(max(self.pitch + outer.pitch, PITCHES[0]), PITCHES[1]),
            phonemes=outer.phonemes if self.phonemes is None else self.phonemes,
        )


PLAIN = Direction()


@dataclass(frozen=True)
class Span:
    """A direction for `start:end` of the user's text."""

    start: int
    end: int
    direction: Direction


class Directions:
    """Says which direction holds at each offset of a text."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._offsets = [0]
        self._directions = [PLAIN]
        starting = sorted(spans, key=lambda span: (span.start, -span.end))
        open_spans: list[Span] = []
        num_started = 0
        for offset in sorted({edge for span in starting for edge in (span.start, span.end)}):
            while num_started < len(starting) and starting[num_started].start == offset:
                open_spans.append(starting[num_started])
                num_started += 1
            open_spans = [span for span in open_spans if span.end > offset][:_MAX_DEPTH]
            self._offsets.append(offset)
            self._directions.append(_combined(open_spans))

    def at(self, offset: int) -> Direction:
        """Return the direction at an offset. Within one stretch between marks, it is the very same object."""
        return self._directions[bisect.bisect_right(self._offsets, offset) - 1]


def _combined(outermost_first: Sequence[Span]) -> Direction:
    direction = PLAIN
    for span in outermost_first:
        direction = span.direction.inside(direction)
    return direction
