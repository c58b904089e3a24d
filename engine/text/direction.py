"""Prosody control: the `Direction` that a word is said with, and the values and SSML tags that ask for one.

The values are lengths of pauses, speeds, pitches and IPA phonemes. `engine.text.marks` finds the marks in a text.
"""

import bisect
import html
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields

from engine.errors import SwaraError
from engine.text.phonemes.notation import unknown_symbols
from engine.text.quoting import quoted

_SPEED_RANGE = (0.5, 2.0)
_PITCH_RANGE = (-12.0, 12.0)  # Semitones.
_MAX_DEPTH = 8  # Of spans inside each other. Any more are ignored.

_MAX_PAUSE_S = 60.0
_NUMBER = r"(?P<number>[-+]?(?:\d{1,9}(?:[.,]\d{1,9})?|\.\d{1,9}))"
_NAMED_SPEEDS = {"x-slow": 0.6, "slow": 0.8, "medium": 1.0, "default": 1.0, "fast": 1.25, "x-fast": 1.5}
_NAMED_PITCHES = {"x-low": -4.0, "low": -2.0, "medium": 0.0, "default": 0.0, "high": 2.0, "x-high": 4.0}
_USUAL_HZ = 160.0  # What a change in hertz is taken from.
# From dictionaries' IPA to Swara's notation, in order.
_FROM_IPA = {
    "\u0361": "", "\u035c": "", "\u032f": "", "\u032a": "", ".": "", "'": "ˈ", "’": "ˈ", ":": "ː", "g": "ɡ", "eɪ": "A",
    "aɪ": "I", "aʊ": "W", "ɔɪ": "Y", "oʊ": "O", "əʊ": "Q", "dʒ": "ʤ", "tʃ": "ʧ", "ɚ": "əɹ", "ɝ": "ɜɹ",
    "r": "ɹ", "ɫ": "l", "ɦ": "h", "ʱ": "ʰ", "n\u0329": "ᵊn", "l\u0329": "ᵊl", "m\u0329": "ᵊm", "c\u0327": "ç",
}  # fmt: skip
# Dictionaries mark stress before a syllable, and the notation before its vowel.
_STRESSED_ONSET = re.compile("([ˈˌ])([^ AIOQWYaeiouæɐɑɒɔəɛɜɨɪʊʌᵊᵻ]+)")

ATTRIBUTE = r"""([\w:-]+)\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|[“”]([^“”<>]*)[“”]|([^\s<>"'/]+))"""
SPAN_TAGS = ("emphasis", "prosody", "phoneme", "em", "strong")  # The last two are HTML's.
REWORDING_TAGS = ("say-as", "sub")
_BREAKS_S = {"none": 0.0, "x-weak": 0.1, "weak": 0.25, "medium": 0.5, "strong": 0.8, "x-strong": 1.2}
_EMPHASES = {"reduced": -0.7, "none": 0.0, "moderate": 1.0, "strong": 1.4}
_SAY_AS_NUMBERS = ("cardinal", "number")
_SAY_AS_USUAL = ("date", "time", "currency", "unit", "fraction", "address", "name", "interjection", "ordinal")

Attributes = Mapping[str, str]
Warn = Callable[[str], None]


@dataclass(frozen=True, slots=True)
class Direction:
    """The emphasis, speed, pitch and phonemes that the marks round a word ask for."""

    emphasis: float = 0.0  # 1 is the usual emphasis, and under 0 plays a word down.
    speed: float = 1.0
    pitch: float = 0.0  # Semitones.
    phonemes: str | None = None  # Empty for a word whose sounds are given with the word before it.

    def asked(self) -> list[str]:
        """Return the names of the fields that a mark has set."""
        return [field.name for field in fields(self) if getattr(self, field.name) != field.default]

    def inside(self, outer: "Direction") -> "Direction":
        """Return this direction combined with that of the span which encloses it."""
        return Direction(
            emphasis=self.emphasis or outer.emphasis,
            speed=min(max(self.speed * outer.speed, _SPEED_RANGE[0]), _SPEED_RANGE[1]),
            pitch=min(max(self.pitch + outer.pitch, _PITCH_RANGE[0]), _PITCH_RANGE[1]),
            phonemes=outer.phonemes if self.phonemes is None else self.phonemes,
        )


PLAIN = Direction()


@dataclass(frozen=True)
class Span:
    """A direction for `start:end` of the user's text."""

    start: int
    end: int
    direction: Direction


class Directions:
    """Says which direction holds at each offset of a text."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._offsets = [0]
        self._directions = [PLAIN]
        starting = sorted(spans, key=lambda span: (span.start, -span.end))
        open_spans: list[Span] = []
        num_started = 0
        for offset in sorted({edge for span in starting for edge in (span.start, span.end)}):
            while num_started < len(starting) and starting[num_started].start == offset:
                open_spans.append(starting[num_started])
                num_started += 1
            open_spans = [span for span in open_spans if span.end > offset][:_MAX_DEPTH]
            self._offsets.append(offset)
            combined = PLAIN
            for span in open_spans:  # The outermost comes first.
                combined = span.direction.inside(combined)
            self._directions.append(combined)

    def at(self, offset: int) -> Direction:
        """Return the direction at an offset. Within one stretch between marks, it is the very same object."""
        return self._directions[bisect.bisect_right(self._offsets, offset) - 1]


def parse_pause_s(written: str) -> float:
    """Return the length of a pause, given in seconds or milliseconds."""
    number, unit = _parse_measure(written, "ms|s|secs?|seconds?")
    seconds = number / 1000 if unit == "ms" else number
    if not 0 <= seconds <= _MAX_PAUSE_S:
        raise SwaraError(f"a pause of {quoted(written)}. Write [pause 1.5], in seconds up to {_MAX_PAUSE_S:g}.")
    return seconds


def parse_speed(written: str) -> float:
    """Return a speed, given as a factor, a percentage or one of SSML's names."""
    number, unit = _parse_measure(written, "%|x")
    if unit == "%":
        number = number / 100 + (1 if written.strip().startswith(("+", "-")) else 0)
    speed = _NAMED_SPEEDS.get(written.strip().lower(), number)
    if not _SPEED_RANGE[0] <= speed <= _SPEED_RANGE[1]:
        raise SwaraError(
            f"a speed of {quoted(written)}. Give one from {_SPEED_RANGE[0]:g} to {_SPEED_RANGE[1]:g}, or slow or fast."
        )
    return speed


def parse_pitch(written: str) -> float:
    """Return a change of pitch in semitones, given in those, in percent, in hertz or by one of SSML's names."""
    number, unit = _parse_measure(written, "st|%|hz")
    if unit in ("%", "hz"):
        ratio = 1 + number / (100 if unit == "%" else _USUAL_HZ)
        number = 12 * math.log2(ratio) if ratio > 0 else math.nan
    semitones = _NAMED_PITCHES.get(written.strip().lower(), number)
    if not _PITCH_RANGE[0] <= semitones <= _PITCH_RANGE[1]:
        raise SwaraError(
            f"a pitch of {quoted(written)}. Give semitones from {_PITCH_RANGE[0]:g} to {_PITCH_RANGE[1]:+g}."
        )
    return semitones


def parse_phonemes(written: str) -> str:
    """Return phonemes in Swara's notation, given in that or in a dictionary's IPA."""
    phonemes = " ".join(unicodedata.normalize("NFD", written.strip(" /[]")).split())
    for theirs, ours in _FROM_IPA.items():
        phonemes = phonemes.replace(theirs, ours)
    if unknown := unknown_symbols(phonemes):
        raise SwaraError(f"the phonemes {quoted(written)}, of which {quoted(unknown)} is no sound. Write them in IPA.")
    if not phonemes.strip("ˈˌː "):
        raise SwaraError("a mark for phonemes that holds none. Write it as [Niamh](/nˈiv/).")
    return _STRESSED_ONSET.sub(r"\2\1", phonemes)


def _parse_measure(written: str, units: str) -> tuple[float, str]:
    """Return a number and its unit. The number is NaN, which is in no range, if the text is no such measure."""
    match = re.fullmatch(rf"{_NUMBER}\s*(?P<unit>{units})?", written.strip().lower().replace("−", "-"))
    if match is None:
        return math.nan, ""
    return float(match["number"].replace(",", ".")), match["unit"] or ""


def parse_attributes(written: str) -> dict[str, str]:
    return {name.lower(): html.unescape("".join(values)) for name, *values in re.findall(ATTRIBUTE, written)}


def break_s(attributes: Attributes) -> float:
    """Return the length of SSML's `break`."""
    if "time" in attributes:
        return parse_pause_s(attributes["time"])
    return _BREAKS_S.get(attributes.get("strength", ""), _BREAKS_S["medium"])


def direction_of(tag: str, attributes: Attributes, warn: Warn) -> Direction:
    """Return what one of `SPAN_TAGS` asks for."""
    if tag == "phoneme":
        if attributes.get("alphabet", "ipa").lower() != "ipa":
            warn("A <phoneme> that is not in IPA was left out, and its word is said as usual.")
            return Direction()
        return Direction(phonemes=parse_phonemes(attributes.get("ph", "")))
    if tag == "prosody":
        for name in sorted(attributes.keys() - {"rate", "pitch"}):
            warn(f"The {name[:20]} of a <prosody> was left out. Only its rate and pitch are followed.")
        return Direction(
            speed=parse_speed(attributes.get("rate", "1")), pitch=parse_pitch(attributes.get("pitch", "0"))
        )
    return Direction(emphasis=_EMPHASES.get(attributes.get("level", ""), 1.0))


def reworded(tag: str, attributes: Attributes, text: str, warn: Warn) -> str:
    """Return the text to read in place of `text`, which stands in SSML's `say-as` or `sub`."""
    if tag == "sub":
        return attributes.get("alias", text)
    kind = attributes.get("interpret-as", "").lower()
    text = html.unescape(text).strip()
    if kind in ("characters", "spell-out", "verbatim", "letters", "digits", "telephone"):
        groups = re.findall(r"(?:[^\W_]|[\u0900-\u0963])+|\+", text.upper())
        return ", ".join(" ".join(re.findall(r".[\u0900-\u0903\u093a-\u094d]*", group)) for group in groups)
    if kind in _SAY_AS_NUMBERS and re.fullmatch("[0-9]{1,15}", text):
        return f"{int(text):,}"  # With its commas, it is neither a year nor a code.
    if kind == "ordinal" and re.fullmatch("[0-9,]+", text):
        return f"{text}th"
    if kind == "date":
        return _as_iso_date(text, attributes.get("format", ""))
    if kind not in (*_SAY_AS_NUMBERS, *_SAY_AS_USUAL):
        warn(f"A <say-as> of the kind {kind[:20]!r} was left out, and its text is read as usual.")
    return text


def _as_iso_date(text: str, order: str) -> str:
    """Rewrite a date whose figures are in an order such as "mdy". Any other is left as it is."""
    letters = list(dict.fromkeys(filter(str.isalpha, order.lower())))
    figures = re.findall("[0-9]+", text)
    if sorted(letters) != ["d", "m", "y"] or len(figures) != 3:
        return text
    parts = dict(zip(letters, figures, strict=True))
    year = parts["y"] if len(parts["y"]) > 2 else f"20{parts['y']:0>2}"
    return f"{year}-{parts['m']}-{parts['d']}"
