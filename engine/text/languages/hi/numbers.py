"""Numbers as Hindi words."""

from engine.text.languages.number_words import NumberWords
from engine.text.normalise.figures import WHOLE, whole_number
from engine.text.normalise.rules import Context, Match, Rule, comes_before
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
_PARTS = {3: "तिहाई", 4: "चौथाई"}
_HALVES = {1: "डेढ़", 2: "ढाई"}


class HindiNumbers(NumberWords):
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
        part = _PARTS.get(denominator) or f"बटा {self.cardinal(denominator)}"
        spoken = f"{self.cardinal(numerator)} {part}"
        return spoken if whole is None else f"{self.cardinal(whole)} सही {spoken}"


NUMBERS = HindiNumbers(small=tuple(_BELOW_HUNDRED.split()), scales=_SCALES, point="दशमलव")


def _read_ordinal(match: Match, context: Context) -> str:
    return NUMBERS.ordinal(whole_number(match["number"]), match["vowel"] or match["nasal_vowel"])


ORDINAL_RULES = (
    Rule(
        rf"(?P<number>{WHOLE})(?:-?[लरथठ](?P<vowel>[ाीे])|[- ]?व(?P<nasal_vowel>[ाीे])(?:[ँं]|(?<![- ]व.))){WORD_END}",
        _read_ordinal,
    ),
)
