"""Roman numerals after the name of a ruler: "Henry the eighth"."""

import re

from engine.text.languages.en.numbers import NUMBERS
from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word
from engine.text.normalise.figures import ROMAN_NUMERAL, roman_value
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before

_RULERS = (
    "Henry|Edward|George|Charles|James|William|Richard|Elizabeth|Mary|Louis|Philip|Napoleon|Frederick|Wilhelm|Peter"
    "|Catherine|Nicholas|Alexander|Ivan|John|Paul|Pius|Leo|Benedict|Gregory|Ramesses|Chandragupta|Shah|Bajirao|Rama"
)
_LAST_NAME = r"(?<![^ (“\"'])[A-Z][a-zà-ÿ]{2,20} "
_RANKS = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Kaiser|Sultan"


def _follows_ruler(match: Match) -> bool:
    numeral = match.group().rstrip(".")
    if numeral[0] in "LC" or (len(numeral) == 1 and comes_before(match, r"\. [A-Z][a-z]+\b(?<!The)(?<!He)(?<!She)")):
        return False
    if comes_after(match, rf"\b(?:{_RANKS}) (?:[A-Z][a-z]+ ){{1,2}}"):
        return True
    if numeral == "I":
        return comes_after(match, rf"\b(?:{_RULERS}) ") and comes_before(match, r"'s|[.,;)]| of\b|$")
    if numeral == "V" and comes_before(match, r"\.? [A-Z](?!he\b|e\b)"):  # It is a middle initial.
        return comes_after(match, rf"\b(?i:{_RULERS}) ")
    if re.fullmatch("(?!X$)X?(?:IX|IV|V?I{0,3})", numeral) and numeral != "XI" and comes_after(match, _LAST_NAME):
        return _is_given_name(match)
    return comes_after(match, rf"\b(?i:{_RULERS}) ") or (
        numeral in ("II", "III", "IV") and comes_after(match, rf"\b(?:{_RULERS}) (?:[A-Z]\. )?[A-Z][a-z]+ ")
    )


def _is_given_name(match: Match) -> bool:
    """Tell "Amenhotep IV" from "Phase IV" and "Rocky IV": a title is made of ordinary words."""
    word = match.string[max(0, match.start() - 30) : match.start()].split()[-1].lstrip("(“\"'")
    is_ruler = comes_after(match, rf"\b(?:{_RULERS}) (?:[A-Z]\. )?(?:[A-Z][a-z]+ )?")
    return is_ruler or not is_ordinary_word(word)


def _read_ordinal(match: Match, context: Context) -> str:
    return f"the {NUMBERS.ordinal(roman_value(match.group().rstrip('.')))}"


RULER_RULES = (Rule(rf"{ROMAN_NUMERAL}(?:\.(?=,| [a-z]))?", _read_ordinal, _follows_ruler),)
