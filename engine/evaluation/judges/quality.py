"""Sound quality by Microsoft's DNSMOS models, an optional extra."""

from dataclasses import dataclass
from typing import Any

from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample
from engine.errors import SwaraError


@dataclass(frozen=True)
class Quality:
    overall: float
    p808: float


def load_dnsmos() -> Any:
    try:
        from speechmos import dnsmos as judge
    except ImportError as error:
        raise SwaraError(f"DNSMOS cannot load ({error}). Install requirements-judges.txt.") from error
    return judge


def dnsmos(samples: Samples) -> Quality:
    scores = load_dnsmos().run(resample(samples, SAMPLE_RATE, RECOGNITION_RATE).clip(-1, 1), RECOGNITION_RATE)
    return Quality(float(scores["ovrl_mos"]), float(scores["p808_mos"]))
