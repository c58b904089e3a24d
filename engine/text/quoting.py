"""Parts of the user's text, and lists of names, as messages show them."""

from collections.abc import Sequence

_MAX_QUOTED_CHARS = 30


def quoted(text: str) -> str:
    """Return the start of `text` in quotes, on one line, with each unprintable character as its code point."""
    text = " ".join(text.split())
    shown = "".join(char if char.isprintable() else f"U+{ord(char):04X}" for char in text[:_MAX_QUOTED_CHARS])
    return f'"{shown}…"' if len(text) > _MAX_QUOTED_CHARS else f'"{shown}"'


def in_series(names: Sequence[str], conjunction: str = "or") -> str:
    """Join names as "a, b or c"."""
    *others, last = names
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(number: int, noun: str) -> str:
    """Return "1 clip" or "1,200 clips"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
