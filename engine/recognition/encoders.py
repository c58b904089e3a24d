"""What the CTC recogniser listens to: a frozen encoder's output, or mels, at about 50 frames a second."""

import math

import numpy as np
import torch
from torch.nn import functional

from engine.audio.analysis.levelled_mel import SETTINGS, levelled_mel
from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress, ignore_progress

MEL = "mel"
_WHISPER_HOP = 320


def encoder_width(encoder: str, progress: Progress = ignore_progress) -> int:
    return 2 * SETTINGS.num_mels if encoder == MEL else load_whisper(encoder, progress).model.config.d_model


def count_frames(encoder: str, num_mel_frames: np.ndarray) -> np.ndarray:
    """Return the fewest frames that clips of so many mel frames can give."""
    if encoder == MEL:
        return num_mel_frames // 2
    return (num_mel_frames.astype(np.int64) - 1) * SETTINGS.hop * RECOGNITION_RATE // SAMPLE_RATE // _WHISPER_HOP


@torch.no_grad()
def encode(encoder: str, samples: Samples) -> np.ndarray:
    """Return [frames, width]. `encoder` is `mel`, or a Whisper model."""
    if encoder == MEL:
        mels = levelled_mel(torch.from_numpy(samples))
        return mels[: len(mels) // 2 * 2].reshape(-1, 2 * SETTINGS.num_mels).numpy()
    heard = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
    heard = np.pad(heard, (0, max(2 * _WHISPER_HOP - len(heard), -len(heard) % _WHISPER_HOP)))
    frames = heard.reshape(-1, _WHISPER_HOP)
    parts = np.array_split(frames, math.ceil(len(heard) / (WINDOW_S * RECOGNITION_RATE)))
    return np.concatenate([_whisper(encoder, part.ravel()) for part in parts])


def _whisper(model: str, heard: Samples) -> np.ndarray:
    """Whisper's own forward pass pads to 30 s, which would make a short clip ten times as dear."""
    whisper = load_whisper(model)
    body = whisper.model.get_encoder()
    mels = whisper.extractor(heard, sampling_rate=RECOGNITION_RATE, padding="longest", return_tensors="pt")
    x = functional.gelu(body.conv2(functional.gelu(body.conv1(mels.input_features.to(whisper.model.device))))).mT
    x = x + body.embed_positions.weight[: x.shape[1]]
    for layer in body.layers:
        x = layer(x, None)
        x = x[0] if isinstance(x, tuple) else x
    return body.layer_norm(x)[0].cpu().numpy()
