"""A voice, and the one small file that holds it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from engine.audio.finishing import from_pcm16, to_pcm16
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.versions import check_version

FORMAT_VERSION = 1
MAX_FILE_BYTES = 100 * 2**20
CONSENT_STATEMENT = "I am the speaker, or I have the speaker's permission to clone this voice."
_HEADER_KEY = "swara_voice"
_REFERENCE_KEY = "reference"
_FITTED_PREFIX = "fitted."


@dataclass(frozen=True)
class Consent:
    statement: str
    confirmed_at: str  # ISO 8601, in UTC

    @classmethod
    def now(cls) -> "Consent":
        return cls(CONSENT_STATEMENT, datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True)
class BaseModel:
    kind: str
    repo: str
    revision: str
    weights_hash: str  # Empty for a voice that was not fitted to particular weights.


@dataclass(frozen=True, eq=False)
class Reference:
    """The prepared recording that a voice was made from, kept so that any model can enrol it again."""

    samples: Samples = field(repr=False)
    transcript: str | None
    language: str

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True, eq=False)
class Voice:
    name: str
    base: BaseModel
    fitted: Mapping[str, np.ndarray] = field(repr=False)  # Only the model of `base.kind` knows what these mean.
    consent: Consent | None = None  # None for a voice that is not a clone.
    reference: Reference | None = None


def fingerprint(voice: Voice) -> str:
    """Return a digest that is the same for voices that sound the same, whatever their names. Comparisons store it."""
    digest = hashlib.sha256(voice.base.weights_hash.encode())
    for name in sorted(voice.fitted):
        digest.update(name.encode() + voice.fitted[name].tobytes())
    return digest.hexdigest()


def write_voice(voice: Voice, path: Path) -> None:
    tensors = {_FITTED_PREFIX + name: np.array(value, order="C") for name, value in voice.fitted.items()}
    header: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "name": voice.name,
        "base": asdict(voice.base),
        "consent": voice.consent and asdict(voice.consent),
        "reference": None,
    }
    if voice.reference:
        tensors[_REFERENCE_KEY] = to_pcm16(voice.reference.samples)
        header["reference"] = {"transcript": voice.reference.transcript, "language": voice.reference.language}
    write_bytes(path, safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(header)}))


def read_voice(path: Path) -> Voice:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SwaraError(f"{path.name} is over {MAX_FILE_BYTES >> 20} MB, which is too large for a voice.")
        with safetensors.safe_open(path, "np") as file:
            header = json.loads(file.metadata()[_HEADER_KEY])
            check_version(f"The voice {path.name}", header["format_version"], FORMAT_VERSION)
            return _parse(header, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except OSError as error:
        raise SwaraError(f"Cannot read the voice {path}: {error.strerror or error}.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise SwaraError(f"{path.name} is not a Swara voice, or it is damaged. Export or clone it again.") from error


def _parse(header: dict[str, Any], tensors: dict[str, np.ndarray]) -> Voice:
    base = BaseModel(**header["base"])
    consent = Consent(**header["consent"]) if header["consent"] else None
    texts = [header["name"], *asdict(base).values(), *(asdict(consent).values() if consent else ())]
    reference = None
    if header["reference"]:
        pcm = tensors[_REFERENCE_KEY]
        if pcm.dtype != np.int16 or pcm.ndim != 1 or not len(pcm):
            raise ValueError("the reference is not 16-bit mono audio")
        reference = Reference(from_pcm16(pcm), **header["reference"])
        texts += [reference.language, reference.transcript or ""]
    fitted = {key.removeprefix(_FITTED_PREFIX): value for key, value in tensors.items() if key != _REFERENCE_KEY}
    if not all(isinstance(text, str) for text in texts) or not all(np.isfinite(x).all() for x in fitted.values()):
        raise ValueError("a field has the wrong type, or a number is not finite")
    return Voice(header["name"], base, fitted, consent, reference)
