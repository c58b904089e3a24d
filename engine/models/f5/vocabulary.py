"""An F5-TTS vocabulary: text to tokens as its maker's tools make them, and its growth for a new script."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from engine.errors import SwaraError

_USUAL_MARKS = str.maketrans({";": ",", "“": '"', "”": '"', "‘": "'", "’": "'"})
_LIKE_MARKS = {"।": ".", "॥": ".", ".": "।", "…": ".", "—": ",", "–": ",", ":": ",", "!": ".", "?": "."}
# F5-TTS's tools cut all text up with a Chinese word splitter, and put a space before each piece of two or more
# characters. These are its pieces.
_RUN = re.compile(r"[a-zA-Z0-9]+(?:[._-][a-zA-Z0-9]+)*%?|[+#&._%-]+")
_NO_SPACE_AFTER = " :'\""


def as_trained(text: str) -> str:
    """Return a text with the quotes and spaces that F5-TTS's own tools would give it."""

    def spaced(run: re.Match[str]) -> str:
        needs_space = len(run[0]) > 1 and run.start() > 0 and run.string[run.start() - 1] not in _NO_SPACE_AFTER
        return f" {run[0]}" if needs_space else run[0]

    return _RUN.sub(spaced, text.translate(_USUAL_MARKS))


@dataclass(frozen=True)
class Vocabulary:
    """The lines of a `vocab.txt`. Those of several characters are pinyin, which Swara does not write."""

    symbols: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.symbols)

    def encode(self, text: str, what: str = "the text") -> list[int]:
        """Return a text's tokens. A mark that has none is dropped, and a letter that has none is refused."""
        if missing := self.missing(text):
            raise SwaraError(
                f"This model's vocabulary lacks these symbols of {what}: {' '.join(missing)}. Respell the words that "
                "have them, use a model of their script, or fine-tune this one on it."
            )
        return [self._tokens[symbol] for char in as_trained(text) for symbol in self._written(char) or ""]

    def missing(self, text: str) -> list[str]:
        """Return the letters and digits of a text that it has no way to write."""
        return sorted(char for char in set(text) if _is_said(char) and self._written(char) is None)

    def grown(self, texts: Iterable[str]) -> "Vocabulary":
        """Return a vocabulary that also has the letters of `texts`. Those that it had keep their numbers."""
        return Vocabulary((*self.symbols, *self.missing("".join(set().union(*texts)))))

    def _written(self, char: str) -> str | None:
        """Return a character, or the symbols that say the same: its parts, its other case, or a like mark."""
        choices = (char, unicodedata.normalize("NFD", char), char.lower(), _LIKE_MARKS.get(char, char))
        return next((choice for choice in choices if all(symbol in self._tokens for symbol in choice)), None)

    @cached_property
    def _tokens(self) -> dict[str, int]:
        return {symbol: token for token, symbol in enumerate(self.symbols, start=1)}


def _is_said(char: str) -> bool:
    return unicodedata.category(char)[0] in "LMN"
