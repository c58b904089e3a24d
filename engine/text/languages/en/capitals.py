"""Capitals: words that are shouted, and initialisms that are spelled."""

import re
from itertools import groupby

from engine.text.languages.en.pronouncing.lexicon import is_only_a_word


def _word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Their presence shows that a run of capitals is a sentence.
_GRAMMAR_WORDS = _word_set(
    "THE AND BUT FOR NOT YOU ARE WAS HIS HER SHE HAD HAS OUR ALL ANY CAN DID HIM HOW ITS NOW OUT WHY YES OF TO IN IS "
    "BE AS AT SO WE HE BY OR ON DO IF ME MY UP AN GO NO OH THIS THAT WITH FROM HAVE WILL WHAT YOUR THEY WERE"
)
# Any other word of two or three capitals is spelled when it stands alone.
_SHORT_WORDS = _GRAMMAR_WORDS | _word_set(
    "ACT ADD AGE AGO AH AID AIM AIR APP ARM ART ASK ATE BAD BAG BAN BAR BED BET BIG BIT BOX BOY BUG BUS BUY BYE CAR "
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


def read_alone(word: str) -> str:
    """Say a word with no shouted words around it."""
    return _read(word, shouted=False, before="")


def read_sentence(words: list[str]) -> list[str]:
    """Say each word of a sentence, in any script. Words with no run of capitals come back as they are."""
    shouted: list[bool] = []
    for in_capitals, group in groupby(words, key=str.isupper):
        run = list(group)
        is_shouted = in_capitals and _is_shouted(run, whole_sentence=len(run) == len(words))
        shouted += [is_shouted] * len(run)
    spoken = list(map(_read, words, shouted, ["", *words]))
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


def _read(word: str, shouted: bool, before: str) -> str:
    if word[1:].islower() or word.lower() == word:
        return word
    match = _CAPITALS.fullmatch(word)
    if match is None or not match[1].isupper():
        return word.lower() if word.isupper() else _read_mixed_case(word)
    stem = match[1]
    ending = (match[2] or "").lower()
    if len(stem) == 1:
        return stem + ending
    if ending in ("", "s", "'s") and _is_initialism(stem, shouted, before):
        return spell(stem) + ("'s" if ending else "")
    return stem.lower() + ending


def _read_mixed_case(word: str) -> str:
    """Part "ChatGPT" and "iOS" at their capitals, and leave "McDonald" and "iPhone" whole."""
    if not re.search("[A-Z]{2}", word):
        return word
    parts = [part for part in re.split("([A-Z]{2,}(?![a-z]))", word) if part]
    spoken = [read_alone(part) if part.isupper() and part != word else part for part in parts]
    return " ".join(spoken).replace(" '", "'").strip("'")


def _is_initialism(word: str, shouted: bool, before: str) -> bool:
    if word in _SHORT_WORDS or word in _ACRONYMS_SAID_AS_WORDS or not word.isascii():
        return False
    if word in _INITIALISMS or has_no_vowel(word):
        return True
    if word == "AM":
        return False
    if word == "WHO":
        return before.lower() == "the" or (not before and not shouted)
    if len(word) > 2 and is_only_a_word(word):
        return False
    if shouted:
        return (word, before) == ("US", "THE") or (len(word) <= 3 and not _PRONOUNCEABLE.fullmatch(word))
    return len(word) <= 3 or (len(word) <= 6 and not _PRONOUNCEABLE.fullmatch(word))
