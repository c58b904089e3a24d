"""Fingerprints a dataset by the checksums of some of its clips, which no rename, move or namesake changes."""

from collections import Counter
from contextlib import suppress

from engine.corpus.checks.faults import USABLE
from engine.corpus.dataset import Dataset
from engine.storage.integrity import file_checksum

_NUM_SAMPLED = 24
_MAX_CANDIDATES = 5000  # Of files that have the size of a sampled one.
_MIN_FOUND = 0.25  # Of the sample. The others may have been deleted or mended since.


def sample_clips(dataset: Dataset, speaker: str | None) -> str:
    """Return the size and checksum of some usable clips, of one speaker or of all."""
    query = f"SELECT audio_file, size FROM clips WHERE {USABLE} AND audio_hash IS NOT NULL AND ? IN ('', speaker)"
    with dataset.index() as index:
        clips = index.execute(f"{query} ORDER BY audio_hash LIMIT ?", [speaker or "", _NUM_SAMPLED]).fetchall()
    return " ".join(filter(None, (_key(dataset, *clip) for clip in clips)))


def speakers_of_sample(dataset: Dataset, sample: str) -> Counter[str]:
    """Count who speaks the sampled clips in a dataset. It is empty if that is not the dataset of the sample."""
    wanted = set(sample.split())
    missing = set(wanted)
    sizes = [key.partition(":")[0] for key in wanted]
    query = f"SELECT audio_file, size, speaker FROM clips WHERE size IN ({', '.join('?' * len(sizes))})"
    speakers: Counter[str] = Counter()
    with dataset.index() as index:
        for audio_file, size, speaker in index.execute(f"{query} ORDER BY audio_hash LIMIT {_MAX_CANDIDATES}", sizes):
            if not missing:
                break
            if (key := _key(dataset, audio_file, size)) in missing:
                missing.remove(key)
                speakers[speaker] += 1
    return speakers if speakers.total() >= _MIN_FOUND * len(wanted) else Counter()


def _key(dataset: Dataset, audio_file: str, size: int) -> str:
    with suppress(OSError):
        return f"{size}:{file_checksum(dataset.root / audio_file)[:8]}"
    return ""
