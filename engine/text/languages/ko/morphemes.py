"""Korean as morphemes. Pieces are kept decomposed, since a morpheme can begin with the last consonant of a syllable."""

import itertools
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable

from engine.errors import SwaraError

WORD_START = "▁"
_MAX_PIECE = 24  # Jamo.
_MAX_MORPHEMES = 8000
_MAX_SENTENCES = 200_000
# Every syllable is one of the 399 open ones, with or without one of the 27 final consonants.
_OPEN = [chr(lead) + chr(vowel) for lead in range(0x1100, 0x1113) for vowel in range(0x1161, 0x1176)]
_FALLBACK = {WORD_START, *_OPEN, *(WORD_START + syllable for syllable in _OPEN), *map(chr, range(0x11A8, 0x11C3))}


def build_vocabulary(texts: Iterable[str]) -> set[str]:
    """Return the commonest morphemes, the syllables and other characters of `texts`, and what spells any syllable."""
    try:
        from kiwipiepy import Kiwi
    except ImportError as error:
        raise SwaraError("Korean morphemes need kiwipiepy. Install it: pip install kiwipiepy") from error
    texts, counts = list(texts), Counter[str]()
    sample = texts[:: len(texts) // _MAX_SENTENCES + 1]
    for text, morphemes in zip(sample, Kiwi().tokenize(sample), strict=True):
        for morpheme in morphemes:
            is_first = (morpheme.start == 0 or text[morpheme.start - 1] == " ") and not "ᆨ" <= morpheme.form[0] <= "ᇂ"
            counts[WORD_START * is_first + _decomposed(morpheme.form)] += 1
    usable = (piece for piece, _ in counts.most_common() if " " not in piece and len(piece) <= _MAX_PIECE)
    characters = set(map(_decomposed, set().union(*texts) - {" "}))
    return {*itertools.islice(usable, _MAX_MORPHEMES), *characters, *_FALLBACK}


def split_word(word: str, vocabulary: Container[str]) -> list[str]:
    """Take the longest piece that fits, again and again. A character that none fits comes back alone."""
    rest, pieces = WORD_START + _decomposed(word), []
    while rest:
        size = next((size for size in range(min(_MAX_PIECE, len(rest)), 0, -1) if rest[:size] in vocabulary), 1)
        pieces.append(rest[:size])
        rest = rest[size:]
    return pieces


def join_pieces(pieces: Iterable[str]) -> str:
    """Composing merges a lone final consonant into the syllable before it."""
    return unicodedata.normalize("NFC", "".join(pieces)).replace(WORD_START, " ").strip()


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)
