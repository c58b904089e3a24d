"""What the CTC recogniser listens to: a frozen encoder's output, or mels, at about 50 frames a second."""

import math

import numpy as np
import torch
from torch.nn import functional

from engine.audio.analysis.levelled_mel import SETTINGS, levelled_mel
from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.recognition.loading import hidden_states
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress, ignore_progress

MEL = "mel"
_WHISPER_HOP = 320


def encoder_width(encoder: str, progress: Progress = ignore_progress) -> int:
    """Return the width of each frame that `encode` gives."""
    if encoder == MEL:
        return 2 * SETTINGS.num_mels
    return load_whisper(encoder, progress).model.config.d_model


def count_frames(encoder: str, num_mel_frames: np.ndarray) -> np.ndarray:
    """Return the fewest frames that clips of so many mel frames can give."""
    if encoder == MEL:
        return num_mel_frames // 2
    min_samples = (num_mel_frames.astype(np.int64) - 1) * SETTINGS.hop
    return min_samples * RECOGNITION_RATE // SAMPLE_RATE // _WHISPER_HOP


@torch.no_grad()
def encode(encoder: str, samples: Samples) -> np.ndarray:
    """Return [frames, width]. `encoder` is `mel`, or a Whisper model."""
    if encoder == MEL:
        mels = levelled_mel(torch.from_numpy(samples))
        num_paired = len(mels) // 2 * 2
        return mels[:num_paired].reshape(-1, 2 * SETTINGS.num_mels).numpy()
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
    num_frames = max(2, math.ceil(len(resampled) / _WHISPER_HOP))
    padded = np.pad(resampled, (0, num_frames * _WHISPER_HOP - len(resampled)))
    num_windows = math.ceil(len(padded) / (WINDOW_S * RECOGNITION_RATE))
    windows = np.array_split(padded.reshape(num_frames, _WHISPER_HOP), num_windows)
    return np.concatenate([_encode_with_whisper(encoder, window.ravel()) for window in windows])


def _encode_with_whisper(model: str, samples_16k: Samples) -> np.ndarray:
    """Run Whisper's encoder on only the frames that there are.

    Its own forward pass pads to 30 s, which would make a short clip ten times as dear.
    """
    whisper = load_whisper(model)
    encoder = whisper.model.get_encoder()
    inputs = whisper.extractor(samples_16k, sampling_rate=RECOGNITION_RATE, padding="longest", return_tensors="pt")
    x = functional.gelu(encoder.conv1(inputs.input_features.to(whisper.model.device)))
    x = functional.gelu(encoder.conv2(x)).mT
    x = x + encoder.embed_positions.weight[: x.shape[1]]
    for layer in encoder.layers:
        x = hidden_states(layer(x, None))
    return encoder.layer_norm(x)[0].cpu().numpy()
