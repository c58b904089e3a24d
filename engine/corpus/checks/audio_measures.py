"""What is measured on a clip's audio: its hash, speech by VAD, level, SNR, bandwidth, clipping and median F0."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import find_speech, total_s
from engine.audio.analysis.measures import bandwidth_hz, is_clipped, signal_to_noise_db, speech_level_db
from engine.audio.analysis.pitch import Pitch, track_pitch
from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.corpus.features import PITCH, SETTINGS, Feature, Frames, compute_features, num_frames
from engine.errors import SwaraError

_PITCH_S = 2.5  # Enough for a median, and F0 is the slowest measure.
_SILENT_DB = -75.0
_FINGERPRINT_PARTS = 49


def measure_audio(
    path: Path, features: Sequence[Feature] = (), max_duration_s: float = 0.0
) -> tuple[dict[str, object], Frames]:
    """Return values for the index's columns. A file that cannot be used has only a `problem`.

    A clip of speech that is no longer than `max_duration_s` also gets its `features`, from the same decoding.
    """
    try:
        recording = decode(path)
    except SwaraError as error:
        return {"problem": str(error)}, {}
    if recording.truncated:
        return {"problem": f"{path.name} is truncated or damaged: only {recording.duration_s:.1f} s can be read."}, {}
    samples = recording.samples
    if not len(samples):
        return {"problem": f"{path.name} holds no sound."}, {}
    level_db = speech_level_db(samples)
    speech = find_speech(samples) if level_db > _SILENT_DB else []
    measures: dict[str, object] = {
        "problem": None,
        "audio_hash": hashlib.blake2b(samples.tobytes(), digest_size=12).hexdigest(),
        "num_samples": len(samples),
        "duration_s": recording.duration_s,
        "speech_s": total_s(speech),
        "level_db": level_db,
        "clipped": is_clipped(recording),
    }
    if not speech:
        return measures, {}
    frames = compute_features(samples, features if recording.duration_s <= max_duration_s else ())
    start_s = speech[0][0]
    end_s = speech[-1][1]
    measures |= {
        "fingerprint": _fingerprint(samples),
        "lead_s": start_s,
        "trail_s": recording.duration_s - end_s,
        "clearance_db": signal_to_noise_db(samples),
        "bandwidth_hz": bandwidth_hz(samples),
        "pitch_hz": _opening_pitch(samples, to_samples(start_s), frames).median_hz,
    }
    return measures, frames


def _opening_pitch(samples: Samples, start: int, frames: Frames) -> Pitch:
    """Return the F0 of the first seconds from sample `start`. It is tracked only if the features do not have it."""
    if PITCH.key not in frames:
        return track_pitch(samples[start:][: to_samples(_PITCH_S)], SETTINGS.hop)
    opening = frames[PITCH.key][start // SETTINGS.hop :][: num_frames(to_samples(_PITCH_S))]
    return Pitch(opening[:, 0].astype(np.float32), opening[:, 1] == 1)


def _fingerprint(samples: Samples) -> str:
    """Return the length and where the loudness rises and falls, which a change of gain or file format leaves alone."""
    power = np.array([part.var() for part in np.array_split(samples, _FINGERPRINT_PARTS)])
    rises = np.diff(np.maximum(power, 1e-3 * power.max())) > 0
    return f"{round(len(samples) / to_samples(0.02))}:{np.packbits(rises).tobytes().hex()}"
