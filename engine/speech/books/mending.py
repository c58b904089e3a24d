"""Dehyphenation and drop caps: joins the words that typesetting took apart."""

import dataclasses
import re
from collections.abc import Sequence

from engine.speech.books.document import Block
from engine.text.languages.en.pronouncing.lexicon import is_listed
from engine.text.scripts import DEVANAGARI

LINE_BREAK = "\x1e"  # Where a reader found the end of a printed line. It stands for a space, or for nothing.
_LETTER = rf"(?:[^\W\d_]|[{DEVANAGARI}])"
_WORD = re.compile(rf"{_LETTER}+(?:-{_LETTER}+)*")
_BROKEN_WORD = re.compile(rf"(?<!{_LETTER})({_LETTER}{{1,40}})[-‐][{LINE_BREAK}\n] ?(?=({_LETTER}{{1,40}}))")
_DROP_CAP = re.compile(r"""["“‘']?[A-ZÀ-Þ]""")
_WORDS_OF_ONE_LETTER = "AIO"
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})
_INVISIBLE = re.compile(rf"\u00ad[{LINE_BREAK}\n]?|[\u200b\u2060\ufeff]")


def mend(blocks: Sequence[Block]) -> list[Block]:
    """Return the blocks with whole words, and without the breaks of printed lines."""
    texts = [_INVISIBLE.sub("", block.source).translate(_LIGATURES) for block in blocks]
    has_broken_words = any(f"-{LINE_BREAK}" in text or "-\n" in text or "‐" in text for text in texts)
    if has_broken_words:
        vocabulary = {word.lower() for text in texts for word in _WORD.findall(_BROKEN_WORD.sub("", text))}
        texts = [_BROKEN_WORD.sub(lambda match: _first_half(match, vocabulary), text) for text in texts]
    mended = []
    for block, text in zip(blocks, texts, strict=True):
        if LINE_BREAK in text:
            text = re.sub(f"(?<=\\S[—–]){LINE_BREAK}", "", text).replace(LINE_BREAK, " ")
        mended.append(block if text == block.source else dataclasses.replace(block, source=text.strip()))
    return _with_drop_caps_joined(mended)


def with_drop_cap(cap: str, rest: str) -> str:
    """Join a large first letter to its paragraph. "A", "I" and "O" may be words of their own."""
    rest = rest.lstrip()
    following = _WORD.match(rest)
    if cap[-1] in _WORDS_OF_ONE_LETTER and following:
        word = following.group().lower()
        is_pronoun = cap[-1] == "I" and word == "am"
        if is_pronoun or (is_listed(word) and not is_listed(cap[-1].lower() + word)):
            return f"{cap} {rest}"
    return cap + rest


def is_drop_cap(text: str) -> bool:
    return len(text) <= 2 and _DROP_CAP.fullmatch(text) is not None


def _first_half(match: re.Match[str], vocabulary: set[str]) -> str:
    """Return a broken word's first half, with its hyphen if the word has one of its own."""
    first, second = match.groups()
    joined = (first + second).lower()
    if f"{first}-{second}".lower() in vocabulary or (second[0].isupper() and not first.isupper()):
        return f"{first}-"
    if joined in vocabulary or is_listed(joined):
        return first
    halves = (first.lower(), second.lower())
    are_words = all(len(half) > 2 and (half in vocabulary or is_listed(half)) for half in halves)
    return f"{first}-" if are_words and not first[0].isupper() else first


def _goes_on_from(cap: str, rest: str) -> bool:
    """Return whether a paragraph starts in the middle of a word or a sentence. "I" may be a chapter's number."""
    capitals = re.match("[A-Z]{2,}", rest)
    if capitals and cap in "IVXLC":
        word = capitals.group().lower()
        return is_listed(cap.lower() + word) and not is_listed(word)
    return capitals is not None or re.match("[’']?[a-zß-ÿ]", rest) is not None


def _with_drop_caps_joined(blocks: list[Block]) -> list[Block]:
    """Join each paragraph of one capital to the next, if that goes on from it."""
    joined = blocks[:1]
    for block in blocks[1:]:
        last = joined[-1]
        may_join = is_drop_cap(last.source) and all(x.is_read and not x.level for x in (last, block))
        if may_join and _goes_on_from(last.source, block.source):
            joined[-1] = dataclasses.replace(last, source=with_drop_cap(last.source, block.source))
        else:
            joined.append(block)
    return joined
