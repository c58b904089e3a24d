"""Random windows of long recordings: a target, the context before it, and the target's text."""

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
    audio_files: list[str]
    starts: list[int]  # Of each target, in samples.
    samples: Tensor  # [batch, context + target], with the context first. Padding is zero.
    mask: Tensor  # True on real samples.
    texts: list[str]
    tokens: Tensor  # [batch, tokens], padded with 0
    stages_s: dict[str, float]  # What making it took.


def code_points(text: str) -> list[int]:
    return list(map(ord, text))


class WindowReader(TorchDataset[Windows]):
    """A recording has a slot for each target's length, and a target starts anywhere in its slot.

    The sampler deals slots out as it does clips, so that ranks and workers never repeat each other.
    """

    def __init__(
        self,
        recordings: Recordings,
        options: WindowOptions,
        sample_rate: int = SAMPLE_RATE,
        encode: Callable[[str], Sequence[int]] = code_points,
    ) -> None:
        self.recordings, self.options, self.sample_rate, self.encode = recordings, options, sample_rate, encode
        self.target, self.context = round(options.target_s * sample_rate), round(options.context_s * sample_rate)
        with recordings.index() as index:
            durations_s = np.array([row[0] for row in index.execute("SELECT duration_s FROM recordings ORDER BY id")])
        self._first_slots = np.r_[0, np.maximum(1, durations_s // options.target_s).astype(int).cumsum()]

    def batches(self, batching: Batching, start: Position = Position()) -> Iterator[list[Item]]:  # noqa: B008
        slots = np.zeros(self._first_slots[-1], CLIP)
        slots["id"], slots["frames"] = np.arange(len(slots)), 1
        return (items for _, items in Sampler(slots, batching).batches(start))

    def load(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[Windows]:
        return load_batches(self, batches, num_workers)

    def __getitem__(self, items: Sequence[Item]) -> Windows:
        started, reading_s = time.perf_counter(), 0.0
        samples = torch.zeros(len(items), self.context + self.target)
        mask, files, starts, texts = torch.zeros_like(samples, dtype=torch.bool), [], [], []
        for row, item in enumerate(items):
            number = int(self._first_slots.searchsorted(item.clip_id, "right"))
            recording, random = self.recordings.recording(number), np.random.default_rng(item.seed)
            first, end = self._first_slots[number - 1 : number + 1].tolist()
            room = max(0, int(recording["duration_s"] * self.sample_rate) - self.target)
            start = int(room * (item.clip_id - first + item.place) / (end - first))
            before = self.context * (random.random() < self.options.context_share and start >= self.context)

            reading_s -= time.perf_counter()
            read = self.recordings.read(recording["audio_file"], start - before, before + self.target, self.sample_rate)
            reading_s += time.perf_counter()
            place = slice(self.context - before, self.context - before + len(read))
            samples[row, place], mask[row, place] = torch.from_numpy(read), True
            files.append(recording["audio_file"])
            starts.append(start)
            texts.append(
                "" if random.random() < self.options.text_dropout else self._text(number, recording["tags"], start)
            )
        tokens = [torch.tensor(self.encode(text)[: self.options.max_tokens], dtype=torch.long) for text in texts]
        stages_s = {"seeking and decoding": reading_s, "text and batching": time.perf_counter() - started - reading_s}
        return Windows(files, starts, samples, mask, texts, pad_sequence(tokens, batch_first=True), stages_s)

    def _text(self, number: int, tags: str, start: int) -> str:
        """A text that is too long loses whole segments from its end."""
        inside = self.recordings.segments(number, start / self.sample_rate, (start + self.target) / self.sample_rate)
        parts = [f"[{tags}]"] * bool(tags) + [text for _, _, text in inside]
        while len(parts) > 1 and len(self.encode(" ".join(parts))) > self.options.max_tokens:
            parts.pop()
        return " ".join(parts)
