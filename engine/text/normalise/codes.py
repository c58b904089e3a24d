"""Digits that are not a quantity: phone numbers and codes."""

import re

from engine.text.languages.registry import all_cues
from engine.text.normalise.numerals import read_digits
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before
from engine.text.scripts import WORD_END, WORD_START

_INTERNATIONAL = r"\+\d{1,12}(?:[ .-]?\(\d{1,4}\)[ -]?\d{1,8})?(?:[ .-]\d{1,10}){0,5}"
_WITH_AREA_CODE = r"\(\d{2,5}\)[ -]?\d{2,4}[ -]?\d{4}|0\d{2,4}\.\d{6,8}|\d{3}\.\d{3}\.\d{4}"
_HYPHENATED_GROUPS = r"\d{1,8}(?:-\d{1,8}){1,7}"
_SPACED_GROUPS = r"\d{3,5}(?: \d{3,4}){2,3}|[6-9]\d{4} \d{5}|0\d{2,4} \d{6,8}"
_END = r"(?![\d%]|[-.,/:]\d)"


def _is_named_code(match: Match) -> bool:
    cues = all_cues()
    if comes_before(match, cues.after_count):
        return False
    before = rf"{WORD_START}(?:{cues.code_names}(?:\.? {cues.code_links}){{0,3}}|{cues.call_words})[ .:#=—–-]{{1,3}}"
    after = rf" {cues.code_owners} (?:\S+ ){{0,2}}{cues.code_names}{WORD_END}|{cues.after_phone}"
    return comes_after(match, before) or comes_before(match, after)


def _is_postcode(match: Match) -> bool:
    """Tell "Jaipur 302001" from "in Delhi 50000 people marched"."""
    is_round = match.group().endswith("000")
    if is_round or comes_before(match, " [a-z]+s\\b"):
        return False
    cues = all_cues()
    ends_address = (
        len(match.group()) == 6 and comes_before(match, "[.,।)]|$") and comes_after(match, cues.before_pin_code)
    )
    return ends_address or comes_after(match, cues.before_postcode)


def _is_reference(match: Match) -> bool:
    return _count_digits(match) >= 8


def _count_digits(match: Match) -> int:
    return sum(map(str.isdigit, match.group()))


def _is_international(match: Match) -> bool:
    return 8 <= _count_digits(match) <= 15


def _is_phone(match: Match) -> bool:
    """Tell "555-0123" and "98765 43210" from the range "500-1000" and from lists of years or round numbers."""
    groups = re.findall(r"\d+", match.group())
    if all(group.endswith("0") for group in groups) and not groups[0].startswith("0") and len(groups) < 3:
        return False
    if all(re.fullmatch(r"(?:1[5-9]|20)\d\d|[1-9]\d*00", group) for group in groups):
        return False
    return len(groups) > 2 or _count_digits(match) >= 10 or [len(group) for group in groups] == [3, 4]


def _is_labelled(match: Match) -> bool:
    if match.start() == 0 and comes_before(match, r"\.?$|[.,:)] | ?[-–—]\D| [A-Z][a-z]"):  # It numbers a heading.
        return match.group() != "00"
    cues = all_cues()
    return comes_after(match, rf"(?i:{cues.numeral_labels}|{cues.headings}|page|season|track|day) ")


def _read_padded(match: Match, context: Context) -> str:
    return context.numbers.cardinal(int(match.group()))


def _is_not_quantity(match: Match) -> bool:
    return not match.group().endswith("00000")


PHONE_RULES = (
    Rule(_INTERNATIONAL + _END, read_digits, _is_international),
    Rule(f"(?:{_WITH_AREA_CODE}){_END}", read_digits),
    Rule(rf"\d{{3,20}}(?:[ -]\d{{3,8}}){{0,4}}{_END}{WORD_END}", read_digits, _is_named_code),
    Rule(rf"(?:\d{{5}}(?:-\d{{4}})?|\d{{3}} ?\d{{3}}){_END}{WORD_END}", read_digits, _is_postcode),
)
CODE_RULES = (
    Rule(rf"\d{{1,12}}(?:/\d{{1,12}}){{2,5}}{_END}", read_digits, _is_reference),
    Rule(f"(?:{_HYPHENATED_GROUPS}|{_SPACED_GROUPS}){_END}", read_digits, _is_phone),
    Rule(r"0\d(?![.,:]?\d)", _read_padded, _is_labelled),
    Rule(r"(?:0\d{1,14}(?![.,:]?\d)|\d{10,15}(?![.,]?\d))", read_digits, _is_not_quantity, divisible=True),
)
