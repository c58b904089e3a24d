"""Hindi words for numbers, ordinals and times of day."""

from engine.text.languages.rules import (
    HALF_OF_DAY,
    HOUR,
    MINUTE_AND_SECOND,
    WHOLE,
    Clock,
    Context,
    Match,
    NumberWords,
    Rule,
    comes_after,
    comes_before,
    join_words,
    whole_number,
)
from engine.text.scripts import WORD_END

_BELOW_HUNDRED = (
    "शून्य एक दो तीन चार पाँच छह सात आठ नौ "
    "दस ग्यारह बारह तेरह चौदह पंद्रह सोलह सत्रह अठारह उन्नीस "
    "बीस इक्कीस बाईस तेईस चौबीस पच्चीस छब्बीस सत्ताईस अट्ठाईस उनतीस "
    "तीस इकतीस बत्तीस तैंतीस चौंतीस पैंतीस छत्तीस सैंतीस अड़तीस उनतालीस "
    "चालीस इकतालीस बयालीस तैंतालीस चौवालीस पैंतालीस छियालीस सैंतालीस अड़तालीस उनचास "
    "पचास इक्यावन बावन तिरपन चौवन पचपन छप्पन सत्तावन अट्ठावन उनसठ "
    "साठ इकसठ बासठ तिरसठ चौंसठ पैंसठ छियासठ सड़सठ अड़सठ उनहत्तर "
    "सत्तर इकहत्तर बहत्तर तिहत्तर चौहत्तर पचहत्तर छिहत्तर सतहत्तर अठहत्तर उन्यासी "
    "अस्सी इक्यासी बयासी तिरासी चौरासी पचासी छियासी सत्तासी अट्ठासी नवासी "
    "नब्बे इक्यानवे बानवे तिरानवे चौरानवे पचानवे छियानवे सत्तानवे अट्ठानवे निन्यानवे"
)
_SCALES = (
    (10**17, "शंख"), (10**15, "पद्म"), (10**13, "नील"), (10**11, "खरब"), (10**9, "अरब"), (10**7, "करोड़"), (10**5, "लाख"),
    (1000, "हज़ार"), (100, "सौ"),
)  # fmt: skip
_ORDINAL_STEMS = {1: "पहल", 2: "दूसर", 3: "तीसर", 4: "चौथ", 6: "छठ"}
_FRACTION_NAMES = {3: "तिहाई", 4: "चौथाई"}
_HALVES = {1: "डेढ़", 2: "ढाई"}

_PART_OF_DAY = "(?:सुबह|सवेरे|तड़के|प्रातः|दोपहर|शाम|सायं|रात|रात्रि)(?: को| के| में)? "
_POSTPOSITION = rf" (?:से|तक|पर|का|की|के|को|है|हैं|थे|वाल[ाीे]){WORD_END}|[-–]\d"


class _HindiNumbers(NumberWords):
    def ordinal(self, number: int, vowel_sign: str) -> str:
        """Say an ordinal that agrees with its noun: `vowel_sign` is ा, ी or े."""
        if number in _ORDINAL_STEMS:
            return _ORDINAL_STEMS[number] + vowel_sign
        nasal_sign = "ँ" if vowel_sign == "ा" else "ं"
        return self.cardinal(number) + "व" + vowel_sign + nasal_sign

    def and_a_half(self, whole: int) -> str:
        return _HALVES.get(whole) or f"साढ़े {self.cardinal(whole)}"

    def year(self, number: int) -> str:
        century, rest = divmod(number, 100)
        if not 11 <= century <= 19:
            return self.cardinal(number)
        hundreds = f"{self.cardinal(century)} सौ"
        return f"{hundreds} {self.cardinal(rest)}" if rest else hundreds

    def decade(self, first_year: int, match: Match) -> str:
        spoken = self.year(first_year)
        return spoken if comes_before(match, " (?:के|का) दशक") else f"{spoken} के दशक"

    def fraction(self, whole: int | None, numerator: int, denominator: int) -> str:
        if denominator == 2:
            return "आधा" if whole is None else self.and_a_half(whole)
        part = _FRACTION_NAMES.get(denominator) or f"बटा {self.cardinal(denominator)}"
        spoken = f"{self.cardinal(numerator)} {part}"
        return spoken if whole is None else f"{self.cardinal(whole)} सही {spoken}"


NUMBERS = _HindiNumbers(small=tuple(_BELOW_HUNDRED.split()), scales=_SCALES, point="दशमलव")


def _read_ordinal(match: Match, context: Context) -> str:
    return NUMBERS.ordinal(whole_number(match["number"]), match["vowel"] or match["nasal_vowel"])


ORDINAL_RULES = (
    Rule(
        rf"(?P<number>{WHOLE})(?:-?[लरथठ](?P<vowel>[ाीे])|[- ]?व(?P<nasal_vowel>[ाीे])(?:[ँं]|(?<![- ]व.))){WORD_END}",
        _read_ordinal,
    ),
)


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
