"""What a user can adjust when a voice speaks."""

from dataclasses import dataclass, field, fields
from typing import Any

from engine.errors import SwaraError


def _control(default: float, low: float, high: float, about: str) -> Any:
    return field(default=default, metadata={"low": low, "high": high, "about": about})


@dataclass(frozen=True)
class Controls:
    """Flags and sliders are made from these fields."""

    speed: float = _control(1.0, 0.5, 2.0, "1 is the voice's own pace")
    strength: float = _control(1.0, 0.0, 1.0, "1 is closest to the recording; lower is cleaner")
    seed: int = _control(0, 0, 2**32 - 1, "the same seed gives the same audio")
    num_steps: int = _control(20, 1, 200, "steps of a flow model's sampler")
    cfg_scale: float = _control(1.6, 0.0, 5.0, "how hard a flow model follows text and reference; 1 is unguided")
    pitch_shift: float = _control(0.0, -12.0, 12.0, "semitones, for a flow model")
    energy_shift: float = _control(0.0, -12.0, 12.0, "decibels of effort, for a flow model; loudness stays the same")

    def changed(self) -> list[str]:
        """Return the names of the controls that are not at their defaults."""
        return [control.name for control in fields(self) if getattr(self, control.name) != control.default]

    def __post_init__(self) -> None:
        for control in fields(self):
            value, low, high = getattr(self, control.name), control.metadata["low"], control.metadata["high"]
            whole = control.type is int
            if not isinstance(value, int if whole else int | float) or not low <= value <= high:
                kind = "a whole number" if whole else "a number"
                raise SwaraError(f"The {control.name} is {value!r}. It must be {kind} from {low} to {high}.")
