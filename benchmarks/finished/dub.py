"""A dub of 50 cues: `python -m benchmarks.finished.dub DATASET [--voice NAME]`.

The cues are a dataset's transcripts. Each is given from 0.8 to 1.15 times the time that its reader took.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.speakers import read_clips
from engine.audio.analysis.activity import find_speech
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.cli.main import main as swara
from engine.evaluation.judges.error_rates import word_error_rate
from engine.recognition.whisper import load_whisper
from engine.speech.chapters.joining import Cue, write_subtitles

_NUM_CUES = 50
_MAX_CUE_S = 4.5
_AUDIBLE = 0.005


def make_cues(dataset: Path) -> list[Cue]:
    random = np.random.default_rng(0)
    cues: list[Cue] = []
    start_s = 1.0
    for clip in (clip for own in read_clips(dataset).values() for clip in own):
        speech = find_speech(decode(clip.path).samples)
        read_s = speech[-1][1] - speech[0][0]
        runs_on = clip.text.endswith(",")  # It would be one line with the next cue, which then has no start.
        if read_s <= _MAX_CUE_S and not runs_on and len(cues) < _NUM_CUES:
            end_s = start_s + read_s * random.uniform(0.8, 1.15)
            cues.append(Cue(start_s, end_s, clip.text, ""))
            start_s = end_s + random.uniform(0.1, 0.8)
    return cues


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--voice", default="american-female")
    arguments = parser.parse_args()
    cues = make_cues(arguments.dataset)
    with tempfile.TemporaryDirectory() as folder:
        subtitles = Path(folder, "cues.srt")
        write_subtitles(subtitles, cues)
        swara(["dub", str(subtitles), "--voice", arguments.voice, "--out", str(Path(folder, "dub.wav"))])
        samples = decode(Path(folder, "dub.wav")).samples
    edges = [*(to_samples(cue.start_s) for cue in cues), len(samples)]
    slots = np.split(samples, edges[:-1])[1:]
    delays_s = [np.argmax(np.abs(slot) > _AUDIBLE) / SAMPLE_RATE for slot in slots]
    num_overlaps = sum(np.abs(slot[-to_samples(0.005) :]).max() > _AUDIBLE for slot in slots)
    heard = [load_whisper("base").transcribe(slot, "en").text for slot in slots]
    print(f"{len(cues)} cues start at most {max(delays_s):.3f} s late, and {num_overlaps} run into the next")
    print(f"Word errors: {word_error_rate([cue.text for cue in cues], heard, 'en'):.2%}, in these cues:")
    for cue, text in zip(cues, heard, strict=True):
        if word_error_rate([cue.text], [text], "en"):
            print(f"  {cue.text} | {text}")


if __name__ == "__main__":
    main()
