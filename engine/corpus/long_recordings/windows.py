"""Random windows of long recordings: a target, the context before it, and the target's text.

For training, windows are moved to segment boundaries (spans), and each has its context as its reference.
"""

import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset as TorchDataset

from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.corpus.features import SETTINGS, Feature, num_frames
from engine.corpus.loading.batches import Batch, ClipInfo, Example, Reader, collate
from engine.corpus.loading.sampler import Batching, Item, Sampler
from engine.corpus.loading.selection import CLIP, GENDERS, MIN_S, Selection, hold_out
from engine.corpus.long_recordings.options import WindowOptions
from engine.corpus.long_recordings.recordings import Recordings, Segment
from engine.corpus.readers.rows import UNNAMED_SPEAKER
from engine.errors import SwaraError

_SPAN = np.dtype([("recording", "i4"), ("start_s", "f8"), ("end_s", "f8")])


@dataclass(frozen=True, eq=False)
class Windows:
    """A batch of windows."""

    audio_files: list[str]
    starts: list[int]  # Of each target, in samples.
    samples: Tensor  # [batch, context + target], with the context first. Padding is zero.
    mask: Tensor  # True on real samples.
    texts: list[str]
    tokens: Tensor  # [batch, tokens]: a code point for each character, padded with 0
    stages_s: dict[str, float]  # What making it took.


class WindowReader(TorchDataset[Windows]):
    """Reads windows. A recording has a slot for each target's length, and a target starts anywhere in its slot.

    The sampler deals slots out as it does clips, so that ranks and workers never repeat each other.
    """

    def __init__(self, recordings: Recordings, options: WindowOptions, sample_rate: int = SAMPLE_RATE) -> None:
        self.recordings = recordings
        self.options = options
        self.sample_rate = sample_rate
        self.target_samples = round(options.target_s * sample_rate)
        self.context_samples = round(options.context_s * sample_rate)
        with recordings.index() as index:
            durations_s = np.array([row[0] for row in index.execute("SELECT duration_s FROM recordings ORDER BY id")])
        num_slots = np.maximum(1, durations_s // options.target_s).astype(int)
        self._first_slots = np.concatenate([[0], num_slots.cumsum()])

    def batches(self, batching: Batching) -> Iterator[list[Item]]:
        """Yield batches of slots for ever."""
        slots = np.zeros(self._first_slots[-1], CLIP)
        slots["id"] = np.arange(len(slots))
        slots["frames"] = 1
        return (items for _, items in Sampler(slots, batching).batches())

    def __getitem__(self, items: Sequence[Item]) -> Windows:
        started = time.perf_counter()
        reading_s = 0.0
        samples = torch.zeros(len(items), self.context_samples + self.target_samples)
        mask = torch.zeros_like(samples, dtype=torch.bool)
        files = []
        starts = []
        texts = []
        for row, item in enumerate(items):
            recording, start = self._locate(item)
            random = np.random.default_rng(item.seed)
            has_context = random.random() < self.options.context_share and start >= self.context_samples
            has_text = random.random() >= self.options.text_dropout
            before = self.context_samples if has_context else 0

            read_started = time.perf_counter()
            count = before + self.target_samples
            window = self.recordings.read(recording["audio_file"], start - before, count, self.sample_rate)
            reading_s += time.perf_counter() - read_started

            first = self.context_samples - before
            samples[row, first : first + len(window)] = torch.from_numpy(window)
            mask[row, first : first + len(window)] = True
            files.append(recording["audio_file"])
            starts.append(start)
            texts.append(self._text(recording, start) if has_text else "")
        tokens = [torch.tensor(list(map(ord, text[: self.options.max_tokens])), dtype=torch.long) for text in texts]
        stages_s = {"seeking and decoding": reading_s, "text and batching": time.perf_counter() - started - reading_s}
        return Windows(files, starts, samples, mask, texts, pad_sequence(tokens, batch_first=True), stages_s)

    def _locate(self, item: Item) -> tuple[sqlite3.Row, int]:
        """Return the recording that a slot is in, and the sample where its target starts."""
        number = int(self._first_slots.searchsorted(item.clip_id, "right"))
        recording = self.recordings.recording(number)
        first_slot, end_slot = self._first_slots[number - 1 : number + 1].tolist()
        latest_start = max(0, int(recording["duration_s"] * self.sample_rate) - self.target_samples)
        return recording, int(latest_start * (item.clip_id - first_slot + item.offset) / (end_slot - first_slot))

    def _text(self, recording: sqlite3.Row, start: int) -> str:
        """Join the tags and the segments inside a target. A text that is too long loses whole segments from its end."""
        start_s = start / self.sample_rate
        end_s = (start + self.target_samples) / self.sample_rate
        parts = [segment.text for segment in self.recordings.segments(recording["id"], start_s, end_s)]
        if recording["tags"]:
            parts.insert(0, f"[{recording['tags']}]")
        while len(parts) > 1 and len(" ".join(parts)) > self.options.max_tokens:
            parts.pop()
        return " ".join(parts)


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
                for start_s, end_s in _spans_of(segments, max_s):
                    draw = zlib.crc32(f"{row['size']} {start_s}".encode()) / 2**32
                    frames = num_frames(to_samples(end_s - start_s))
                    clips.append((len(spans), draw, frames, speaker_number, language_number, gender))
                    spans.append((row["id"], start_s, end_s))
        self.spans = np.array(spans, _SPAN)
        self._clips = np.array(clips, CLIP)
        self._languages = {number: name for (kind, name), number in numbers.items() if kind == "language"}
        self._speakers = {number: name for (kind, name), number in numbers.items() if kind == "speaker"}

    def select(self) -> Selection:
        """Split the spans into training and validation. One that overlaps a held-out span is not trained on."""
        selection = hold_out(self._clips, +self._left_out, "The list of recordings")  # The + drops counts of 0.
        spans = self.spans[selection.train["id"]]
        overlaps = np.zeros(len(spans), bool)
        for recording, start_s, end_s in self.spans[selection.validation["id"]].tolist():
            overlaps |= (spans["recording"] == recording) & (spans["start_s"] < end_s) & (spans["end_s"] > start_s)
        if overlaps.all():
            raise SwaraError("The recordings are too short to hold a window out. Add more, or lower max_clip_s.")
        return Selection(
            selection.train[~overlaps], selection.validation, selection.left_out, self._languages, self._speakers
        )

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

    def _context(self, item: Item) -> dict[str, np.ndarray] | None:
        """Return the features of some speech before a span. A recording's first span has none.

        It starts where a segment does, so that it holds speech.
        """
        number, start_s, _ = self.spans[item.clip_id].tolist()
        before = self.recordings.segments(number, start_s - WindowOptions.context_s, start_s)
        starts_s = [segment.start_s for segment in before if start_s - segment.start_s >= 1]
        if not starts_s:
            return None
        at_s = starts_s[item.seed % len(starts_s)]
        length_s = item.reference_frames * SETTINGS.hop / SAMPLE_RATE
        samples = self._read(number, at_s, min(start_s, at_s + length_s))
        return {feature.name: feature.of(samples) for feature in self.features}

    def _read(self, number: int, start_s: float, end_s: float) -> Samples:
        audio_file = self.recordings.recording(number)["audio_file"]
        count = to_samples(end_s - start_s)
        samples = self.recordings.read(audio_file, to_samples(start_s), count)
        if count - len(samples) > MIN_S * SAMPLE_RATE:
            raise SwaraError(f"{audio_file} ends before {end_s:.1f} s, where its text does. It may be cut short.")
        return np.pad(samples, (0, count - len(samples)))


def _spans_of(segments: list[Segment], max_s: float) -> Iterator[tuple[float, float]]:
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
