"""The neural audio codecs EnCodec and XCodec2, through transformers, behind one interface.

A token is a code: EnCodec gives 8 a frame by residual vector quantisation (RVQ codes), and XCodec2 gives one.
XCodec2 was trained on 6 s, so longer audio is encoded in overlapping windows, whose tokens are stitched together.
"""

import functools
import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from engine.audio.spec import SAMPLE_RATE, Samples, resample
from engine.codecs.options import DEFAULT_MODELS
from engine.errors import SwaraError
from engine.hub.downloads import HubModel
from engine.hub.names import is_repo_id
from engine.recognition.loading import load_frozen
from engine.runtime.device import is_out_of_memory
from engine.runtime.progress import Progress, ignore_progress

_FILES = ("config.json", "preprocessor_config.json", "model.safetensors")
_ENCODEC_KBPS = 6.0
_ENCODEC_MIN_FRAMES = 16  # EnCodec pads anything shorter in another way.
HOP = 320  # Samples for each token, in both codecs.
# XCodec2's windows, in samples.
WINDOW = 96_000  # 6 s
STRIDE = 92_800  # 5.8 s
_MIN_TAIL = 48_000
_DROPPED = (WINDOW - STRIDE) // HOP // 2  # Tokens on each side of an inner boundary.


def _count_tokens(num_samples: int) -> int:
    """Return the number of tokens for so many samples. The last may cover fewer than `HOP`."""
    return -(-num_samples // HOP)


def plan_windows(num_samples: int) -> list[slice]:
    """Return the windows of a clip, in samples. A tail under 3 s joins the window before it."""
    starts = [0]
    while starts[-1] + WINDOW < num_samples and num_samples - starts[-1] - STRIDE >= _MIN_TAIL:
        starts.append(starts[-1] + STRIDE)
    full = [slice(start, start + WINDOW) for start in starts[:-1]]
    return [*full, slice(starts[-1], num_samples)]


def stitch(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join the windows' tokens, each [..., tokens]."""
    kept = []
    for number, part in enumerate(parts):
        start = _DROPPED if number > 0 else 0
        end = -_DROPPED if number < len(parts) - 1 else None
        kept.append(part[..., start:end])
    return np.concatenate(kept, axis=-1)


class Codec(ABC):
    """A neural codec, which turns audio at `sample_rate` into tokens of `dtype` and back."""

    sample_rate: int
    dtype: type[np.integer]
    model: Any

    @abstractmethod
    def encode(self, clips: Sequence[Samples], batch_size: int) -> list[np.ndarray]:
        """Return [codebooks, ceil(samples / 320)] for each clip. It does not depend on the other clips."""

    @abstractmethod
    def decode(self, tokens: np.ndarray) -> Samples:
        """Return the audio for [codebooks, tokens]."""

    @abstractmethod
    def latents(self, clips: Sequence[Samples]) -> Tensor:
        """Return the continuous latents, [clips, width, frames], for clips of one length."""

    def round_trip(self, samples: Samples) -> Samples:
        """Encode and decode a clip. Both ends are at the engine's own rate."""
        own = resample(samples, SAMPLE_RATE, self.sample_rate)
        (tokens,) = self.encode([own], 1)
        return resample(self.decode(tokens)[: len(own)], self.sample_rate, SAMPLE_RATE)

    def _in_batches(
        self, encode: Callable[[list[Samples]], Tensor], clips: Sequence[Samples], batch_size: int
    ) -> list[np.ndarray]:
        """Encode clips a batch at a time. A batch that does not fit in memory is encoded one clip at a time."""
        tokens: list[np.ndarray] = []
        for start in range(0, len(clips), batch_size):
            batch = list(clips[start : start + batch_size])
            codes = None
            try:
                with torch.no_grad():
                    codes = encode(batch).cpu().numpy().astype(self.dtype)
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise SwaraError("Memory ran out on a single clip. Lower --max_duration_s.") from error
            if codes is None:  # Outside the handler, where the failed batch's tensors have been let go.
                tokens += self._in_batches(encode, batch, 1)
            else:
                for padded, clip in zip(codes, batch, strict=True):
                    tokens.append(padded[:, : _count_tokens(len(clip))])
        return tokens


class Encodec(Codec):
    """EnCodec at 6 kbps: 8 RVQ codebooks, 75 times a second."""

    sample_rate = 24_000
    dtype = np.int16

    def __init__(self, folder: Path) -> None:
        from transformers import EncodecModel

        self.model = load_frozen(EncodecModel, folder)
        config = self.model.config
        is_plain = config.use_causal_conv and not config.normalize and config.chunk_length is None
        shape = (config.sampling_rate, config.hop_length, config.audio_channels)
        if not is_plain or shape != (self.sample_rate, HOP, 1) or _ENCODEC_KBPS not in config.target_bandwidths:
            raise SwaraError(f"{folder} is not a causal, mono, 24 kHz EnCodec with a bandwidth of 6 kbps.")

    def encode(self, clips: Sequence[Samples], batch_size: int) -> list[np.ndarray]:
        order = sorted(range(len(clips)), key=lambda index: len(clips[index]))
        encoded = self._in_batches(self._encode, [clips[index] for index in order], batch_size)
        tokens = dict(zip(order, encoded, strict=True))
        return [tokens[index] for index in range(len(clips))]

    @torch.no_grad()
    def decode(self, tokens: np.ndarray) -> Samples:
        codes = torch.from_numpy(tokens).long()[None, None].to(self.model.device)
        return self.model.decode(codes, [None]).audio_values[0, 0].cpu().numpy()

    @torch.no_grad()
    def latents(self, clips: Sequence[Samples]) -> Tensor:
        return self.model.encoder(self._padded(clips))

    def _encode(self, clips: list[Samples]) -> Tensor:
        return self.model.encode(self._padded(clips), bandwidth=_ENCODEC_KBPS).audio_codes[0]

    def _padded(self, clips: Sequence[Samples]) -> Tensor:
        """Pad clips to [clips, 1, samples]. The encoder is causal, so zeros after a whole frame change no token."""
        length = HOP * max(_ENCODEC_MIN_FRAMES, _count_tokens(max(map(len, clips))))
        padded = np.stack([np.pad(clip, (0, length - len(clip))) for clip in clips])
        return torch.from_numpy(padded)[:, None].to(self.model.device)


class XCodec2(Codec):
    """XCodec2: one codebook, 50 times a second."""

    sample_rate = 16_000
    dtype = np.int32  # It has 65,536 codes.

    def __init__(self, folder: Path) -> None:
        from transformers import Xcodec2FeatureExtractor, Xcodec2Model

        self.model = load_frozen(Xcodec2Model, folder)
        if (folder / "preprocessor_config.json").is_file():
            self.extractor = Xcodec2FeatureExtractor.from_pretrained(folder)
        else:
            self.extractor = Xcodec2FeatureExtractor()
        if (self.model.config.sampling_rate, self.model.config.hop_length) != (self.sample_rate, HOP):
            raise SwaraError(f"{folder} is not a 16 kHz XCodec2 with a hop of 320.")

    def encode(self, clips: Sequence[Samples], batch_size: int) -> list[np.ndarray]:
        """Encode each clip in windows. Only full ones share a batch: it is not causal, so padding changes codes."""
        windows_by_clip = [[clip[span] for span in plan_windows(len(clip))] for clip in clips]
        full = [window for window in itertools.chain(*windows_by_clip) if len(window) == WINDOW]
        batched = iter(self._in_batches(self._encode, full, batch_size))

        def tokens_of(window: Samples) -> np.ndarray:
            if len(window) == WINDOW:
                return next(batched)
            return self._in_batches(self._encode, [window], 1)[0]

        return [stitch([tokens_of(window) for window in windows]) for windows in windows_by_clip]

    @torch.no_grad()
    def decode(self, tokens: np.ndarray) -> Samples:
        codes = torch.from_numpy(tokens).long()[None].to(self.model.device)
        return self.model.decode(codes).audio_values.flatten().cpu().numpy()

    @torch.no_grad()
    def latents(self, clips: Sequence[Samples]) -> Tensor:
        parts = []
        for span in plan_windows(len(clips[0])):
            latents = self._run([clip[span] for clip in clips], output_latents=True).latents
            parts.append(latents[..., : _count_tokens(span.stop - span.start)].cpu().numpy())
        return torch.from_numpy(stitch(parts))

    def _encode(self, windows: list[Samples]) -> Tensor:
        return self._run(windows).audio_codes

    def _run(self, windows: list[Samples], **options: bool) -> Any:
        inputs = self.extractor(windows, sampling_rate=self.sample_rate, return_tensors="pt")
        return self.model.encode(**inputs.to(self.model.device), **options)


def load_codec(name: str, model: str = "", progress: Progress = ignore_progress) -> Codec:
    """Load a codec with the weights `model`, a folder or a Hub name. The last one that was loaded stays in memory."""
    if name not in DEFAULT_MODELS:
        raise SwaraError(f"There is no codec called {name!r}. Use {' or '.join(DEFAULT_MODELS)}.")
    model = model.strip() or DEFAULT_MODELS[name]
    folder = Path(model).expanduser()
    if folder.is_dir():
        return _load(name, folder.resolve())
    if not is_repo_id(model):
        raise SwaraError(f"The model {model!r} is neither a folder nor a Hub name such as {DEFAULT_MODELS[name]}.")
    return _load(name, HubModel(model, "main", _FILES).fetch(progress))


@functools.lru_cache(maxsize=1)
def _load(name: str, folder: Path) -> Codec:
    try:
        kind = json.loads((folder / "config.json").read_bytes())["model_type"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise SwaraError(f"{folder} has no config.json of a transformers model.") from error
    if kind != name:  # transformers would fill the missing weights with random ones.
        raise SwaraError(f"{folder} holds a model of the type {kind!r}, and the codec is {name}.")
    return Encodec(folder) if name == "encodec" else XCodec2(folder)
