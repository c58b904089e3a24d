"""The tokenizer of a model that learns its own symbols: characters, phonemes or morphemes to token ids."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from engine.errors import SwaraError
from engine.text.g2p import phonemize
from engine.text.languages.record import Language
from engine.text.languages.registry import LANGUAGES, get_language
from engine.text.morphemes import join_pieces, split_word

EDGE = 1  # Starts and ends a sequence (BOS and EOS). Token 0 is padding.
_RESERVED = 2
_PUNCTUATION = " ,.?!"
_SAME_MARK = str.maketrans({"।": ".", "॥": ".", "…": ".", ";": ",", ":": ",", "—": ",", "–": ",", "’": "'"})


def spell(spoken: str, spelling: str, language: str | None = None) -> list[tuple[str, str]]:
    """Return each word with its symbols. Marks that do not change how a text is said are dropped."""
    if spelling == "phonemes":
        words = [(word.text, word.phonemes) for word in phonemize(spoken, language=language)]
    else:
        words = [(word, unicodedata.normalize("NFC", word.lower())) for word in spoken.split()]
    spelled = []
    for word, symbols in words:
        if said := "".join(filter(_is_said, symbols.translate(_SAME_MARK))):
            spelled.append((word, said))
    return spelled


def _is_said(char: str) -> bool:
    return char in _PUNCTUATION or char == "'" or unicodedata.category(char)[0] in "LMN"


@dataclass(frozen=True)
class Tokenizer:
    """Maps the symbols of one spelling to ids: "characters", "phonemes", "morphemes" or a recogniser's letters."""

    spelling: str
    symbols: str | list[str] = _PUNCTUATION  # New ones go at the end, so that a trained symbol keeps its number.

    def __len__(self) -> int:
        return _RESERVED + len(self.symbols)

    @property
    def marks_words(self) -> bool:
        """Whether a word's first token says that it is the first, so that no space comes before it."""
        return self.spelling == "morphemes"

    def grown(self, languages: Iterable[str], texts: Iterable[str]) -> "Tokenizer":
        """Return a tokenizer that also has the symbols of `texts`.

        A language brings its whole alphabet, so that a letter that was rare in the data is not an error in a text.
        """
        records = [get_language(code) for code in languages]
        if self.marks_words:
            wanted = _morphemes(records, list(texts))
        else:
            wanted = set().union(*texts, *map(self._alphabet, records))
        symbols = [*self.symbols, *sorted(wanted - set(self.symbols))]
        return Tokenizer(self.spelling, symbols if self.marks_words else "".join(symbols))

    def _alphabet(self, language: Language) -> str:
        if self.spelling == "characters":
            return language.alphabet
        if self.spelling == "phonemes" and language.phonemiser:
            return language.phonemiser.alphabet
        return ""

    def split(self, text: str) -> Sequence[str]:
        """Return the symbols that spell `text`."""
        if self.marks_words:
            return [piece for word in text.split() for piece in split_word(word, self._numbers)]
        return text

    def encode(self, words: Sequence[str]) -> list[int]:
        """Return the tokens of `words`, between two that stand for silence."""
        symbols = self.split(" ".join(words))
        if unknown := set(symbols) - self._numbers.keys():
            listed = " ".join(sorted(unknown))
            raise SwaraError(f"This model was not trained on these {self.spelling}: {listed}. Respell the words.")
        return [EDGE, *(self._numbers[symbol] for symbol in symbols), EDGE]

    def decode(self, tokens: Iterable[int]) -> str:
        """Return the text that `tokens` spell, without padding and silence."""
        symbols = (self.symbols[token - _RESERVED] for token in tokens if token >= _RESERVED)
        return join_pieces(symbols) if self.marks_words else "".join(symbols)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols, _RESERVED)}


def _morphemes(languages: list[Language], texts: list[str]) -> set[str]:
    """Return the pieces for `texts`. If none of `languages` can find morphemes, any language that can does it."""
    builders = {language.morpheme_vocabulary for language in languages if language.morpheme_vocabulary}
    if not builders:
        builders = {language.morpheme_vocabulary for language in LANGUAGES.values() if language.morpheme_vocabulary}
    return set().union(*(build(texts) for build in builders))
