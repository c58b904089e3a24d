"""What the tags of SSML ask for, in terms of Swara's own marks."""

import html
import re
from collections.abc import Callable, Mapping

from engine.text.directing.direction import Direction
from engine.text.directing.values import parse_pause_s, parse_phonemes, parse_pitch, parse_speed

ATTRIBUTE = r"""([\w:-]+)\s*=\s*(?:"([^"<>]*)"|'([^'<>]*)'|[“”]([^“”<>]*)[“”]|([^\s<>"'/]+))"""
SPAN_TAGS = ("emphasis", "prosody", "phoneme", "em", "strong")  # The last two are HTML's.
REWORDING_TAGS = ("say-as", "sub")
_BREAKS_S = {"none": 0.0, "x-weak": 0.1, "weak": 0.25, "medium": 0.5, "strong": 0.8, "x-strong": 1.2}
_EMPHASES = {"reduced": -0.7, "none": 0.0, "moderate": 1.0, "strong": 1.4}
_NUMBER_KINDS = ("cardinal", "number")
_READ_AS_USUAL = ("date", "time", "currency", "unit", "fraction", "address", "name", "interjection", "ordinal")

Attributes = Mapping[str, str]
Warn = Callable[[str], None]


def parse_attributes(written: str) -> dict[str, str]:
    return {name.lower(): html.unescape("".join(values)) for name, *values in re.findall(ATTRIBUTE, written)}


def break_s(attributes: Attributes) -> float:
    """Return the length of a `break`."""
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
    """Return a text that is read as one of `REWORDING_TAGS` asks for `text` to be."""
    if tag == "sub":
        return attributes.get("alias", text)
    kind = attributes.get("interpret-as", "").lower()
    text = html.unescape(text).strip()
    if kind in ("characters", "spell-out", "verbatim", "letters", "digits", "telephone"):
        groups = re.findall(r"(?:[^\W_]|[\u0900-\u0963])+|\+", text.upper())
        return ", ".join(" ".join(re.findall(r".[\u0900-\u0903\u093a-\u094d]*", group)) for group in groups)
    if kind in _NUMBER_KINDS and re.fullmatch("[0-9]{1,15}", text):
        return f"{int(text):,}"  # With its commas, it is neither a year nor a code.
    if kind == "ordinal" and re.fullmatch("[0-9,]+", text):
        return f"{text}th"
    if kind == "date":
        return _as_iso_date(text, attributes.get("format", ""))
    if kind not in (*_NUMBER_KINDS, *_READ_AS_USUAL):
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
