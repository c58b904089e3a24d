"""How well a zero-shot run clones speakers that it has never heard.

`python -m benchmarks.tasks.zero_shot --split OUT FOLDER...` joins folders of LibriSpeech speakers as `OUT/train`, and
keeps some of test-clean's apart as `OUT/held`. After a run has trained on the first, `python -m
benchmarks.tasks.zero_shot OUT/held --run RUN` scores it on the second.
"""

import argparse
import shutil
from pathlib import Path

import numpy as np

from benchmarks.judge import Likeness
from benchmarks.speakers import read_clips, read_speakers
from benchmarks.tasks.flow import newest_checkpoint, say, word_errors
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.metadata_file import NAME, write_metadata

# Speakers of test-clean who have several chapters. Settings are chosen on the first group alone.
TUNING = ["61", "237", "908", "1221"]
REPORTING = ["1320", "1995", "2961", "4077", "4970", "5105", "5683", "6930", "7127", "8224"]
_WORDS = range(8, 25)


def write_split(folders: list[Path], out: Path) -> None:
    """Copy each speaker's folder into `out/train` or `out/held`."""
    for speaker in (path for folder in folders for path in folder.iterdir() if path.is_dir()):
        shutil.copytree(speaker, out / ("held" if speaker.name in TUNING + REPORTING else "train") / speaker.name)
    write_list(out / "held")


def write_list(held: Path) -> None:
    """Write the `metadata.csv` that the benchmarks read speakers from."""
    rows = []
    for transcripts in sorted(held.glob("*/*/*.trans.txt")):
        for line in transcripts.read_text(encoding="utf-8").splitlines():
            stem, _, text = line.partition(" ")
            audio_file = transcripts.with_name(f"{stem}.flac").relative_to(held).as_posix()
            rows.append((audio_file, text.lower(), stem.partition("-")[0], "en", ""))
    write_metadata(held / NAME, rows)


def score(checkpoint: Checkpoint, held: Path, names: list[str], num_sentences: int) -> None:
    """Clone each speaker from one chapter, say sentences of their others, and print the share and the WER."""
    clips = read_clips(held)
    shares = []
    texts = []
    takes = []
    for speaker in read_speakers(held, names):
        unheard = [clip.text for clip in clips[speaker.name] if clip.text not in (speaker.transcript or "")]
        own_texts = [text for text in unheard if len(text.split()) in _WORDS][-num_sentences:]
        own_takes = [say(checkpoint, speaker.reference, text) for text in own_texts]
        shares.append(Likeness.to(speaker).share(own_takes))
        texts += own_texts
        takes += own_takes
    print(f"{checkpoint.label}: a share of {np.mean(shares):.3f} ({' '.join(f'{share:.2f}' for share in shares)})")
    print(f"{checkpoint.label}: {word_errors(texts, takes):.1%} word errors in {len(texts)} sentences", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--split", type=Path, metavar="OUT")
    action.add_argument("--run")
    parser.add_argument("--tuning", action="store_true", help="use the speakers that settings are chosen on")
    parser.add_argument("--num_sentences", type=int, default=12, help="for each speaker")
    arguments = parser.parse_args()
    if arguments.split:
        write_split(arguments.folders, arguments.split)
        return
    names = TUNING if arguments.tuning else REPORTING
    score(newest_checkpoint(arguments.run), arguments.folders[0], names, arguments.num_sentences)


if __name__ == "__main__":
    main()
