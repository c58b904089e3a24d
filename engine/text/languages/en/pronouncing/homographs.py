"""Chooses among the pronunciations of a word such as "read" or "record", by a linear model of its context.

Some weights belong to one reading of one word. The others are shared by all readings of a kind, such as verbs, and so
also serve words that the model was not trained on. `scripts/text/make_homographs.py` trains it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.text.languages.en.pronouncing.word_classes import word_class
from engine.text.tables import load_table

TABLE = "homographs"
_TOPIC_WORDS = 12  # On each side.
_EDGE = "#"

Kind = Literal["verb", "past", "adjective", "noun", "name"]
Weights = Mapping[str, Mapping[str, float]]  # By a reading's name or a kind, and then by feature.


@dataclass(frozen=True)
class Reading:
    """One pronunciation of a homograph."""

    name: str
    kind: Kind
    american: str
    british: str


@dataclass(frozen=True)
class Features:
    """What the model sees of a word's place in its sentence."""

    shared: list[str]
    own: list[str]


def readings_of(word: str) -> list[Reading]:
    """Return the readings of a word in small letters, or none if it is not a homograph that the model knows."""
    return [Reading(*fields) for fields in load_table(TABLE)["readings"].get(word, ())]


def choose_reading(readings: Sequence[Reading], words: Sequence[str], place: int) -> Reading:
    """Return the likeliest reading of `words[place]`. `words` are those of a sentence, with its marks."""
    weights: Weights = load_table(TABLE)["weights"]
    features = features_of(words, place)

    def score(reading: Reading) -> float:
        return _total(weights, reading.kind, features.shared) + _total(weights, reading.name, features.own)

    return max(readings, key=score)


def lead_over_noun(kind: Kind, words: Sequence[str], place: int) -> float:
    """Return the log odds that any word in this place is of a kind, and not a noun."""
    weights: Weights = load_table(TABLE)["weights"]
    shared = features_of(words, place).shared
    return _total(weights, kind, shared) - _total(weights, "noun", shared)


def features_of(words: Sequence[str], place: int) -> Features:
    """Describe the context of `words[place]`."""
    start = max(0, place - _TOPIC_WORDS)
    before = [*reversed(words[start:place]), _EDGE, _EDGE, _EDGE]  # The nearest comes first.
    after = [*words[place + 1 : place + 1 + _TOPIC_WORDS], _EDGE, _EDGE]
    left = list(map(word_class, before))
    right = list(map(word_class, after))
    previous = _lemma(before[0], left[0])
    following = _lemma(after[0], right[0])
    head = next(index for index, name in enumerate(left) if name != "adverb")  # "will not ever use" is "will use".
    word = words[place]
    case = "small"
    if word[0].isupper():
        case = "first" if left[0] in (_EDGE, "“") else "capital"

    near = [
        "bias",
        f"case {case}",
        f"-1 {previous}",
        f"+1 {following}",
        f"<1 {left[0]}",
        f">1 {right[0]}",
        f"head {left[head]}",
    ]
    # "The tests use" and "the test uses" have the same verb after different classes.
    ending = "s" if word.endswith("s") and not word.endswith("ss") else ""
    wider = [
        f"<1{ending}: {left[head]}",
        f"<2{ending}: {left[head + 1] if head + 1 < len(left) else _EDGE} {left[head]}",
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
    """Describe what is further off: the last verb or preposition before the word, and the tense round it."""
    verbs = ("modal", "to", "be", "was", "have", "past", "causative")
    last_verb = next((name for name in left if name in verbs), "none")
    governor = next((name for name in left[1:] if name in (*verbs, "of", "preposition", "article")), "none")
    features = [f"verb {last_verb} {left[0]}", f"governor {governor} {left[0]}"]
    return features + [f"tense {name}" for name in ("past", "was", "be", "modal") if name in left or name in right]


def _lemma(word: str, name: str) -> str:
    return name if name == "number" else word.lower()


def _total(weights: Weights, owner: str, features: Sequence[str]) -> float:
    own = weights.get(owner, {})
    return sum(own.get(feature, 0.0) for feature in features)
