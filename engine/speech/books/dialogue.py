"""Divides prose into narration and quoted speech."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from engine.speech.books.headings import ends_sentence
from engine.text.languages.registry import all_cues
from engine.text.segment.debris import debris_in
from engine.text.segment.tracked_text import TrackedText

# A quotation that is left open goes on in the next paragraph, which opens it again.
_DOUBLE = re.compile(r'[“«][^“”«»"]+(?:[”»"]|$)|(?<![\w=])"(?=\S)[^“”"]+(?:["”]|$)')
# An apostrophe looks the same, so a single quotation closes only after punctuation.
_SINGLE = re.compile(r"(?<![\w.,!?])[‘'](?=[^\s\d])(?:[^‘]){1,3000}?(?:[.,!?…—–।-][’'](?!\w)|(?<=[.!?।])$)")
_SPOKEN_END = re.compile(r"""[.,!?…—–।-]["”»’']?$""")
_MARKS = re.compile(r"<[^<>]{1,200}>")
_NUM_TAG_WORDS = 4


@dataclass(frozen=True)
class Passage:
    text: str
    is_quoted: bool
    runs_on: bool = False  # True if its sentence goes on in the next passage, as before "he said".
    ends_paragraph: bool = False


def split_dialogue(text: str) -> list[Passage]:
    """Return the passages of a text in order. Paragraphs of narration that follow each other are one passage."""
    num_double = len(_DOUBLE.findall(text))
    quotation = _SINGLE if len(re.findall(r"(?m)(?:^| )[‘'][^\W\d]", text)) > num_double else _DOUBLE
    passages = [x for paragraph in re.split(r"\n\s*\n", text) for x in _split_paragraph(paragraph.strip(), quotation)]
    joined: list[Passage] = []
    for is_quoted, group in itertools.groupby(passages, lambda passage: passage.is_quoted):
        run = list(group)
        texts = [passage.text + ("\n\n" if passage.ends_paragraph else " ") for passage in run]
        joined.append(Passage("".join(texts).strip(), is_quoted, run[-1].runs_on, run[-1].ends_paragraph))
    return joined


def _split_paragraph(paragraph: str, quotation: re.Pattern[str]) -> Iterator[Passage]:
    masked = _MARKS.sub(lambda mark: "_" * len(mark.group()), paragraph)  # An attribute's quotes are no speech.
    edges = [0]
    for match in quotation.finditer(masked):
        if _is_speech(match, masked):
            edges += match.span()
    parts: list[tuple[str, bool]] = []
    for index, (start, end) in enumerate(itertools.pairwise([*edges, len(paragraph)])):
        part = paragraph[start:end]
        if _has_words(part):
            parts.append((part, index % 2 == 1))
        elif parts:
            parts[-1] = (parts[-1][0] + part, parts[-1][1])
    for (part, is_quoted), following in itertools.zip_longest(parts, parts[1:]):
        if following is None:
            yield Passage(part.strip(), is_quoted, ends_paragraph=True)
        else:
            yield Passage(part.strip(), is_quoted, _runs_on(part.strip(), following[0].strip(), is_quoted))


def _has_words(part: str) -> bool:
    part = TrackedText.of(part).edited(debris_in(part)).text
    return any(map(str.isalnum, re.sub(r"(?i)\[pause[^\]]*\]|<[^<>]*>", "", part)))


def _is_speech(match: re.Match[str], paragraph: str) -> bool:
    """Tell speech from a title or a word in quotes, which has no punctuation of its own or leading to it."""
    before = paragraph[: match.start()].rstrip()[-8:]
    is_led_to = not before or before[-1] in ",:—" or ends_sentence(before)
    has_own_end = _SPOKEN_END.search(match.group()) is not None
    if is_led_to:
        return has_own_end or paragraph[match.end() : match.end() + 1] in ("", ",", ".")
    return has_own_end and not match.group()[1].islower() and len(match.group().split()) > 1


def _runs_on(part: str, following: str, is_quoted: bool) -> bool:
    if not ends_sentence(part) or part.endswith(":"):
        return True
    if not is_quoted:
        return False
    first_words = [word.strip(".,;:!?।").lower() for word in following.split()[:_NUM_TAG_WORDS]]
    has_speech_verb = any(re.fullmatch(all_cues().dialogue_verbs, word) for word in first_words)
    is_question_or_cry = re.search(r"[.।]\W*$", part[-4:]) is None
    return following[0].islower() or following[0] in ",;—" or (has_speech_verb and is_question_or_cry)
