"""Long recordings as a training set: windows moved to segment boundaries, each with its context as its reference."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.corpus.loading.batches import REFERENCE_S, Batch, ClipInfo, Example, Reader, collate
from engine.corpus.loading.features import Feature, num_frames
from engine.corpus.loading.sampler import Item
from engine.corpus.loading.selection import CLIP, GENDERS, MIN_S, Selection, hold_out
from engine.corpus.long_recordings.manifest import Segment
from engine.corpus.long_recordings.options import WindowOptions
from engine.corpus.long_recordings.recordings import Recordings
from engine.corpus.readers.rows import UNNAMED_SPEAKER
from engine.errors import SwaraError

_SPAN = np.dtype([("recording", "i4"), ("start_s", "f8"), ("end_s", "f8")])


class SpanReader(Reader):
    """Reads spans of long recordings, and computes their features as it does. A span's id is its place in `spans`."""

    def __init__(self, recordings: Recordings, features: Sequence[Feature], max_s: float, speaker: str = "") -> None:
        self.recordings = recordings
        self.features = tuple(features)
        self.folder = recordings.folder
        self._left_out = Counter({"bad row or missing file": len(recordings.left_out())})
        spans: list[tuple[int, float, float]] = []
        clips = []
        numbers: dict[tuple[str, str], int] = {}  # Of speakers and languages.
        with recordings.index() as index:
            for row in index.execute("SELECT * FROM recordings WHERE ? IN ('', speaker) ORDER BY id", [speaker]):
                segments = recordings.segments(row["id"])
                self._left_out[f"longer than {max_s:g} s"] += sum(end - start > max_s for start, end, _ in segments)
                name = row["audio_file"] if row["speaker"] == UNNAMED_SPEAKER else row["speaker"]
                speaker_number = numbers.setdefault(("speaker", name), len(numbers))
                language_number = numbers.setdefault(("language", row["language"]), len(numbers))
                gender = GENDERS.index(row["gender"])
                for start_s, end_s in _windows(segments, max_s):
                    draw = zlib.crc32(f"{row['size']} {start_s}".encode()) / 2**32
                    frames = num_frames(to_samples(end_s - start_s))
                    clips.append((len(spans), draw, frames, speaker_number, language_number, gender))
                    spans.append((row["id"], start_s, end_s))
        self.spans = np.array(spans, _SPAN)
        self._clips = np.array(clips, CLIP)
        self._languages = {number: name for (kind, name), number in numbers.items() if kind == "language"}

    def select(self) -> Selection:
        """Split the spans into training and validation. One that overlaps a held-out span is not trained on."""
        selection = hold_out(self._clips, +self._left_out, "The list of recordings")  # The + drops counts of 0.
        spans = self.spans[selection.train["id"]]
        overlaps = np.zeros(len(spans), bool)
        for recording, start_s, end_s in self.spans[selection.validation["id"]].tolist():
            overlaps |= (spans["recording"] == recording) & (spans["start_s"] < end_s) & (spans["end_s"] > start_s)
        if overlaps.all():
            raise SwaraError("The recordings are too short to hold a window out. Add more, or lower max_clip_s.")
        return Selection(selection.train[~overlaps], selection.validation, selection.left_out, self._languages)

    def texts(self) -> Iterator[tuple[int, str, str]]:
        for clip_id in range(len(self.spans)):
            info = self.about(clip_id)
            yield clip_id, info.text, info.language

    def about(self, clip_id: int) -> ClipInfo:
        number, start_s, end_s = self.spans[clip_id].tolist()
        row = self.recordings.recording(number)
        name = f"{row['audio_file']} at {start_s:.1f} s"
        text = " ".join(segment.text for segment in self.recordings.segments(number, start_s, end_s))
        return ClipInfo(name, text, row["speaker"], row["language"], row["gender"])

    def samples(self, clip_id: int) -> Samples:
        return self._read(*self.spans[clip_id].tolist())

    def __getitem__(self, items: Sequence[Item]) -> Batch:
        examples = []
        for item in items:
            samples = self.samples(item.clip_id)
            features = {feature.name: feature.of(samples) for feature in self.features}
            examples.append(Example(item, self.about(item.clip_id), features, self._context(item)))
        return collate(examples)

    def _context(self, item: Item) -> np.ndarray | None:
        """Return the first feature of some speech before a span. A recording's first span has none.

        It starts where a segment does, so that it holds speech.
        """
        number, start_s, _ = self.spans[item.clip_id].tolist()
        before = self.recordings.segments(number, start_s - WindowOptions.context_s, start_s)
        starts_s = [segment.start_s for segment in before if start_s - segment.start_s >= 1]
        if not starts_s:
            return None
        at_s = starts_s[item.seed % len(starts_s)]
        return self.features[0].of(self._read(number, at_s, min(start_s, at_s + 2 * REFERENCE_S)))

    def _read(self, number: int, start_s: float, end_s: float) -> Samples:
        audio_file = self.recordings.recording(number)["audio_file"]
        count = to_samples(end_s - start_s)
        samples = self.recordings.read(audio_file, to_samples(start_s), count)
        if count - len(samples) > MIN_S * SAMPLE_RATE:
            raise SwaraError(f"{audio_file} ends before {end_s:.1f} s, where its text does. It may be cut short.")
        return np.pad(samples, (0, count - len(samples)))


def _windows(segments: list[Segment], max_s: float) -> Iterator[tuple[float, float]]:
    """Yield runs of whole segments that last up to `max_s`.

    Each starts at least half a window after the last, unless that would pass over a segment.
    """
    next_s = 0.0
    covered_s = 0.0
    for first, (start_s, end_s, _) in enumerate(segments):
        if end_s - start_s > max_s or (start_s < next_s and end_s <= covered_s):
            continue
        for following in range(first + 1, len(segments)):
            if segments[following].end_s - start_s > max_s:
                break
            end_s = max(end_s, segments[following].end_s)
        if end_s > covered_s and end_s - start_s >= MIN_S:
            yield start_s, end_s
            next_s = start_s + max_s / 2
            covered_s = end_s
