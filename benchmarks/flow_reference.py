"""Whether a flow model follows its reference.

`python -m benchmarks.flow_reference SPEECH --split OUT` joins the three English sets in SPEECH, less the held-out texts
and four speakers. After a run has trained on OUT, `python -m benchmarks.flow_reference SPEECH --run RUN` scores it.
"""

import argparse
import csv
import functools
import itertools
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.flow import newest_checkpoint, say, word_errors
from benchmarks.judge import embed, embed_speaker
from engine.audio.io.decode import decode
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.metadata_file import NAME, write_metadata

Row = dict[str, str]
_SETS = ("en_single", "en_single_male", "en_multi")
_ARCTIC = ("slt", "bdl")
_HELD_OUT_ONE_IN = 8
_NUM_TRIALS, _NUM_CANDIDATES, _NUM_CENTROID_CLIPS = 40, 4, 6


class Speakers:
    def __init__(self, speech: Path) -> None:
        self.trained: dict[str, list[Row]] = defaultdict(list)
        self.held_out: dict[str, list[Row]] = defaultdict(list)
        self.genders: dict[str, str] = {}
        for name in _SETS:
            with (speech / name / NAME).open(encoding="utf-8", newline="") as file:
                for row in csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE):
                    # The ARCTIC speakers read the same prompts, so it is a text that is held out, not a clip.
                    is_held_out = (
                        zlib.crc32("".join(filter(str.isalpha, row["text"].lower())).encode()) % _HELD_OUT_ONE_IN == 0
                    )
                    row["audio_file"] = str((speech / name / row["audio_file"]).resolve())
                    (self.held_out if is_held_out else self.trained)[row["speaker"]].append(row)
                    self.genders[row["speaker"]] = row["gender"]
        readers = [name for name in self.trained if not name.endswith(_ARCTIC)]
        self.arctic = [name for name in self.trained if name not in readers]
        by_gender = [[name for name in readers if self.genders[name] == gender] for gender in ("female", "male")]
        self.unseen = [name for names in by_gender for name in names[-2:]]
        self.seen = [name for name in readers if name not in self.unseen]
        self.centroid = functools.cache(self._centroid)

    def _centroid(self, name: str) -> np.ndarray:
        return embed_speaker(
            decode(Path(row["audio_file"])).samples for row in self.trained[name][-_NUM_CENTROID_CLIPS:]
        )


def write_split(speakers: Speakers, out: Path) -> None:
    (out / "audio").mkdir(parents=True)
    rows = [row for name in (*speakers.arctic, *speakers.seen) for row in speakers.trained[name]]
    for number, row in enumerate(rows):
        (out / "audio" / f"{number}.flac").write_bytes(Path(row["audio_file"]).read_bytes())
    write_metadata(
        out / NAME, ((f"audio/{n}.flac", r["text"], r["speaker"], "en", r["gender"]) for n, r in enumerate(rows))
    )


def run_trials(label: str, checkpoint: Checkpoint, speakers: Speakers, names: list[str], count: int) -> None:
    random, sentences = np.random.default_rng(0), [row["text"] for row in speakers.held_out[speakers.arctic[0]]]
    usable = [name for name in names if speakers.held_out[name] or name in speakers.unseen]
    takes, hits, similarities = [], [], []
    for name, text in zip(itertools.cycle(usable), sentences[:count]):
        references = [row for row in speakers.held_out[name] or speakers.trained[name][:1] if row["text"] != text]
        takes.append(
            say(checkpoint, decode(Path(references[random.integers(len(references))]["audio_file"])).samples, text)
        )
        alike = [
            other for other in speakers.seen if other != name and speakers.genders[other] == speakers.genders[name]
        ]
        rivals = (
            set(names) - {name} if name in speakers.arctic else random.choice(alike, _NUM_CANDIDATES - 1, replace=False)
        )
        heard = embed(takes[-1])
        similarities.append(heard @ speakers.centroid(name))
        hits.append(all(similarities[-1] > heard @ speakers.centroid(str(rival)) for rival in rivals))
    print(
        f"{label}: closest to the right speaker in {sum(hits)} of {len(hits)}, similarity {np.mean(similarities):.3f}, "
        f"word errors {word_errors(sentences[:count], takes):.1%}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--split", type=Path, metavar="OUT")
    action.add_argument("--run")
    arguments = parser.parse_args()
    speakers = Speakers(arguments.speech)
    if arguments.split:
        write_split(speakers, arguments.split)
        return
    checkpoint = newest_checkpoint(arguments.run)
    run_trials("Training speakers, one of four", checkpoint, speakers, speakers.seen, _NUM_TRIALS)
    run_trials("ARCTIC speakers, one of two", checkpoint, speakers, speakers.arctic, _NUM_TRIALS // 2)
    run_trials("Unseen speakers, one of four", checkpoint, speakers, speakers.unseen, _NUM_TRIALS // 2)


if __name__ == "__main__":
    main()
