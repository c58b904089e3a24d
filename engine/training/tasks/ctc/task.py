"""The `ctc` task: a recogniser trained on the cached outputs of a frozen encoder."""

import functools
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.loading.batches import Padded
from engine.corpus.loading.features import SETTINGS, Feature
from engine.corpus.loading.sampler import Item
from engine.errors import SwaraError
from engine.recognition.ctc import CtcNetwork, decode_greedily, frames_needed
from engine.recognition.encoders import MEL, count_frames, encode, encoder_width
from engine.runtime.progress import progress_span
from engine.storage.atomic import write_bytes
from engine.training.data import open_features
from engine.training.runs.origin import check_same_model
from engine.training.task import Group, Objective, Phase, Setup, Task
from engine.training.tasks.spelling import LETTERS, spell_clips

_MIN_CLIPS_TO_HOLD_OUT = 20
_NUM_SHOWN = 8


@dataclass(frozen=True, eq=False)
class CtcBatch:
    features: Padded
    labels: list[Tensor]
    texts: list[str]
    languages: list[str]


class CtcObjective(Objective):
    def __init__(self, network: CtcNetwork) -> None:
        super().__init__()
        self.network = network

    def scores(self, batch: CtcBatch) -> Tensor:
        device = self.network.outlet.weight.device
        return self.network(batch.features.values.to(device), batch.features.mask.to(device))

    def sizes(self, batch: CtcBatch) -> dict[str, float]:
        return {"ctc": sum(map(len, batch.labels))}

    def forward(self, batch: CtcBatch, step: int) -> dict[str, Tensor]:
        scores, lengths = self.scores(batch).transpose(0, 1), torch.tensor(list(map(len, batch.labels)))
        scores = scores.cpu() if scores.device.type == "mps" else scores  # It has no CTC loss.
        labels = torch.cat(batch.labels).to(scores.device)
        return {"ctc": functional.ctc_loss(scores, labels, batch.features.mask.sum(dim=1), lengths, reduction="sum")}


class CtcTask(Task):
    def __init__(self, setup: Setup) -> None:
        options, origin = setup.config.task_options(), setup.origin
        sizes = {"input_width": encoder_width(options.encoder, setup.progress), "width": options.width}
        sizes["depth"], self.encoder = options.depth, options.encoder
        if origin:
            check_same_model(origin["sizes"] | {"encoder": origin["encoder"]}, sizes | {"encoder": self.encoder})
        feature = Feature("heard", self.encoder, sizes["input_width"], functools.partial(encode, self.encoder))
        self.reader, selection = open_features(setup.config, [feature], progress_span(setup.progress, 0.0, 0.9))
        ids = {*selection.train["id"].tolist(), *selection.validation["id"].tolist()}
        spelled = spell_clips(self.reader, ids, LETTERS, progress_span(setup.progress, 0.9, 1.0))
        self.letters = {clip_id: letters for clip_id, (_, letters) in spelled.items()}
        self._choose_clips(selection.train, selection.validation, setup)

        known = origin["symbols"] if origin else ""
        self.symbols = known + "".join(sorted(set().union(*self.letters.values()) - set(known)))
        if origin and self.symbols != known:
            setup.say(f"The vocabulary grows by these symbols: {' '.join(self.symbols[len(known) :])}")
        languages = sorted({language for language, _ in spelled.values()}.union(origin["languages"] if origin else ()))
        self.model = {"encoder": self.encoder, "sizes": sizes, "symbols": self.symbols, "languages": languages}
        torch.manual_seed(setup.config.seed)
        self.network = CtcNetwork(len(self.symbols), **sizes, dropout=options.dropout).to(setup.device)
        self.objective = CtcObjective(self.network)
        self.phases = [Phase("ctc", self.objective, [Group(list(self.network.parameters()))])]
        self._heard: list[tuple[str, str]] = []

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[CtcBatch]:
        numbers = {symbol: number for number, symbol in enumerate(self.symbols, 1)}
        alone = ([item._replace(reference_id=item.clip_id) for item in items] for items in batches)
        for batch in self.reader.load(alone, num_workers):
            texts = [self.letters[clip_id] for clip_id in batch.clip_ids]
            labels = [torch.tensor([numbers[letter] for letter in text]) for text in texts]
            yield CtcBatch(batch.features["heard"], labels, texts, batch.languages)

    def audio_s(self, batch: CtcBatch) -> float:
        return float(batch.features.mask.sum()) * (2 * SETTINGS.hop / SAMPLE_RATE if self.encoder == MEL else 0.02)

    @torch.no_grad()
    def measure(self, batches: Sequence[CtcBatch]) -> dict[str, float]:
        self._heard, errors, total = [], 0, 0
        for batch in batches:
            parts = zip(
                self.objective.scores(batch).cpu(), batch.features.mask, batch.texts, batch.languages, strict=True
            )
            for scores, mask, text, language in parts:
                pair = [unicodedata.normalize("NFC", x) for x in (text, decode_greedily(scores[mask], self.symbols))]
                self._heard.append((pair[0], pair[1]))
                truth, guess = (x.replace(" ", "") if language == "ko" else x for x in pair)  # Its spacing is loose.
                errors, total = errors + Levenshtein.distance(truth, guess), total + len(truth)
        return {"cer": errors / total}

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.network.state_dict().items()}

    @torch.no_grad()
    def start_from(self, exported: dict[str, Tensor]) -> None:
        own = self.network.state_dict()
        for name, value in exported.items():
            own[name][: len(value)] = value

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        shown = self._heard[:: max(1, len(self._heard) // _NUM_SHOWN)][:_NUM_SHOWN]
        write_bytes(folder / "transcripts.txt", "".join(f"Said:  {a}\nHeard: {b}\n\n" for a, b in shown).encode())

    def _choose_clips(self, train: np.ndarray, held_out: np.ndarray, setup: Setup) -> None:
        def fitting(clips: np.ndarray) -> np.ndarray:
            needed = np.array([frames_needed(self.letters[clip_id]) for clip_id in clips["id"].tolist()])
            available = count_frames(self.encoder, clips["frames"])
            fits = (needed > 0) & (needed <= available)
            for clip_id, need, have in zip(clips["id"][~fits], needed[~fits], available[~fits], strict=True):
                cause = f"its text needs {need} frames, and it has {have}" if need else "its text has no letters"
                setup.say(f"{self.reader.about(int(clip_id)).name} is left out: {cause}.")
            return clips[fits]

        self.train_clips, self.held_out_clips = fitting(train), fitting(held_out)
        every = np.concatenate([self.train_clips, self.held_out_clips])
        if not len(every):
            raise SwaraError("Every transcript is too long for its clip. Check the dataset.")
        if len(every) < _MIN_CLIPS_TO_HOLD_OUT or not len(self.held_out_clips) or not len(self.train_clips):
            self.train_clips, self.held_out_clips = every, every[:200]
            setup.say("These are too few clips to hold any out, so errors are measured on those that are trained on.")
