"""Roman numerals, where the words around them leave no doubt."""

from engine.text.normalise import number_words as words
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before
from engine.text.scripts import WORD_END

_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_NUMERAL = r"(?=[IVXLC])C{0,3}(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[IVXLC])"

_LABELS = (
    "Chapter|Part|Volume|Vol\\.|Book|Act|Scene|Section|Article|Phase|Stage|Type|Class|Grade|Level|Tier|Title|Schedule"
    "|Episode|Appendix|Table|Figure|War|Bowl|Mark"
)
_HINDI_LABELS = "अध्याय|भाग|खंड|कक्षा|चरण|युद्ध"
_RULERS = (
    "Henry|Edward|George|Charles|James|William|Richard|Elizabeth|Mary|Louis|Philip|Napoleon|Frederick|Wilhelm|Peter"
    "|Catherine|Nicholas|Alexander|Ivan|John|Paul|Pius|Leo|Benedict|Gregory|Ramesses|Chandragupta|Shah|Bajirao"
)
_RANKS = "King|Queen|Pope|Emperor|Empress|Tsar|Czar|Kaiser|Sultan"


def _value(numeral: str) -> int:
    values = [_VALUES[letter] for letter in numeral.upper()]
    return sum(-value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True))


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


def _is_number(match: Match) -> bool:
    numeral = match.group()
    if numeral == "I":
        closes = comes_before(match, r"[.,:;)]|$")
        labelled = comes_after(match, rf"\b(?:{_LABELS}|{_HINDI_LABELS}) ") and not comes_after(match, "Mark ")
        in_any_case = comes_after(match, r"(?i)\b(?:world war|^chapter|^part) ")
        return (labelled or in_any_case) and (closes or not comes_before(match, "'[a-z]"))
    if numeral in ("L", "C", "CC", "CV", "CI", "CLI"):
        return False
    if comes_after(match, rf"(?:\b(?i:{_LABELS})|{_HINDI_LABELS})[ -]"):
        return not comes_before(match, "-[a-z]")
    # Without a label, IV is a drip, XL a size and XXX anything.
    return len(numeral) > 1 and numeral[0] in "IVX" and numeral not in ("IV", "XL", "XX", "XXX", "XXL", "XC")


def _read_number(match: Match, context: Context) -> str:
    return words.cardinal(_value(match.group()), context.language)


ROMAN_RULES = (
    Rule(_NUMERAL + WORD_END, lambda m, context: f"the {words.english_ordinal(_value(m.group()))}", _follows_ruler),
    Rule(_NUMERAL + WORD_END, _read_number, _is_number),
    Rule(r"(?<![^( ])(?:i{1,3}|iv|vi{0,3}|ix)(?=\))|(?:iii?|viii?|xiii?)\b", _read_number),
)
