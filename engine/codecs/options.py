"""What tokenising is told to do. Flags and form fields are made from it."""

from dataclasses import asdict, dataclass
from typing import Any

from engine.errors import SwaraError
from engine.runtime.settings import check_values, setting

DEFAULT_MODELS = {"encodec": "facebook/encodec_24khz", "xcodec2": "HKUSTAudio/xcodec2-hf"}


@dataclass(frozen=True)
class TokenOptions:
    """Which codec to use, and on which clips."""

    codec: str = setting("encodec", "the codec", choices=tuple(DEFAULT_MODELS))
    model: str = setting("", "other weights, as a Hub name or a folder")
    min_duration_s: float = setting(1.0, "shorter clips are skipped", high=600)
    max_duration_s: float = setting(30.0, "longer clips are skipped", high=600)
    max_samples: int = setting(0, "stop after this many clips; 0 is no limit")
    batch_size: int = setting(8, "clips or windows to encode at once", low=1, high=1024)
    min_speaker_hours: float = setting(0.0, "leave speakers with less out of the manifest")
    subset: str = setting("", "which configuration of a Hub dataset")
    split: str = setting("", "which split of a Hub dataset; by default train, or else all")

    def __post_init__(self) -> None:
        check_values(TokenOptions, asdict(self), "Tokenising")
        if self.min_duration_s > self.max_duration_s:
            raise SwaraError("min_duration_s is above max_duration_s, so every clip would be skipped.")

    def fixed(self) -> dict[str, Any]:
        """Return what must stay the same for work to go on in the same folder."""
        kept = ("codec", "min_duration_s", "max_duration_s", "subset", "split")
        return {name: getattr(self, name) for name in kept} | {"model": self.model or DEFAULT_MODELS[self.codec]}
