"""Trains `assets/schwa.json.gz` on wikipron's Hindi: `python -m scripts.text.make_schwa TEXT_SETS`."""

import sys
from pathlib import Path

from engine.text.languages.hi.phonemes import TABLE, features_of, find_schwas, units_of
from engine.text.tables import save_table
from scripts.text.fitting import fit_weights
from scripts.text.sets import hindi_pronunciations, is_held_out

_INVERSE_PENALTY = 0.5


def main() -> None:
    rows = []
    for word, pronunciations in hindi_pronunciations(Path(sys.argv[1])).items():
        if is_held_out(word):
            continue
        units = units_of(word)
        for match in filter(None, (find_schwas(units, phonemes) for phonemes in pronunciations)):
            for features, said in zip(features_of(units), match.groups(), strict=True):
                rows.append(dict.fromkeys(features, 1.0 if said else -1.0))
    save_table(TABLE, fit_weights(rows, _INVERSE_PENALTY))


if __name__ == "__main__":
    main()
