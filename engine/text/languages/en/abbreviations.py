"""English abbreviations, titles and initials, and words in capitals: acronyms, initialisms and shouting.

An initialism is spelled out letter by letter. The rules also decide whether an abbreviation's dot ends the sentence.
"""

import re
from dataclasses import replace
from itertools import groupby

from engine.text.languages.en.pronouncing.lexicon import is_only_a_word, is_ordinary_word
from engine.text.languages.rules import (
    DOT_UNLESS_CAPITAL,
    DOT_UNLESS_OPENER,
    Context,
    Match,
    Rule,
    any_of,
    comes_after,
    comes_before,
)
from engine.text.scripts import WORD_END


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Their presence shows that a run of capitals is a sentence.
_GRAMMAR_WORDS = _word_set(
    "THE AND BUT FOR NOT YOU ARE WAS HIS HER SHE HAD HAS OUR ALL ANY CAN DID HIM HOW ITS NOW OUT WHY YES OF TO IN IS "
    "BE AS AT SO WE HE BY OR ON DO IF ME MY UP AN GO NO OH THIS THAT WITH FROM HAVE WILL WHAT YOUR THEY WERE"
)
# Any other word of two or three capitals is spelled when it stands alone.
_SHORT_WORDS = _GRAMMAR_WORDS | _word_set(
    "ACT ADD AGE AGO AH AID AIM AIR AM APP ARM ART ASK ATE BAD BAG BAN BAR BED BET BIG BIT BOX BOY BUG BUS BUY BYE CAR "
    "CAT COW CRY CUP CUT DAD DAY DIE DOG DRY DUE EAR EAT EGG END EYE FAN FAR FAT FEE FEW FIT FIX FLY FOX FUN GAP GAS "
    "GET GOD GOT GUN GUY HA HAT HEY HI HIT HOT ICE ILL JOB JOY KEY KID LAW LAY LEG LET LIE LOG LOT LOW MAD MAN MAP "
    "MAX MAY MEN MET MIX MOM NET NEW NOR ODD OFF OIL OLD ONE OWN PAY PEN PET PUT RAN RAW RED RUN SAD SAT SAW SAY SEA "
    "SEE SET SEX SIR SIT SIX SKY SON SUM SUN TAX TEA TEN TIP TOO TOP TOY TRY TWO USE WAR WAY WET WIN WON WOW YAY YET "
    "HMM SHH OW UH UM UGH HUH OFT"
)
_ACRONYMS_SAID_AS_WORDS = _word_set("PIN PAN SIM RAM ROM LAN GIF ZIP VAT JEE CAD SARS JPEG JSON")
# Spelled even among shouted words, though they could be pronounced.
_INITIALISMS = _word_set(
    "AI API ATM CEO CFO CIA COO CPU CTO DIY DNA EMI EU FAQ FBI GPU IAS IBM ICU ID IIT IIM IMF IOU IP IPL IPO IPS IQ "
    "IRS ISBN MBA MIT NBA NYC OK OTP RBI RNA SBI SOS SUV UAE UFO UI UK UN UPI URL USA USB VIP ASAP ICICI IEEE UCLA "
    "UPSC USSR ESPN ACLU NAACP NCAA YMCA IRCTC UIDAI OECD IAEA USDA ADHD UEFI AICTE IFSC "
    "ATI AVI BAE BCC BIS CPS DOC EFT ETH GSM ISM IST OMA OPA ORS POI PSI SOC TDS UAN"
)
_ONSET = (
    "(?:[^AEIOUY]|[BCFGPS]L|[BCDFGKPTW]R|[BCDGJKPRSTWZ]H"
    "|S[CKMNPQTW]|[DT]W|[GK]N|PS|SC[HR]|S[HPT]R|SP[HL]|[CPT]H[LR]|MC.)?"
)
_CODA = "(?:[^AEIOUY]?|[HLMNRSWX][^AEIOUY]{1,3}|[^AEIOUY](?:[HST]|H[MT]|CH|TH)|CK|GHTH|GN|FF|GG|DD|ZZ|PP|BB)S?"
_PRONOUNCEABLE = re.compile(f"{_ONSET}[AEIOUY](?:.*[AEIOUY])?{_CODA}")
_CAPITALS = re.compile(r"([^\W\d_a-z]+)('[A-Za-z]+|s)?")
_LETTER_LABELS = _word_set("PLAN VITAMIN GRADE OPTION TYPE CLASS LETTER")


def spell(letters: str) -> str:
    """Write letters so that each is said by its name: "B B C"."""
    return " ".join(letter.upper() if letter.isascii() else letter for letter in letters)


def has_no_vowel(word: str) -> bool:
    return word.isascii() and not re.search("[AEIOUYaeiouy]", word)


def say_isolated_word(word: str) -> str:
    """Say a word with no shouted words around it."""
    return _say_word(word, shouted=False, before="")


def say_capitals(words: list[str]) -> list[str]:
    """Spell out the initialisms of a sentence, and put its other words in capitals into small letters."""
    shouted: list[bool] = []
    for in_capitals, group in groupby(words, key=str.isupper):
        run = list(group)
        is_shouted = in_capitals and _is_shouted(run, whole_sentence=len(run) == len(words))
        shouted += [is_shouted] * len(run)
    spoken = list(map(_say_word, words, shouted, ["", *words]))
    for index, word in enumerate(words[:-1]):
        # A small letter keeps the article apart from the letter A.
        if word != "A" or (index > 0 and words[index - 1].upper() in _LETTER_LABELS):
            continue
        if len(words[index + 1]) > 1 and (shouted[index] or words[index + 1].isupper()):
            spoken[index] = "a"
    return spoken


def _is_shouted(run: list[str], whole_sentence: bool) -> bool:
    if len(run) < 2:
        return False
    if any(word in _GRAMMAR_WORDS or "'" in word for word in run) or (whole_sentence and run[0] == "I"):
        return True
    num_words = sum(len(word) > 1 and not _is_initialism(word, shouted=False, before="") for word in run)
    return num_words >= (1 if whole_sentence else 2)


def _say_word(word: str, shouted: bool, before: str) -> str:
    if word[1:].islower() or word.lower() == word:
        return word
    match = _CAPITALS.fullmatch(word)
    if match is None or not match[1].isupper():
        return word.lower() if word.isupper() else _say_mixed_case(word)
    stem = match[1]
    ending = (match[2] or "").lower()
    if len(stem) == 1:
        return stem + ending
    if ending in ("", "s", "'s") and _is_initialism(stem, shouted, before):
        return spell(stem) + ("'s" if ending else "")
    return stem.lower() + ending


def _say_mixed_case(word: str) -> str:
    """Part "ChatGPT" and "iOS" at their capitals, and leave "McDonald" and "iPhone" whole."""
    if not re.search("[A-Z]{2}", word):
        return word
    parts = [part for part in re.split("([A-Z]{2,}(?![a-z]))", word) if part]
    spoken = [say_isolated_word(part) if part.isupper() and part != word else part for part in parts]
    return " ".join(spoken).replace(" '", "'").strip("'")


def _is_initialism(word: str, shouted: bool, before: str) -> bool:
    if word in _SHORT_WORDS or word in _ACRONYMS_SAID_AS_WORDS or not word.isascii():
        return False
    if word in _INITIALISMS or has_no_vowel(word):
        return True
    if word == "WHO":
        return before.lower() == "the" or (not before and not shouted)
    if len(word) > 2 and is_only_a_word(word):
        return False
    if shouted:
        return (word, before) == ("US", "THE") or (len(word) <= 3 and not _PRONOUNCEABLE.fullmatch(word))
    return len(word) <= 3 or (len(word) <= 6 and not _PRONOUNCEABLE.fullmatch(word))


# Titles that are understood with or without their dot, and in capitals.
_COMMON_TITLES = {"mr": "Mister", "mrs": "Missus", "prof": "Professor", "smt": "Shrimati", "messrs": "Messers"}
# These need a name after them.
_TITLES = {
    "Ms": "Miz", "Mt": "Mount", "Ft": "Fort", "Capt": "Captain", "Lt": "Lieutenant", "Sgt": "Sergeant",
    "Cpl": "Corporal", "Cmdr": "Commander", "Fr": "Father", "Mme": "Madame", "Govt": "Government", "Asst": "Assistant",
}  # fmt: skip
# These are also words or names, and need their dot as well.
_DOTTED_TITLES = {
    "Gen": "General", "Col": "Colonel", "Maj": "Major", "Gov": "Governor", "Sen": "Senator", "Rep": "Representative",
    "Rev": "Reverend", "Hon": "Honorable", "Pres": "President", "Adv": "Advocate", "Adm": "Admiral", "Sh": "Shri",
}  # fmt: skip
_BEFORE_NUMBER = {
    "no": "number", "nos": "numbers", "vol": "volume", "ch": "chapter", "chap": "chapter", "fig": "figure", "p": "page",
    "pp": "pages", "pg": "page", "sec": "section", "art": "article", "eq": "equation", "ext": "extension",
    "apt": "apartment", "tel": "telephone", "ph": "phone", "ref": "reference", "est": "established", "c": "circa",
    "ca": "circa", "ver": "version", "rm": "room", "max": "maximum", "min": "minimum",
}  # fmt: skip
# These lead into what follows, so their dot ends no sentence.
_LEADING = {
    "i.e": "that is", "e.g": "for example", "vs": "versus", "v/s": "versus", "viz": "namely", "cf": "compare",
    "approx": "approximately", "a.k.a": "also known as", "w/o": "without", "c/o": "care of", "a/c no": "account number",
    "incl": "including", "excl": "excluding", "w.r.t": "with respect to", "attn": "attention", "pvt": "private",
}  # fmt: skip
_TRAILING = {
    "etc": "et cetera", "et al": "and others", "Inc": "Incorporated", "Ltd": "Limited", "Corp": "Corporation",
    "Bros": "Brothers", "Esq": "Esquire", "Ave": "Avenue", "Rd": "Road",
    "hwy": "highway", "Ln": "Lane", "Pkwy": "Parkway", "Ct": "Court",
    "Blvd": "Boulevard", "Hwy": "Highway", "Dept": "Department", "dept": "department", "govt": "government",
    "Univ": "University", "Assn": "Association", "misc": "miscellaneous", "Ph.D": "P H D", "PhD": "P H D",
    "B.Sc": "B S C", "M.Sc": "M S C", "B.Tech": "B Tech", "M.Tech": "M Tech", "B.Com": "B Com", "N/A": "not applicable",
    "n/a": "not applicable", "Tue": "Tuesday", "Tues": "Tuesday", "Thu": "Thursday", "Thurs": "Thursday",
    "Fri": "Friday", "ETC": "et cetera", "Etc": "et cetera", "LTD": "Limited", "a.m": "A M", "p.m": "P M",
}  # fmt: skip
# The letters that an apostrophe stands for in written dialect are not said.
_ELIDED = {"o'": "uh", "th'": "the", "t'": "to", "wi'": "wih", "i'": "in", "an'": "an"}
_WEEKDAYS = {"Mon": "Monday", "Wed": "Wednesday", "Sat": "Saturday", "Sun": "Sunday"}

_NAME_BEFORE = r"(?:[^.!?] [A-Z][a-z]+|\d(?:st|nd|rd|th)) "
_ADDRESS_BEFORE = r"\d(?:st|nd|rd|th) |\d (?:[A-Z][a-z]+ ){1,2}"
_NAME = r" ?(?!(?:The|He|She|It|We|They|You|This|Then|But|I)\b)[A-Z]"


def _table_rule(table: dict[str, str], after: str, any_case: bool = False) -> Rule:
    """Return a rule that says the entries of `table` where the pattern `after` follows, which it also takes."""
    forms = f"(?ai:{any_of(table)})" if any_case else any_of(table)

    def read(match: Match, context: Context) -> str:
        return table[match["short"].lower() if any_case else match["short"]]

    return Rule(f"(?P<short>{forms}){WORD_END}{after}", read)


def _read_title_or_road(match: Match, context: Context) -> str:
    has_name = comes_before(match, _NAME)
    if match["short"].lower() == "dr":
        return "Drive" if not has_name and comes_after(match, _NAME_BEFORE) else "Doctor"
    return "Street" if not has_name or comes_after(match, _ADDRESS_BEFORE) else "Saint"


def _is_not_street_ending(match: Match) -> bool:
    """Leave out "12 Baker St. Nobody came", where the dot also ends the sentence."""
    return match["short"] != "St" or not comes_after(match, _ADDRESS_BEFORE)


def _is_not_answer(match: Match) -> bool:
    return match["short"] != "no" or not comes_after(match, r"\b(?:said|says?|voted?|or|answer (?:is|was)),? ")


def _is_not_quoted(match: Match) -> bool:
    """Tell "out o' th' barn" from "the letter 'o' is round"."""
    return not comes_after(match, "'") and match.group() != "I'"


def _is_dropped_g(match: Match) -> bool:
    """Tell "goin'" from the end of a quotation such as 'come again'."""
    return is_ordinary_word(match["stem"] + "g") and not is_ordinary_word(match["stem"])


def _is_initial(match: Match) -> bool:
    """Tell "John F. Kennedy" from "Take plan B. Nobody will know" and "So do I. Tom does not"."""
    if comes_before(match, r" ?[A-Z]\.") or comes_after(match, r"\b[A-Z]\. ?"):
        return True
    labels = r"(?i)\b(?:plan|vitamin|option|grade|type|class|part|section|group|point|block|gate|appendix|war|is|an?) "
    return not comes_after(match, labels) and (match.group() != "I." or not comes_after(match, r"\b[a-z]+ "))


def _read_letters(match: Match, context: Context) -> str:
    return spell(match.group().replace(".", ""))


def _read_letters_with_ampersand(match: Match, context: Context) -> str:
    return f"{spell(match[1])} and {spell(match[2])}"


ABBREVIATION_RULES = (
    _table_rule(_COMMON_TITLES, DOT_UNLESS_OPENER, any_case=True),
    Rule(
        rf"(?P<short>Dr|DR|St|ST(?=\.? [A-Z]{{3}})|dr(?=\.)){WORD_END}{DOT_UNLESS_OPENER}",
        _read_title_or_road,
        _is_not_street_ending,
    ),
    _table_rule({"St": "Street"}, DOT_UNLESS_CAPITAL),
    _table_rule(_TITLES, rf"\.?(?={_NAME}| of\b)"),
    _table_rule(_DOTTED_TITLES, rf"\.(?={_NAME})"),
    replace(_table_rule(_BEFORE_NUMBER, r"\.(?= ?\d)", any_case=True), accepts=_is_not_answer),
    _table_rule(_LEADING, r"(?:\.(?!$))?", any_case=True),
    _table_rule({"Jr": "Junior", "Sr": "Senior"}, DOT_UNLESS_OPENER),
    _table_rule(_TRAILING, DOT_UNLESS_CAPITAL),
    _table_rule({"Co": "Company"}, rf"(?=\.)(?:\.(?= Ltd))?{DOT_UNLESS_CAPITAL}"),
    _table_rule(_WEEKDAYS, r"(?:\.(?=,? \d|,)|(?=,? \d\d? [A-Z]|, [A-Z][a-z]+\.? \d|[-–](?:Fri|Sat|Sun|Thu)))"),
    replace(_table_rule(_ELIDED, "(?= )", any_case=True), accepts=_is_not_quoted),
    Rule(r"(?P<stem>[A-Za-z]{2,20}in)'(?![\w'])", lambda match, context: match["stem"] + "g", _is_dropped_g),
    _table_rule({"w/": "with", "b/w": "between"}, ""),
    Rule(rf"([A-Z]{{1,2}})&([A-Z]{{1,2}}){WORD_END}", _read_letters_with_ampersand),
    Rule(r"v\.(?= [A-Z])", lambda match, context: "versus"),
    Rule(rf"[A-Za-z](?:\.[A-Za-z]){{1,7}}{WORD_END}{DOT_UNLESS_OPENER}", _read_letters),
    Rule(rf"[A-Z](?=\.){DOT_UNLESS_OPENER}(?<=\.)", _read_letters, _is_initial),
)
