"""Normalises sums of money."""

import re
from collections import ChainMap

from engine.text.languages.registry import all_cues, all_rules
from engine.text.languages.rules import (
    NUMBER,
    Context,
    Currency,
    Match,
    Rule,
    any_of,
    comes_before,
    join_words,
    whole_number,
)
from engine.text.scripts import WORD_END

_SYMBOL = "[$₹£€¥₩₺₦₽৳฿₱₫₪]"
_ROUND_SUM_MARK = "(?:/-)?"
_RUPEE = "rupee"  # It is counted in lakhs and crores.


def money_rules() -> tuple[Rule, ...]:
    """Return the rules for sums, with the signs, currencies and scales of every language."""
    signs = _signs()
    names = _written_names()
    # A scale of one letter has to touch its number.
    long_scales = any_of(form for form in _scale_forms() if len(form) > 1)
    scale = rf"(?i:(?:[ -]?(?:{long_scales})|[klmbt]){WORD_END}){{0,2}}"
    low = rf"(?P<low>{NUMBER})(?P<low_scale>{scale})"
    high = rf"(?:(?:{any_of(signs)})\.? ?)?(?P<high>{NUMBER})(?P<high_scale>{scale})(?![%/:]\d|%)"
    amount = rf"{low}(?:(?:[-–]| [-–] (?=\D)){high})?{_ROUND_SUM_MARK}"
    sign_first = (
        rf"(?P<currency>{any_of(signs)})(?:(?<!{_SYMBOL})\.)? ?(?P<minus>[-−])?{amount}"
        rf"(?: (?:{any_of(names)}){WORD_END})?"
    )
    dotted = [sign for rules in all_rules() for sign in rules.money.dotted_signs]
    after_dotted = "|".join(f"(?<={re.escape(sign)})" for sign in dotted)
    sign_last = (
        rf"{amount} ?(?P<currency>{any_of([*signs, *names])}){WORD_END}(?!\.? ?\d)"
        rf"(?:(?:{after_dotted})\.(?= [^A-Z]))?"
    )
    return (
        Rule(sign_first, _read_money),
        Rule(sign_last, _read_money),
        Rule(rf"Re\.? ?1(?![.,]?\d){_ROUND_SUM_MARK}", _read_one_rupee),
        Rule(low, _read_scaled, _has_clear_scale),
        Rule(_SYMBOL, _read_symbol),
    )


def _signs() -> ChainMap[str, str]:
    return ChainMap(*(rules.money.signs for rules in all_rules()))


def _written_names() -> ChainMap[str, str]:
    return ChainMap(*(rules.money.written_names for rules in all_rules()))


def _scale_forms() -> ChainMap[str, str]:
    return ChainMap(*(rules.money.scale_forms for rules in all_rules()))


def _currency(key: str, context: Context) -> Currency:
    """Return the language's names for a currency, or else those of the first language that has any."""
    every_rules = (context.rules, *all_rules())
    return next(rules.money.currencies[key] for rules in every_rules if key in rules.money.currencies)


def _read_money(match: Match, context: Context) -> str:
    key = _signs().get(match["currency"]) or _written_names()[match["currency"]]
    currency = _currency(key, context)
    indian = key == _RUPEE
    money = context.rules.money
    is_adjective = money.is_adjective is not None and money.is_adjective(match)
    name = currency.unit.form(is_plural=not is_adjective)
    minus = context.word("minus") if match.groupdict().get("minus") else ""
    low = _scaled(match["low"], match["low_scale"], context, indian)
    has_scale = match["low_scale"] or match["high_scale"]
    exact = [
        None if has_scale else _units_and_cents(x, currency, name, context, indian)
        for x in (match["low"], match["high"])
    ]
    if not match["high"]:
        return join_words(minus, exact[0] or join_words(low, name))
    if exact[0] and exact[1] and "." in match["low"] + match["high"]:
        return join_words(minus, exact[0], context.word("to"), exact[1])
    high = _scaled(match["high"], match["high_scale"], context, indian)
    return join_words(minus, low, context.word("to"), high, name)


def _units_and_cents(amount: str | None, currency: Currency, name: str, context: Context, indian: bool) -> str | None:
    """Say an amount with the currency's `name`, and its cents. Return None if it is to be said as a decimal."""
    whole, _, fraction = (amount or "").partition(".")
    fraction = fraction.rstrip("0")
    if amount is None or len(fraction) > 2 or currency.cent is None:
        return None
    whole = whole or "0"
    num_units = whole_number(whole)
    num_cents = int(fraction.ljust(2, "0"))
    units = join_words(context.numbers.decimal(whole, indian), currency.unit.singular if num_units == 1 else name)
    if not num_cents:
        return units
    cents = join_words(context.numbers.cardinal(num_cents), currency.cent.form(is_plural=num_cents != 1))
    return join_words(units, context.rules.money.before_cents, cents) if num_units else cents


def _scaled(number: str, written_scale: str, context: Context, indian: bool) -> str:
    words = [context.numbers.decimal(number, indian)]
    if written_scale:
        forms = _scale_forms()
        own = context.rules.money.scales
        for form in re.findall(any_of(forms), written_scale.casefold()):
            scale = forms[form]
            words.append(own.get(form) or own.get(scale, scale))
    return join_words(*words)


def _read_scaled(match: Match, context: Context) -> str:
    return _scaled(match["low"], match["low_scale"], context, indian=False)


def _has_clear_scale(match: Match) -> bool:
    """Tell a scale with no currency from the length "5m", the volume "5L", the seat "5B" and the screen "4K"."""
    scale = match["low_scale"]
    if scale == "m":
        return comes_before(match, all_cues().after_millions)
    if scale in ("K", "M", "B"):
        return "." in match["low"] or comes_before(match, rf"\+|{all_cues().after_large_count}")
    return scale == "k" or (len(scale) > 1 and scale.strip().lower() not in ("mm", "mil") and scale[0] != "-")


def _read_one_rupee(match: Match, context: Context) -> str:
    return f"{context.numbers.cardinal(1)} {_currency(_RUPEE, context).unit.singular}"


def _read_symbol(match: Match, context: Context) -> str:
    return _currency(_signs()[match.group()], context).unit.form(is_plural=True)
