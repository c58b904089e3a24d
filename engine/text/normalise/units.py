"""Normalises quantities with a unit, percentages among them, and the signs that stand for a word."""

import re
from collections import ChainMap

from engine.text.languages.registry import all_cues, all_rules, scripts_with_rules
from engine.text.languages.rules import (
    FRACTION,
    NUMBER,
    Context,
    Match,
    Rule,
    any_of,
    comes_after,
    comes_before,
    join_words,
)
from engine.text.normalise.numerals import read_fraction
from engine.text.scripts import DEVANAGARI, WORD_END

_QUOTATION_CHARS = 600
_PERIODS = {"mo": "month", "wk": "week", "d": "day"}
_POWERS = {"²": "square", "2": "square", "³": "cubic", "3": "cubic"}
_HEIGHT = r"(?P<feet>\d)(?:' ?| ?ft\.? )(?P<inches>1[01]|\d)(?:\"|”|''| ?in\b(?:\.(?= [a-z]))?|(?![\d ]))"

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


def unit_rules() -> tuple[Rule, ...]:
    """Return the rules for quantities, with the units of every language."""
    doubtful = [form for rules in all_rules() for form in rules.units.doubtful_forms]
    forms = [form for form in _forms() if form not in doubtful]
    small_letters = "".join(script.small_letters for script in scripts_with_rules())
    unit = (
        rf"[ -]?(?P<square>sq\.? ?)?(?P<unit>° [CF]|{any_of(forms)})(?P<power>[²³]|(?<=m)[23])?"
        rf"(?:(?<=[%‰¢°])|{WORD_END}(?!'[a-z]|\.[A-Za-z]\.))(?:\.(?= [{small_letters}]))?"
    )
    rate = rf"/(?P<unit>{any_of([*forms, *_PERIODS])}|{all_cues().rate_words}){WORD_END}"
    return (
        Rule(_HEIGHT, _read_height),
        Rule(rf'(?P<number>{NUMBER})["”]', _read_inches, _is_outside_quotes),
        Rule(rf"(?<=[a-z] ){unit}", _read_unit, _follows_scale),
        Rule(rf"(?P<low>{NUMBER})[-–](?P<number>{NUMBER}){unit}", _read_range, _is_not_between),
        Rule(FRACTION + unit, _read_fraction_of_unit),
        Rule(rf"(?P<number>{NUMBER}){unit}", _read_quantity),
        Rule(rf"(?P<number>{NUMBER}) (?P<unit>{any_of(doubtful)}){WORD_END}(?!['-])", _read_quantity, _is_measure),
        Rule(rate, _read_rate, _follows_quantity),
    )


def _forms() -> ChainMap[str, str]:
    return ChainMap(*(rules.units.forms for rules in all_rules()))


def _unit_name(form: str, context: Context, is_plural: bool) -> str:
    """Return the language's name for a unit, or else that of the first language that has one."""
    key = _forms()[form.replace(" ", "")]
    every_rules = (context.rules, *all_rules())
    return next(rules.units.names[key].form(is_plural) for rules in every_rules if key in rules.units.names)


def _read_unit(match: Match, context: Context, is_plural: bool = True) -> str:
    name = _unit_name(match["unit"], context, is_plural)
    found = match.groupdict()
    power = "²" if found.get("square") else found.get("power")
    return f"{context.word(_POWERS[power])} {name}" if power else name


def _read_quantity(match: Match, context: Context) -> str:
    is_adjective = comes_after(match, all_cues().before_adjective) and comes_before(match, " [a-z]")
    is_plural = match["number"] != "1" and not is_adjective and "-" not in match.group()
    return f"{context.numbers.decimal(match['number'])} {_read_unit(match, context, is_plural)}"


def _follows_scale(match: Match) -> bool:
    return comes_after(match, r"\d (?:thousand|[mb]illion|lakh|crore) ")


def _read_range(match: Match, context: Context) -> str:
    low = context.numbers.decimal(match["low"])
    high = context.numbers.decimal(match["number"])
    return join_words(low, context.word("to"), high, _read_unit(match, context))


def _is_not_between(match: Match) -> bool:
    return not comes_after(match, all_cues().before_range)


def _read_inches(match: Match, context: Context) -> str:
    is_singular = match["number"] == "1" or comes_after(match, all_cues().before_adjective)
    return f"{context.numbers.decimal(match['number'])} {context.word('inch' if is_singular else 'inches')}"


def _is_outside_quotes(match: Match) -> bool:
    """Tell the inches in `a 12" pizza` from the end of `"Room 12"`. A quotation may have opened in the last lines."""
    before = match.string[max(0, match.start() - _QUOTATION_CHARS) : match.start()]
    last_quote = re.search(r'(?:(?P<opening>(?<![^ (—])"(?=\S)|“)|["”])[^"“”]*$', before)
    return last_quote is None or not last_quote["opening"]


def _is_measure(match: Match) -> bool:
    """Tell "34.2 in" from "34 in all" and "3.5 in May"."""
    return comes_before(match, f" [{DEVANAGARI}]") or ("." in match["number"] and not comes_before(match, " "))


def _read_fraction_of_unit(match: Match, context: Context) -> str:
    return f"{read_fraction(match, context)} {_read_unit(match, context, is_plural=bool(match['whole']))}"


def _read_rate(match: Match, context: Context) -> str:
    name = match["unit"]
    if name in _PERIODS:
        name = context.word(_PERIODS[name])
    elif name in _forms():
        name = _unit_name(name, context, is_plural=False)
    return f"{context.word('per')} {name}"


def _follows_quantity(match: Match) -> bool:
    return comes_after(match, r"\d ?[^\s/]{0,8}|\bkm")


def _read_height(match: Match, context: Context) -> str:
    feet = int(match["feet"])
    inches = int(match["inches"])
    return join_words(
        context.numbers.cardinal(feet),
        _unit_name("ft", context, is_plural=feet != 1),
        context.numbers.cardinal(inches),
        context.word("inch" if inches == 1 else "inches"),
    )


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
