"""Speaking, starting, streaming and cloning, each timed between runs of onnxruntime."""

import collections
import itertools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import engine
from benchmarks.speed import PARAGRAPH, peers
from benchmarks.timing import timed
from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.models.voice import Voice, write_voice
from engine.text.languages.en.language import ENGLISH

_CLIP_S = 12.0
_SETTLE_S = 0.3  # Idle threads spin for a moment.


class Rounds:
    """Times everything once in each round. A round has its own seeds and clip, so that nothing is remembered."""

    def __init__(self, recording: Samples, folder: Path, other: Voice | None) -> None:
        self.recording = recording
        self.folder = folder
        self.other = other
        self.voice_file = folder / "voice.safetensors"
        self.fp32 = peers.onnxruntime_speaker(peers.FP32)
        self.int8 = peers.onnxruntime_speaker(peers.INT8)
        self.sentences = {sentence: peers.inputs_of(sentence) for sentence in ENGLISH.sentences.evaluation}
        self.seeds = itertools.count()

    def measure(self, index: int) -> dict[str, float]:
        """Return a round's figures by their names."""
        clip = self.folder / "clip.wav"
        write_audio(clip, [self.recording[100 * index :][: to_samples(_CLIP_S)]])
        clone_s, voice = _timed_alone(engine.clone, clip, consent=True)
        write_voice(voice, self.voice_file)
        rates = self._speaking_rates(voice)
        fp32 = rates.pop("onnxruntime fp32")
        first_s, margin_s = self._stream_timing(voice)
        new_process_s, bare_s = self._new_process_times_s()
        return {
            **{f"A second of {name}, against fp32": rate / fp32 for name, rate in rates.items()},
            "One sentence from a new process, against a bare script": new_process_s / bare_s,
            "An instant clone of 12 s, against fp32 speaking 12 s": clone_s / (_CLIP_S * fp32),
            "The first sound of a paragraph, against fp32 speaking 2.5 s": first_s / (2.5 * fp32),
            "Seconds for a second of onnxruntime fp32": fp32,
            "Seconds for a second of cloned speech": rates["cloned speech"],
            "Seconds for one sentence from a new process": new_process_s,
            "Seconds for an instant clone": clone_s,
            "Seconds to the first sound": first_s,
            "Seconds of sound left to play, at the least": margin_s,
        }

    def _speaking_rates(self, voice: Voice) -> dict[str, float]:
        """Return the seconds that a second of speech takes in each way. The ways take turns at each sentence."""
        ways: dict[str, Callable[[str], float]] = {
            "onnxruntime fp32": lambda sentence: self.fp32(self.sentences[sentence]),
            "cloned speech": lambda sentence: self._speak(sentence, voice),
            "cloned speech in plain torch": lambda sentence: self._speak(sentence, voice, kernel="off"),
            "onnxruntime int8": lambda sentence: self.int8(self.sentences[sentence]),
        }
        if self.other:
            ways[f"speech in {self.other.name}"] = lambda sentence: self._speak(sentence, self.other)
        totals: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros(2))
        for sentence, (name, speak) in itertools.product(self.sentences, ways.items()):
            totals[name] += _timed_alone(speak, sentence)
        return {name: work_s / speech_s for name, (work_s, speech_s) in totals.items()}

    def _speak(self, sentence: str, voice: Voice | None, kernel: str = "") -> float:
        with mock.patch.dict(os.environ, {"SWARA_KERNEL": kernel} if kernel else {}):
            return len(engine.speak(sentence, voice, seed=next(self.seeds)).samples) / SAMPLE_RATE

    def _stream_timing(self, voice: Voice) -> tuple[float, float]:
        """Return the wait for the first sound, and the least sound that was left to play when a later part came."""
        time.sleep(_SETTLE_S)
        started = time.perf_counter()
        stream = engine.stream(PARAGRAPH, voice, seed=next(self.seeds))
        parts = [(time.perf_counter(), len(part.samples)) for part in stream]
        played_until = itertools.accumulate((length / SAMPLE_RATE for _, length in parts), initial=parts[0][0])
        margins = [end - came for end, (came, _) in zip(played_until, parts, strict=False)]
        return parts[0][0] - started, min(margins[1:])

    def _new_process_times_s(self) -> tuple[float, float]:
        """Return the times of `swara speak` and of the bare script, from their start to their end."""
        sentence, inputs = next(iter(self.sentences.items()))
        inputs_file = self.folder / "inputs.npz"
        np.savez(inputs_file, allow_pickle=False, **inputs)
        out = self.folder / "out.wav"
        ours = ["-m", "engine", "speak", "--voice", self.voice_file, "--text", sentence, "--out", out]
        bare = ["-P", Path(__file__).with_name("bare_script.py"), peers.model_path(peers.FP32), inputs_file]
        return _process_time_s(ours), _process_time_s([*bare, self.folder / "bare.wav"])


def _process_time_s(arguments: list[Any]) -> float:
    return _timed_alone(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)[0]


def _timed_alone(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[float, Any]:
    time.sleep(_SETTLE_S)
    return timed(work, *arguments, **options)
