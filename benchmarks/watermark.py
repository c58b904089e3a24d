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
from engine.evaluation.judges.panel import dnsmos
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import languages_with_rules

_NUM_OUTPUTS = 40


def speak_unmarked(text: str, voice: Voice) -> Samples:
    os.environ["SWARA_WATERMARK"] = "off"
    samples = plan_take(text, voice, None, Controls()).samples()
    del os.environ["SWARA_WATERMARK"]
    return samples


def score_after_coding(suffix: str, samples: Samples) -> float:
    """Return the watermark's score once the samples have been through a file of this kind."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"take.{suffix}"
        write_speech(path, [samples])
        return watermark.score(decode(path).samples)


def texts_to_say(turn: int) -> list[str]:
    """Return all the English sentences, and one of each other language's, which changes with `turn`."""
    english, *others = (language.sentences.evaluation for language in languages_with_rules())
    return [*english, *(sentences[turn % len(sentences)] for sentences in others if sentences)]


def measure(text: str, voice: Voice, speaker_embedding: np.ndarray) -> list[float]:
    """Return the times to speak and to mark, the losses of similarity and DNSMOS, and the scores in MP3 and Opus."""
    speaking_s, plain = timed(speak_unmarked, text, voice)
    marking_s, marked = timed(watermark.mark, plain)
    similarity_loss = (embed(plain) - embed(marked)) @ speaker_embedding
    quality_loss = dnsmos(plain) - dnsmos(marked)
    coded_scores = [score_after_coding(suffix, marked) for suffix in ("mp3", "opus")]
    return [speaking_s, marking_s, similarity_loss, quality_loss, *coded_scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    dataset = parser.parse_args().dataset
    watermark.load_marker()
    rows: list[list[float]] = []
    for speaker in read_speakers(dataset):
        voice = clone(speaker, speaker.transcript)
        speaker_embedding = embed_speaker(decode(path).samples for path in speaker.held_out)
        rows += [measure(text, voice, speaker_embedding) for text in texts_to_say(len(rows))]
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
