"""The cost of a window by seeking, and of 200,000 labels: `python -m benchmarks.corpus.corpora RECORDING`."""

import argparse
import itertools
import json
import os
import statistics
import tempfile
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil

from benchmarks.timing import timed
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE
from engine.corpus.long_recordings.recordings import open_recordings
from engine.corpus.readers.labels import Labels, index_labels

_RATE = 48_000
_WINDOW = 60 * SAMPLE_RATE  # A target and its context.
_NUM_LABELS = 200_000


def time_seeking(recording: Path, folder: Path) -> None:
    minute = np.resize(decode(recording, _RATE).samples, 60 * _RATE)
    for suffix, minutes in itertools.product(("opus", "flac", "mp3"), (10, 30)):
        path = folder / f"{minutes}.{suffix}"
        write_audio(path, [minute] * minutes, _RATE)
        manifest = folder / f"{path.name}.jsonl"
        manifest.write_text(json.dumps({"local_filepath": path.name}))
        recordings = open_recordings(str(manifest))
        whole_s, whole = timed(decode, path)
        starts = np.linspace(0, len(whole.samples) - _WINDOW, 7).astype(int).tolist()
        times_s = []
        error = 0.0
        for start in starts:
            seconds, window = timed(recordings.read, path.name, start, _WINDOW)
            times_s.append(seconds)
            error = max(error, np.abs(window - whole.samples[start : start + _WINDOW]).max())
        window_s = statistics.median(times_s)
        print(f"{path.name}: {window_s * 1000:.0f} ms, {whole_s / window_s:.1f} times faster, error {error:.1e}")


def _audio_path(number: int) -> str:
    return f"a/C{number // 100:05}/U{number % 100:05}.wav"


def look_up_all(index: Path) -> tuple[int, float]:
    """Return how many labels are found, and the megabytes that finding them adds."""
    before = psutil.Process().memory_info().rss
    labels = Labels(index)
    found = sum(labels.text_of(_audio_path(7919 * n % _NUM_LABELS)) is not None for n in range(_NUM_LABELS))
    return found, (psutil.Process().memory_info().rss - before) / 1e6


def time_labels(folder: Path) -> None:
    with zipfile.ZipFile(folder / "labels.zip", "w") as archive:
        for number in range(_NUM_LABELS):
            label = {
                "01_dataset": {"3_src_path": _audio_path(number)},
                "06_transcription": {"1_text": "안녕하세요 " * 8},
            }
            archive.writestr(f"{number}.json", json.dumps(label))
    seconds, labels = timed(index_labels, [folder / "labels.zip"], folder / "labels.sqlite")
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        found, added_mb = fresh.submit(look_up_all, folder / "labels.sqlite").result()
    print(f"{len(labels):,} labels indexed in {seconds:.1f} s. Finding {found:,} adds {added_mb:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    recording = parser.parse_args().recording
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SWARA_HOME"] = folder
        time_seeking(recording, Path(folder))
        time_labels(Path(folder))


if __name__ == "__main__":
    main()
