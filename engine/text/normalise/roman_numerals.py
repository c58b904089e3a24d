"""Roman numerals, where the words around them leave no doubt."""

import re

from engine.text.languages.en.pronouncing.lexicon import is_listed
from engine.text.languages.registry import all_cues
from engine.text.normalise.figures import ROMAN_NUMERAL, roman_value
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before

# In scripts other than Latin, a label may be the end of a compound word.
_LABEL_START = r"(?:\b|(?![A-Za-z]))"


def _is_number(match: Match) -> bool:
    numeral = match.group()
    if match.start() == 0 and len(match.string.rstrip(".")) == len(numeral) and numeral not in ("I", "C", "L"):
        return True  # It is a heading.
    if match.start() == 0 and numeral[0] in "IVX" and _has_title(match):
        return True
    if numeral == "I" and match.string == "I.":
        return True
    if numeral == "I":
        return _is_one(match)
    if numeral in ("L", "C", "CC", "CV", "CI", "CLI"):
        return False
    if comes_after(match, rf"{_LABEL_START}(?i:{all_cues().numeral_labels})[ -]"):
        return not comes_before(match, "-[a-z]")
    if numeral == "IV" and comes_after(match, r"\b[A-Z][a-z]{3,20} "):  # The title of a sequel, unless a noun follows.
        return not comes_before(match, r" (?!(?:and|is|was|in|has)\b)[a-z]")
    # Without a label, IV is a drip, XL a size and XXX anything.
    return len(numeral) > 1 and numeral[0] in "IVX" and numeral not in ("IV", "XL", "XX", "XXX", "XXL", "XC")


def _has_title(match: Match) -> bool:
    """Tell the heading "V. The Calm" from the initial in "V. Woolf"."""
    title = re.match(
        r"(?:[.:)] | ?[–—] ?)[\"“']?([^\W\d_a-z][^\W\d_]*)(\.?)", match.string[match.end() : match.end() + 40]
    )
    if title is None or (len(title[1]) == 1 and title[2]):
        return False
    is_initial = len(match.group()) == 1 and comes_before(match, r"\.") and title[1].isascii()
    return not is_initial or is_listed(title[1].lower())


def _is_one(match: Match) -> bool:
    """Tell the numeral "I" from the pronoun."""
    cues = all_cues()
    is_labelled = comes_after(match, rf"\b{cues.numeral_labels} ") and not comes_after(match, cues.before_pronoun)
    return (is_labelled or comes_after(match, cues.before_roman_one)) and not comes_before(match, "'[a-z]")


def _read_number(match: Match, context: Context) -> str:
    return context.numbers.cardinal(roman_value(match.group()))


ROMAN_RULES = (
    Rule(ROMAN_NUMERAL, _read_number, _is_number),
    Rule(r"(?<![^( ])(?:i{1,3}|iv|vi{0,3}|ix)(?=\))|(?:iii?|viii?|xiii?)\b", _read_number),
)
