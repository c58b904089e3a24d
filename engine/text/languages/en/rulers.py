"""Roman numerals after the name of a ruler: "Henry the eighth"."""

from engine.text.languages.en.numbers import NUMBERS
from engine.text.normalise.figures import ROMAN_NUMERAL, roman_value
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before

_RULERS = (
    "Henry|Edward|George|Charles|James|William|Richard|Elizabeth|Mary|Louis|Philip|Napoleon|Frederick|Wilhelm|Peter"
    "|Catherine|Nicholas|Alexander|Ivan|John|Paul|Pius|Leo|Benedict|Gregory|Ramesses|Chandragupta|Shah|Bajirao"
)
_RANKS = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Kaiser|Sultan"


def _follows_ruler(match: Match) -> bool:
    numeral = match.group()
    if numeral[0] in "LC" or (len(numeral) == 1 and comes_before(match, r"\. [A-Z][a-z]+\b(?<!The)(?<!He)(?<!She)")):
        return False
    if comes_after(match, rf"\b(?:{_RANKS}) (?:[A-Z][a-z]+ ){{1,2}}"):
        return True
    if numeral == "I":
        return comes_after(match, rf"\b(?:{_RULERS}) ") and comes_before(match, r"'s|[.,;)]| of\b|$")
    return comes_after(match, rf"\b(?i:{_RULERS}) ") or (
        numeral in ("II", "III", "IV") and comes_after(match, rf"\b(?:{_RULERS}) (?:[A-Z]\. )?[A-Z][a-z]+ ")
    )


def _read_ordinal(match: Match, context: Context) -> str:
    return f"the {NUMBERS.ordinal(roman_value(match.group()))}"


RULER_RULES = (Rule(ROMAN_NUMERAL, _read_ordinal, _follows_ruler),)
