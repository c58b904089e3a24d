"""The kernel's speech against plain torch's: `python -m benchmarks.speed.fidelity DATASET VOICES`.

VOICES is a folder that `benchmarks.cloning --keep` has filled from that dataset.
"""

import argparse
import os
from collections import defaultdict
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.judge import Likeness
from benchmarks.speakers import read_speakers
from engine.evaluation.judges.error_rates import word_error_rate
from engine.evaluation.judges.panel import distill_mos
from engine.models.controls import Controls
from engine.models.voice import Voice, read_voice
from engine.recognition.whisper import load_whisper
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import get_language


def scores_of(voice: Voice, language: str, likeness: Likeness, kernel: str) -> tuple[float, float, float]:
    """Return the share, the Distill-MOS and the word error rate of a voice's fixed sentences."""
    sentences = get_language(language).sentences.evaluation
    with mock.patch.dict(os.environ, SWARA_KERNEL=kernel):
        takes = [plan_take(sentence, voice, language, Controls()).samples() for sentence in sentences]
    whisper = load_whisper(get_language(language).recognition.whisper)
    heard = [whisper.transcribe(take, language).text for take in takes]
    mos = float(np.mean([distill_mos(take) for take in takes]))
    return likeness.share(takes), mos, word_error_rate(sentences, heard, language)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("voices", type=Path)
    arguments = parser.parse_args()
    print(f"{'':24}{'share':>16}{'Distill-MOS':>16}{'WER':>16}  (the kernel, then plain torch)")
    by_kind = defaultdict(list)
    for speaker in read_speakers(arguments.dataset):
        paths = sorted(arguments.voices.glob(f"{speaker.name} *.safetensors"))
        likeness = Likeness.to(speaker) if paths else None
        for path in paths:
            assert likeness
            both = np.array([scores_of(read_voice(path), speaker.language, likeness, way) for way in ("on", "off")])
            by_kind[path.stem.removeprefix(f"{speaker.name} ")].append(both)
            _print_row(path.stem, both)
    for kind, rows in by_kind.items():
        _print_row(f"mean of {len(rows)}, {kind}", np.mean(rows, axis=0))


def _print_row(name: str, both: np.ndarray) -> None:
    print(f"{name:24}" + "".join(f"{value:8.3f}" for value in both.T.flat), flush=True)


if __name__ == "__main__":
    main()
