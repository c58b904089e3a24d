"""Rebuilds the starting styles from Kokoro's stock voices: `python -m scripts.make_starting_styles FOLDER`."""

import sys
from pathlib import Path

import numpy as np
import safetensors.numpy

from engine.models.kokoro.styles import read_stock_table
from engine.storage.workspace import shipped

_ACCENTS = {"a": "american", "b": "british", "h": "hindi"}
_GENDERS = {"f": "female", "m": "male"}
_OWN_ACCENT_SHARE = 0.75  # The rest is every voice of the gender, since Hindi has only two of each.
# The female voices that DNSMOS rates lowest. Leaving out the lowest male ones costs likeness for rough voices.
_LEFT_OUT = {"af_aoede", "af_bella", "af_nicole", "af_sky"}


def main(folder: Path) -> None:
    def mean(pattern: str) -> np.ndarray:
        paths = sorted(folder.glob(f"{pattern}_*.bin"))
        return np.mean([read_stock_table(path) for path in paths if path.stem not in _LEFT_OUT], axis=0)

    blends = {
        f"{accent}-{gender}": _OWN_ACCENT_SHARE * mean(a + g) + (1 - _OWN_ACCENT_SHARE) * mean(f"[abh]{g}")
        for a, accent in _ACCENTS.items()
        for g, gender in _GENDERS.items()
    }
    tables = {name: blend.astype(np.float16) for name, blend in blends.items()}
    safetensors.numpy.save_file(tables, shipped("assets") / "starting_styles.safetensors")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
