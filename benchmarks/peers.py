"""Kokoro's published graphs in onnxruntime, which is how most people run it on a CPU."""

from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
import torch

from engine.audio.spec import SAMPLE_RATE
from engine.hub.catalogue import KOKORO
from engine.hub.downloads import HubModel
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import tokens_of
from engine.models.kokoro.weights.loading import read_symbols

FILES = {"fp32": "onnx/model.onnx", "int8": "onnx/model_quantized.onnx"}


def onnxruntime_speaker(file: str, sentences: Sequence[str]) -> Callable[[], float]:
    """Return a function that speaks the sentences from ready tokens, and returns the seconds of speech."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(HubModel(KOKORO.repo, KOKORO.revision, (file,)).fetch() / file, options)
    speaker = Speaker.from_voice(starting_voice("american-female"))
    symbols = read_symbols(KOKORO.fetch())
    feeds = [
        {"input_ids": tokens[None].numpy(), "style": speaker.style_for(tokens)[None].numpy(), "speed": np.ones(1, "f")}
        for sentence in sentences
        for tokens in tokens_of(sentence, "en", symbols)
    ]
    return lambda: sum(session.run(None, feed)[0].size for feed in feeds) / SAMPLE_RATE
