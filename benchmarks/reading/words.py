"""How often words are said right, on held-out parts of public sets: `python -m benchmarks.reading.words SETS`."""

import argparse
import re
import unicodedata
from pathlib import Path

import wordfreq

from engine.errors import SwaraError
from engine.text.g2p import phonemize
from engine.text.languages.en.pronouncing.homographs import readings_of
from engine.text.languages.en.pronouncing.lexicon import cmu_phonemes, is_ordinary_word, look_up
from engine.text.languages.hi.phonemes import find_schwas, units_of
from engine.text.prepare import prepare_text
from scripts.text.sets import HomographExample, hindi_pronunciations, homograph_examples, is_held_out


def is_homograph_right(example: HomographExample) -> bool:
    """Return whether the word is given its reading's phonemes, and not another reading's, when its sentence is read."""
    word = example.word.lower()
    try:
        chunks = prepare_text(example.sentence).chunks
    except SwaraError:
        return False
    pattern = re.compile(rf"(?i)(?<![^\W\d]){re.escape(word)}(?![^\W\d])")
    said = [x.phonemes for chunk in chunks for x in phonemize(chunk.spoken) for _ in pattern.findall(x.text)]
    place = len(pattern.findall(example.before))
    if place >= len(said):
        return False
    plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    found = [reading for reading in readings_of(plain) if reading.american in said[place]]
    return bool(found) and max(found, key=lambda reading: len(reading.american)).name == example.reading


def is_schwa_right(word: str, pronunciations: list[str]) -> bool | None:
    """Return whether a word's inherent vowels are those of any of its pronunciations, or None if none lines up."""
    units = units_of(word)
    listed = [list(map(bool, match.groups())) for match in (find_schwas(units, x) for x in pronunciations) if match]
    if not listed:
        return None
    ours = find_schwas(units, phonemize(word)[0].phonemes)
    return ours is not None and list(map(bool, ours.groups())) in listed


def keeps_ending(word: str) -> bool:
    vowel = "o" if word.endswith("ओं") else "e"
    return re.search(f"aː[ˈˌ]?{vowel}\u0303ː?$", phonemize(word)[0].phonemes) is not None


def names_in(examples: list[HomographExample]) -> list[str]:
    """Return the capitalised words inside sentences that are no ordinary words."""
    words = {word for example in examples for word in re.findall(r"(?<=[a-z] )[A-Z][a-z]{2,}\b", example.sentence)}
    return sorted(word for word in words if not is_ordinary_word(word))


def is_name_as_listed(name: str) -> bool | None:
    """Return whether a name is said as a dictionary has it, or None if none does."""
    listed = {cmu_phonemes(name), *(look_up(name, british=False) or {}).values()} - {None}
    return phonemize(name)[0].phonemes in listed if listed else None


def report(name: str, results: list[bool]) -> None:
    print(f"{name:44}{sum(results) / len(results):7.1%} of {len(results):,}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder of the text sets")
    folder = parser.parse_args().sets

    examples = [example for example in homograph_examples(folder) if is_held_out(example.sentence)]
    report("Homographs that are right", list(map(is_homograph_right, examples)))
    names = list(map(is_name_as_listed, names_in(examples)))
    report("Names that no dictionary has", [is_right is None for is_right in names])
    report("Other names that match no dictionary", [not is_right for is_right in names if is_right is not None])
    held_out = [(word, listed) for word, listed in hindi_pronunciations(folder).items() if is_held_out(word)]
    judged = [is_schwa_right(word, listed) for word, listed in held_out]
    report("Hindi words with a schwa wrong", [not is_right for is_right in judged if is_right is not None])
    with_ending = [word for word in wordfreq.top_n_list("hi", 30_000) if word.endswith(("ाओं", "ाएँ"))]
    report("Words in -ाओं or -ाएँ that lose their ending", [not keeps_ending(word) for word in with_ending])


if __name__ == "__main__":
    main()
