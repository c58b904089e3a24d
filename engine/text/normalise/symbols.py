"""Signs that stand for a word."""

from engine.text.languages.registry import all_cues
from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, comes_before

# The key of each sign in a language's `words`.
_SIGNS = {
    "&": "and", "+": "plus", "=": "equals", "==": "equals", "@": "at", "%": "percent", "×": "times", "÷": "divided by",
    "−": "minus", "±": "plus or minus", "+/-": "plus or minus", "≈": "approximately", "≠": "is not equal to",
    "°": "degrees", "≤": "is at most", "<=": "is at most", "≥": "is at least", ">=": "is at least", "→": "to",
    "->": "to", "²": "squared", "³": "cubed", "√": "the square root of", "∞": "infinity", "©": "copyright",
    "§": "section", "°C": "degrees Celsius", "°F": "degrees Fahrenheit",
}  # fmt: skip
_AMOUNT = r"(?:[$₹£€¥]|Rs\.? ?)?\.?\d"
_RANGE_START = r"(?:\d(?:%|st|nd|rd|th|s| ?[AaPp]\.?[Mm]\.?|°[CF]?| ?k[gm]|[kK])?)"


def _sign(pattern: str, key: str) -> Rule:
    return Rule(pattern, lambda match, context: context.word(key))


def _is_between_numbers(match: Match) -> bool:
    """Say whether a dash joins two numbers. It has to be spaced alike on both sides: "5 -3" is no range."""
    if comes_after(match, r"[A-Za-z]-\d+") and comes_before(match, r"\d+-[A-Za-z]"):  # It is part of a code.
        return False
    if comes_before(match, r" \d[-+*/×÷\d. ]{0,30}=") and comes_after(match, r"\d"):
        return True
    is_tight = comes_after(match, _RANGE_START) and comes_before(match, _AMOUNT)
    return is_tight or (comes_after(match, _RANGE_START + " ") and comes_before(match, " " + _AMOUNT))


def _read_dash(match: Match, context: Context) -> str:
    if comes_before(match, r"[-+*/×÷\d. ]{1,30}=") or comes_after(match, r"= ?[\d.]+ "):
        return context.word("minus")
    if comes_after(match, rf"{all_cues().before_range}\S+ ?"):
        return context.word("and in a range")
    return context.word("to")


MULTIPLICATION_RULES = (
    _sign(r"(?<=\d)[x×](?=\d)", "by"),
    _sign(r"(?<=\d)x\b", "times as much"),
    _sign(r"(?<=\d )[x*](?= \d)|(?<=\d)\*(?=\d)", "times"),
)
SYMBOL_RULES = (
    Rule("[-–~]", _read_dash, _is_between_numbers),
    _sign(rf"(?<![^ (\[=:\"“])[-–](?={_AMOUNT})", "minus"),
    _sign(rf"~(?= ?{_AMOUNT})", "about"),
    _sign(r"#(?= ?\d)", "number"),
    _sign(r"(?<=\b[A-G])#", "sharp"),
    _sign(r"#(?=\w)", "hashtag"),
    _sign(r"(?<=[\w)])\^(?=[-−(]?\w)", "to the power of"),
    _sign(r"(?<=\^)-(?=\d)", "minus"),
    _sign(r"(?<=\d )/(?= \d)", "divided by"),
    _sign(rf"<(?= ?{_AMOUNT})|(?<=\w )<(?= \w)", "less than"),
    _sign(rf">(?= ?{_AMOUNT})|(?<=\w )>(?= \w)", "greater than"),
    _sign(r"(?<!\w)π(?![^\W\da-z²³])", "pi"),
    Rule(any_of(_SIGNS), lambda match, context: context.word(_SIGNS[match.group()])),
)
