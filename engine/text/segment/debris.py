"""What a document holds that is not for reading aloud: front matter, comments, footnote marks and links' targets."""

import re

from engine.text.segment.tracked_text import Edit

_SUPERSCRIPTS = "⁰¹²³⁴-⁹"
# A footnote's mark follows punctuation or a word. After a figure or a short name, it is a power or an index.
_AFTER_WORDS = r"""(?:(?<=[.,;:!?।"”’])|(?<=[^\W\d_]{3}\))|(?<=[^\W\d_]{3})|(?<=[\u0900-\u0963]))"""
_NOTE = r"\[(?:\d{1,3}(?: ?[,–-] ?\d{1,3}){0,8}|[a-z]|(?:note|nb) \d{1,3})\]"
# After one of these, a figure in brackets is part of the sentence: "press [1] for sales", "see [3] for more".
_NAMING_WORDS = "press dial see from with and the step item option interval range list array equation"
_NOT_NAMED = "".join(rf"(?<!\b(?i:{word}))" for word in _NAMING_WORDS.split())
_FENCE = r"(?:---|\+\+\+)"
_KEY = r"[\w-]{1,40} ?[:=](?!//)"
_FRONT_MATTER = (
    rf"\A\ufeff?\s{{0,20}}{_FENCE} *\r?\n(?={_KEY})(?:(?={_KEY}|[-\s#\[])[^\n]*\n){{1,200}}?"
    rf"(?:{_FENCE}|\.\.\.) *(?=\r?\n|\Z)"
)
_POWER = rf"[{_SUPERSCRIPTS}]{{1,3}}"
# Each repeat stops at the next opening of its kind, so that time stays linear.
_DEBRIS = re.compile(
    "|".join(
        [
            _FRONT_MATTER,
            r"<!--(?:(?!<!--)[\s\S])*?-->",
            r"(?i:<(?P<element>style|script)\b(?:(?!<(?P=element))[\s\S])*?</(?P=element)>)",
            r"<(?:\?xml|(?i:!doctype)) [^<>]{0,200}>",
            r"\{\\[a-z]{1,5}[^{}\n]{0,60}\}",  # A subtitle's styling.
            r"(?m:^ {0,3}\[(?!\^)[^\[\]\n]{1,40}\]: {1,4}(?:<?[a-z]{2,8}://|[/#]|www\.|\S{1,200}\.[a-z]{2,5}\b)[^\n]*)",
            r"\[\^[^\s\[\]]{1,40}\]:?",
            r"\[(?:citation|clarification) needed\]|\[edit\]",
            rf"{_AFTER_WORDS}(?:{_NOTE}){{1,12}}(?![(\w])",
            rf"(?<=\w) (?:{_NOTE}){{1,12}}(?=[.,;।])",
            rf"(?<=[^\W\d_]{{3}}|.[^\W\d_][,;]|..[\u0900-\u0963]){_NOT_NAMED} "
            rf"(?!\[(?:0|[a-z]\]))(?:{_NOTE}){{1,12}}(?= |$)",
            rf"{_AFTER_WORDS}(?<!\b(?:sin|cos|tan|sec)){_POWER}(?:[,˒]{_POWER}){{0,8}}(?!\w)",
            rf"{_AFTER_WORDS}<sup>\[?\d{{1,3}}\]?</sup>",
            "[†‡]",
        ]
    )
)


def debris_in(text: str) -> list[Edit]:
    """Return the edits that take a text's debris out."""
    return [Edit(match.start(), match.end(), "") for match in _DEBRIS.finditer(text)]
