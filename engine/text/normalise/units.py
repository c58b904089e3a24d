"""Quantities with a unit, percentages among them."""

import re

from engine.text.languages.registry import all_cues, all_rules, scripts_with_rules
from engine.text.normalise.figures import FRACTION, NUMBER
from engine.text.normalise.numerals import read_fraction
from engine.text.normalise.rules import Context, Match, Rule, any_of, comes_after, comes_before, join_words, merged
from engine.text.scripts import DEVANAGARI, WORD_END

_QUOTATION_CHARS = 600
_PERIODS = {"mo": "month", "wk": "week", "d": "day"}
_POWERS = {"²": "square", "2": "square", "³": "cubic", "3": "cubic"}
_HEIGHT = r"(?P<feet>\d)(?:' ?| ?ft\.? )(?P<inches>1[01]|\d)(?:\"|”|''| ?in\b(?:\.(?= [a-z]))?|(?![\d ]))"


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
        Rule(rf"(?<=[a-z] ){unit}", _read_plural, _follows_scale),
        Rule(rf"(?P<low>{NUMBER})[-–](?P<number>{NUMBER}){unit}", _read_range, _is_not_between),
        Rule(FRACTION + unit, _read_part),
        Rule(rf"(?P<number>{NUMBER}){unit}", _read_quantity),
        Rule(rf"(?P<number>{NUMBER}) (?P<unit>{any_of(doubtful)}){WORD_END}(?!['-])", _read_quantity, _is_measure),
        Rule(rate, _read_rate, _follows_quantity),
    )


def _forms() -> dict[str, str]:
    return merged(rules.units.forms for rules in all_rules())


def _unit_name(form: str, context: Context, is_plural: bool) -> str:
    """Return the language's name for a unit, or else that of the first language that has one."""
    key = _forms()[form.replace(" ", "")]
    every_rules = (context.rules, *all_rules())
    return next(rules.units.names[key].form(is_plural) for rules in every_rules if key in rules.units.names)


def _read_unit(match: Match, context: Context, is_plural: bool) -> str:
    name = _unit_name(match["unit"], context, is_plural)
    found = match.groupdict()
    power = "²" if found.get("square") else found.get("power")
    return f"{context.word(_POWERS[power])} {name}" if power else name


def _read_quantity(match: Match, context: Context) -> str:
    is_adjective = comes_after(match, all_cues().before_adjective) and comes_before(match, " [a-z]")
    is_plural = match["number"] != "1" and not is_adjective and "-" not in match.group()
    return f"{context.numbers.decimal(match['number'])} {_read_unit(match, context, is_plural)}"


def _read_plural(match: Match, context: Context) -> str:
    return _read_unit(match, context, is_plural=True)


def _follows_scale(match: Match) -> bool:
    return comes_after(match, r"\d (?:thousand|[mb]illion|lakh|crore) ")


def _read_range(match: Match, context: Context) -> str:
    low = context.numbers.decimal(match["low"])
    high = context.numbers.decimal(match["number"])
    return join_words(low, context.word("to"), high, _read_unit(match, context, is_plural=True))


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


def _read_part(match: Match, context: Context) -> str:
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
