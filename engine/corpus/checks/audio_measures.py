"""What is measured on a clip's audio: its hash, speech by VAD, level, SNR, bandwidth, clipping and median F0."""

import hashlib
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import find_speech, total_s
from engine.audio.analysis.measures import bandwidth_hz, is_clipped, signal_to_noise_db, speech_level_db
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.errors import SwaraError

_PITCH_S = 2.5  # Enough for a median, and F0 is the slowest measure.
_PITCH_HOP = 256
_SILENT_DB = -75.0
_FINGERPRINT_PARTS = 49


def measure_audio(path: Path) -> dict[str, object]:
    """Return values for the index's columns. A file that cannot be used has only a `problem`."""
    try:
        recording = decode(path)
    except SwaraError as error:
        return {"problem": str(error)}
    if recording.truncated:
        return {"problem": f"{path.name} is truncated or damaged: only {recording.duration_s:.1f} s can be read."}
    samples = recording.samples
    if not len(samples):
        return {"problem": f"{path.name} holds no sound."}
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
        return measures
    start_s = speech[0][0]
    end_s = speech[-1][1]
    opening = samples[to_samples(start_s) :][: to_samples(_PITCH_S)]
    return measures | {
        "fingerprint": _fingerprint(samples),
        "lead_s": start_s,
        "trail_s": recording.duration_s - end_s,
        "clearance_db": signal_to_noise_db(samples),
        "bandwidth_hz": bandwidth_hz(samples),
        "pitch_hz": track_pitch(opening, _PITCH_HOP).median_hz,
    }


def _fingerprint(samples: Samples) -> str:
    """Return the length and where the loudness rises and falls, which a change of gain or file format leaves alone."""
    power = np.array([part.var() for part in np.array_split(samples, _FINGERPRINT_PARTS)])
    rises = np.diff(np.maximum(power, 1e-3 * power.max())) > 0
    return f"{round(len(samples) / to_samples(0.02))}:{np.packbits(rises).tobytes().hex()}"
