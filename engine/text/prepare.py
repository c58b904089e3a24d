"""From what the user typed to chunks that a model can speak."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from engine.errors import SwaraError
from engine.text.languages.detection import detect_language, parse_language
from engine.text.languages.registry import languages_with_rules, names_with_rules
from engine.text.normalise.cleaning import clean
from engine.text.normalise.reading import read_words, sentence_language
from engine.text.pronunciations import Respellings
from engine.text.quoting import quoted
from engine.text.segment.chunking import Limit, split_sentence
from engine.text.segment.layout import Block, split_blocks
from engine.text.segment.sentences import split_sentences
from engine.text.segment.tokens import Scanner
from engine.text.segment.tracked_text import TrackedText

MAX_TEXT_CHARS = 1_000_000
MIN_CHUNK_CHARS = 10
MAX_CHUNK_CHARS = 250  # Unless a model takes fewer.

_MAX_LISTED = 20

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
    """The chunks of a text, and what its writer should be told."""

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


def check_length(text: str) -> None:
    """Refuse a text of more than `MAX_TEXT_CHARS` characters."""
    if len(text) > MAX_TEXT_CHARS:
        raise SwaraError(f"The text has {len(text):,} characters, and the limit is {MAX_TEXT_CHARS:,}. Split it up.")


def prepare_text(
    text: str,
    language: str | None = None,
    pronunciations: Mapping[str, str] | None = None,
    max_chars: int = MAX_CHUNK_CHARS,
    quick_start: bool = False,
) -> PreparedText:
    """Split `text` into sentences, and those into parts of at most `max_chars` spoken characters.

    Joined, the written forms are `text` but for white space. Numbers are read in `language`, or with none given, in
    the language of the words around them. With `quick_start` the first parts are shorter, for streaming.
    """
    check_length(text)
    if max_chars < MIN_CHUNK_CHARS:
        raise SwaraError(f"Chunks of {max_chars} characters are too short. Use at least {MIN_CHUNK_CHARS}.")
    chosen = parse_language(language)
    main_language = chosen or detect_language(text)
    scanner = Scanner(Respellings(pronunciations or {}), main_language)
    limit = Limit(max_chars, quick_start)
    findings = _Findings()
    drafts: list[_Draft] = []
    for block in split_blocks(clean(TrackedText.of(text))):
        drafts += _draft_block(block, chosen, main_language, scanner, limit, findings)
    if not drafts:
        found = f"only {_listed(findings.unspeakable)}" if findings.unspeakable else "no words"
        raise SwaraError(f"There is nothing to speak: the text has {found}. Type some {names_with_rules()}.")
    cuts = [0, *(_cut_between(text, one.last, other.first) for one, other in pairwise(drafts)), len(text)]
    chunks = tuple(
        Chunk(text[start:end].strip(), draft.spoken, draft.language, draft.ending)
        for draft, (start, end) in zip(drafts, pairwise(cuts), strict=True)
    )
    return PreparedText(chunks, _warnings(findings, chunks, chosen), tuple(findings.unspeakable))


def _draft_block(
    block: Block, chosen: str | None, main_language: str, scanner: Scanner, limit: Limit, findings: _Findings
) -> Iterator[_Draft]:
    """Yield the chunks of a block. A sentence with no words of its own is read in `main_language`."""
    content = block.content.text
    origins = block.content.origins
    tokens = list(scanner.tokens(content))
    findings.unspeakable.update({token.text: None for token in tokens if token.kind == "unspeakable"})
    sentences = list(split_sentences(tokens, content))
    for sentence in sentences:
        language = chosen or sentence_language(sentence) or main_language
        spoken = read_words(sentence, language, is_chosen=chosen is not None, warn=findings.warn)
        for part in split_sentence(sentence, spoken, limit):
            is_last = block.ends_paragraph and sentence is sentences[-1] and part.ending == "sentence"
            first = origins[part.start]
            last = origins[max(part.start, part.end - 1)]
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
            f"Write them in {names_with_rules()} words, or add them to the pronunciation list."
        )
    for language in languages_with_rules():
        if language.rules and language.rules.find_warning:
            warning = language.rules.find_warning(chunks, language.code == chosen)
            if warning:
                warnings.append(warning)
    doubts = list(findings.doubts)
    if len(doubts) > _MAX_LISTED:
        doubts[_MAX_LISTED:] = [f"{len(doubts) - _MAX_LISTED:,} more warnings of this kind are not shown."]
    return (*warnings, *doubts)


def _listed(items: Mapping[str, None]) -> str:
    shown = ", ".join(map(quoted, list(items)[:_MAX_LISTED]))
    num_hidden = len(items) - _MAX_LISTED
    return f"{shown} and {num_hidden:,} more" if num_hidden > 0 else shown
