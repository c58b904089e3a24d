"""Plants 30 faults in a copy of a dataset, and counts those found: `python -m benchmarks.corpus.faults DATASET`."""

import argparse
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile

from engine.corpus.checking import compare_with_speech
from engine.corpus.dataset import Dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.layouts.registry import read_dataset
from engine.corpus.metadata_file import NAME, write_metadata
from engine.corpus.queries import kept_clips
from engine.corpus.readers.rows import Row

_KINDS = ("swapped", "clipped", "silence", "cut", "duplicate")
_EACH = 6


def plant_faults(source: Path, folder: Path, seed: int, num_clips: int | None = None) -> dict[str, str]:
    """Return the kind of fault in each spoiled audio file. Clips are chosen at random."""
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    for path in (folder, *folder.rglob("*/")):
        path.chmod(0o755)
    rows = [row for row in read_dataset(folder) if isinstance(row, Row)][:num_clips]
    chosen = np.random.default_rng(seed).choice(len(rows), (len(_KINDS), _EACH), replace=False)
    texts = [row.text for row in rows]
    planted = {}
    for kind, indices in zip(_KINDS, chosen, strict=True):
        for number, index in enumerate(indices):
            row = rows[index]
            if kind == "swapped":
                rows[index] = row._replace(text=texts[indices[number ^ 1]])
            elif kind == "duplicate":
                row = row._replace(audio_file=f"copy{number}{Path(row.audio_file).suffix}")
                rows.append(row)
                shutil.copyfile(folder / rows[index].audio_file, folder / row.audio_file)
            else:
                _spoil(folder / row.audio_file, kind, variant=number % 2 == 1)
            planted[row.audio_file] = kind
    write_metadata(folder / NAME, ((r.audio_file, r.text, r.speaker, r.language, r.gender) for r in rows))
    return planted


def _spoil(path: Path, kind: str, variant: bool) -> None:
    samples, rate = soundfile.read(path)
    if kind == "cut" and variant:
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    elif kind == "cut":
        soundfile.write(path, samples[: len(samples) // 2], rate)
    elif kind == "clipped":
        soundfile.write(path, (samples * (8 if variant else 4) / np.abs(samples).max()).clip(-1, 1), rate)
    else:
        soundfile.write(path, np.pad(samples, (0, 3 * rate)) if variant else 0 * samples, rate)


def score(dataset: Dataset, planted: dict[str, str]) -> tuple[Counter[str], float]:
    """Return the faults that were flagged or left out, by kind, and the share of the other clips with any flag."""
    flags = {clip["audio_file"]: clip["flags"] for clip in kept_clips(dataset)}
    found = Counter(kind for name, kind in planted.items() if flags.get(name, True))
    return found, float(np.mean([bool(value) for name, value in flags.items() if name not in planted]))


def report(label: str, dataset: Dataset, planted: dict[str, str]) -> None:
    found, false_share = score(dataset, planted)
    print(f"{label}: {found.total()} of {len(planted)} {dict(found)}; clean clips flagged: {false_share:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--listen", action="store_true", help="also compare speech with transcripts")
    arguments = parser.parse_args()
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["SWARA_HOME"] = scratch
            planted = plant_faults(arguments.dataset, Path(scratch) / "faulty", seed)
            dataset = open_dataset(str(Path(scratch) / "faulty"))
            report(f"seed {seed}", dataset, planted)
            if arguments.listen:
                compare_with_speech(dataset)
                report(f"seed {seed}, listening", dataset, planted)


if __name__ == "__main__":
    main()
