"""Kokoro's tokenizer: spoken text goes through G2P, and its phonemes become the token sequences of the network."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from engine.errors import SwaraError
from engine.text.direction import PLAIN, Direction
from engine.text.g2p import phonemize, with_phrase_breaks
from engine.text.languages.registry import get_language
from engine.text.prepare import prepare_text

MAX_SYMBOLS = 510
_EDGE_TOKEN = 0


@dataclass(frozen=True, eq=False)
class Utterance:
    tokens: Tensor  # [symbols + 2]
    words: tuple[tuple[str, int, int], ...]  # Each word with its first token and the one after its last.
    directions: tuple[Direction, ...]  # One for each of `words`.


def to_utterances(
    spoken: str,
    symbols: Mapping[str, int],
    accent: str | None = None,
    language: str | None = None,
    breathes: bool = False,
    directions: Sequence[Direction] = (),
) -> Iterator[Utterance]:
    """Yield one utterance, or several where the phonemes would pass the network's limit.

    English words take `accent`, unless the sentence's `language` has an accent of its own for them. If the speaker
    `breathes`, a long run of words with no punctuation is given a comma. `directions` has one for each word, or none.
    """
    if language:
        accent = get_language(language).english_accent or accent
    ids: list[int] = []
    words: list[tuple[str, int, int]] = []
    directed: list[Direction] = []
    said = phonemize(spoken, accent, language, directions)
    for word, direction in zip(
        with_phrase_breaks(said) if breathes else said, directions or [PLAIN] * len(said), strict=True
    ):
        unknown = set(word.phonemes) - set(symbols)
        if unknown:
            raise SwaraError(
                f"Kokoro has no sound for {''.join(sorted(unknown))!r} in {word.text!r}. Respell the word."
            )
        for start in range(0, len(word.phonemes), MAX_SYMBOLS):
            part = [symbols[symbol] for symbol in word.phonemes[start : start + MAX_SYMBOLS]]
            if ids and len(ids) + 1 + len(part) > MAX_SYMBOLS:
                yield _utterance(ids, words, directed)
                ids = []
                words = []
                directed = []
            if ids:
                ids.append(symbols[" "])
            ids += part
            if start == 0:
                words.append((word.text, len(ids) - len(part) + 1, len(ids) + 1))
                directed.append(direction)
    if ids:
        yield _utterance(ids, words, directed)


def tokens_of(text: str, language: str, symbols: Mapping[str, int], accent: str | None = None) -> list[Tensor]:
    """Return the utterances of a written text."""
    chunks = prepare_text(text, language).chunks
    return [part.tokens for chunk in chunks for part in to_utterances(chunk.spoken, symbols, accent, chunk.language)]


def _utterance(ids: list[int], words: list[tuple[str, int, int]], directions: list[Direction]) -> Utterance:
    return Utterance(torch.tensor([_EDGE_TOKEN, *ids, _EDGE_TOKEN]), tuple(words), tuple(directions))
