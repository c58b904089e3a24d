"""Numbers as English and Hindi words."""

import re

# Digits with Western, Indian or no grouping, and decimals. Longer runs are read digit by digit.
WHOLE = r"(?:[1-9]\d{0,2}(?:,\d{3}){1,4}|[1-9]\d?(?:,\d\d){1,5},\d{3}|\d{1,15})(?!\d)"
NUMBER = rf"(?:{WHOLE}(?:\.\d{{1,20}}(?!\d))?|(?<![\w.\u0900-\u0963)])\.\d{{1,20}}(?!\d))"

_ENGLISH_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_ENGLISH_TENS = ("", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_HINDI_SMALL = (  # noqa: SIM905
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
).split()

_WESTERN_SCALES = ((10**12, "trillion"), (10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
_INDIAN_SCALES = ((10**7, "crore"), (10**5, "lakh"), (1000, "thousand"), (100, "hundred"))
_HINDI_SCALES = ((10**11, "खरब"), (10**9, "अरब"), (10**7, "करोड़"), (10**5, "लाख"), (1000, "हज़ार"), (100, "सौ"))

_ENGLISH_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth", "nine": "ninth",
    "twelve": "twelfth",
}  # fmt: skip
_HINDI_ORDINAL_STEMS = {1: "पहल", 2: "दूसर", 3: "तीसर", 4: "चौथ", 6: "छठ"}


def cardinal(number: int, language: str, indian: bool = False) -> str:
    """Say a whole number. Hindi always counts in lakhs and crores, and English does when `indian`."""
    hindi = language == "hi"
    for size, name in _HINDI_SCALES if hindi else _INDIAN_SCALES if indian else _WESTERN_SCALES:
        if number >= size:
            count, rest = divmod(number, size)
            head = f"{cardinal(count, language, indian)} {name}"
            return f"{head} {cardinal(rest, language, indian)}" if rest else head
    if hindi:
        return _HINDI_SMALL[number]
    if number < 20:
        return _ENGLISH_SMALL[number]
    tens, ones = divmod(number, 10)
    return f"{_ENGLISH_TENS[tens]}-{_ENGLISH_SMALL[ones]}" if ones else _ENGLISH_TENS[tens]


def decimal(written: str, language: str, indian: bool = False) -> str:
    """Say a match of `NUMBER`."""
    whole, _, fraction = written.partition(".")
    indian = indian or re.search(r",\d\d,", whole) is not None
    words = [cardinal(int(whole.replace(",", "")), language, indian)] if whole else []
    if fraction:
        words += "दशमलव" if language == "hi" else "point", digit_by_digit(fraction, language)
    return " ".join(words)


def digit_by_digit(written: str, language: str) -> str:
    """Say each digit, with a comma wherever something else parts them."""
    names = _HINDI_SMALL if language == "hi" else _ENGLISH_SMALL
    return ", ".join(" ".join(names[int(digit)] for digit in group) for group in re.findall(r"\d+", written))


def english_ordinal(number: int) -> str:
    words = cardinal(number, "en")
    last = re.split("[ -]", words)[-1]
    regular = last[:-1] + "ieth" if last.endswith("y") else last + "th"
    return words.removesuffix(last) + _ENGLISH_ORDINALS.get(last, regular)


def hindi_ordinal(number: int, vowel_sign: str = "ा") -> str:
    """Say an ordinal that agrees with its noun: `vowel_sign` is ा, ी or े."""
    if number in _HINDI_ORDINAL_STEMS:
        return _HINDI_ORDINAL_STEMS[number] + vowel_sign
    return cardinal(number, "hi") + "व" + vowel_sign + ("ँ" if vowel_sign == "ा" else "ं")


def year(number: int, language: str) -> str:
    century, rest = divmod(number, 100)
    if language == "hi":
        if not 11 <= century <= 19:
            return cardinal(number, "hi")
        return f"{cardinal(century, 'hi')} सौ {cardinal(rest, 'hi') if rest else ''}".rstrip()
    if century < 10 or (century % 10 == 0 and rest < 10):
        return cardinal(number, "en")
    return f"{cardinal(century, 'en')} {english_pair(rest) if rest else 'hundred'}"


def english_pair(number: int) -> str:
    """Say the last two digits of a year or a time: "oh five", "thirty"."""
    return f"oh {cardinal(number, 'en')}" if number < 10 else cardinal(number, "en")


def hindi_and_a_half(whole: int) -> str:
    return {1: "डेढ़", 2: "ढाई"}.get(whole) or f"साढ़े {cardinal(whole, 'hi')}"
