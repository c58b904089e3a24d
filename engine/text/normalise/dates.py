"""Dates, in figures or with the name of a month."""

import calendar
import re

from engine.text.normalise import number_words as words
from engine.text.normalise.rules import (
    DOT_UNLESS_CAPITAL,
    Context,
    Match,
    Rule,
    any_of,
    comes_after,
    comes_before,
    join_words,
)
from engine.text.scripts import WORD_END

_ENGLISH_MONTHS = (
    "January", "February", "March", "April", "May", "June", "July", "August", "September", "October", "November",
    "December",
)  # fmt: skip
_HINDI_MONTHS = (
    "जनवरी", "फ़रवरी", "मार्च", "अप्रैल", "मई", "जून", "जुलाई", "अगस्त", "सितंबर", "अक्टूबर", "नवंबर", "दिसंबर",
)  # fmt: skip
_MONTH_NUMBERS = {
    form: number
    for number, (english, hindi) in enumerate(zip(_ENGLISH_MONTHS, _HINDI_MONTHS, strict=True), start=1)
    for form in (english.lower(), english[:3].lower(), hindi)
} | {"sept": 9, "फरवरी": 2, "सितम्बर": 9, "अक्तूबर": 10, "नवम्बर": 11, "दिसम्बर": 12}
_SHORT_MONTHS = any_of(form for form in _MONTH_NUMBERS if form.isascii() and form.title() not in _ENGLISH_MONTHS)

_MONTH = rf"(?P<month>(?ai:{any_of(_MONTH_NUMBERS)})){WORD_END}"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?P<ending>(?i:st|nd|rd|th))?"
_YEAR = r"(?P<year>[12]\d{3})"
_END = rf"{WORD_END}(?![.,:/]\d|%)"
_SHORT_MONTH_DOT = r"(?:(?<![Mm]ay)(?<![A-Za-z]{4})(?<=[A-Za-z])\.|(?<=Sept)\.)"


def _say(match: Match, context: Context, day: int, month: int, year: str | None, month_first: bool = False) -> str:
    language = context.language
    spoken_year = year and words.year(int(year), language)
    if year and len(year) == 2 and year.startswith("0"):
        spoken_year = words.year(2000 + int(year), language)
    if language == "hi":
        return join_words(words.cardinal(day, "hi"), _HINDI_MONTHS[month - 1], spoken_year)
    name, ordinal = _ENGLISH_MONTHS[month - 1], words.english_ordinal(day)
    if month_first:
        return f"{name} {ordinal}, {spoken_year}" if spoken_year else f"{name} {ordinal}"
    return join_words("" if comes_after(match, r"(?i)\bthe ") else "the", ordinal, "of", name, spoken_year)


def _exists(day: int, month: int) -> bool:
    leap_year = 2000
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(leap_year, month)[1]


def _read_figures(match: Match, context: Context) -> str:
    first, second, year = int(match["first"]), int(match["second"]), match.groupdict().get("year")
    if not _exists(first, second):
        return _say(match, context, second, first, year, month_first=True)
    if first != second and _exists(second, first):
        context.warn(
            f"{match.group()} was read day first, as {first} {_ENGLISH_MONTHS[second - 1]}. "
            f"If you meant {_ENGLISH_MONTHS[first - 1]} {second}, write the month's name."
        )
    return _say(match, context, first, second, year)


def _read_impossible(match: Match, context: Context) -> str:
    context.warn(f"{match.group()} looks like a date, but there is no such day. It was read as three numbers.")
    return ", ".join(words.year(int(part), context.language) for part in re.findall(r"\d+", match.group()))


def _is_date(match: Match) -> bool:
    first, second = int(match["first"]), int(match["second"])
    return _exists(first, second) or _exists(second, first)


def _is_full_date(match: Match) -> bool:
    """With a short year, "1.2.24" is a version and "1-2-10" a list."""
    clear = len(match["year"]) == 4 or match["mark"] == "/" or len(match.group()) == len("15-08-25")
    return clear and _is_date(match) and not comes_after(match, r"(?i)\bversion ")


def _is_day_and_month(match: Match) -> bool:
    """Tell "on 15/8" and "15/08" from fractions."""
    padded = match["first"].startswith("0") or match["second"].startswith("0")
    after_cue = comes_after(match, r"(?i)\b(?:on|dated?|due|until):? |दिनांक ") or comes_before(match, " को ")
    return _is_date(match) and (padded or after_cue) and match.group() not in ("24/7", "9/11", "26/11", "1/2")


def _read_iso(match: Match, context: Context) -> str:
    date = _say(match, context, int(match["day"]), int(match["month"]), match["year"], month_first=True)
    return date + ("," if match["time"] else "")


def _read_named(match: Match, context: Context) -> str:
    if not match["month"].isascii():
        context = Context("hi", context.warn)
    month_first = match.start("month") == match.start()
    year = match["year"] or match.groupdict().get("short_year")
    return _say(match, context, int(match["day"]), _MONTH_NUMBERS[match["month"].lower()], year, month_first)


def _names_month(match: Match) -> bool:
    """Tell the months from the verbs in "5 may go" and "march 5 miles"."""
    return bool(match["year"] or match["ending"]) or match["month"] not in ("may", "march", "mar", "dec")


def _read_month(match: Match, context: Context) -> str:
    number = _MONTH_NUMBERS[match["month"].lower()]
    language = context.language if match["month"].isascii() else "hi"
    name = (_HINDI_MONTHS if language == "hi" else _ENGLISH_MONTHS)[number - 1]
    year = match.groupdict().get("year")
    return join_words(name, year and words.year(int(year), language))


def _read_days(match: Match, context: Context) -> str:
    first, last = int(match["first"]), int(match["day"])
    if context.language == "hi" or not match["month"].isascii():
        return f"{words.cardinal(first, 'hi')} से {_read_named(match, Context('hi', context.warn))}"
    if match.start("month") != match.start():
        article = "" if comes_after(match, r"(?i)\bthe ") else "the "
        return f"{article}{words.english_ordinal(first)} to {_read_named(match, context)}"
    days = f"{words.english_ordinal(first)} to {words.english_ordinal(last)}"
    return _read_named(match, context).replace(words.english_ordinal(last), days, 1)


_FIRST_DAY = r"(?P<first>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?[-–]"
_DAY_MONTH = (
    rf"{_DAY}(?: of |[ -]?){_MONTH}"
    rf"(?:{_SHORT_MONTH_DOT}?(?:,? |-){_YEAR}{_END}"
    rf"|-(?P<short_year>\d\d){_END}(?! [A-Z])|{_SHORT_MONTH_DOT}(?= [a-z]))?"
)
_DAY_YEAR = rf"{_DAY}{_END}(?! ?[ap]\.?m\b| बजे)(?:,? {_YEAR}{_END})?"

DATE_RULES = (
    Rule(
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:(?P<time>T)(?=\d\d:)|{_END})",
        _read_iso,
        lambda match: _exists(int(match["day"]), int(match["month"])),
    ),
    Rule(
        rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>[12]\d{{3}}|\d\d){WORD_END}(?![./]\d)",
        _read_figures,
        _is_full_date,
    ),
    Rule(rf"\d\d?/\d\d?/{_YEAR}{_END}", _read_impossible),
    Rule(rf"(?P<first>\d\d?)/(?P<second>\d\d?){_END}", _read_figures, _is_day_and_month),
    Rule(_FIRST_DAY + _DAY_MONTH, _read_days, _names_month),
    Rule(_DAY_MONTH, _read_named, _names_month),
    Rule(rf"(?=[A-Za-z]){_MONTH}{_SHORT_MONTH_DOT}? {_FIRST_DAY}{_DAY_YEAR}", _read_days, _names_month),
    Rule(rf"(?=[A-Za-z]){_MONTH}{_SHORT_MONTH_DOT}? {_DAY_YEAR}", _read_named, _names_month),
    Rule(rf"{_MONTH}{_SHORT_MONTH_DOT}?,? {_YEAR}{_END}", _read_month),
    # Jan and Mar are also names, so they need a number beside them.
    Rule(rf"(?=[A-Z][a-z])(?!Jan|Mar|Jun)(?P<month>(?ai:{_SHORT_MONTHS})){WORD_END}{DOT_UNLESS_CAPITAL}", _read_month),
)
