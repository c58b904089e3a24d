"""What the watermark survives, costs and falsely finds: `python -m benchmarks.watermark en_multi`."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cloning import clone
from benchmarks.judge import embed, embed_speaker
from benchmarks.speakers import read_speakers
from benchmarks.timing import timed
from engine.audio import watermark
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_speech
from engine.audio.spec import Samples
from engine.evaluation.judges.quality import dnsmos
from engine.evaluation.material import SENTENCES
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.speech.synthesis import plan_take

_NUM_OUTPUTS = 40


def unmarked(text: str, voice: Voice) -> Samples:
    os.environ["SWARA_WATERMARK"] = "off"
    samples = np.concatenate([piece.samples for piece in plan_take(text, voice, None, Controls()).pieces()])
    del os.environ["SWARA_WATERMARK"]
    return samples


def after(suffix: str, samples: Samples) -> float:
    with tempfile.TemporaryDirectory() as folder:
        write_speech(path := Path(folder) / f"take.{suffix}", [samples])
        return watermark.score(decode(path).samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    dataset, rows = parser.parse_args().dataset, list[list[float]]()
    watermark.load_perth()
    for speaker in read_speakers(dataset):
        voice, own = clone(speaker, True), embed_speaker(decode(path).samples for path in speaker.held_out)
        for text in (*SENTENCES["en"], SENTENCES["hi"][len(rows) % 3]):
            speaking_s, plain = timed(unmarked, text, voice)
            marking_s, marked = timed(watermark.mark, plain)
            costs = [(embed(plain) - embed(marked)) @ own, dnsmos(plain).overall - dnsmos(marked).overall]
            rows.append([speaking_s, marking_s, *costs, after("mp3", marked), after("opus", marked)])
        if len(rows) >= _NUM_OUTPUTS:
            break
    speaking, marking, similarity, quality, mp3, opus = np.array(rows).T
    for name, scores in (("MP3", mp3), ("Opus", opus)):
        print(f"Found after {name}: {sum(scores >= watermark.THRESHOLD)} of {len(rows)}, lowest {scores.min():.2f}")
    print(f"Costs {similarity.mean():.4f} in similarity, {quality.mean():.3f} in DNSMOS")
    print(f"Takes {marking.sum() / speaking.sum():.1%} of the synthesis time")
    real = np.array([watermark.score(decode(path).samples) for path in dataset.rglob("*.flac")])
    print(f"Found in real recordings: {sum(real >= watermark.THRESHOLD)} of {len(real)}, highest {real.max():.2f}")


if __name__ == "__main__":
    main()
