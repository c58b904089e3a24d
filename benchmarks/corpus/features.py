"""Our features against librosa's mel and pYIN, in speed and pitch: `python -m benchmarks.corpus.features DATASET`."""

import argparse
import os
import tempfile
from pathlib import Path

import librosa
import numpy as np

from benchmarks.timing import timed
from engine.audio.analysis.pitch import MAX_HZ, MIN_HZ
from engine.audio.spec import SAMPLE_RATE
from engine.corpus.features import ACOUSTIC, SETTINGS
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.feature_cache import FeatureCache
from engine.corpus.queries import kept_clips


def with_librosa(path: Path) -> np.ndarray:
    """Return pYIN's pitch, which is NaN where it finds none."""
    samples, _ = librosa.load(path, sr=SAMPLE_RATE)
    hop = SETTINGS.hop
    librosa.feature.melspectrogram(y=samples, sr=SAMPLE_RATE, n_fft=SETTINGS.fft_size, hop_length=hop, n_mels=80)
    return librosa.pyin(samples, fmin=MIN_HZ, fmax=MAX_HZ, sr=SAMPLE_RATE, hop_length=hop)[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--every", type=int, default=1, help="use every n-th clip, since pYIN is slow")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SWARA_HOME"] = scratch
        dataset = open_dataset(arguments.dataset)
        clips = list(kept_clips(dataset))[:: arguments.every]
        cache = FeatureCache(dataset, ACOUSTIC)
        with_librosa(dataset.root / clips[0]["audio_file"])  # Compiles pYIN.
        ours_s, _ = timed(cache.fill, [clip["id"] for clip in clips])
        theirs_s, theirs = timed(lambda: [with_librosa(dataset.root / clip["audio_file"]) for clip in clips])
        ratios = []
        for clip, pyin in zip(clips, theirs, strict=True):
            hz, voiced = cache.read([clip["audio_hash"]])[0]["pitch"][: len(pyin)].T
            pyin_hz = pyin[: len(hz)]
            both_voiced = (voiced == 1) & np.isfinite(pyin_hz)
            ratios.append((hz / pyin_hz)[both_voiced])
    errors = np.abs(np.concatenate(ratios) - 1)
    print(f"{len(clips)} clips, {sum(clip['duration_s'] for clip in clips):.0f} s of audio")
    print(f"ours {ours_s:.1f} s, librosa {theirs_s:.1f} s: {theirs_s / ours_s:.1f} times faster")
    print(f"pitch within 20% of pYIN's on {np.mean(errors <= 0.2):.2%} of {len(errors):,} frames that both call voiced")


if __name__ == "__main__":
    main()
