"""Times of day in Hindi."""

from engine.text.languages.hi.numbers import NUMBERS
from engine.text.normalise.figures import HALF_OF_DAY, HOUR, MINUTE_AND_SECOND, Clock
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before, join_words
from engine.text.scripts import WORD_END

_PART_OF_DAY = "(?:सुबह|सवेरे|तड़के|प्रातः|दोपहर|शाम|सायं|रात|रात्रि)(?: को| के| में)? "
_POSTPOSITION = rf" (?:से|तक|पर|का|की|के|को|है|हैं|थे|वाल[ाीे]){WORD_END}|[-–]\d"


def say_time(clock: Clock, match: Match, context: Context) -> str:
    """Say a time on the twelve-hour clock, with the part of the day where the text shows it."""
    is_part_known = clock.half or not 1 <= clock.hour <= 12
    part_of_day = _part_of_day(clock) if is_part_known and not comes_after(match, _PART_OF_DAY) else ""
    hour = clock.hour % 12 or 12
    name = NUMBERS.cardinal(hour)
    idioms = {
        0: name,
        15: f"सवा {name}",
        30: NUMBERS.and_a_half(hour),
        45: f"पौने {NUMBERS.cardinal(hour % 12 + 1)}",
    }
    if clock.minute in idioms and not clock.second:
        return join_words(part_of_day, idioms[clock.minute], "" if comes_before(match, " बज") else "बजे")
    seconds = f"{NUMBERS.cardinal(clock.second)} सेकंड" if clock.second else ""
    # "बजे" means "at", which this form has to say with a word of its own.
    at = "पर" if match.group().endswith("बजे") and not comes_before(match, _POSTPOSITION) else ""
    return join_words(part_of_day, name, "बजकर", NUMBERS.cardinal(clock.minute), "मिनट", seconds, at)


def _part_of_day(clock: Clock) -> str:
    hour = clock.hour
    if clock.half and hour <= 12:
        hour = hour % 12 + (12 if clock.half == "P" else 0)
    if hour < 4 or hour >= 20:
        return "रात"
    if hour < 12:
        return "सुबह"
    return "दोपहर" if hour < 16 else "शाम"


def _read_time(match: Match, context: Context) -> str:
    return say_time(Clock.of(match), match, context)


# A time with "बजे" is Hindi in any text.
TIME_RULES = (Rule(rf"{HOUR}(?:[:.]{MINUTE_AND_SECOND})?(?:{HALF_OF_DAY})? ?बजे{WORD_END}", _read_time),)
