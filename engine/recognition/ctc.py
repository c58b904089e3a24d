"""A small CTC recogniser: convolutions from features [batch, frames, width] to letters.

The features are a frozen Whisper encoder's output, or pairs of mel frames, at about 50 frames a second.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from engine.audio.analysis.mel import SETTINGS, levelled_mel
from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.checkpoints.checkpoint import MODEL, Checkpoint
from engine.errors import SwaraError
from engine.layers import ConvStack
from engine.recognition.loading import hidden_states
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress, ignore_progress

MEL = "mel"
_WHISPER_HOP = 320
_CONFIG_KEYS = {"encoder", "symbols", "languages", "sizes"}  # No other checkpoint holds all of these.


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

    Its own forward pass pads to 30 s, which would make a short clip ten times as slow.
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


class CtcNetwork(nn.Module):
    """Convolutions from an encoder's features to letters. Output 0 is the blank, and the symbols follow it."""

    def __init__(self, num_symbols: int, input_width: int, width: int, depth: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.inlet = nn.Sequential(nn.Dropout(dropout), nn.Linear(input_width, width))
        self.stack = ConvStack(width, depth, kernel_size=7, dropout=dropout)
        self.outlet = nn.Linear(width, 1 + num_symbols)

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        """Return log probabilities: [batch, frames, width] -> [batch, frames, 1 + symbols]."""
        hidden = self.stack(self.inlet(features), mask)
        return self.outlet(hidden).float().log_softmax(dim=-1)


def frames_needed(letters: str) -> int:
    """Return the fewest frames that can spell the letters. A repeated letter needs a blank before it."""
    return len(letters) + sum(one == other for one, other in itertools.pairwise(letters))


def decode_greedily(scores: Tensor, symbols: Sequence[str]) -> str:
    """Decode CTC scores [frames, 1 + symbols] greedily: the likeliest outputs, without repeats and blanks."""
    outputs = scores.argmax(dim=1).unique_consecutive().tolist()
    letters = "".join(symbols[output - 1] for output in outputs if output)
    return " ".join(letters.split())


class Recogniser:
    """A trained CTC recogniser, from its checkpoint."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        config = checkpoint.manifest.model
        if not _CONFIG_KEYS.issubset(config):
            raise SwaraError(f"{checkpoint.label} is no recogniser. Give a checkpoint of the ctc preset.")
        self.encoder = config["encoder"]
        self.symbols = config["symbols"]
        self.languages = tuple(config["languages"])
        self.network = CtcNetwork(len(self.symbols), **config["sizes"]).eval()
        self.network.load_state_dict(checkpoint.tensors(MODEL))

    @torch.no_grad()
    def transcribe(self, samples: Samples) -> str:
        features = torch.from_numpy(encode(self.encoder, samples))[None]
        if not features.shape[1]:
            return ""
        mask = torch.ones(features.shape[:2], dtype=torch.bool)
        return decode_greedily(self.network(features, mask)[0], self.symbols)
