"""Trains `assets/homographs.json.gz`: `python -m scripts.text.make_homographs TEXT_SETS`.

It learns from WikipediaHomographData, and from `everyday_homographs.txt`, since an encyclopedia has no "I" or "she".
"""

import dataclasses
import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from engine.text.languages.en.pronouncing.homographs import TABLE, Kind, Reading, features_of
from engine.text.languages.en.pronouncing.lexicon import look_up, to_british
from engine.text.tables import save_table
from scripts.text.fitting import fit_weights
from scripts.text.sets import HomographExample, homograph_examples, is_held_out, read_quoted_rows

_EVERYDAY = Path(__file__).with_name("everyday_homographs.txt")
_EVERYDAY_REPEATS = 3
_INVERSE_PENALTY = 1.0
_TOKEN = re.compile(r"\w+(?:'\w+)?|[-;:,.!?—()“”]")
_VOWELS = "AIOQWYaiuæɑɒɔəɛɜɪʊʌ"
_NOTATION = {"eɪ": "A", "aɪ": "I", "aʊ": "W", "ɔɪ": "Y", "oʊ": "O", "ː": "", "ɚ": "əɹ", "'": "ˈ", "iɹ": "ɪɹ"}
_SLIPS = {
    "abuses_nou": "ə'bjuːsəz", "abuses_vrb": "ə'bjuːzəz", "affiliate_vrb": "ə'fɪˌliːˌeɪt", "moderate_vrb": "'mɑːdɚˌeɪt",
    "approximate_vrb": "ə'pɹɑːksəˌmeɪt", "ornament_vrb": "'ɔːɹnəˌmɛnt", "addict_nou": "'ædˌɪkt",
    "conflict_nou": "'kɑːnˌflɪkt", "convict_nou": "'kɑːnˌvɪkt", "permit_nou": "'pɚˌmɪt", "august": "'ɔːɡəst",
    "polish_geo": "'poʊlɪʃ", "reading_geo": "'ɹɛdɪŋ", "celtic_adj-nou-sports": "'sɛltɪk", "impact_vrb": "ɪm'pækt",
    "export_vrb": "ɪk'spɔːɹt", "aged_adj": "'eɪʤɪd", "blessed_adj": "'blɛsɪd",
}  # fmt: skip
_BRITISH = {"mobile": "mˈQbIl", "alternate_adj-nou": "ɔːltˈɜːnət", "buffet_nou": "bˈʊfA"}  # Not derivable.
_PAST = ("read_past", "wound_vrb", "dove_vrb", "moped_vrb", "blessed_vrb", "learned_vrb")
_NAMES = ("geo", "nam", "es", "bible")


def kind_of(name: str, label: str) -> Kind:
    if name in _PAST:
        return "past"
    if name.rpartition("_")[2] in _NAMES:
        return "name"
    if label == "verb" or name.endswith("_vrb") or name == "read_present":
        return "verb"
    return "adjective" if name.endswith("_adj") or name == "content_adj-nou-vrb" else "noun"


def in_notation(ipa: str) -> str:
    """Rewrite a pronunciation of the set, which marks stress before the syllable and on every long vowel."""
    for theirs, ours in _NOTATION.items():
        ipa = ipa.replace(theirs, ours)
    ipa = re.sub(f"([ˈˌ])([^{_VOWELS}]*)", r"\2\1", ipa)
    return re.sub("ˌ(?=i(?!z)|u[əˌ])", "", ipa).replace("ˈəɹ", "ˈɜɹ")


def distance(first: str, second: str) -> float:
    """Return how unlike two pronunciations are. Weak vowels and secondary stress count for little."""
    plain = [re.sub("(?<!ˈ)[ɪᵻᵊʌ]", "ə", phonemes).replace("ˌ", "").replace("T", "t") for phonemes in (first, second)]
    stressed = [len(re.findall(f"[{_VOWELS}ᵻᵊ]", phonemes.partition("ˈ")[0])) for phonemes in (first, second)]
    return Levenshtein.distance(*plain) + 0.01 * Levenshtein.distance(first, second) + 3 * (stressed[0] != stressed[1])


def read_readings(folder: Path) -> dict[str, list[Reading]]:
    """Return each homograph's readings, in the lexicon's own phonemes where it has them."""
    rows_of = defaultdict(list)
    for row in read_quoted_rows(folder / "homographs" / "wordids.tsv"):
        rows_of[row["homograph"]].append(row)
    readings = defaultdict(list)
    for word, rows in rows_of.items():
        listed = {row["wordid"]: in_notation(_SLIPS.get(row["wordid"], row["pronunciation"])) for row in rows}
        for row in rows:
            name = row["wordid"]
            readings[word].append(Reading(name, kind_of(name, row["label"]), *_phonemes(word, name, listed)))
    return readings


def _phonemes(word: str, name: str, listed: dict[str, str]) -> tuple[str, str]:
    """Return a reading's American and British phonemes. A variant in the lexicon serves the reading nearest to it."""
    wanted = listed[name]
    variants = (look_up(word, british=False) or {}).values()
    own = [variant for variant in variants if min(listed.values(), key=lambda x: distance(x, variant)) == wanted]
    american = min(own, key=lambda variant: distance(variant, wanted), default=wanted)
    if distance(american, wanted) > 2.5:
        american = wanted

    if name in _BRITISH:
        return american, _BRITISH[name]
    derived = to_british(american, word)
    rivals = [to_british(phonemes, word) for other, phonemes in listed.items() if other != name]
    variants = (look_up(word, british=True) or {}).values()
    own = [x for x in variants if all(distance(x, derived) < distance(x, rival) for rival in rivals)]
    return american, min(own, key=lambda variant: distance(variant, derived), default=derived)


def everyday_examples() -> list[HomographExample]:
    """Read the model-labelled sentences: a word id, a colon, and sentences parted by bars."""
    examples = []
    for line in _EVERYDAY.read_text(encoding="utf-8").splitlines():
        if line.startswith("#"):
            continue
        name, _, sentences = line.partition(": ")
        for sentence in sentences.split(" | "):
            examples.append(
                HomographExample(name, *re.split(rf"(?i)\b({name.partition('_')[0]})\b", sentence, maxsplit=1))
            )
    return examples


def contrasts(example: HomographExample, readings: list[Reading]) -> list[dict[tuple[str, str], float]]:
    """Return the features of the right reading less those of each wrong one."""
    before = _TOKEN.findall(re.sub(r'"(?=\w)', "“", example.before + "a")[:-1].replace('"', "”"))
    after = _TOKEN.findall(example.after.removeprefix("'s").replace('"', "”"))
    features = features_of([*before, example.word, *after], len(before))

    def counts(reading: Reading) -> Counter[tuple[str, str]]:
        shared = [(reading.kind, feature) for feature in features.shared]
        return Counter([*shared, *((reading.name, feature) for feature in features.own)])

    (right,) = (reading for reading in readings if reading.name == example.reading)
    rows = []
    for wrong in readings:
        if wrong is not right:
            row = counts(right)
            row.subtract(counts(wrong))
            rows.append({key: float(value) for key, value in row.items() if value})
    return rows


def main() -> None:
    folder = Path(sys.argv[1])
    readings = read_readings(folder)
    word_of = {reading.name: word for word, own in readings.items() for reading in own}
    examples = [example for example in homograph_examples(folder) if not is_held_out(example.sentence)]
    examples += _EVERYDAY_REPEATS * everyday_examples()
    rows = [row for example in examples for row in contrasts(example, readings[word_of[example.reading]])]
    weights: dict[str, dict[str, float]] = defaultdict(dict)
    for (owner, feature), weight in fit_weights(rows, _INVERSE_PENALTY).items():
        weights[owner][feature] = weight
    stored = {word: list(map(dataclasses.astuple, own)) for word, own in readings.items()}
    save_table(TABLE, {"readings": stored, "weights": weights})


if __name__ == "__main__":
    main()
