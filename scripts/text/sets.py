"""The public text sets, each split into a part to train on and a part that the benchmarks hold out."""

import csv
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

_HELD_OUT_ONE_IN = 10
_PLAIN_IPA = {
    "d͡ʒ": "ʤ",
    "t͡ʃ": "ʧ",
    "\u032a": "",
    "ʱ": "ʰ",
    "ɦ": "h",
    "õ": "o\u0303",
    "ẽ": "e\u0303",
    "ĩ": "i\u0303",
    "ũ": "u\u0303",
    " ": "",
    "tʧ": "ʧʧ",
    "dʤ": "ʤʤ",
}


@dataclass(frozen=True)
class HomographExample:
    reading: str  # Its word id.
    before: str
    word: str
    after: str

    @property
    def sentence(self) -> str:
        return self.before + self.word + self.after


def is_held_out(key: str) -> bool:
    """Return whether a sentence or a word is kept out of training."""
    return zlib.crc32(key.encode()) % _HELD_OUT_ONE_IN == 1


def read_rows(path: Path) -> list[list[str]]:
    """Return the rows of a file of plain tab-separated values."""
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


def read_quoted_rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def homograph_examples(folder: Path) -> list[HomographExample]:
    """Return WikipediaHomographData's sentences."""
    examples = []
    for row in read_quoted_rows(folder / "homographs" / "train.tsv"):
        data = row["sentence"].encode()
        start = int(row["start"])
        end = int(row["end"])
        examples.append(
            HomographExample(row["wordid"], data[:start].decode(), data[start:end].decode(), data[end:].decode())
        )
    return examples


def hindi_pronunciations(folder: Path) -> dict[str, list[str]]:
    """Return wikipron's pronunciations of each word, in the letters of Swara's notation."""
    pronunciations = defaultdict(list)
    for word, ipa in read_rows(folder / "hindi_pronunciations.tsv"):
        for theirs, ours in _PLAIN_IPA.items():
            ipa = ipa.replace(theirs, ours)
        if re.fullmatch("[\u0901-\u094d\u0958-\u095f]+", word):
            pronunciations[word].append(ipa)
    return pronunciations


def romanisations(folder: Path) -> list[tuple[str, str, int]]:
    """Return Dakshina's words, each with a Latin spelling and how many people chose that."""
    return [(word, latin, int(count)) for word, latin, count in read_rows(folder / "romanised_hindi.tsv")]
