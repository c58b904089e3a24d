"""Long recordings as a training set: windows moved to segment boundaries, each with its context as its reference."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.corpus.loading.batches import REFERENCE_S, About, Batch, Reader, assemble
from engine.corpus.loading.features import Feature, num_frames
from engine.corpus.loading.sampler import Item
from engine.corpus.loading.selection import CLIP, MIN_S, Selection, hold_out
from engine.corpus.long_recordings.options import WindowOptions
from engine.corpus.long_recordings.recordings import Recordings, Segment
from engine.corpus.readers.rows import UNNAMED_SPEAKER
from engine.errors import SwaraError

_SPAN = np.dtype([("recording", "i4"), ("start_s", "f8"), ("end_s", "f8")])


class SpanReader(Reader):
    """Features are computed as they are read. A span's id is its place in `spans`."""

    def __init__(self, recordings: Recordings, features: Sequence[Feature], max_s: float, speaker: str = "") -> None:
        self.recordings, self.features, self.folder = recordings, tuple(features), recordings.folder
        spans, clips, numbers = list[tuple](), list[tuple](), dict[object, int]()
        self._left_out = Counter({"bad row or missing file": len(recordings.left_out())})
        with recordings.index() as index:
            for row in index.execute("SELECT * FROM recordings WHERE ? IN ('', speaker) ORDER BY id", [speaker]):
                segments = recordings.segments(row["id"])
                self._left_out[f"longer than {max_s:g} s"] += sum(end - start > max_s for start, end, _ in segments)
                who = row["speaker"] if row["speaker"] != UNNAMED_SPEAKER else row["audio_file"]
                group = [numbers.setdefault(key, len(numbers)) for key in (("speaker", who), row["language"])]
                for start_s, end_s in _windows(segments, max_s):
                    draw = zlib.crc32(f"{row['size']} {start_s}".encode()) / 2**32
                    frames, gender = num_frames(_length(start_s, end_s)), ("", "female", "male").index(row["gender"])
                    clips.append((len(spans), draw, frames, *group, gender))
                    spans.append((row["id"], start_s, end_s))
        self.spans, self._clips = np.array(spans, _SPAN), np.array(clips, CLIP)

    def select(self) -> Selection:
        """A window that overlaps a held-out one is not trained on."""
        selection = hold_out(self._clips, +self._left_out, "The list of recordings")
        spans, overlaps = self.spans[selection.train["id"]], np.zeros(len(selection.train), bool)
        for recording, start_s, end_s in self.spans[selection.validation["id"]].tolist():
            overlaps |= (spans["recording"] == recording) & (spans["start_s"] < end_s) & (spans["end_s"] > start_s)
        if overlaps.all():
            raise SwaraError("The recordings are too short to hold a window out. Add more, or lower max_clip_s.")
        return Selection(selection.train[~overlaps], selection.validation, selection.left_out)

    def texts(self) -> Iterator[tuple[int, str, str]]:
        for clip_id in range(len(self.spans)):
            about = self.about(clip_id)
            yield clip_id, about.text, about.language

    def about(self, clip_id: int) -> About:
        number, start_s, end_s = self.spans[clip_id].tolist()
        row, segments = self.recordings.recording(number), self.recordings.segments(number, start_s, end_s)
        name, text = f"{row['audio_file']} at {start_s:.1f} s", " ".join(text for _, _, text in segments)
        return About(name, text, row["speaker"], row["language"], row["gender"])

    def samples(self, clip_id: int) -> Samples:
        return self._read(*self.spans[clip_id].tolist())

    def __getitem__(self, items: Sequence[Item]) -> Batch:
        sounds = (self.samples(item.clip_id) for item in items)
        values = [{feature.name: feature.of(samples) for feature in self.features} for samples in sounds]
        return assemble(items, [self.about(item.clip_id) for item in items], values, list(map(self._context, items)))

    def _context(self, item: Item) -> np.ndarray | None:
        """It starts where a segment does, so that it holds speech. A recording's first window has none."""
        number, start_s, _ = self.spans[item.clip_id].tolist()
        before = self.recordings.segments(number, start_s - WindowOptions.context_s, start_s)
        if not (starts_s := [at_s for at_s, _, _ in before if start_s - at_s >= 1]):
            return None
        at_s = starts_s[item.seed % len(starts_s)]
        return self.features[0].of(self._read(number, at_s, min(start_s, at_s + 2 * REFERENCE_S)))

    def _read(self, number: int, start_s: float, end_s: float) -> Samples:
        audio_file, count = self.recordings.recording(number)["audio_file"], _length(start_s, end_s)
        samples = self.recordings.read(audio_file, to_samples(start_s), count)
        if count - len(samples) > MIN_S * SAMPLE_RATE:
            raise SwaraError(f"{audio_file} ends before {end_s:.1f} s, where its text does. It may be cut short.")
        return np.pad(samples, (0, count - len(samples)))


def _length(start_s: float, end_s: float) -> int:
    return to_samples(end_s - start_s)


def _windows(segments: list[Segment], max_s: float) -> Iterator[tuple[float, float]]:
    """Each starts at least half a window after the last, unless that would pass over a segment."""
    next_s, covered_s = 0.0, 0.0
    for first, (start_s, end_s, _) in enumerate(segments):
        if end_s - start_s > max_s or (start_s < next_s and end_s <= covered_s):
            continue
        for following in range(first + 1, len(segments)):
            if segments[following][1] - start_s > max_s:
                break
            end_s = max(end_s, segments[following][1])
        if end_s > covered_s and end_s - start_s >= MIN_S:
            yield start_s, end_s
            next_s, covered_s = start_s + max_s / 2, end_s
