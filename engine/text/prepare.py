"""From what the user typed to chunks that a model can speak."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from engine.errors import SwaraError
from engine.text.languages.detection import detect_language, looks_like_romanised_hindi, parse_language
from engine.text.normalise.cleaning import clean
from engine.text.normalise.reading import read_words, sentence_language
from engine.text.pronunciations import Respellings
from engine.text.segment.chunking import Limit, split_sentence
from engine.text.segment.layout import Block, split_blocks
from engine.text.segment.sentences import split_sentences
from engine.text.segment.tokens import tokenize
from engine.text.segment.tracked_text import TrackedText

MAX_TEXT_CHARS = 1_000_000
MIN_CHUNK_CHARS = 10

_MAX_LISTED = 20
_MAX_QUOTED_CHARS = 30

Ending = Literal["paragraph", "sentence", "clause", "word"]


@dataclass(frozen=True)
class Chunk:
    """A sentence, or part of a long one. `ending` is the kind of boundary after it."""

    written: str
    spoken: str
    language: str
    ending: Ending


@dataclass(frozen=True)
class PreparedText:
    chunks: tuple[Chunk, ...]
    warnings: tuple[str, ...]
    unspeakable: tuple[str, ...]  # What was left out. The warnings list it too.


@dataclass(frozen=True)
class _Draft:
    """A chunk whose first and last spoken characters are at `first` and `last` in the user's text."""

    first: int
    last: int
    spoken: str
    language: str
    ending: Ending


@dataclass
class _Findings:
    """What the user should be told. Dictionaries serve as ordered sets."""

    unspeakable: dict[str, None] = field(default_factory=dict)
    doubts: dict[str, None] = field(default_factory=dict)

    def warn(self, message: str) -> None:
        self.doubts[message] = None


def prepare_text(
    text: str,
    language: str | None = None,
    pronunciations: Mapping[str, str] | None = None,
    max_chars: int = 250,
    quick_start: bool = False,
) -> PreparedText:
    """Split `text` into sentences, and those into parts of at most `max_chars` spoken characters.

    Joined, the written forms are `text` but for white space. Numbers are read in `language`, or with none given, in
    the language of the words around them. With `quick_start` the first parts are shorter, for streaming.
    """
    if len(text) > MAX_TEXT_CHARS:
        raise SwaraError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Split it up.")
    if max_chars < MIN_CHUNK_CHARS:
        raise SwaraError(f"Chunks of {max_chars} characters are too short. Use at least {MIN_CHUNK_CHARS}.")
    chosen = parse_language(language)
    respellings = Respellings(pronunciations or {})
    fallback = chosen or detect_language(text)
    findings, limit = _Findings(), Limit(max_chars, quick_start)
    drafts = [
        draft
        for block in split_blocks(clean(TrackedText.of(text)))
        for draft in _draft_block(block, chosen, fallback, respellings, limit, findings)
    ]
    if not drafts:
        found = f"only {_listed(findings.unspeakable)}" if findings.unspeakable else "no words"
        raise SwaraError(f"There is nothing to speak: the text has {found}. Type some English or Hindi.")
    cuts = [0, *(_cut_between(text, one.last, other.first) for one, other in pairwise(drafts)), len(text)]
    chunks = tuple(
        Chunk(text[start:end].strip(), draft.spoken, draft.language, draft.ending)
        for draft, (start, end) in zip(drafts, pairwise(cuts), strict=True)
    )
    return PreparedText(chunks, _warnings(findings, chunks, chosen), tuple(findings.unspeakable))


def _draft_block(
    block: Block, chosen: str | None, fallback: str, respellings: Respellings, limit: Limit, findings: _Findings
) -> Iterator[_Draft]:
    content, origins = block.content.text, block.content.origins
    tokens = list(tokenize(content, respellings))
    findings.unspeakable.update({token.text: None for token in tokens if token.kind == "unspeakable"})
    sentences = list(split_sentences(tokens, content))
    for sentence in sentences:
        language = chosen or sentence_language(sentence) or fallback
        spoken = read_words(sentence, language, is_chosen=chosen is not None, warn=findings.warn)
        for part in split_sentence(sentence, spoken, limit):
            is_last = block.ends_paragraph and sentence is sentences[-1] and part.ending == "sentence"
            first, last = origins[part.start], origins[max(part.start, part.end - 1)]
            yield _Draft(first, last, part.spoken, language, "paragraph" if is_last else part.ending)


def _cut_between(text: str, last: int, first: int) -> int:
    """Share out the markup between two chunks: a new line's goes with that line, the rest with the word it touches."""
    newline = text.rfind("\n", last, first)
    if newline >= 0:
        return newline
    space = re.search(r"\s", text[last:first])
    return last + space.start() if space else first


def _warnings(findings: _Findings, chunks: tuple[Chunk, ...], chosen: str | None) -> tuple[str, ...]:
    warnings = []
    if findings.unspeakable:
        warnings.append(
            f"These cannot be spoken and were left out: {_listed(findings.unspeakable)}. "
            "Write them in English or Hindi words, or add them to the pronunciation list."
        )
    has_no_hindi = not any(re.search("[\u0904-\u0939]", chunk.written) for chunk in chunks)
    if chosen == "hi" and has_no_hindi and any(re.search("[A-Za-z]{2}", chunk.spoken) for chunk in chunks):
        warnings.append(
            "Hindi was chosen, but the text is in Latin letters. Romanised Hindi is read as English. "
            "Write it in Devanagari."
        )
    elif romanised := next((chunk for chunk in chunks if looks_like_romanised_hindi(chunk.spoken)), None):
        warnings.append(
            f"{_quoted(romanised.written)} looks like romanised Hindi, which is read as English. "
            "Write it in Devanagari."
        )
    doubts = list(findings.doubts)
    if len(doubts) > _MAX_LISTED:
        doubts[_MAX_LISTED:] = [f"{len(doubts) - _MAX_LISTED:,} more warnings of this kind are not shown."]
    return (*warnings, *doubts)


def _listed(items: Mapping[str, None]) -> str:
    shown = ", ".join(map(_quoted, list(items)[:_MAX_LISTED]))
    return shown + (f" and {len(items) - _MAX_LISTED:,} more" if len(items) > _MAX_LISTED else "")


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    shown = "".join(char if char.isprintable() else f"U+{ord(char):04X}" for char in text[:_MAX_QUOTED_CHARS])
    return f'"{shown}…"' if len(text) > _MAX_QUOTED_CHARS else f'"{shown}"'
