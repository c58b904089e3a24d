"""Random windows of long recordings: a target, the context before it, and the target's text."""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset as TorchDataset

from engine.audio.spec import SAMPLE_RATE
from engine.corpus.loading.batches import load_batches
from engine.corpus.loading.sampler import Batching, Item, Position, Sampler
from engine.corpus.loading.selection import CLIP
from engine.corpus.long_recordings.options import WindowOptions
from engine.corpus.long_recordings.recordings import Recordings


@dataclass(frozen=True, eq=False)
class Windows:
    """A batch of windows."""

    audio_files: list[str]
    starts: list[int]  # Of each target, in samples.
    samples: Tensor  # [batch, context + target], with the context first. Padding is zero.
    mask: Tensor  # True on real samples.
    texts: list[str]
    tokens: Tensor  # [batch, tokens], padded with 0
    stages_s: dict[str, float]  # What making it took.


def code_points(text: str) -> list[int]:
    """Encode a text as one token for each character."""
    return list(map(ord, text))


class WindowReader(TorchDataset[Windows]):
    """Reads windows. A recording has a slot for each target's length, and a target starts anywhere in its slot.

    The sampler deals slots out as it does clips, so that ranks and workers never repeat each other.
    """

    def __init__(
        self,
        recordings: Recordings,
        options: WindowOptions,
        sample_rate: int = SAMPLE_RATE,
        encode: Callable[[str], Sequence[int]] = code_points,
    ) -> None:
        self.recordings = recordings
        self.options = options
        self.sample_rate = sample_rate
        self.encode = encode
        self.target_samples = round(options.target_s * sample_rate)
        self.context_samples = round(options.context_s * sample_rate)
        with recordings.index() as index:
            durations_s = np.array([row[0] for row in index.execute("SELECT duration_s FROM recordings ORDER BY id")])
        num_slots = np.maximum(1, durations_s // options.target_s).astype(int)
        self._first_slots = np.concatenate([[0], num_slots.cumsum()])

    def batches(self, batching: Batching, start: Position = Position()) -> Iterator[list[Item]]:  # noqa: B008
        """Yield batches of slots for ever."""
        slots = np.zeros(self._first_slots[-1], CLIP)
        slots["id"] = np.arange(len(slots))
        slots["frames"] = 1
        return (items for _, items in Sampler(slots, batching).batches(start))

    def load(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[Windows]:
        """Read the batches in order, in so many worker processes."""
        return load_batches(self, batches, num_workers)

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
        tokens = [torch.tensor(self.encode(text)[: self.options.max_tokens], dtype=torch.long) for text in texts]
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
        while len(parts) > 1 and len(self.encode(" ".join(parts))) > self.options.max_tokens:
            parts.pop()
        return " ".join(parts)
