"""The English pronunciation lexicon: misaki's, which Kokoro was trained with, and then CMUdict.

CMUdict has the names that misaki lacks. Its ARPAbet is rewritten in Swara's notation, and British phonemes are derived
for a word that is known only in American ones.
"""

import functools
import importlib.metadata
import json
import re
from pathlib import Path

_NO_VOWEL_NEXT = "(?![ˈˌ]?[AIOQWYaiuæɑɒɔəɛɜɪʊʌᵊᵻ])"
_BEFORE_SILENT_R = {"ɑː": "ɑː", "ɔː": "ɔː", "ɜː": "ɜː", "ɛ": "ɛː", "ɪ": "ɪə", "iː": "ɪə", "ʊ": "ʊə"}

_ARPABET = {
    "AA": "ɑ", "AE": "æ", "AH": "ʌ", "AO": "ɔ", "AW": "W", "AY": "I", "EH": "ɛ", "ER": "ɜɹ", "EY": "A", "IH": "ɪ",
    "IY": "i", "OW": "O", "OY": "Y", "UH": "ʊ", "UW": "u", "AH0": "ə", "ER0": "əɹ", "CH": "ʧ", "DH": "ð", "G": "ɡ",
    "HH": "h", "JH": "ʤ", "NG": "ŋ", "R": "ɹ", "SH": "ʃ", "TH": "θ", "Y": "j", "ZH": "ʒ",
}  # fmt: skip
_ARPABET_STRESSES = {"1": "ˈ", "2": "ˌ"}
_FLAPPED_T = re.compile("(?<=[AIOWYiuæɑɔəɛɪʊʌɹ])t(?=[iɪO]|ə(?!n))")

Entry = dict[str, str]
"""A word's phonemes under `DEFAULT`, and any others under a part of speech such as "VERB", or under `LAST`."""

DEFAULT = "DEFAULT"
LAST = "None"  # At the end of a phrase.
_MIN_STEM = 3

# American, then British. The dictionaries lack these, or have another word of the same spelling.
_OWN_WORDS = {
    "paise": ("pˈIsA", "pˈIsA"), "paisa": ("pˈIsɑ", "pˈIsɑː"), "swara": ("swˈɑɹə", "swˈɑːɹə"),
    "shh": ("ʃˈʌʃ", "ʃˈʌʃ"), "xi": ("ʃˈi", "ʃˈiː"), "vi": ("vˈI", "vˈI"), "siobhan": ("ʃəvˈɔn", "ʃəvˈɔːn"),
    "uh": ("ˈʌ", "ˈʌ"), "houses": ("hˈWzᵻz", "hˈWzɪz"),
}  # fmt: skip


def look_up(word: str, british: bool) -> Entry | None:
    """Return a word's entry, or one that is made from its stem's. Return None if no dictionary has either."""
    if entry := gold_entry(word, british):
        return entry
    entry = _listed("silver", word, british) if british else None  # CMU's would only be derived from American.
    if word[0].isupper():  # It is likelier a name than a plural or a past.
        entry = entry or _cmu_entry(word, british)
    return entry or _listed("silver", word, british) or _inflected(word, british) or _cmu_entry(word, british)


def gold_entry(word: str, british: bool) -> Entry | None:
    """Return a word's entry in misaki's gold lexicon, which its makers checked, if it is there."""
    if word.lower() in _OWN_WORDS:
        return {DEFAULT: _OWN_WORDS[word.lower()][british]}
    return _listed("gold", word, british)


def is_ordinary_word(word: str) -> bool:
    """Return whether a word, or its singular, is listed in small letters, as a name is not."""
    return any(spelling in _lexicon("us_gold") for spelling in (word.lower(), word.lower().removesuffix("s")))


def is_only_a_word(capitals: str) -> bool:
    """Return whether a run of capitals is listed in small letters, as "BEG" is, and not as an initialism too."""
    return capitals.lower() in _lexicon("us_gold") and capitals not in _lexicon("us_gold")


def is_listed(word: str) -> bool:
    """Return whether a word in small letters, or its stem, is in a gold lexicon in small letters. Names are not."""
    stem = re.sub("(?:n't|'(?:s|d|ll|re|ve|m))$", "", word)
    stems = {word, stem}
    for ending in re.findall("(?:s|es|ed|ing|er|est|ly|ies|ied)$", stem) + re.findall("[sdr]$", stem):
        bare = stem.removesuffix(ending)
        stems |= {bare, f"{bare}e", f"{bare}y"} if len(bare) >= _MIN_STEM else set()
        if len(bare) > _MIN_STEM and bare[-1] == bare[-2]:
            stems.add(bare[:-1])
    stems |= {re.sub("men$", "man", stem), re.sub("ie[sd]$", "y", stem)}
    return any(spelling in _lexicon("us_gold") or spelling in _lexicon("gb_gold") for spelling in stems)


def is_everyday_word(word: str) -> bool:
    """Return whether a word, as a text writes it, is neither a name nor rare. The larger lexicons hold names too."""
    return is_listed(word.lower()) or any(
        word in _lexicon(name) for name in ("us_silver", "gb_silver") if word.islower()
    )


def with_s(stem: str, british: bool) -> str:
    """Add the ending of a plural or a possessive to a word's phonemes."""
    if stem[-1] in "szʃʒʧʤ":
        return stem + ("ɪz" if british else "ᵻz")
    return stem + ("s" if stem[-1] in "ptkfθ" else "z")


def _listed(grade: str, word: str, british: bool) -> Entry | None:
    """Return the entry of a word in its own case, or else in another. One in capitals would be an initialism's."""
    lexicon = _lexicon(f"{'gb' if british else 'us'}_{grade}")
    for spelling in (word, word.lower(), word.capitalize()):
        if found := lexicon.get(spelling):
            variants = {DEFAULT: found} if isinstance(found, str) else found
            return {key: phonemes.replace("ɾ", "T") for key, phonemes in variants.items() if phonemes}
    return None


def _cmu_entry(word: str, british: bool) -> Entry | None:
    american = cmu_phonemes(word)
    if american is None:
        return None
    return {DEFAULT: to_british(american, word) if british else american}


def _inflected(word: str, british: bool) -> Entry | None:
    """Return the entry of a word that is a listed stem with -s, -ed or -ing."""
    match = re.fullmatch("(.+?)('s|s|ed|ing)", word)
    if match is None:
        return None
    base, ending = match.groups()
    for stem in _stems(base, ending):
        entry = look_up(stem, british) if ending == "'s" else gold_entry(stem, british)
        if entry is None:
            continue
        if ending.endswith("s"):
            return {key: with_s(phonemes, british) for key, phonemes in entry.items()}
        return {DEFAULT: _with_verb_ending(entry.get("VERB", entry[DEFAULT]), ending, british)}
    return None


def _stems(base: str, ending: str) -> list[str]:
    """Return the words that `base` may stand for before an ending, the likeliest first."""
    if ending == "'s":
        return [base]
    if ending == "s":
        stems = [base, re.sub("ie$", "y", base), re.sub("(?<=[sxzho])e$", "", base)]
    else:
        stems = [base + "e", base, re.sub("i$", "y", base), re.sub(r"(.)\1$", r"\1", base)]
    return [stem for stem in stems if len(stem) >= _MIN_STEM]


def _with_verb_ending(stem: str, ending: str, british: bool) -> str:
    if ending == "ed" and stem[-1] not in "td":
        return stem + ("t" if stem[-1] in "pkfθsʃʧ" else "d")
    if british:
        linking_r = "ɹ" if stem.endswith(("ə", "ɔː", "ɑː", "ɜː", "ɛː")) else ""
        return stem + ("ɪd" if ending == "ed" else linking_r + "ɪŋ")
    stem = re.sub("(?<=[AIOWYiuæɑɔəɛɪʊʌɹ])t$", "T", stem)
    return stem + ("ᵻd" if ending == "ed" else "ɪŋ")


@functools.cache
def _lexicon(name: str) -> dict[str, str | dict[str, str | None]]:
    """Read one of misaki's data files. None of its code is imported: that needs spaCy."""
    path = importlib.metadata.distribution("misaki").locate_file(f"misaki/data/{name}.json")
    return json.loads(Path(str(path)).read_bytes())


def to_british(american: str, word: str) -> str:
    """Derive British phonemes from American ones by rule. The spelling tells "Tom" from "palm"."""
    phonemes = american.translate(str.maketrans({"O": "Q", "æ": "a", "T": "t", "ᵻ": "ɪ"}))
    if "o" in word.lower():
        phonemes = re.sub("ɑ(?!ɹ)|ɔ(?=[fsθŋ])", "ɒ", phonemes)
    phonemes = re.sub("[ɑɔɜu]|(?<=[ˈˌ])i", r"\g<0>ː", phonemes)
    vowels = "|".join(_BEFORE_SILENT_R)
    return re.sub(f"({vowels})?ɹ{_NO_VOWEL_NEXT}", lambda match: _BEFORE_SILENT_R.get(match[1], ""), phonemes)


@functools.lru_cache(maxsize=20_000)
def cmu_phonemes(word: str) -> str | None:
    """Return the American phonemes of a word's first entry."""
    dictionary = _cmudict()
    wanted = f"\n{word.lower()} ".encode()
    first, last = _cmudict_span(wanted[:2])
    start = dictionary.find(wanted, first, last + len(wanted))
    if start < 0:
        return None
    line = dictionary[start + 1 : dictionary.find(b"\n", start + 1)].decode()
    return from_arpabet(line.partition("#")[0].split()[1:])


def from_arpabet(phones: list[str]) -> str:
    """Rewrite ARPAbet phones such as ["R", "AH0", "K", "EH1", "L"] in Swara's notation."""
    phonemes = ""
    for phone in phones:
        name = phone.rstrip("012")
        phonemes += _ARPABET_STRESSES.get(phone[-1], "") + (_ARPABET.get(phone) or _ARPABET.get(name, name.lower()))
    return _FLAPPED_T.sub("T", phonemes.replace("ɹɹ", "ɹ"))


@functools.cache
def _cmudict_span(opening: bytes) -> tuple[int, int]:
    """Return where the first and the last line with this opening are, or -1 for both if there is none."""
    return _cmudict().find(opening), _cmudict().rfind(opening)


@functools.cache
def _cmudict() -> bytes:
    """Read the file. Few words are looked for in it, so searching it is far quicker than parsing it."""
    return Path(str(importlib.metadata.distribution("cmudict").locate_file("cmudict/data/cmudict.dict"))).read_bytes()
