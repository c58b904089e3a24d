"""A deterministic sample of a dataset's clips, and a reference for cloning that is joined from one."""

import sqlite3
from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine.audio.analysis.measures import at_level, high_pass
from engine.audio.finishing import limit
from engine.audio.io.decode import decode
from engine.audio.spec import Samples
from engine.corpus.dataset import Dataset
from engine.corpus.queries import read_clip
from engine.models.voice import Reference

_LEVEL_DB = -25.0


def draw_clips(dataset: Dataset, clips: np.ndarray, total_s: float) -> list[sqlite3.Row]:
    """Return clips until they add up to `total_s`. The order is a hash of the audio, so the same on every machine."""
    chosen = []
    for clip_id in np.sort(clips, order="draw")["id"].tolist():
        clip = read_clip(dataset, clip_id)
        chosen.append(clip)
        total_s -= clip["duration_s"]
        if total_s <= 0:
            break
    return chosen


def samples_of(dataset: Dataset, clip: sqlite3.Row) -> Samples:
    """Decode a clip's audio."""
    return decode(dataset.root / clip["audio_file"]).samples


def joined_reference(dataset: Dataset, clips: Sequence[sqlite3.Row], duration_s: float) -> Reference:
    """Join the least flagged clips of the commonest language, up to `duration_s` if any one is that short."""
    ((language, _),) = Counter(clip["language"] for clip in clips).most_common(1)
    clips = sorted((clip for clip in clips if clip["language"] == language), key=lambda clip: clip["severity"])
    ends_s = np.cumsum([clip["duration_s"] for clip in clips])
    clips = clips[: max(1, int(np.searchsorted(ends_s, duration_s)))]
    return join_clips([samples_of(dataset, clip) for clip in clips], [clip["text"] for clip in clips], language)


def join_clips(clips: Sequence[Samples], texts: Sequence[str], language: str) -> Reference:
    """Join clips at one level as a reference."""
    samples = np.concatenate([at_level(high_pass(clip), _LEVEL_DB) for clip in clips])
    return Reference(limit(samples), "\n\n".join(texts), language)
