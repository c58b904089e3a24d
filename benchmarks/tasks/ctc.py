"""Whether a `ctc` run finds swapped transcripts in new speech: `python -m benchmarks.tasks.ctc RUN DATASET`."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.tasks.flow import newest_checkpoint
from engine.corpus.checking import compare_by_recogniser
from engine.corpus.checks.faults import BITS
from engine.corpus.dataset import delete_dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.metadata_file import NAME, write_metadata
from engine.corpus.queries import kept_clips

_NUM_CLIPS = 200
_NUM_SWAPPED = 20
_NUM_WORST = 30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("dataset", help="clips that the run was not trained on")
    arguments = parser.parse_args()
    source = open_dataset(arguments.dataset)
    every = list(kept_clips(source))
    clips = [every[n] for n in np.random.default_rng(0).permutation(len(every))[:_NUM_CLIPS]]
    with tempfile.TemporaryDirectory() as folder:
        lines = []
        for number, clip in enumerate(clips):
            shutil.copyfile(source.root / clip["audio_file"], Path(folder, f"{number}.flac"))
            text_index = number ^ 1 if number < _NUM_SWAPPED else number  # The first clips swap texts in pairs.
            lines.append((f"{number}.flac", clips[text_index]["text"], clip["speaker"], "en", ""))
        write_metadata(Path(folder, NAME), lines)
        dataset = open_dataset(folder)
        compare_by_recogniser(dataset, newest_checkpoint(arguments.run))
        worst_first = sorted(kept_clips(dataset), key=lambda clip: -clip["severity"])
        delete_dataset(dataset.name)
    is_swapped = np.array([int(Path(clip["audio_file"]).stem) < _NUM_SWAPPED for clip in worst_first])
    is_flagged = np.array([bool(clip["flags"] & BITS["mismatch"]) for clip in worst_first])
    print(
        f"Of {_NUM_SWAPPED} swapped among {len(clips)}, {is_swapped[:_NUM_WORST].sum()} are in the worst {_NUM_WORST}"
    )
    print(f"Flagged: {is_flagged[is_swapped].sum()} swapped, and {is_flagged[~is_swapped].sum()} others")


if __name__ == "__main__":
    main()
