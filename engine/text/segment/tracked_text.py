"""Text that remembers, through every rewrite, where each character came from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass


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
        """Like `re.sub` with a literal or a function. What is put in comes from the start of what it replaces."""
        pieces: list[str] = []
        origins: list[int] = []
        done = 0
        for match in re.finditer(pattern, self.text):
            new = replacement if isinstance(replacement, str) else replacement(match)
            if new != match.group():
                pieces += self.text[done : match.start()], new
                origins += self.origins[done : match.start()]
                origins += [self.origins[match.start()]] * len(new)
                done = match.end()
        if not pieces:
            return self
        origins += self.origins[done:]
        return TrackedText("".join(pieces) + self.text[done:], origins)
