"""Whether a flow model follows its reference.

`python -m benchmarks.tasks.flow_reference SPEECH --split OUT` joins the three English sets in SPEECH, less the
held-out texts and four speakers. After a run has trained on OUT, `python -m benchmarks.tasks.flow_reference SPEECH
--run RUN` scores it.
"""

import argparse
import csv
import functools
import itertools
import shutil
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.judge import embed, embed_speaker
from benchmarks.tasks.flow import newest_checkpoint, say, word_errors
from engine.audio.io.decode import decode
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.metadata_file import NAME, write_metadata

Row = dict[str, str]
_SETS = ("en_single", "en_single_male", "en_multi")
_ARCTIC = ("slt", "bdl")
_HELD_OUT_ONE_IN = 8
_NUM_TRIALS = 40
_NUM_CANDIDATES = 4
_NUM_CENTROID_CLIPS = 6


class Speakers:
    """The clips of the three sets by speaker, split into those to train on and those held out."""

    def __init__(self, speech: Path) -> None:
        self.trained: dict[str, list[Row]] = defaultdict(list)
        self.held_out: dict[str, list[Row]] = defaultdict(list)
        self.genders: dict[str, str] = {}
        for name in _SETS:
            with (speech / name / NAME).open(encoding="utf-8", newline="") as file:
                for row in csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE):
                    row["audio_file"] = str((speech / name / row["audio_file"]).resolve())
                    part = self.held_out if _is_held_out(row["text"]) else self.trained
                    part[row["speaker"]].append(row)
                    self.genders[row["speaker"]] = row["gender"]
        readers = [name for name in self.trained if not name.endswith(_ARCTIC)]
        self.arctic = [name for name in self.trained if name not in readers]
        self.unseen: list[str] = []
        for gender in ("female", "male"):
            self.unseen += [name for name in readers if self.genders[name] == gender][-2:]
        self.seen = [name for name in readers if name not in self.unseen]
        self.centroid = functools.cache(self._centroid)

    def _centroid(self, name: str) -> np.ndarray:
        rows = self.trained[name][-_NUM_CENTROID_CLIPS:]
        return embed_speaker(decode(Path(row["audio_file"])).samples for row in rows)


def _is_held_out(text: str) -> bool:
    """Return whether a text is held out. It is not done by clip, since the ARCTIC speakers read the same prompts."""
    letters = "".join(filter(str.isalpha, text.lower()))
    return zlib.crc32(letters.encode()) % _HELD_OUT_ONE_IN == 0


def write_split(speakers: Speakers, out: Path) -> None:
    """Write the dataset to train on."""
    (out / "audio").mkdir(parents=True)
    lines: list[tuple[str, str, str, str, str]] = []
    for name in (*speakers.arctic, *speakers.seen):
        for row in speakers.trained[name]:
            audio_file = f"audio/{len(lines)}.flac"
            shutil.copyfile(row["audio_file"], out / audio_file)
            lines.append((audio_file, row["text"], row["speaker"], "en", row["gender"]))
    write_metadata(out / NAME, lines)


def choose_rivals(speakers: Speakers, name: str, random: np.random.Generator) -> list[str]:
    """Return whom a take could be mistaken for: the other ARCTIC speaker, or training speakers of the same gender."""
    if name in speakers.arctic:
        return [other for other in speakers.arctic if other != name]
    gender = speakers.genders[name]
    alike = [other for other in speakers.seen if other != name and speakers.genders[other] == gender]
    return random.choice(alike, _NUM_CANDIDATES - 1, replace=False).tolist()


def run_trials(label: str, checkpoint: Checkpoint, speakers: Speakers, names: list[str], count: int) -> None:
    """Speak held-out sentences as each of `names` in turn, and print how often the right speaker is the closest."""
    random = np.random.default_rng(0)
    sentences = [row["text"] for row in speakers.held_out[speakers.arctic[0]]]
    usable = [name for name in names if speakers.held_out[name] or name in speakers.unseen]
    takes = []
    hits = []
    similarities = []
    for name, text in zip(itertools.cycle(usable), sentences[:count]):
        rows = speakers.held_out[name] or speakers.trained[name][:1]
        references = [row for row in rows if row["text"] != text]
        reference = references[random.integers(len(references))]
        take = say(checkpoint, decode(Path(reference["audio_file"])).samples, text)
        rivals = choose_rivals(speakers, name, random)
        embedding = embed(take)
        similarity = embedding @ speakers.centroid(name)
        takes.append(take)
        similarities.append(similarity)
        hits.append(all(similarity > embedding @ speakers.centroid(rival) for rival in rivals))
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
