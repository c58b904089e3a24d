"""Subword tokenisation with a vocabulary of morphemes.

Pieces are kept decomposed, since a morpheme can begin inside a composed character, as with the last consonant of a
Hangul syllable.
"""

import unicodedata
from collections.abc import Container, Iterable

WORD_START = "▁"
MAX_PIECE_CHARS = 24  # Decomposed.


def split_word(word: str, vocabulary: Container[str]) -> list[str]:
    """Split a word by greedy longest match. A character that no piece fits comes back alone."""
    rest = WORD_START + decomposed(word)
    pieces = []
    while rest:
        size = min(MAX_PIECE_CHARS, len(rest))
        while size > 1 and rest[:size] not in vocabulary:
            size -= 1
        pieces.append(rest[:size])
        rest = rest[size:]
    return pieces


def join_pieces(pieces: Iterable[str]) -> str:
    """Return the text that `pieces` spell. Composing merges a lone final consonant into the syllable before it."""
    return unicodedata.normalize("NFC", "".join(pieces)).replace(WORD_START, " ").strip()


def decomposed(text: str) -> str:
    return unicodedata.normalize("NFD", text)
