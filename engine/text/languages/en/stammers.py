"""A stammer is said as sounds, and not as the names of letters: "w-w-what" is "wuh wuh what"."""

import re

from engine.text.normalise.rules import Context, Match, Rule

# These only look like one.
_COMPOUNDS = re.compile(
    r"(?i)b-b(?:oy|all)s?|d-day|t-tests?|p-p|s-s(?:haped|ection)|c-c(?:lamp|lass|lef)s?|[a-z]-(?:shaped|side|type)"
)
# The sound that a word starts with, where its first letter alone would give another.
_ONSETS = {
    "c(?=[eiy])": "s",
    "ch": "ch",
    "c|q": "k",
    "ph": "f",
    "sh": "sh",
    "th": "th",
    "kn|gn": "n",
    "wr": "r",
    "who": "h",
    "x": "z",
}


def _is_stammer(match: Match) -> bool:
    starts = match["starts"].lower().split("-")[:-1]
    word = match["word"].lower()
    if not all(word.startswith(start) for start in starts) or _COMPOUNDS.fullmatch(match.group()):
        return False
    if len(starts) > 1:
        return len(word) > len(starts[-1])
    return len(word) > len(starts[0]) and not re.search("[aeiou]", starts[0])  # "re-read" and "e-edition" are words.


def _read_stammer(match: Match, context: Context) -> str:
    starts = match["starts"].lower().split("-")[:-1]
    word = match["word"].lower()
    onset = next((sound for letters, sound in _ONSETS.items() if re.match(letters, word)), word[0])
    sound = "uh" if onset in "aeiou" else f"{onset}uh"
    return " ".join([*[sound] * len(starts), word])


STAMMER_RULES = (
    Rule(
        r"(?<![\w-])(?P<starts>(?:[A-Za-z]{1,3}-){1,6})(?P<word>[A-Za-z]{2,20}(?:'[a-z]{1,2})?)(?![\w-])",
        _read_stammer,
        _is_stammer,
    ),
)
