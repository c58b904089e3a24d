"""The front end's pipeline, from typed text to chunks that a model can speak.

In order: markup, Unicode clean-up, blocks, sentence segmentation, transliteration, text normalisation and chunking.
"""

import bisect
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.errors import SwaraError
from engine.text.direction import Direction
from engine.text.languages import registry
from engine.text.languages.en import abbreviations
from engine.text.languages.en.pronouncing.lexicon import with_s
from engine.text.languages.rules import Context
from engine.text.marks import MarkedText, Pause, read_marks
from engine.text.normalise.cleaning import clean
from engine.text.pronunciations import respellings_of
from engine.text.quoting import quoted
from engine.text.scripts import LATIN
from engine.text.segment.chunking import Limit, Part, split_sentence
from engine.text.segment.layout import Block, split_blocks
from engine.text.segment.sentences import Scanner, Transliterator, Word, split_sentences
from engine.text.tracked_text import TrackedText


def verbalise(
    sentence: list[Word], language: str, is_chosen: bool, warn: Callable[[str], None], accent: str | None = None
) -> list[str]:
    """Return what is said for each word, without its marks. `is_chosen` says that the user set `language`."""
    # Shouting and initialisms are told apart by English word lists, whatever the language.
    plain = iter(abbreviations.say_capitals([word.token.text for word in sentence if word.token.kind == "word"]))
    languages = [language] * len(sentence)
    if not is_chosen and any(word.token.reading for word in sentence):
        languages = _local_languages(sentence, language)
    spoken = []
    for word, local_language in zip(sentence, languages, strict=True):
        if word.token.reading:
            rule, match = word.token.reading
            rules = registry.rules_of(local_language)
            spoken.append(rule.read(match, Context(rules, warn, accent in rules.dates.month_first_accents)))
        elif word.token.kind == "word":
            spoken.append(next(plain))
        else:
            spoken.append(word.token.text)
    return spoken


def _language_evidence(word: Word) -> str:
    """Return the part of a word that shows its language. Every language writes "km" and "pm" beside its figures."""
    if word.token.kind == "rule":
        return re.sub(f"[-{LATIN}]", " ", word.token.text)
    return word.token.text


def _local_languages(sentence: list[Word], main: str) -> list[str]:
    """Give each figure the language of the words on both sides of it, and where they differ, the sentence's."""
    candidates = registry.languages_by_script()
    own: list[str | None] = []
    for text in map(_language_evidence, sentence):
        scripts = [script for script in candidates if script.is_in(text)]
        # A respelling may mix scripts. Latin, which comes first, then says the least.
        own.append(registry.language_of_word(text, candidates[scripts[-1]], main).code if scripts else None)
    before = _carry_forward(own)
    after = _carry_forward(own[::-1])[::-1]
    return [left if left and left == right else main for left, right in zip(before, after, strict=True)]


def _carry_forward(languages: list[str | None]) -> list[str | None]:
    """Replace each None by the last language before it."""
    last = None
    return [last := language or last for language in languages]


MAX_TEXT_CHARS = 1_000_000
_MIN_CHUNK_CHARS = 10
MAX_CHUNK_CHARS = 250  # Unless a model takes fewer.

_MAX_LISTED = 20
_MAX_SILENCE_S = 600.0

Ending = Literal["paragraph", "sentence", "clause", "word"]


class NothingToSpeak(SwaraError):
    """The text has no word that can be said."""


@dataclass(frozen=True)
class Chunk:
    """A sentence, or part of a long one. `ending` is the kind of boundary after it."""

    written: str
    spoken: str
    language: str
    ending: Ending
    directions: tuple[Direction, ...] = ()  # One for each word of `spoken`, or none if no mark touches it.
    pause_s: float | None = None  # What a mark puts after it, in place of the usual pause.


@dataclass(frozen=True)
class PreparedText:
    """The chunks of a text, and what its writer should be told."""

    chunks: tuple[Chunk, ...]
    warnings: tuple[str, ...]
    unspeakable: tuple[str, ...]  # What was left out. The warnings list it too.
    lead_s: float = 0.0  # The pause that a mark puts before the first word.


@dataclass(frozen=True)
class _Draft:
    """A chunk whose first and last spoken characters are at `first` and `last` in the user's text."""

    first: int
    last: int
    part: Part
    language: str
    ending: Ending
    num_pauses_before: int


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
    accent: str | None = None,
) -> PreparedText:
    """Split `text` into sentences, and those into parts of at most `max_chars` spoken characters.

    Joined, the written forms are `text` but for white space. Numbers are read in `language`, or with none given, in
    the language of the words around them. Romanised Hindi is written in Devanagari, unless `language` is another.
    With `quick_start` the first parts are shorter, for streaming. The voice's `accent` decides 03/04/2025.
    """
    check_length(text)
    if max_chars < _MIN_CHUNK_CHARS:
        raise SwaraError(f"Chunks of {max_chars} characters are too short. Use at least {_MIN_CHUNK_CHARS}.")
    chosen = registry.parse_language(language)
    marked = read_marks(text)
    chunker = _Chunker(marked, chosen, pronunciations or {}, Limit(max_chars, quick_start), accent)
    drafts = [draft for block in split_blocks(clean(marked.content)) for draft in chunker.draft(block)]
    if not drafts:
        found = f"only {_listed(chunker.unspeakable)}" if chunker.unspeakable else "no words"
        raise NothingToSpeak(
            f"There is nothing to speak: the text has {found}. Type some {registry.names_with_rules()}."
        )

    masked = _mask_marks(text, marked.extents)
    cuts = [0, *(_cut_between(masked, one.last, other.first) for one, other in itertools.pairwise(drafts)), len(text)]
    lead_s, *pauses_s = pauses_between(marked.pauses, [draft.num_pauses_before for draft in drafts])
    chunks = tuple(
        Chunk(text[start:end].strip(), draft.part.spoken, draft.language, draft.ending, draft.part.directions, pause_s)
        for draft, (start, end), pause_s in zip(drafts, itertools.pairwise(cuts), pauses_s, strict=True)
    )
    return PreparedText(chunks, _warnings(chunker), tuple(chunker.unspeakable), lead_s or 0.0)


def pauses_between(pauses: Sequence[Pause], nums_before: Sequence[int]) -> list[float | None]:
    """Return the marked silence before the first chunk and after each, given how many pauses come before each."""
    edges = itertools.pairwise([0, *nums_before, len(pauses)])
    sums_s = [sum(pause.seconds for pause in pauses[first:stop]) if stop > first else None for first, stop in edges]
    if any(sum_s and sum_s > _MAX_SILENCE_S for sum_s in sums_s):
        raise SwaraError(f"Pauses in a row may add up to {_MAX_SILENCE_S / 60:g} minutes. Shorten them.")
    return sums_s


class _Chunker:
    """Turns the blocks of one text into chunks. `chosen` is the language that the user set, if any."""

    def __init__(
        self,
        marked: MarkedText,
        chosen: str | None,
        pronunciations: Mapping[str, str],
        limit: Limit,
        accent: str | None,
    ) -> None:
        self.unspeakable: dict[str, None] = {}  # An ordered set.
        self.warnings = list(marked.warnings)
        self._directions = marked.directions
        self._pause_offsets = [pause.offset for pause in marked.pauses]
        self._chosen = chosen
        self._main_language = chosen or registry.detect_language(marked.content.text)
        self._scanner = Scanner(respellings_of(pronunciations), self._main_language)
        self._transliterator = Transliterator(chosen)
        self._limit = limit
        self._accent = accent

    def draft(self, block: Block) -> Iterator[_Draft]:
        """Yield the chunks of a block. A sentence with no words of its own is read in the text's main language."""
        content = block.content
        sentences = self._sentences(content.text)
        if edits := [edit for sentence in sentences for edit in self._transliterator.edits(sentence)]:
            content = content.edited(edits)
            sentences = self._sentences(content.text)  # The rules for figures go by the words round them.
        for sentence in sentences:
            yield from self._draft_sentence(sentence, content, block.ends_paragraph and sentence is sentences[-1])

    def _sentences(self, text: str) -> list[list[Word]]:
        tokens = list(self._scanner.tokens(text))
        self.unspeakable.update({token.text: None for token in tokens if token.kind == "unspeakable"})
        return list(split_sentences(tokens, text))

    def _draft_sentence(self, sentence: list[Word], content: TrackedText, ends_paragraph: bool) -> Iterator[_Draft]:
        """Yield the chunks of a sentence, which is divided wherever it has a marked pause."""
        origins = content.origins
        evidence = " ".join(map(_language_evidence, sentence))
        language = self._chosen or registry.language_of_words(evidence) or self._main_language
        spoken = verbalise(sentence, language, self._chosen is not None, self.warnings.append, self._accent)
        for word in sentence:
            word.direction = self._direction_of(word, content)
        nums_before = [bisect.bisect(self._pause_offsets, origins[word.token.start]) for word in sentence]
        stop = 0
        for num_pauses_before, run in itertools.groupby(nums_before):
            start = stop
            stop += len(list(run))
            for part in split_sentence(sentence[start:stop], spoken[start:stop], self._limit):
                ending: Ending = part.ending
                if ending == "sentence" and stop < len(sentence):
                    ending = "clause"
                elif ending == "sentence" and ends_paragraph:
                    ending = "paragraph"
                last = origins[max(part.start, part.end - 1)]
                yield _Draft(origins[part.start], last, part, language, ending, num_pauses_before)

    def _direction_of(self, word: Word, content: TrackedText) -> Direction:
        """Return what the marks ask of a word. Its phonemes gain an 's that stands outside their mark."""
        token = word.token
        direction = self._directions.at(content.origins[token.start])
        if direction.phonemes and (word.suffix or token.text.endswith("'s")):
            ending = content.origins[min(word.end, token.end + len(word.suffix)) - 1]
            if self._directions.at(ending) is not direction:
                return dataclasses.replace(direction, phonemes=with_s(direction.phonemes, british=False))
        return direction


def _mask_marks(text: str, extents: Sequence[tuple[int, int]]) -> str:
    """Return the text with no white space inside its marks, so that no cut falls in one."""
    characters = list(text)
    for start, end in extents:
        characters[start:end] = "_" * (end - start)
    return "".join(characters)


def _cut_between(text: str, last: int, first: int) -> int:
    """Return where to cut between two chunks. A new line's markup goes with that line, the rest with its word."""
    newline = text.rfind("\n", last, first)
    if newline >= 0:
        return newline
    space = re.search(r"\s", text[last:first])
    return last + space.start() if space else first


def _warnings(chunker: _Chunker) -> tuple[str, ...]:
    warnings = []
    if chunker.unspeakable:
        warnings.append(
            f"These cannot be spoken and were left out: {_listed(chunker.unspeakable)}. "
            f"Write them in {registry.names_with_rules()} words, or add them to the pronunciation list."
        )
    doubts = list(dict.fromkeys(chunker.warnings))
    if len(doubts) > _MAX_LISTED:
        doubts[_MAX_LISTED:] = [f"{len(doubts) - _MAX_LISTED:,} more warnings of this kind are not shown."]
    return (*warnings, *doubts)


def _listed(items: Mapping[str, None]) -> str:
    shown = ", ".join(map(quoted, list(items)[:_MAX_LISTED]))
    num_hidden = len(items) - _MAX_LISTED
    return f"{shown} and {num_hidden:,} more" if num_hidden > 0 else shown
