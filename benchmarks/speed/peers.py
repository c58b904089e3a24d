"""Kokoro's published graphs in onnxruntime, which is how most people run it on a CPU."""

from collections.abc import Callable
from pathlib import Path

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

FP32 = "onnx/model.onnx"
INT8 = "onnx/model_quantized.onnx"

Inputs = dict[str, np.ndarray]


def model_path(file: str) -> Path:
    return HubModel(KOKORO.repo, KOKORO.revision, (file,)).fetch() / file


def inputs_of(sentence: str) -> Inputs:
    """Return what the graph takes to say a sentence in a starting voice."""
    (tokens,) = tokens_of(sentence, "en", read_symbols(KOKORO.fetch()))
    style = Speaker.from_voice(starting_voice("american-female")).styles_for([tokens], torch.device("cpu"))
    return {"input_ids": tokens[None].numpy(), "style": style.numpy(), "speed": np.ones(1, np.float32)}


def onnxruntime_speaker(file: str) -> Callable[[Inputs], float]:
    """Return a function that speaks from ready tokens, and returns the seconds of speech."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model_path(file), options)
    return lambda inputs: session.run(None, inputs)[0].size / SAMPLE_RATE
