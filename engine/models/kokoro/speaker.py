"""A Kokoro speaker: style vectors, pitch, pace, timbre filter and adapter, and their arrays in a voice file."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from engine.errors import SwaraError
from engine.models.kokoro import ACCENTS
from engine.models.kokoro.filters.gain_filter import GainFilter
from engine.models.kokoro.filters.timbre import TimbreFilter
from engine.models.kokoro.network.adapter import Adapter, check_adapter
from engine.models.kokoro.network.layers import STYLE_SIZE
from engine.models.kokoro.styles import TABLE_SHAPE, accent_flags, flagged_accent
from engine.models.voice import Voice
from engine.runtime.device import to_device

_ADAPTER_PREFIX = "change."  # As voice files have it.
_LIMITS = {
    "pitch_hz": (30.0, 1000.0),
    "pitch_range": (0.1, 3.0),
    "pace": (0.5, 2.0),
    "pause_s": (0.05, 1.0),
    "sentence_pause_s": (0.05, 2.0),
    "filter_strength": (0.0, 1.0),
}


@dataclass(frozen=True, eq=False)
class Speaker:
    styles: Tensor  # [510, 256]
    accent: str = ACCENTS[0]  # Of its English.
    pitch_hz: float | None = None  # The median F0 that every sentence is moved to.
    pitch_range: float = 1.0  # Scales the model's rises and falls.
    pace: float = 1.0  # Scales the model's speed.
    timbre: TimbreFilter | GainFilter | None = None
    adapter: Adapter = field(default_factory=dict)  # What fine-tuning learned.
    pause_s: float | None = None  # The silence at a comma. A voice that has its own also takes breaths.
    sentence_pause_s: float | None = None  # The silence between two sentences.
    filter_strength: float | None = None  # Scales the timbre filter, where not all of it is wanted.

    def styles_for(self, utterances: Sequence[Tensor], device: torch.device) -> Tensor:
        """Return each utterance's style vector: [batch, 256]. The first and last tokens are not phonemes."""
        return to_device(self.styles[[max(0, len(tokens) - 3) for tokens in utterances]], device)

    def part_way_from(self, start: "Speaker", share: float, prosody_share: float) -> "Speaker":
        """Interpolate between an untrained `start`, at 0, and this trained speaker. Prosody has a share of its own."""
        adapter = dict(self.adapter)
        for name, value in self.adapter.items():
            if not name.endswith(".down"):  # A LoRA term is `down` times `up`, so only one of them is scaled.
                adapter[name] = value * (prosody_share if name.startswith("prosody") else share)
        shares = torch.tensor([share, prosody_share]).repeat_interleave(STYLE_SIZE)
        return self.with_learned(torch.lerp(start.styles, self.styles, shares), adapter)

    def with_learned(self, styles: Tensor, adapter: Adapter) -> "Speaker":
        """Take on trained values, rounded as a voice file stores them so that the filter fits what will speak."""
        adapter = {name: value.half().float() for name, value in adapter.items()}
        return dataclasses.replace(self, styles=styles.half().float(), adapter=adapter)

    def to_fitted(self) -> dict[str, np.ndarray]:
        """Return the arrays that a voice file stores."""
        fitted = {"styles": self.styles.half().numpy(), **accent_flags(self.accent)}
        for name in _LIMITS:
            value = getattr(self, name)
            if value is not None:
                fitted[name] = np.array(value, np.float32)
        if self.timbre:
            fitted |= {self.timbre.stored_prefix + name: x.numpy() for name, x in self.timbre.stored().items()}
        return fitted | {_ADAPTER_PREFIX + name: value.half().numpy() for name, value in self.adapter.items()}

    @classmethod
    def from_voice(cls, voice: Voice) -> "Speaker":
        try:
            return cls.parse({name: torch.tensor(value) for name, value in voice.fitted.items()})
        except (KeyError, ValueError, TypeError, RuntimeError) as error:
            raise SwaraError(f"The voice {voice.name!r} is damaged ({error}). Export or clone it again.") from error

    @classmethod
    def parse(cls, stored: Mapping[str, Tensor]) -> "Speaker":
        """Read the tensors of `to_fitted`, and check their shapes and ranges."""
        fitted = {name: value.float() for name, value in stored.items()}
        shapes: dict[str, tuple[int, ...]] = {"styles": TABLE_SHAPE, "british": ()}
        if "indian" in fitted:
            shapes["indian"] = ()
        timbre = _stored_filter(fitted)
        if timbre:
            shapes |= {timbre.stored_prefix + name: shape for name, shape in timbre.shapes().items()}
        for name, shape in shapes.items():
            if fitted[name].shape != shape:
                raise ValueError(f"{name} has the shape {tuple(fitted[name].shape)}, not {shape}")
        numbers = {name: float(fitted[name]) for name in _LIMITS if name in fitted}
        for name, value in numbers.items():
            low, high = _LIMITS[name]
            if not low <= value <= high:
                raise ValueError(f"{name} is {value:g}")
        adapter = {
            name.removeprefix(_ADAPTER_PREFIX): x for name, x in fitted.items() if name.startswith(_ADAPTER_PREFIX)
        }
        check_adapter(adapter)
        return cls(fitted["styles"], flagged_accent(fitted), timbre=timbre, adapter=adapter, **numbers)


def _stored_filter(fitted: Mapping[str, Tensor]) -> TimbreFilter | GainFilter | None:
    """Return the filter among a voice's tensors, of whichever kind it is."""
    for kind in (TimbreFilter, GainFilter):
        if any(name.startswith(kind.stored_prefix) for name in fitted):
            return kind(*(fitted[kind.stored_prefix + part.name] for part in dataclasses.fields(kind)))
    return None
