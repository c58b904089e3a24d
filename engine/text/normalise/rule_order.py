"""The shared rules and those of every language, in the order in which they are tried."""

import functools
import re

from engine.text.languages.registry import all_rules, rules_of, scripts_with_rules
from engine.text.languages.rules import Rule, Rules, Stage
from engine.text.normalise import dates, money, numerals, units
from engine.text.scripts import WORD_END

_CompiledRules = list[tuple[re.Pattern[str], Rule]]


def compiled_rules(main_language: str) -> _CompiledRules:
    """Return each rule with its compiled pattern. Where languages write the same form, `main_language` has it."""
    main = rules_of(main_language)
    others = [rules for rules in all_rules() if rules is not main]
    characters = "".join(script.characters for script in scripts_with_rules())
    return _compile((main, *others), characters)


@functools.lru_cache(maxsize=8)
def _compile(every_rules: tuple[Rules, ...], characters: str) -> _CompiledRules:
    ordered: list[Rule] = []
    for stage, shared in _shared_rules().items():
        for rules in every_rules:
            ordered += rules.own_rules.get(stage, ())
        ordered += shared
    # A word goes on in the letters of any language, and one may have brought a new script.
    word_end = f"(?![0-9{characters}])"
    return [(re.compile(rule.pattern.replace(WORD_END, word_end)), rule) for rule in ordered]


def _shared_rules() -> dict[Stage, tuple[Rule, ...]]:
    """Return the rules of each stage. The first rule that accepts wins, so the more particular ones come first."""
    return {
        "addresses": (),
        "dates": dates.date_rules(),
        "times": dates.TIME_RULES,
        "money": money.money_rules(),
        "phones": numerals.PHONE_RULES,
        "marked numerals": numerals.MARKED_NUMERAL_RULES,  # Before units, whose "s" and "th" they would lose to.
        "units": units.unit_rules(),
        "multiplication": units.MULTIPLICATION_RULES,  # Before codes, which would take an "x" that touches a number.
        "codes": numerals.CODE_RULES,
        "plain numerals": numerals.PLAIN_NUMERAL_RULES,
        "roman numerals": numerals.ROMAN_RULES,
        "abbreviations": (),
        "symbols": units.SYMBOL_RULES,
    }
