"""Looks English words up: in misaki's lexicons, which Kokoro was trained with, and then in CMU's."""

import functools
import importlib.metadata
import json
import re
from pathlib import Path

from engine.text.languages.en.pronouncing.british import to_british
from engine.text.languages.en.pronouncing.cmu import cmu_phonemes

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
    if entry := checked_entry(word, british):
        return entry
    entry = _listed("silver", word, british) if british else None  # CMU's would only be derived from American.
    if word[0].isupper():  # It is likelier a name than a plural or a past.
        entry = entry or _cmu_entry(word, british)
    return entry or _listed("silver", word, british) or _inflected(word, british) or _cmu_entry(word, british)


def checked_entry(word: str, british: bool) -> Entry | None:
    """Return a word's entry in the lexicon that its makers checked, if it is there."""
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
    """Return whether a word in small letters, or the stem that it is made from, is listed so, as a name is not."""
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
        entry = look_up(stem, british) if ending == "'s" else checked_entry(stem, british)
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
