"""A voice, and the safetensors file that holds it."""

import base64
import hashlib
import io
import json
import wave
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from html import escape
from os import PathLike
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from engine.audio.finishing import from_pcm16, to_pcm16
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.integrity import arrays_checksum
from engine.storage.outputs import check_outputs
from engine.storage.stored_json import parse_json

FORMAT_VERSION = 2
CONSENT_STATEMENT = "I am the speaker, or I have the speaker's permission to clone this voice."
_MAX_FILE_BYTES = 100 * 2**20
_HEADER_KEY = "swara_voice"
_REFERENCE_KEY = "reference"
_FITTED_PREFIX = "fitted."
_REMEDY = "Export or clone it again."


@dataclass(frozen=True)
class Consent:
    statement: str
    confirmed_at: str  # ISO 8601, in UTC

    @classmethod
    def now(cls, statement: str = CONSENT_STATEMENT) -> "Consent":
        return cls(statement, datetime.now(UTC).isoformat(timespec="seconds"))


@dataclass(frozen=True)
class BaseModel:
    """The model, and the weights, that a voice speaks with."""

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
    accent: str | None = None  # The one that the user chose. With None, the model guesses it.
    was_cleaned: bool = False  # Whether noise or music was taken out of it.

    @property
    def duration_s(self) -> float:
        return len(self.samples) / SAMPLE_RATE


@dataclass(frozen=True, eq=False, repr=False)
class Voice:
    """What a model needs to speak as one person. A clone also holds its recording and the speaker's consent."""

    name: str
    base: BaseModel
    fitted: Mapping[str, np.ndarray]  # Only the model of `base.kind` knows what these mean.
    consent: Consent | None = None  # None for a voice that is not a clone.
    reference: Reference | None = None

    def save(self, path: str | PathLike[str]) -> None:
        """Write the voice, with its recording, to a `.safetensors` file. `swara.save_voice` puts it in the library."""
        if not isinstance(path, str | PathLike) or Path(path).suffix != ".safetensors":
            raise SwaraError(f"path is {path!r}. It must end in .safetensors. To save by name, use swara.save_voice.")
        check_outputs([Path(path)])
        write_voice(self, Path(path))

    def __repr__(self) -> str:
        source = f", from {self.reference.duration_s:.1f} s of {self.reference.language}" if self.reference else ""
        return f"<Voice {self.name!r}: {self.base.kind}{source}>"

    def _repr_html_(self) -> str:
        """Show the voice in a notebook, with a player of its recording."""
        heading = f"<p>{escape(repr(self)[1:-1])}</p>"
        if self.reference is None:
            return heading
        file = io.BytesIO()
        with wave.open(file, "wb") as wav:
            wav.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            wav.writeframes(to_pcm16(self.reference.samples).tobytes())
        return f"{heading}{audio_player(file.getvalue(), 'audio/wav')}<p>{escape(self.reference.transcript or '')}</p>"


def audio_player(data: bytes, media_type: str) -> str:
    """Return an HTML audio element that holds an audio file's bytes."""
    return f'<audio controls src="data:{media_type};base64,{base64.b64encode(data).decode()}"></audio>'


def fingerprint(voice: Voice) -> str:
    """Return a digest that is the same for voices that sound the same, whatever their names. Comparisons store it."""
    digest = hashlib.sha256(voice.base.weights_hash.encode())
    for name in sorted(voice.fitted):
        digest.update(name.encode() + voice.fitted[name].tobytes())
    return digest.hexdigest()


@dataclass(frozen=True)
class _ReferenceHeader:
    transcript: str | None
    language: str
    accent: str | None = None
    was_cleaned: bool = False


@dataclass(frozen=True)
class _Header:
    """The JSON in a voice file's metadata."""

    format_version: int
    name: str
    base: BaseModel
    consent: Consent | None
    reference: _ReferenceHeader | None
    checksum: str | None = None  # Of the tensors. The first release wrote none.


def write_voice(voice: Voice, path: Path) -> None:
    """Write a voice as one safetensors file."""
    tensors = {_FITTED_PREFIX + name: np.array(value, order="C") for name, value in voice.fitted.items()}
    reference = None
    if recording := voice.reference:
        tensors[_REFERENCE_KEY] = to_pcm16(recording.samples)
        reference = _ReferenceHeader(recording.transcript, recording.language, recording.accent, recording.was_cleaned)
    header = _Header(FORMAT_VERSION, voice.name, voice.base, voice.consent, reference, arrays_checksum(tensors))
    write_bytes(path, safetensors.numpy.save(tensors, {_HEADER_KEY: json.dumps(asdict(header))}))


def read_voice(path: Path) -> Voice:
    """Read a voice file. What its fitted arrays must hold is for its model to check."""
    try:
        if path.stat().st_size > _MAX_FILE_BYTES:
            raise SwaraError(f"{path.name} is over {_MAX_FILE_BYTES >> 20} MB, which is too large for a voice.")
        with safetensors.safe_open(path, "np") as file:
            stored = file.metadata()[_HEADER_KEY]
            header = parse_json(_Header, stored, f"The voice {path.name}", FORMAT_VERSION, _REMEDY)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header.checksum not in (None, arrays_checksum(tensors)):
            raise SwaraError(f"The voice {path.name} is damaged: it does not match its checksum. {_REMEDY}")
        return _assemble(header, tensors)
    except OSError as error:
        raise SwaraError(f"Cannot read the voice {path}: {error.strerror or error}.") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise SwaraError(f"{path.name} is not a Swara voice, or it is damaged. {_REMEDY}") from error


def _assemble(header: _Header, tensors: dict[str, np.ndarray]) -> Voice:
    reference = None
    if header.reference:
        pcm = tensors[_REFERENCE_KEY]
        if pcm.dtype != np.int16 or pcm.ndim != 1 or not len(pcm):
            raise ValueError("the reference is not 16-bit mono audio")
        reference = Reference(from_pcm16(pcm), **asdict(header.reference))
    fitted = {key.removeprefix(_FITTED_PREFIX): value for key, value in tensors.items() if key != _REFERENCE_KEY}
    if not all(np.isfinite(value).all() for value in fitted.values()):
        raise ValueError("a number is not finite")
    return Voice(header.name, header.base, fitted, header.consent, reference)
