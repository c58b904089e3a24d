"""Spoken text as numbered symbols, for a model that learns its own: characters, phonemes or Korean morphemes."""

import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.errors import SwaraError
from engine.text.languages.ko import morphemes as korean
from engine.text.phonemes.words import phonemize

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
    symbols: str | list[str] = _PUNCTUATION  # New ones go at the end, so that a trained symbol keeps its number.

    def __len__(self) -> int:
        return _RESERVED + len(self.symbols)

    @property
    def marks_words(self) -> bool:
        """A word's first token says that it is the first, and no space comes before it."""
        return self.spelling == "morphemes"

    def grown(self, languages: Iterable[str], texts: Iterable[str]) -> "Tokenizer":
        alphabets = (_ALPHABETS.get((self.spelling, language), "") for language in languages)
        wanted = korean.build_vocabulary(texts) if self.marks_words else set().union(*texts, *alphabets)
        symbols = [*self.symbols, *sorted(wanted - set(self.symbols))]
        return Tokenizer(self.spelling, symbols if self.marks_words else "".join(symbols))

    def split(self, text: str) -> Sequence[str]:
        if self.marks_words:
            return [piece for word in text.split() for piece in korean.split_word(word, self._numbers)]
        return text

    def encode(self, words: Sequence[str]) -> list[int]:
        """The words lie between two tokens that stand for silence."""
        symbols = self.split(" ".join(words))
        if unknown := set(symbols) - self._numbers.keys():
            listed = " ".join(sorted(unknown))
            raise SwaraError(f"This model was not trained on these {self.spelling}: {listed}. Respell the words.")
        return [EDGE, *(self._numbers[symbol] for symbol in symbols), EDGE]

    def decode(self, tokens: Iterable[int]) -> str:
        symbols = (self.symbols[token - _RESERVED] for token in tokens if token >= _RESERVED)
        return korean.join_pieces(symbols) if self.marks_words else "".join(symbols)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols, _RESERVED)}
