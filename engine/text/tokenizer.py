"""Spoken text as numbered symbols, for a model that learns its own: characters, or phonemes."""

import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.errors import SwaraError
from engine.text.phonemes import phonemize

SPELLINGS = ("characters", "phonemes")
PADDING, EDGE = 0, 1
_RESERVED = 2
_PUNCTUATION = " ,.?!"
_SAME_MARK = str.maketrans({"।": ".", "॥": ".", "…": ".", ";": ",", ":": ",", "—": ",", "–": ",", "’": "'"})
_DEVANAGARI = "".join(char for char in map(chr, range(0x901, 0x94E)) if unicodedata.category(char)[0] in "LM")
# A language brings its whole alphabet, so that a letter that was rare in the data is not an error in a text.
_ALPHABETS = {
    ("characters", "en"): string.ascii_lowercase + "'",
    ("characters", "hi"): _DEVANAGARI,
    ("phonemes", "en"): "AIOTWYbdfhijklmnpstuvwzæðŋɐɑɔəɛɜɡɪɹʃʊʌʒʤʧˈˌθᵊᵻ",
    ("phonemes", "hi"): "abcdefhijklmnopqrstuxzŋɔɕɖəɛɟɡɣɪɲɳɽɾʂʃʈʊʋʌʒʤʧʰˈˌː\u0303",
}


def spell(spoken: str, spelling: str) -> list[tuple[str, str]]:
    """Return each word with its symbols. Marks that do not change how a text is said are dropped."""
    if spelling == "phonemes":
        words = [(word.text, word.phonemes) for word in phonemize(spoken)]
    else:
        words = [(word, unicodedata.normalize("NFC", word.lower())) for word in spoken.split()]
    spelled = ((word, "".join(filter(_is_said, symbols.translate(_SAME_MARK)))) for word, symbols in words)
    return [(word, symbols) for word, symbols in spelled if symbols]


def _is_said(char: str) -> bool:
    return char in _PUNCTUATION or char == "'" or unicodedata.category(char)[0] in "LMN"


@dataclass(frozen=True)
class Tokenizer:
    spelling: str
    symbols: str = _PUNCTUATION  # New ones go at the end, so that a trained symbol keeps its number.

    def __len__(self) -> int:
        return _RESERVED + len(self.symbols)

    def grown(self, languages: Iterable[str], seen: Iterable[str]) -> "Tokenizer":
        wanted = set(seen).union(*(_ALPHABETS.get((self.spelling, language), "") for language in languages))
        return Tokenizer(self.spelling, self.symbols + "".join(sorted(wanted - set(self.symbols))))

    def encode(self, words: Sequence[str]) -> list[int]:
        """The words are joined by spaces, between two tokens that stand for silence."""
        symbols = " ".join(words)
        if unknown := set(symbols) - self._numbers.keys():
            listed = " ".join(sorted(unknown))
            raise SwaraError(f"This model was not trained on these {self.spelling}: {listed}. Respell the words.")
        return [EDGE, *(self._numbers[symbol] for symbol in symbols), EDGE]

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols, _RESERVED)}
