"""Homograph disambiguation: chooses how "read" or "record" is said, by a linear model of its context.

Its features use coarse part-of-speech (POS) tags, from a few closed word lists and word endings.

Some weights belong to one reading of one word. The others are shared by all readings of a kind, such as verbs, and so
also serve words that the model was not trained on. `scripts/text/make_homographs.py` trains it.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.text.tables import load_table

_WORDS_BY_TAG = {
    "article": "a an the every each another no",
    "possessive": "my your his its our their whose",
    "her": "her",
    "demonstrative": "this these those some any many several such both all more most other few much",
    "that": "that",
    "relative": "which who",
    "subject": "i we they",
    "singular subject": "he she",
    "subject or object": "you it",
    "object": "me him us them himself herself itself themselves myself yourself ourselves",
    "indefinite": "everything something anything nothing everyone someone anyone nobody everybody somebody",
    "modal": (
        "will would can could may might shall should must do does did don't doesn't didn't won't wouldn't can't "
        "cannot couldn't shouldn't i'll you'll he'll she'll we'll they'll let's please"
    ),
    "be": "is are am be being isn't aren't it's he's she's i'm we're they're you're",
    "was": "was were been wasn't weren't",
    "have": "have has had having haven't hasn't hadn't i've we've you've they've",
    "to": "to",
    "of": "of",
    "preposition": (
        "in on at by for from with without into onto upon about against between among during through under over after "
        "before within across towards toward despite via per near"
    ),
    "particle": "up down out off away back around together",
    "conjunction": "and or but nor",
    "subordinator": "when while if because although though since as until unless where how why what whether than so",
    "adverb": (
        "not never also often still always then now just even ever sometimes already once later first further soon "
        "only again thus therefore better seldom"
    ),
    "degree": "very too quite rather fairly extremely highly less",
    "causative": "let lets help helps helped make makes",
    "number": (
        "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
        "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million"
    ),
    "adjective": (
        "new old good great high low large small big long short major main own same full little best last next early "
        "late young strong heavy deep single second third"
    ),
    "past": (
        "said went came took made gave saw sat stood found thought knew told got began became wrote ran left held felt "
        "kept brought fell won led sent built spoke met lay"
    ),
    "people": "people men women children police",
}
_TAG_OF_WORD = {word: name for name, words in _WORDS_BY_TAG.items() for word in words.split()}
_ENDINGS_BY_TAG = {
    "genitive": ("'s",),
    "adverb": ("ly",),
    "past": ("ed",),
    "gerund": ("ing",),
    "adjective": ("al", "ic", "ive", "ous", "ful", "less", "ble", "ary", "ish", "est"),
    "noun": ("ion", "ment", "ness", "ity", "ance", "ence", "ship", "ism", "ist", "ss"),
    "plural": ("s",),
}

TABLE = "homographs"
_TOPIC_WORDS = 12  # On each side.
_PADDING = "#"

Kind = Literal["verb", "past", "adjective", "noun", "name"]
_Weights = Mapping[str, Mapping[str, float]]  # By a reading's name or a kind, and then by feature.


@functools.lru_cache(maxsize=20_000)
def pos_tag(word: str) -> str:
    """Return a word's coarse POS tag. A punctuation mark is its own tag."""
    lower = word.lower()
    if lower in _TAG_OF_WORD:
        return _TAG_OF_WORD[lower]
    if word[0].isdigit():
        return "number"
    if not word[0].isalpha():
        return word
    if word[0].isupper() and not lower.endswith("'s"):
        return "name"
    for name, endings in _ENDINGS_BY_TAG.items():
        if lower.endswith(endings) and len(lower) > 3:
            return name
    return "word"


@dataclass(frozen=True)
class Reading:
    """One pronunciation of a homograph."""

    name: str
    kind: Kind
    american: str
    british: str


@dataclass(frozen=True)
class Features:
    """A homograph's context features: those whose weights a kind shares, and those weighted for one reading."""

    shared: list[str]
    own: list[str]


def readings_of(word: str) -> list[Reading]:
    """Return the readings of a word in small letters, or none if it is not a homograph that the model knows."""
    return [Reading(*fields) for fields in load_table(TABLE)["readings"].get(word, ())]


def choose_reading(readings: Sequence[Reading], words: Sequence[str], place: int) -> Reading:
    """Return the likeliest reading of `words[place]`. `words` are those of a sentence, with its marks."""
    weights: _Weights = load_table(TABLE)["weights"]
    features = features_of(words, place)

    def score(reading: Reading) -> float:
        return _sum_weights(weights, reading.kind, features.shared) + _sum_weights(weights, reading.name, features.own)

    return max(readings, key=score)


def log_odds_over_noun(kind: Kind, words: Sequence[str], place: int) -> float:
    """Return the log odds that any word in this place is of a kind, and not a noun."""
    weights: _Weights = load_table(TABLE)["weights"]
    shared = features_of(words, place).shared
    return _sum_weights(weights, kind, shared) - _sum_weights(weights, "noun", shared)


def features_of(words: Sequence[str], place: int) -> Features:
    """Return the features of the context of `words[place]`: nearby words, their POS tags, and topic words."""
    start = max(0, place - _TOPIC_WORDS)
    before = [*reversed(words[start:place]), _PADDING, _PADDING, _PADDING]  # The nearest comes first.
    after = [*words[place + 1 : place + 1 + _TOPIC_WORDS], _PADDING, _PADDING]
    left = list(map(pos_tag, before))
    right = list(map(pos_tag, after))
    previous = _lemma(before[0], left[0])
    following = _lemma(after[0], right[0])
    head = next(index for index, name in enumerate(left) if name != "adverb")  # "will not ever use" is "will use".
    word = words[place]
    case = "small"
    if word[0].isupper():
        case = "first" if left[0] in (_PADDING, "“") else "capital"

    near = [
        "bias",
        f"case {case}",
        f"-1 {previous}",
        f"+1 {following}",
        f"<1 {left[0]}",
        f">1 {right[0]}",
        f"head {left[head]}",
    ]
    # "The tests use" and "the test uses" have the same verb after different tags.
    ending = "s" if word.endswith("s") and not word.endswith("ss") else ""
    wider = [
        f"<1{ending}: {left[head]}",
        f"<2{ending}: {left[head + 1] if head + 1 < len(left) else _PADDING} {left[head]}",
        f"<2 {left[1]} {left[0]}",
        f">2 {right[0]} {right[1]}",
        f"<> {left[head]} {right[0]}",
        f"-2 {_lemma(before[1], left[1])} {left[0]}",
        f"+2 {right[0]} {_lemma(after[1], right[1])}",
        f"ends-1 {previous[-2:]}",
        f"ends+1 {following[-2:]}",
        f"case> {case} {right[0]}",
        *_clause_features(left, right),
    ]
    topic = {f"~ {other.lower()[:6]}" for other in (*before, *after) if len(other) > 2 and other.isalpha()}
    return Features([*near, *wider], [*near, f"-2 {_lemma(before[1], left[1])}", *sorted(topic)])


def _clause_features(left: list[str], right: list[str]) -> list[str]:
    """Return long-range features: the last verb or preposition before the word, and the tense round it."""
    verbs = ("modal", "to", "be", "was", "have", "past", "causative")
    last_verb = next((name for name in left if name in verbs), "none")
    governor = next((name for name in left[1:] if name in (*verbs, "of", "preposition", "article")), "none")
    features = [f"verb {last_verb} {left[0]}", f"governor {governor} {left[0]}"]
    return features + [f"tense {name}" for name in ("past", "was", "be", "modal") if name in left or name in right]


def _lemma(word: str, name: str) -> str:
    return name if name == "number" else word.lower()


def _sum_weights(weights: _Weights, owner: str, features: Sequence[str]) -> float:
    own = weights.get(owner, {})
    return sum(own.get(feature, 0.0) for feature in features)
