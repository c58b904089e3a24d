"""Tells, in a cue's text, what is said from what captions add: markup, speakers' labels and sounds."""

import html
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from engine.speech.chapters.scripts import NARRATOR, split_name
from engine.storage.workspace import name_key
from engine.text.languages.registry import all_cues, languages_with_rules
from engine.text.left_out import LeftOut, as_words, has_words
from engine.text.marks import is_function_word, is_sound_word

_VOICE = re.compile(r"<v(?:\.[^\s>]{1,80})?\s+([^<>]{1,80})>")
_STYLE_TAGS = "[biusvc]|em|strong|font|span|ruby|lang|p|div|small|big|su[bp]|strike"
_MARKUP = re.compile(
    rf"(?i)<[/\\]? ?(?:{_STYLE_TAGS})(?:[.\s][^<>]{{0,200}})?/?>|</\w{{1,30}}>|<\w{{1,30}}\s+[\w-]+=[^<>]{{0,200}}>"
    r"|<(?P<paired>\w{1,30})>(?=[^<]{0,500}</(?P=paired)>)|<[\d:.]{5,13}>|\{\\[^{}]{0,200}\}|\{[a-z]:[^{}]{0,40}\}"
)
_RUBY = re.compile(r"<rt>([^<]*)</rt>")
_IN_BRACKETS = r"\[[^\[\]]{0,200}\]|\([^()]{0,200}\)"
_BRACKETED = re.compile(rf"(?:{_IN_BRACKETS}|(?<![\w*])\*[^*\n]{{1,60}}\*(?![\w*])|^/[^/]{{1,40}}/(?=:|$)):?")
_BRACKETED_NAME = re.compile(r"\[(?P<name>[^\[\]]{1,40})\]: *(?P<line>.*)")
_PAUSE = re.compile(r"(?i)\[pause[:= ]+[\d.]+ ?m?s?\]")
_MUSIC = re.compile(r"[♪♫¶]|^#+ | #+$")
_NEW_SPEAKER = re.compile(r"(?:[-–—](?![\d-])|>>+)\s*")
# Two speakers on one row: the second has a dash or a label in capitals, after the first one's sentence.
_SECOND_SPEAKER = re.compile(r"(?<=[.?!।…]) +(?=[A-Z]{2,20}(?: [A-Z\d]{1,20})?: )| +(?=>>)")
_SECOND_DASH = re.compile(r"(?<=[.?!।…]) +(?=[-–—] ?[^\W\d])")
_ENDS_CLAUSE = re.compile(r"""[.?!।॥…—♪\])-]["'”’]*$""")
_SOUND = "sound"
_LABEL = "speaker's label"


@dataclass
class Speech:
    """What one speaker says in a cue."""

    speaker: str | None  # None where the cue does not say, so that whoever spoke last goes on.
    words: list[str] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)

    @property
    def text(self) -> str:
        return " ".join(self.words)


def rows_of(text: str) -> list[str]:
    """Return a cue's rows without markup. A voice tag becomes a name between NULs, at the start of its row."""
    text = re.sub(r"(?i)<br ?/?>|\\N", "\n", text).replace("\\h", " ").replace("\0", "")
    text = _VOICE.sub(lambda tag: f"\n\0{' '.join(tag[1].split())}\0", _RUBY.sub(r"[\1]", text))
    text = html.unescape(_MARKUP.sub("", re.sub("</v>", "\n", text)))
    text = re.sub(rf"{_IN_BRACKETS}|\0\s+", lambda match: match.group().replace("\n", " "), text)
    return [row for row in (" ".join(row.split()) for row in text.splitlines()) if row]


class CaptionReader:
    """Reads the rows of one file's cues. `put_back` names what is to be spoken after all."""

    def __init__(self, all_rows: Iterable[str], put_back: Collection[str]) -> None:
        self._put_back = put_back
        self._spellings: dict[str, str] = {}
        rows = [_NEW_SPEAKER.sub("", row, count=1) if _NEW_SPEAKER.match(row) else row for row in all_rows]
        self._num_uses = Counter(name_key(named[0]) for row in rows if ":" in row and (named := split_name(row)))
        self._is_in_capitals = not any(re.search("[a-z]", row) for row in rows)

    def read(self, rows: Iterable[str]) -> list[Speech]:
        """Return what each speaker of a cue says."""
        speeches = [Speech(None)]
        for row in itertools.chain.from_iterable(map(_split_speakers, rows)):
            last = speeches[-1]
            if dash := _NEW_SPEAKER.match(row):
                row = row[dash.end() :]
                speeches.append(Speech(NARRATOR))
            opens_sentence = bool(dash) or not last.words or _ENDS_CLAUSE.search(last.words[-1]) is not None
            before = Speech(None)
            row = self._without_sounds(row, before, only_opening=True)
            if named := self._take_label(row, opens_sentence):
                name, label, row = named
                speeches.append(Speech(self._spellings.setdefault(name_key(name), name)))
                speeches[-1].left_out += [LeftOut(label, _LABEL)] if label else []
            speeches[-1].left_out[:0] = before.left_out
            words = " ".join(_MUSIC.sub("", self._without_sounds(row, speeches[-1])).split())
            if has_words(words):
                speeches[-1].words.append(re.sub(r"<([^\W\d][^<>]{0,60})>", r"\1", words))
        return speeches

    def _take_label(self, row: str, opens_sentence: bool) -> tuple[str, str, str] | None:
        """Return the speaker that a row names, its label as it is written, and the rest of the row."""
        if row.startswith("\0"):
            name, _, rest = row[1:].partition("\0")
            return name, "", rest
        bracketed = _BRACKETED_NAME.fullmatch(row)
        named = (bracketed["name"].strip(), bracketed["line"]) if bracketed else split_name(row)
        if named is None or named[0] == NARRATOR or not (bracketed or self._is_name(*named, opens_sentence)):
            return None
        label = row.removesuffix(named[1]).strip()
        return None if LeftOut(label, _LABEL).is_among(self._put_back) else (named[0], label, named[1])

    def _is_name(self, name: str, rest: str, opens_sentence: bool) -> bool:
        """Tell "MIRA:" and "Mira:" from "Listen:" and "One more thing:". Where that is unsure, the words are read."""
        words = re.findall(r"[^\s#\d.]+", name)
        if name.isupper() and not self._is_in_capitals:
            return True
        if not words or any(re.fullmatch(all_cues().colon_openers, word.lower()) for word in words[:1] + words[-1:]):
            return False
        if not opens_sentence:
            return False
        if all(re.fullmatch(all_cues().speaker_words, word.lower()) for word in words[:1] + words[-1:]):
            return True
        if words[0].islower() or words[-1].islower():
            return False
        if self._num_uses[name_key(name)] > 1:
            return True
        # Many short names are ordinary words too, and so are trades: "Mark", "Doctor".
        is_like_name = len(words[-1]) <= 5 or words[-1].endswith(("er", "or")) or not _is_ordinary(words[-1])
        return is_like_name and not rest[:1].islower()

    def _without_sounds(self, row: str, speech: Speech, only_opening: bool = False) -> str:
        """Move the sounds that a row describes to what is left out of a speech."""

        def take(match: re.Match[str]) -> str:
            written = match.group()
            before = row[: match.start()].strip()
            if _PAUSE.fullmatch(written) or (only_opening and (before or _is_bracketed_name(written))):
                return written
            if not _is_sound(written, before, row[match.end() :].strip()):
                return f"({written[1:-1]})" if written[0] == "[" and written[-1] == "]" else written
            sound = LeftOut(written, _SOUND)
            if sound.is_among(self._put_back):
                return f" {as_words(written).strip('()*/:')}, " if row != written else as_words(written).strip("()*/:")
            speech.left_out += [sound] if has_words(written) else []
            return " "

        return _BRACKETED.sub(take, row).strip()


def _split_speakers(row: str) -> list[str]:
    voice, end, row = row.rpartition("\0")
    parts = _SECOND_DASH.split(row) if _NEW_SPEAKER.match(row) else [row]
    first, *others = (piece for part in parts for piece in _SECOND_SPEAKER.split(part))
    return [voice + end + first, *others]


def _is_bracketed_name(written: str) -> bool:
    inside = written[1:-2].strip()
    return written[0] == "[" and written.endswith("]:") and not inside.islower() and not _names_sound(inside)


def _is_ordinary(word: str) -> bool:
    checks = [x.is_ordinary_word for x in languages_with_rules() if x.is_ordinary_word and x.script.is_in(word)]
    return any(is_ordinary(word.lower()) for is_ordinary in checks)


def _names_sound(text: str) -> bool:
    return any(is_sound_word(word, manners=False) for word in re.findall(r"[^\s,.;:!?।]+", text))


def _is_sound(written: str, before: str, after: str) -> bool:
    """Tell a description from words in brackets or between asterisks, by what it says and where it stands."""
    inside = written.removesuffix(":")[1:-1].strip()
    is_alone = not has_words(_BRACKETED.sub("", before)) and not has_words(_BRACKETED.sub("", after))
    is_brief = len(inside.split()) <= 4
    if _names_sound(inside) and (is_brief or is_alone or inside.isupper()):
        return True
    if written[0] == "*":  # They also mark emphasis and songs.
        return is_alone and len(inside.split()) <= 2 and not _ENDS_CLAUSE.search(inside)
    opens_sentence = not has_words(before) or _ENDS_CLAUSE.search(before) is not None
    is_apart = opens_sentence and (not after[:1].islower() or written.endswith(":"))
    if written[0] == "[":  # Inside a sentence, an editor has put the words in.
        return (
            is_apart
            or (not has_words(before) and not is_function_word(inside))
            or (inside.isupper() and len(inside) > 4)
        )
    is_sentence = inside[-1:] in ".?!।" and not inside.isupper()
    is_shouted = inside.isupper() and not (before + after).isupper() and len(inside) > 5
    return is_shouted or (
        is_apart and not is_sentence and (is_brief or inside.isupper()) and not re.search(r"\d", inside)
    )
