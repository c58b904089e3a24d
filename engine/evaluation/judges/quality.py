"""Sound quality by Microsoft's DNSMOS models, an optional extra."""

from dataclasses import dataclass
from typing import Any

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError


@dataclass(frozen=True)
class Quality:
    """Predicted mean opinion scores, from 1 to 5: P.835's overall score, and P.808's."""

    overall: float
    p808: float


def load_dnsmos() -> Any:
    """Return the module that runs DNSMOS, or say how to install it."""
    try:
        from speechmos import dnsmos as judge
    except ImportError as error:
        raise SwaraError(f"DNSMOS cannot load ({error}). Install requirements-judges.txt.") from error
    return judge


def dnsmos(samples: Samples) -> Quality:
    """Predict how listeners would rate the sound."""
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE).clip(-1, 1)
    scores = load_dnsmos().run(resampled, RECOGNITION_RATE)
    return Quality(float(scores["ovrl_mos"]), float(scores["p808_mos"]))
