"""Speaking, streaming and enrolling against onnxruntime, in interleaved rounds: `python -m benchmarks.speed CLIP`."""

import argparse
import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch

import engine
from benchmarks.peers import FILES, onnxruntime_speaker
from benchmarks.timing import timed
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.models.voice import Voice
from engine.text.languages.en.language import ENGLISH
from engine.training.runs.forecast import matmul_gflops
from engine.voices.library import resolve_voice

_CLIP_S = 12.0
_DIRECT_GFLOP = 55  # For a second of speech, with every convolution as a plain sum.
PARAGRAPH = (
    "When the last ferry of the evening had pulled away from the harbour and the lights of the town began to appear "
    "along the hill, the old keeper climbed the narrow stairs of the tower to light the lamp. He had done it every "
    "night for thirty years. The glass was cold, the oil smelled of winter, and far below him the sea moved slowly "
    "against the rocks. He wound the clock and wrote the time in his book. Then he sat by the window with a cup of "
    "tea, and waited for the first ship to pass."
)


def speaking_rate(voice: Voice, seed: int) -> float:
    seconds, speech = timed(engine.speak, " ".join(ENGLISH.sentences.evaluation), voice, seed=seed)
    return seconds / len(speech.samples) * SAMPLE_RATE


def stream_timing(voice: Voice, seed: int) -> tuple[float, float]:
    """Return the wait for the first sound, and the least sound that was left to play when a later part came."""
    started = time.perf_counter()
    parts = [(time.perf_counter(), len(part.samples)) for part in engine.stream(PARAGRAPH, voice, seed=seed)]
    played_until = itertools.accumulate((length / SAMPLE_RATE for _, length in parts), initial=parts[0][0])
    margins = [end - came for end, (came, _) in zip(played_until, parts, strict=False)]
    return parts[0][0] - started, min(margins[1:])


def one_round(clip: Path, seed: int, peers: dict[str, Callable[[], float]], other: Voice | None) -> dict[str, float]:
    fp32, int8 = (seconds / speech_s for seconds, speech_s in map(timed, peers.values()))
    enrol_s, voice = timed(engine.clone, clip, consent=True)
    ours = speaking_rate(voice, seed)
    first_s, margin_s = stream_timing(voice, seed)
    figures = {
        "onnxruntime fp32, seconds for a second of speech": fp32,
        "onnxruntime int8, seconds for a second of speech": int8,
        "a clone, seconds for a second of speech": ours,
        "a clone against fp32": ours / fp32,
        "a clone against int8": ours / int8,
        "the direct sums' FLOP/s against a matrix product's": _DIRECT_GFLOP / ours / _peak_gflops(),
        "first sound, seconds": first_s,
        "first sound against fp32 speaking 2.5 s": first_s / (2.5 * fp32),
        "least sound left to play, seconds": margin_s,
        "enrolling 12 s, seconds": enrol_s,
        "enrolling against fp32 speaking 12 s": enrol_s / (_CLIP_S * fp32),
    }
    return figures | ({f"{other.name} against fp32": speaking_rate(other, seed) / fp32} if other else {})


def _peak_gflops() -> float:
    return matmul_gflops(torch.device("cpu"), "fp32", size=2048)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="13 s or more of English speech")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--voice", help="also time this voice, such as a fine-tuned one")
    arguments = parser.parse_args()
    peers = {name: onnxruntime_speaker(file, ENGLISH.sentences.evaluation) for name, file in FILES.items()}
    other = resolve_voice(arguments.voice) if arguments.voice else None
    samples = decode(arguments.clip).samples
    rounds = []
    with tempfile.TemporaryDirectory() as folder:
        for index in range(arguments.rounds + 1):
            # Each round has its own seed and starts a little later in the clip, so that nothing is remembered.
            write_audio(clip := Path(folder) / "clip.wav", [samples[100 * index :][: to_samples(_CLIP_S)]])
            rounds.append(one_round(clip, index, peers, other))
    for label in rounds[0]:
        values = [figures[label] for figures in rounds[1:]]  # The first round loads the models.
        print(f"{label}: {statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})")


if __name__ == "__main__":
    main()
