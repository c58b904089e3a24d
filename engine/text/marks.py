"""Parses speech markup: SSML, and Swara's own marks such as [pause 1.5], *emphasis* and [Niamh](/nˈiv/).

The marks are taken out of the text, and what they ask for is recorded by offset.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from engine.errors import SwaraError
from engine.text import direction
from engine.text.direction import ATTRIBUTE, REWORDING_TAGS, SPAN_TAGS, Direction, Directions, Span
from engine.text.languages.en.pronouncing.homographs import pos_tag
from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word
from engine.text.languages.registry import all_cues
from engine.text.quoting import quoted
from engine.text.segment.layout import find_unspoken_markup
from engine.text.segment.markdown import KNOWN_TAGS
from engine.text.tracked_text import Edit, TrackedText

_MAX_TOTAL_PAUSE_S = 3600.0  # A text may also have a second for every ten characters.
_MAX_EMPHASISED_WORDS = 5  # More than this between asterisks is a passage in italics.
_MAX_REWORDED_CHARS = 500
_SETTING = r"(speed|pitch) ?[=: ] ?([^\s,;()]{1,20})"
_PAUSE = r"[\[(] ?(?i:pause)(?:[:= ]{1,3}(?P<length>[-+.]?\d[^\[\]()\n]{0,20}))? ?[\])](?!\((?!(?i:pause)))"
_MARK = re.compile(
    r"\\[\[\]<(]|`[^`\n]{1,200}`"  # These hold no mark.
    rf"|(?P<pause>{_PAUSE})"
    r"|(?<![\w\]])\[(?P<word_tag>/?[A-Za-z]{2,20}(?:[ _-][A-Za-z]{2,20})?)\](?![(\[\w])"
    r"|(?P<opening>\[)"
    r"|\]\(/(?P<phonemes>[^/()\n]{1,200})/\)"
    rf"|\]\((?P<settings>{_SETTING}(?:[,; ]{{1,2}}{_SETTING})?)\)"
    r"|(?P<reference>\]\[[^\[\]\n]{0,40}\])"
    r"|(?P<closing>\])"
    rf"|<(?P<is_end>/)?(?P<tag>[A-Za-z][\w:-]{{0,30}})(?P<attributes>(?:=[^\s<>]{{1,20}})?(?:\s{{1,40}}{ATTRIBUTE}){{0,20}})"
    r"\s{0,4}(?P<is_empty>/)?>"
)
_ASTERISKS = re.compile(r"(?<![\w*\\])(\*{1,3})(?![\s*])([^*\n]{1,80})(?<![\s\\])\1(?![\w*])")
_SPEECH_TAGS = (*SPAN_TAGS, *REWORDING_TAGS, "speak", "s", "break")
# An editor puts such a word in brackets, to be read: "[he] left".
_FUNCTION_WORD_TAGS = (
    "article", "possessive", "her", "subject", "singular subject", "subject or object", "object", "be", "was", "have",
    "to", "of", "preposition", "conjunction", "that",
)  # fmt: skip


@dataclass(frozen=True)
class Pause:
    offset: int  # In the user's text.
    seconds: float


@dataclass(frozen=True)
class MarkedText:
    """A text without its marks and other unspoken markup, and what the marks ask for."""

    content: TrackedText
    directions: Directions
    pauses: list[Pause]
    warnings: list[str]
    extents: list[tuple[int, int]]  # Where in the user's text each thing that was taken out starts and ends.


def read_marks(text: str, as_written: bool = False) -> MarkedText:
    """Read a text's marks, or refuse a wrong one.

    With `as_written`, which is for showing a part of a text, nothing is refused or reworded.
    """
    whole = TrackedText.of(text)
    unspoken = find_unspoken_markup(text)
    reader = _Reader(whole.edited(unspoken), rewords=not as_written)
    for match in _MARK.finditer(reader.source.text):
        try:
            reader.take(match)
        except SwaraError as error:
            if as_written:
                continue
            line = text.count("\n", 0, reader.source.origins[match.start()]) + 1
            where = f"Line {line}" if "\n" in text else "The text"
            raise SwaraError(f"{where} has {error}") from None
    reader.finish()
    total_s = sum(pause.seconds for pause in reader.pauses)
    if total_s > _MAX_TOTAL_PAUSE_S + len(text) / 10 and not as_written:
        raise SwaraError(f"The pauses add up to {total_s / 60:.0f} minutes. Keep them to {_MAX_TOTAL_PAUSE_S / 60:g}.")

    edits = sorted(reader.edits)
    origins = reader.source.origins
    extents = [(start, end) for start, end, _ in unspoken]
    extents += [(origins[start], origins[end - 1] + 1) for start, end, _ in edits]
    return MarkedText(reader.source.edited(edits), Directions(reader.spans), reader.pauses, reader.warnings, extents)


@dataclass(frozen=True)
class _OpenTag:
    match: re.Match[str]
    attributes: dict[str, str]
    direction: Direction


@dataclass
class _Reader:
    """What has been found so far in one pass over a text."""

    source: TrackedText
    rewords: bool
    edits: list[Edit] = field(default_factory=list)
    spans: list[Span] = field(default_factory=list)
    pauses: list[Pause] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    open_brackets: list[int] = field(default_factory=list)
    open_tags: dict[str, list[_OpenTag]] = field(default_factory=dict)

    def take(self, match: re.Match[str]) -> None:
        """Act on one match of `_MARK`."""
        if match["pause"]:
            self._add_pause(match, direction.parse_pause_s(match["length"] or "1"))
        elif match["word_tag"]:
            if _is_stage_direction(match["word_tag"]):
                self._leave_out(match)
        elif match["opening"]:
            self.open_brackets.append(match.start())
        elif match["tag"]:
            self._take_tag(match)
        elif match.group().startswith("]"):
            self._close_bracket(match)

    def finish(self) -> None:
        """Add the emphasis of asterisks, and let a tag that was never closed hold to the end."""
        for match in _ASTERISKS.finditer(self.source.text):
            if len(match[2].split()) <= _MAX_EMPHASISED_WORDS:
                self._add_span(match.start(), match.end(), Direction(emphasis=1.0))
        for name in ("emphasis", "prosody"):
            for tag in self.open_tags.get(name, ()):
                self._add_span(tag.match.start(), len(self.source.text), tag.direction)

    def _close_bracket(self, match: re.Match[str]) -> None:
        start = self.open_brackets.pop() if self.open_brackets else None
        if match["closing"] or (match["phonemes"] and _is_path(match["phonemes"])):
            return
        if match["reference"] and (start is None or self.source.text[start - 1 : start].isalnum()):  # As in a[i][j].
            return
        self._remove(match)
        if start is None:
            return
        self.edits.append(Edit(start, start + 1, ""))
        if match["phonemes"]:
            self._add_span(start, match.end(), Direction(phonemes=direction.parse_phonemes(match["phonemes"])))
        elif match["settings"]:
            settings = dict(re.findall(_SETTING, match["settings"]))
            speed = direction.parse_speed(settings.get("speed", "1"))
            pitch = direction.parse_pitch(settings.get("pitch", "0"))
            self._add_span(start, match.end(), Direction(speed=speed, pitch=pitch))

    def _take_tag(self, match: re.Match[str]) -> None:
        name = match["tag"].lower()
        attributes = direction.parse_attributes(match["attributes"])
        if name == "break" and not match["is_end"]:
            self._add_pause(match, direction.break_s(attributes))
        elif name in _SPEECH_TAGS:
            self._remove(match)
            if match["is_end"]:
                self._close_tag(name, match)
            elif not match["is_empty"]:
                warn = self.warnings.append
                asked = direction.direction_of(name, attributes, warn) if name in SPAN_TAGS else Direction()
                self.open_tags.setdefault(name, []).append(_OpenTag(match, attributes, asked))
        elif name not in KNOWN_TAGS:
            is_bare = match.group() == f"<{match['tag']}>"
            if match["is_end"]:
                self._remove(match)
            elif is_bare and _is_key_name(match["tag"]):
                self.edits += [Edit(match.start(), match.start() + 1, " "), Edit(match.end() - 1, match.end(), "")]
            elif not (is_bare and self.source.text[match.start() - 1 : match.start()].isalnum()):  # As in List<int>.
                self._leave_out(match)

    def _close_tag(self, name: str, end: re.Match[str]) -> None:
        if not self.open_tags.get(name):
            return
        tag = self.open_tags[name].pop()
        if name in SPAN_TAGS:
            self._add_span(tag.match.start(), end.end(), tag.direction)
        # A text with another mark inside it is left as it is.
        is_plain = len(self.edits) > 1 and self.edits[-2].start == tag.match.start()
        is_short = 0 < end.start() - tag.match.end() <= _MAX_REWORDED_CHARS
        if name in REWORDING_TAGS and self.rewords and is_plain and is_short:
            text = self.source.text[tag.match.end() : end.start()]
            said = direction.reworded(name, tag.attributes, text, self.warnings.append)
            self.edits.append(Edit(tag.match.end(), end.start(), said))

    def _add_pause(self, match: re.Match[str], seconds: float) -> None:
        self.pauses.append(Pause(self.source.origins[match.start()], seconds))
        self.edits.append(Edit(match.start(), match.end(), " "))

    def _add_span(self, start: int, end: int, asked: Direction) -> None:
        self.spans.append(Span(self.source.origins[start], self.source.origins[end - 1] + 1, asked))

    def _leave_out(self, match: re.Match[str]) -> None:
        shown = f"<{match['tag']}>" if match["tag"] else match.group()
        self.warnings.append(f"The tag {quoted(shown)} is not one that Swara knows, and was left out.")
        self.edits.append(Edit(match.start(), match.end(), " " if match["is_empty"] else ""))

    def _remove(self, match: re.Match[str]) -> None:
        self.edits.append(Edit(match.start(), match.end(), ""))


def _is_stage_direction(words: str) -> bool:
    """Tell "[excited]" and "[MUSIC]" from what an editor has put in to be read, such as "[John]" and "[the]"."""
    if any(map(is_function_word, words.split())):
        return False
    return words.islower() or words.isupper() or is_sound_word(words.split()[-1])


def is_function_word(word: str) -> bool:
    return pos_tag(word) in _FUNCTION_WORD_TAGS


def _is_key_name(word: str) -> bool:
    """Tell "<Enter>", which is read, from a tag such as "<excited>"."""
    return word[0].isupper() and not is_sound_word(word)


def is_sound_word(word: str, manners: bool = True) -> bool:
    """Return whether a word names a sound, as a stage direction's does, or with `manners` a way of speaking."""
    return re.fullmatch(f"(?i:{all_cues().sound_words})", word) is not None or (manners and word.endswith("ly"))


def with_tags_as_words(text: str, leave_out: Callable[[str], str], has_html: bool) -> str:
    """Rewrite what `read_marks` would drop as an unknown tag so that it is read, as in a book it may be the author's.

    What surely is a stage direction is replaced by what `leave_out` returns for it. With `has_html`, HTML's tags stay.
    """

    def rewrite(match: re.Match[str]) -> str:
        if match["word_tag"] and _is_stage_direction(match["word_tag"]):
            is_sound = is_sound_word(match["word_tag"].split()[-1], manners=False)
            return leave_out(match.group()) if is_sound else f"({match['word_tag']})"
        if match["tag"] and match["tag"].lower() not in (*_SPEECH_TAGS, *(KNOWN_TAGS if has_html else ())):
            return f"‹{match.group()[1:-1]}›"
        return match.group()

    return _MARK.sub(rewrite, text)


def _is_path(between_slashes: str) -> bool:
    """Tell the link in [help](/docs/) from phonemes, which may be in plain letters too."""
    if not between_slashes.isascii():
        return False
    return re.search("[^A-Za-z' :.]", between_slashes) is not None or is_ordinary_word(between_slashes)
