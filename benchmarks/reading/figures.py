"""How many of NeMo's cases get an acceptable reading: `python -m benchmarks.reading.figures SETS`.

A reading that differs from NeMo's may be as good. `accepted_readings.txt` has a digest of each that a model has
labelled so. The rest are printed.
"""

import argparse
import hashlib
import re
import unicodedata
from pathlib import Path

from engine.errors import SwaraError
from engine.text.plain import spoken_form
from scripts.text.sets import read_rows

_ACCEPTED = Path(__file__).with_name("accepted_readings.txt")


def letters_of(spoken: str) -> str:
    """Return a reading without its spaces, marks and "and", or the signs that are often left out in Hindi."""
    text = unicodedata.normalize("NFD", spoken.lower()).replace("\u093c", "").replace("ँ", "ं")
    return "".join(char for char in re.sub(r"\band\b", "", text) if unicodedata.category(char)[0] in "LMN")


def digest_of(written: str, reading: str) -> str:
    return hashlib.sha256(f"{written}\t{letters_of(reading)}".encode()).hexdigest()[:8]


def read(written: str, language: str) -> str:
    try:
        return spoken_form(written, language)
    except SwaraError:
        return ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder of the text sets")
    arguments = parser.parse_args()
    accepted = set(_ACCEPTED.read_text(encoding="utf-8").split())
    for path in sorted((arguments.sets / "normalisation").glob("*.tsv")):
        rows = read_rows(path)
        num_same = 0
        num_accepted = 0
        for _, written, expected in rows:
            reading = read(written, path.stem)
            if letters_of(reading) == letters_of(expected):
                num_same += 1
            elif digest_of(written, reading) in accepted:
                num_accepted += 1
            else:
                print(f"{digest_of(written, reading)} {written} -> {reading} (NeMo: {expected})")
        acceptable = (num_same + num_accepted) / len(rows)
        print(f"{path.stem}: {acceptable:.1%} of {len(rows)} are acceptable; {num_same} are NeMo's own readings")


if __name__ == "__main__":
    main()
