"""Signs that stand for a word."""

from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, comes_before

_SIGNS = {
    "&": ("and", "और"), "+": ("plus", "प्लस"), "=": ("equals", "बराबर"), "==": ("equals", "बराबर"),
    "@": ("at", "ऐट"), "%": ("percent", "प्रतिशत"), "×": ("times", "गुणा"), "÷": ("divided by", "भाग"),
    "−": ("minus", "माइनस"), "±": ("plus or minus", "प्लस माइनस"), "+/-": ("plus or minus", "प्लस माइनस"),
    "≈": ("approximately", "लगभग"), "≠": ("is not equal to", "बराबर नहीं"), "°": ("degrees", "डिग्री"),
    "≤": ("is at most", "ज़्यादा से ज़्यादा"), "<=": ("is at most", "ज़्यादा से ज़्यादा"),
    "≥": ("is at least", "कम से कम"), ">=": ("is at least", "कम से कम"), "→": ("to", "से"), "->": ("to", "से"),
    "²": ("squared", "का वर्ग"), "³": ("cubed", "का घन"), "√": ("the square root of", "वर्गमूल"),
    "∞": ("infinity", "अनंत"), "©": ("copyright", "कॉपीराइट"), "§": ("section", "धारा"),
    "°C": ("degrees Celsius", "डिग्री सेल्सियस"), "°F": ("degrees Fahrenheit", "डिग्री फ़ारेनहाइट"),
}  # fmt: skip
_AMOUNT = r"(?:[$₹£€¥]|Rs\.? ?)?\.?\d"
_RANGE_START = r"(?:\d(?:%|st|nd|rd|th|s| ?[AaPp]\.?[Mm]\.?|°[CF]?| ?k[gm]|[kK])?)"


def _sign(pattern: str, english: str, hindi: str) -> Rule:
    return Rule(pattern, lambda match, context: context.pick(english, hindi))


def _is_between_numbers(match: Match) -> bool:
    """The dash has to be spaced alike on both sides: "5 -3" is two numbers."""
    tight = comes_after(match, _RANGE_START) and comes_before(match, _AMOUNT)
    return tight or (comes_after(match, _RANGE_START + " ") and comes_before(match, " " + _AMOUNT))


def _read_dash(match: Match, context: Context) -> str:
    if comes_before(match, r"[-+*/×÷\d. ]{1,30}=") or comes_after(match, r"= ?[\d.]+ "):
        return context.pick("minus", "माइनस")
    return context.pick("and" if comes_after(match, r"(?i)\bbetween \S+ ?") else "to", "से")


# An "x" that touches a number would otherwise be taken for part of a code.
MULTIPLICATION_RULES = (
    _sign(r"(?<=\d)[x×](?=\d)", "by", "बाय"),
    _sign(r"(?<=\d)x\b", "times", "गुना"),
    _sign(r"(?<=\d )[x*](?= \d)|(?<=\d)\*(?=\d)", "times", "गुणा"),
)
SYMBOL_RULES = (
    Rule("[-–~]", _read_dash, _is_between_numbers),
    _sign(rf"(?<![^ (\[=:\"“])[-–](?={_AMOUNT})", "minus", "माइनस"),
    _sign(r"(?:(?<=day)|(?<=Mon|Tue|Wed|Thu|Fri|Sat))[-–](?=Mon|Tue|Wed|Thu|Fri|Sat|Sun)", "to", "से"),
    _sign(rf"~(?= ?{_AMOUNT})", "about", "लगभग"),
    _sign(r"#(?= ?\d)", "number", "नंबर"),
    _sign(r"(?<=\b[A-G])#", "sharp", "शार्प"),
    _sign(r"#(?=\w)", "hashtag", "हैशटैग"),
    _sign(r"(?<=\w)\^(?=-?\w)", "to the power of", "की घात"),
    _sign(r"(?<=\^)-(?=\d)", "minus", "माइनस"),
    _sign(r"(?<=\d )/(?= \d)", "divided by", "भाग"),
    _sign(rf"<(?= ?{_AMOUNT})|(?<=\w )<(?= \w)", "less than", "लेस दैन"),
    _sign(rf">(?= ?{_AMOUNT})|(?<=\w )>(?= \w)", "greater than", "ग्रेटर दैन"),
    _sign(r"(?<!\w)π(?![^\W\da-z²³])", "pi", "पाई"),
    Rule(any_of(_SIGNS), lambda match, context: context.pick(*_SIGNS[match.group()])),
)
