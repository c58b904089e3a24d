"""Text that keeps, through every rewrite, each character's offset in the original."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Edit(NamedTuple):
    """What to put in place of `start:end`."""

    start: int
    end: int
    new: str


@dataclass(frozen=True)
class TrackedText:
    """`origins[i]` is the offset in the user's text of `text[i]`. It never decreases."""

    text: str
    origins: Sequence[int]

    @classmethod
    def of(cls, text: str) -> "TrackedText":
        return cls(text, range(len(text)))

    def cut(self, start: int, end: int) -> "TrackedText":
        return TrackedText(self.text[start:end], self.origins[start:end])

    def replace(self, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> "TrackedText":
        """Replace each match by a literal, or by what a function returns for it."""
        edits = []
        for match in re.finditer(pattern, self.text):
            new = replacement if isinstance(replacement, str) else replacement(match)
            edits.append(Edit(match.start(), match.end(), new))
        return self.edited(edits)

    def edited(self, edits: Iterable[Edit]) -> "TrackedText":
        """Apply edits that are in order and do not overlap. What is put in comes from the start of what it replaces."""
        pieces: list[str] = []
        origins: list[int] = []
        done = 0
        for start, end, new in edits:
            if new == self.text[start:end]:
                continue
            pieces += [self.text[done:start], new]
            origins += self.origins[done:start]
            origins += [self.origins[start]] * len(new)
            done = end
        if not pieces:
            return self
        origins += self.origins[done:]
        return TrackedText("".join(pieces) + self.text[done:], origins)
