"""Times of day, durations and ratios."""

from engine.text.normalise import number_words as words
from engine.text.normalise.rules import DOT_UNLESS_CAPITAL, Context, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END

_HOUR = r"(?P<hour>2[0-4]|[01]?\d)"
_MINUTE = r"(?P<minute>[0-5]\d)"
_SECOND = r"(?::(?P<second>[0-5]\d))?"
_HALF_OF_DAY = rf" ?(?P<half>[AaPp])(?:\. ?[Mm]{WORD_END}{DOT_UNLESS_CAPITAL}|[Mm]{WORD_END})"
_BAJE = rf"(?P<baje> ?बजे{WORD_END})"

_HINDI_PART_OF_DAY = "(?:सुबह|सवेरे|तड़के|प्रातः|दोपहर|शाम|सायं|रात|रात्रि)(?: को| के| में)? "
_POSTPOSITION = rf" (?:से|तक|पर|का|की|के|को|है|हैं|थे|वाल[ाीे]){WORD_END}|[-–]\d"


def _read_time(match: Match, context: Context) -> str:
    found = match.groupdict()
    hour, minute, second = (int(found.get(part) or 0) for part in ("hour", "minute", "second"))
    half = (found.get("half") or "").upper()
    if context.language == "hi" or found.get("baje"):
        return _hindi_time(match, hour, minute, second, half)
    if minute:
        minutes = words.english_pair(minute)
    else:
        minutes = "" if half else "o'clock" if 1 <= hour <= 12 else "hundred hours"
    seconds = f"and {_counted(second, 'second')}" if second else ""
    clock = "midnight" if hour % 24 == minute == 0 and not half else join_words(words.cardinal(hour, "en"), minutes)
    return join_words(clock, seconds, half and f"{half} M")


def _hindi_time(match: Match, hour: int, minute: int, second: int, half: str) -> str:
    part_of_day = ""
    if (half or not 1 <= hour <= 12) and not comes_after(match, _HINDI_PART_OF_DAY):
        part_of_day = _hindi_part_of_day(hour % 12 + 12 * (half == "P") if half and hour <= 12 else hour)
    hour = hour % 12 or 12
    name = words.cardinal(hour, "hi")
    idioms = {
        0: name,
        15: f"सवा {name}",
        30: words.hindi_and_a_half(hour),
        45: f"पौने {words.cardinal(hour % 12 + 1, 'hi')}",
    }
    if minute in idioms and not second:
        return join_words(part_of_day, idioms[minute], "" if comes_before(match, " बज") else "बजे")
    seconds = f"{words.cardinal(second, 'hi')} सेकंड" if second else ""
    # "बजे" means "at", which this form has to say with a word of its own.
    at = "पर" if match.groupdict().get("baje") and not comes_before(match, _POSTPOSITION) else ""
    return join_words(part_of_day, name, "बजकर", words.cardinal(minute, "hi"), "मिनट", seconds, at)


def _hindi_part_of_day(hour: int) -> str:
    return "रात" if hour < 4 or hour >= 20 else "सुबह" if hour < 12 else "दोपहर" if hour < 16 else "शाम"


def _counted(number: int, noun: str) -> str:
    return f"{words.cardinal(number, 'en')} {noun}{'s' * (number != 1)}"


def _read_duration(match: Match, context: Context) -> str:
    names = (("hour", "घंटे"), ("minute", "मिनट"), ("second", "सेकंड"))
    parts = [
        context.pick(_counted(number, english), f"{words.cardinal(number, 'hi')} {hindi}")
        for number, (english, hindi) in zip(map(int, match.group().split(":")), names, strict=True)
        if number or (english == "second" and not match.group().strip("0:"))
    ]
    return " ".join(parts)


def _read_ratio(match: Match, context: Context) -> str:
    parts = match.group().split(":")
    # Verses and lap times, such as 27:45, have no word between their numbers.
    joint = " " if len(parts) == 2 and len(parts[1]) == 2 and parts[1][1] != "0" else context.pick(" to ", " अनुपात ")
    return joint.join(words.cardinal(int(part), context.language) for part in parts)


def _is_not_ratio(match: Match) -> bool:
    return not comes_after(match, r"(?i)\b(?:ratio|scale|odds)(?: of| is)? ") and not comes_before(match, " ratio")


TIME_RULES = (
    Rule(rf"{_HOUR}(?:[:.]{_MINUTE}{_SECOND})?{_HALF_OF_DAY}{_BAJE}?", _read_time),
    Rule(rf"{_HOUR}(?:[:.]{_MINUTE}{_SECOND})?{_BAJE}", _read_time),
    Rule(
        r"\d{1,3}:[0-5]\d:[0-5]\d(?!:?\d)",
        _read_duration,
        lambda match: not comes_after(match, r"(?i)\bat |\d[ T]"),
    ),
    Rule(rf"{_HOUR}:{_MINUTE}{_SECOND}(?!:?\d)(?: ?(?:hrs|hours|o'clock)\b)?", _read_time, _is_not_ratio),
    Rule(r"(?<=:\d\d)Z\b", lambda match, context: "U T C"),
    Rule(r"\d{1,6}(?::\d{1,6}){1,3}(?![\d]|[.,]\d)", _read_ratio),
)
