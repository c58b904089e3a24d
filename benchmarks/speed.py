"""Enrolment and speaking against onnxruntime, and peak memory: `python -m benchmarks.speed CLIP`."""

import argparse
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import torch

import engine
from benchmarks.speakers import SENTENCES
from benchmarks.timing import peak_memory_mb, timed
from engine.audio.decode import decode
from engine.audio.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.models.kokoro.model import KokoroModel
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import to_utterances
from engine.storage.catalogue import KOKORO

_CLIP_S = 12.0


def onnxruntime_speaker() -> Callable[[], int]:
    """Return a function that speaks the sentences with the published graph, and returns the number of samples."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(KOKORO.fetch() / "onnx" / "model.onnx", options)
    speaker, symbols = Speaker.from_voice(starting_voice("american-female")), KokoroModel().symbols
    feeds = [
        {"input_ids": part.tokens[None].numpy(), "style": speaker.style_for(part.tokens)[None].numpy()}
        for sentence in SENTENCES["en"]
        for part in to_utterances(sentence, symbols)
    ]
    return lambda: sum(session.run(None, feed | {"speed": np.ones(1, np.float32)})[0].size for feed in feeds)


def peak_gb(clip: Path) -> float:
    """Clone from all of the clip, speak a sentence as long as a chunk can be, and return this process's peak."""
    engine.speak(" ".join(SENTENCES["en"]).replace(".", ",")[:249], engine.clone(clip, consent=True))
    return peak_memory_mb() / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="English speech; 30 s or more gives the true peak of memory")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(f"peak memory: {pool.apply(peak_gb, [arguments.clip]):.2f} GB")

    peer, samples, rounds = onnxruntime_speaker(), decode(arguments.clip).samples, []
    with tempfile.TemporaryDirectory() as folder:
        for index in range(arguments.rounds + 1):
            clip = Path(folder) / "clip.wav"
            # Each round starts a little later in the clip, so that nothing is remembered from the last.
            write_audio(clip, [samples[100 * index :][: to_samples(_CLIP_S)]])
            peer_s, peer_samples = timed(peer)
            enrol_s, voice = timed(engine.clone, clip, consent=True)
            speak_s, speech = timed(engine.speak, " ".join(SENTENCES["en"]), voice)
            peer_rate = peer_s / peer_samples * SAMPLE_RATE
            speak_rate = speak_s / len(speech.samples) * SAMPLE_RATE
            rounds.append((peer_rate, speak_rate, enrol_s, enrol_s / (_CLIP_S * peer_rate)))
    labels = (
        "onnxruntime, seconds for a second of speech",
        "a clone, seconds for a second of speech",
        "enrolling 12 s, seconds",
        "enrolling 12 s, against onnxruntime speaking 12 s",
    )
    for label, values in zip(labels, zip(*rounds[1:], strict=True), strict=True):  # The first round loads the models.
        print(f"{label}: {statistics.median(values):.2f}")


if __name__ == "__main__":
    main()
