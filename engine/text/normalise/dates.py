"""Normalises dates, in figures or with the name of a month, and times of day, durations and ratios."""

import calendar
import re

from engine.text.languages.en.numbers import DATES as ENGLISH_DATES
from engine.text.languages.en.numbers import SHORT_MONTH_DOT
from engine.text.languages.registry import all_cues, all_rules
from engine.text.languages.rules import (
    HALF_OF_DAY,
    HOUR,
    MINUTE_AND_SECOND,
    Clock,
    Context,
    Date,
    Match,
    Rule,
    any_of,
    comes_after,
    comes_before,
    join_words,
)
from engine.text.scripts import WORD_END

_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?P<ending>(?i:st|nd|rd|th))?"
_FIRST_DAY = r"(?P<first_day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?[-–]"
_YEAR = r"(?P<year>[12]\d{3})"
_END = rf"{WORD_END}(?![.,:/]\d|%)"
_LEAP_YEAR = 2000


def date_rules() -> tuple[Rule, ...]:
    """Return the rules for dates, with the months of every language."""
    forms = [form for rules in all_rules() for form in rules.dates.month_numbers]
    month = rf"(?P<month>(?ai:{any_of(forms)})){WORD_END}"
    day_then_month = (
        rf"{_DAY}(?: of |[ -]?){month}"
        rf"(?:{SHORT_MONTH_DOT}?(?:,? |-){_YEAR}{_END}"
        rf"|-(?P<short_year>\d\d){_END}(?! [A-Z])|{SHORT_MONTH_DOT}(?= [a-z]))?"
    )
    leading_month = rf"(?=[A-Za-z]){month}{SHORT_MONTH_DOT}? "
    day_then_year = rf"{_DAY}{_END}(?!{all_cues().after_hour})(?:,? {_YEAR}{_END})?"
    return (
        Rule(rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?:(?P<time>T)(?=\d\d:)|{_END})", _read_iso, _is_iso),
        Rule(
            rf"(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)(?P=mark)(?P<year>[12]\d{{3}}|\d\d){WORD_END}(?![./]\d)",
            _read_numeric_date,
            _is_full_date,
        ),
        Rule(rf"\d\d?/\d\d?/{_YEAR}{_END}", _read_impossible_date),
        Rule(rf"(?P<first>\d\d?)/(?P<second>\d\d?){_END}", _read_numeric_date, _is_day_and_month),
        Rule(rf"(?P<first>0\d|\d\d(?=-0))-(?P<second>\d\d){_END}(?!-)", _read_numeric_date, _is_not_span),
        Rule(rf"(?P<year>20(?:1[3-9]|[2-9]\d))-(?P<month>0[1-9]|1[0-2]){_END}(?!-)", _read_month_and_year),
        Rule(rf"(?P<month>0[1-9])[-/]{_YEAR}{_END}(?!-)", _read_month_and_year),
        Rule(rf"(?=[A-Za-z]){month}(?P<mark>[-/.]){_DAY}(?P=mark){_YEAR}{_END}", _read_named_date),
        Rule(rf"{_DAY}(?P<mark>[/.]){month}(?P=mark){_YEAR}{_END}", _read_named_date),
        Rule(rf"{_YEAR}-{month}-{_DAY}{_END}", _read_named_date),
        Rule(_FIRST_DAY + day_then_month, _read_named_date, _names_month),
        Rule(day_then_month, _read_named_date, _names_month),
        Rule(leading_month + _FIRST_DAY + day_then_year, _read_named_date, _names_month),
        Rule(leading_month + day_then_year, _read_named_date, _names_month),
        Rule(rf"{month}(?:{SHORT_MONTH_DOT}?,? |-){_YEAR}{_END}", _read_month_and_year),
    )


def _say_date(date: Date, match: Match, context: Context) -> str:
    if context.rules.dates.say_date:
        return context.rules.dates.say_date(date, match, context)
    numbers = context.numbers
    months = context.rules.dates.months
    first_day = "" if date.first_day is None else f"{numbers.cardinal(date.first_day)} {context.word('to')}"
    month = months[date.month - 1] if months else numbers.cardinal(date.month)
    year = "" if date.year is None else numbers.year(date.year)
    return join_words(first_day, numbers.cardinal(date.day), month, year)


def _year(written: str | None) -> int | None:
    """Return the year to say. Two digits are said as they are, but "05" is 2005."""
    if not written:
        return None
    return 2000 + int(written) if written.startswith("0") else int(written)


def _day_exists(day: int, month: int) -> bool:
    return 1 <= month <= 12 and 1 <= day <= calendar.monthrange(_LEAP_YEAR, month)[1]


def _read_numeric_date(match: Match, context: Context) -> str:
    first = int(match["first"])
    second = int(match["second"])
    year = _year(match.groupdict().get("year"))
    is_month_first = _day_exists(second, first) and (context.is_month_first or not _day_exists(first, second))
    day, month = (second, first) if is_month_first else (first, second)
    if day != month and _day_exists(month, day):
        read, other = (f"{ENGLISH_DATES.months[m - 1]} {d}" for d, m in ((day, month), (month, day)))
        order = "month" if is_month_first else "day"
        context.warn(
            f"{match.group()} was read {order} first, as {read}. If you meant {other}, write the month's name."
        )
    return _say_date(Date(day, month, year, is_month_first), match, context)


def _read_impossible_date(match: Match, context: Context) -> str:
    context.warn(f"{match.group()} looks like a date, but there is no such day. It was read as three numbers.")
    return ", ".join(context.numbers.year(int(part)) for part in re.findall(r"\d+", match.group()))


def _is_date(match: Match) -> bool:
    first = int(match["first"])
    second = int(match["second"])
    return _day_exists(first, second) or _day_exists(second, first)


def _is_full_date(match: Match) -> bool:
    """Tell a date with a short year from the version "1.2.24" and the list "1-2-10"."""
    is_clear = len(match["year"]) == 4 or match["mark"] == "/" or len(match.group()) == len("15-08-25")
    return is_clear and _is_date(match) and not comes_after(match, all_cues().before_non_date)


def _is_day_and_month(match: Match) -> bool:
    """Tell "on 15/8" and "15/08" from fractions."""
    is_padded = match["first"].startswith("0") or match["second"].startswith("0")
    has_cue = comes_after(match, all_cues().before_day) or comes_before(match, all_cues().after_day)
    return _is_date(match) and (is_padded or has_cue) and match.group() not in ("24/7", "9/11", "26/11", "1/2")


def _is_not_span(match: Match) -> bool:
    """Tell the day "04-03" from "pp. 03-05"."""
    cues = all_cues()
    is_labelled = comes_after(match, rf"(?i:\b(?:pp\.|(?:page|{cues.numeral_labels})s?)) ")
    return _is_day_and_month(match) and not is_labelled


def _is_iso(match: Match) -> bool:
    return _day_exists(int(match["day"]), int(match["month"]))


def _read_iso(match: Match, context: Context) -> str:
    date = Date(int(match["day"]), int(match["month"]), int(match["year"]), is_month_first=True)
    spoken = _say_date(date, match, context)
    return f"{spoken}," if match["time"] else spoken


def _named_month(match: Match, context: Context) -> tuple[int, Context]:
    """Return the month's number and the language to say it in. Any language borrows an English month, and no other."""
    form = match["month"].lower()
    for dates in (context.rules.dates, ENGLISH_DATES):
        if form in dates.month_numbers:
            return dates.month_numbers[form], context
    owner = next(rules for rules in all_rules() if form in rules.dates.month_numbers)
    return owner.dates.month_numbers[form], Context(owner, context.warn)


def _read_named_date(match: Match, context: Context) -> str:
    month, context = _named_month(match, context)
    found = match.groupdict()
    date = Date(
        day=int(found["day"]),
        month=month,
        year=_year(found["year"] or found.get("short_year")),
        is_month_first=match.start("month") == match.start(),
        first_day=int(found["first_day"]) if "first_day" in found else None,
    )
    return _say_date(date, match, context)


def _names_month(match: Match) -> bool:
    """Tell the months from the verbs in "5 may go" and "march 5 miles"."""
    if match["year"] or match["ending"]:
        return True
    return not any(match["month"] in rules.dates.also_words for rules in all_rules())


def _read_month_and_year(match: Match, context: Context) -> str:
    month, context = (int(match["month"]), context) if match["month"].isdigit() else _named_month(match, context)
    months = context.rules.dates.months or ENGLISH_DATES.months
    return f"{months[month - 1]} {context.numbers.year(int(match['year']))}"


def _read_time(match: Match, context: Context) -> str:
    clock = Clock.of(match)
    if context.rules.say_time:
        return context.rules.say_time(clock, match, context)
    num_said = 3 if clock.second else 2 if clock.minute else 1
    parts = (clock.hour, clock.minute, clock.second)[:num_said]
    half = f"{clock.half} M" if clock.half else ""
    return join_words(*map(context.numbers.cardinal, parts), half)


def _read_duration(match: Match, context: Context) -> str:
    counts = dict(zip(("hour", "minute", "second"), map(int, match.group().split(":")), strict=True))
    said = {unit: count for unit, count in counts.items() if count} or {"second": 0}
    return " ".join(
        f"{context.numbers.cardinal(count)} {context.word(unit if count == 1 else f'{unit}s')}"
        for unit, count in said.items()
    )


def _is_duration(match: Match) -> bool:
    """Tell a duration from a time of day, which follows a cue or a date."""
    return not comes_after(match, rf"{all_cues().before_clock}|\d[ Tt]")


def _read_ratio(match: Match, context: Context) -> str:
    parts = match.group().split(":")
    # Verses and lap times, such as 27:45, have no word between their numbers.
    is_verse = len(parts) == 2 and len(parts[1]) == 2 and not parts[1].endswith("0")
    joint = " " if is_verse else f" {context.word('to in a ratio')} "
    return joint.join(context.numbers.cardinal(int(part)) for part in parts)


def _is_not_ratio(match: Match) -> bool:
    cues = all_cues()
    return not comes_after(match, cues.before_ratio) and not comes_before(match, cues.after_ratio)


TIME_RULES = (
    Rule(rf"{HOUR}(?:[:.]{MINUTE_AND_SECOND})?{HALF_OF_DAY}", _read_time),
    Rule(r"\d{1,3}:[0-5]\d:[0-5]\d(?!:?\d)", _read_duration, _is_duration),
    Rule(rf"{HOUR}:{MINUTE_AND_SECOND}(?!:?\d)(?: ?(?:hrs|hours|o'clock)\b)?", _read_time, _is_not_ratio),
    Rule(r"(?<=:\d\d)Z\b", lambda match, context: "U T C"),
    Rule(r"\d{1,6}(?::\d{1,6}){1,3}(?![\d]|[.,]\d)", _read_ratio),
)
