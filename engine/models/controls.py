"""What a user can adjust when a voice speaks."""

from dataclasses import asdict, dataclass, fields

from engine.runtime.settings import check_values, setting


@dataclass(frozen=True)
class Controls:
    """Flags and sliders are made from these fields. A model's record says which of them it obeys."""

    speed: float = setting(1.0, "1 is the voice's own pace", low=0.5, high=2.0)
    strength: float = setting(1.0, "1 is closest to the recording; lower is cleaner", low=0.0, high=1.0)
    seed: int = setting(0, "the same seed gives the same audio", high=2**32 - 1)
    num_steps: int = setting(0, "steps of the sampler; 0 is the model's own", high=200)
    cfg_scale: float = setting(0.0, "how hard it follows text and voice; 1 is unguided, 0 the model's own", high=5.0)
    pitch_shift: float = setting(0.0, "semitones", low=-12.0, high=12.0)
    energy_shift: float = setting(0.0, "decibels of effort; loudness stays the same", low=-12.0, high=12.0)

    def __post_init__(self) -> None:
        for name, value in check_values(Controls, asdict(self), "Controls").items():
            object.__setattr__(self, name, value)  # As Python's own numbers, which JSON can store.

    def changed(self) -> list[str]:
        """Return the names of the controls that are not at their defaults."""
        return [control.name for control in fields(self) if getattr(self, control.name) != control.default]
