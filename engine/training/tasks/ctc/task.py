"""The `ctc` task: a recogniser trained on the cached outputs of a frozen encoder."""

import functools
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.features import SETTINGS, Feature
from engine.corpus.loading.batches import Batch, Padded, batch_to_device
from engine.corpus.loading.sampler import Item
from engine.errors import SwaraError
from engine.recognition.ctc import MEL, CtcNetwork, count_frames, decode_greedily, encode, encoder_width, frames_needed
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.storage.atomic import write_bytes
from engine.text.languages.registry import get_language
from engine.training.data import LETTERS, open_features, spell_clips
from engine.training.runs.origin import check_same_model
from engine.training.task import Objective, ParameterGroup, Phase, Setup, Task

_MIN_CLIPS_TO_HOLD_OUT = 20
_NUM_SHOWN = 8
_FEATURE = "heard"  # The name under which the encoder's outputs are cached.
_WHISPER_FRAME_S = 0.02


class CtcBatch(NamedTuple):
    features: Padded
    labels: Tensor  # The clips' symbols end to end, numbered from 1. The blank is 0.
    texts: list[str]
    languages: list[str]


def encoder_feature(encoder: str, progress: Progress = ignore_progress) -> Feature:
    """Return the frozen encoder's output, as a feature that can be cached."""
    width = encoder_width(encoder, progress)
    return Feature(_FEATURE, encoder, width, functools.partial(encode, encoder), is_light=encoder == MEL)


def _ctc_batch(symbols: str, batch: Batch, texts: list[str]) -> CtcBatch:
    labels = torch.tensor([1 + symbols.index(letter) for text in texts for letter in text])
    return CtcBatch(batch.features[_FEATURE], labels, texts, batch.languages)


class CtcObjective(Objective):
    def __init__(self, network: CtcNetwork) -> None:
        super().__init__()
        self.network = network

    def scores(self, batch: CtcBatch) -> Tensor:
        """Return the log probability of the blank and of each symbol: [batch, frames, 1 + symbols]."""
        return self.network(*batch_to_device(batch.features, next(self.network.parameters()).device))

    def sizes(self, batch: CtcBatch) -> dict[str, float]:
        return {"ctc": len(batch.labels)}

    def forward(self, batch: CtcBatch, step: int) -> dict[str, Tensor]:
        scores = self.scores(batch).transpose(0, 1)
        if scores.device.type == "mps":  # It has no CTC loss.
            scores = scores.cpu()
        labels = batch_to_device(batch.labels, scores.device)
        num_frames = batch.features.mask.sum(dim=1)
        num_labels = torch.tensor([len(text) for text in batch.texts])
        return {"ctc": functional.ctc_loss(scores, labels, num_frames, num_labels, reduction="sum")}


class CtcTask(Task):
    """Trains a small network to write the letters of each clip."""

    previews_in_background = True

    def __init__(self, setup: Setup) -> None:
        options = setup.config.task_options()
        origin = setup.origin
        self.encoder = options.encoder
        feature = encoder_feature(self.encoder, setup.progress)
        sizes = {"input_width": feature.width, "width": options.width, "depth": options.depth}
        if origin:
            check_same_model(origin["sizes"] | {"encoder": origin["encoder"]}, sizes | {"encoder": self.encoder})
        self.reader, selection = open_features(setup.config, [feature], progress_span(setup.progress, 0.0, 0.9))
        ids = {*selection.train["id"].tolist(), *selection.validation["id"].tolist()}
        spelled = spell_clips(self.reader, ids, LETTERS, progress_span(setup.progress, 0.9, 1.0))
        self.letters = {clip_id: letters for clip_id, (_, letters) in spelled.items()}
        self._choose_clips(selection.train, selection.validation, setup)

        known_symbols = origin["symbols"] if origin else ""
        new_symbols = sorted(set("".join(self.letters.values())) - set(known_symbols))
        self.symbols = known_symbols + "".join(new_symbols)
        languages = {language for language, _ in spelled.values()}
        if origin:
            languages.update(origin["languages"])
            if new_symbols:
                setup.say(f"The vocabulary grows by these symbols: {' '.join(new_symbols)}")
        self.model = {"encoder": self.encoder, "sizes": sizes, "symbols": self.symbols, "languages": sorted(languages)}

        torch.manual_seed(setup.config.seed)
        self.network = CtcNetwork(len(self.symbols), **sizes, dropout=options.dropout).to(setup.device)
        self.objective = CtcObjective(self.network)
        self.phases = [Phase("ctc", self.objective, [ParameterGroup(list(self.network.parameters()))])]
        self._transcriptions: list[tuple[str, str]] = []  # Of the last validation: what was said, and what was written.

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[CtcBatch]:
        convert = functools.partial(_ctc_batch, self.symbols)
        return self.reader.load(map(_as_own_references, batches), num_workers, convert, self.letters)

    def audio_s(self, batch: CtcBatch) -> float:
        frame_s = 2 * SETTINGS.hop / SAMPLE_RATE if self.encoder == MEL else _WHISPER_FRAME_S
        return float(batch.features.mask.sum()) * frame_s

    @torch.no_grad()
    def measure(self, batches: Sequence[CtcBatch]) -> dict[str, float]:
        """Return the character error rate, and keep the transcriptions for the next preview."""
        self._transcriptions = []
        num_errors = 0
        num_characters = 0
        for batch in batches:
            scores = self.objective.scores(batch).cpu()
            for index, language in enumerate(batch.languages):
                decoded = decode_greedily(scores[index, batch.features.mask[index]], self.symbols)
                reference = unicodedata.normalize("NFC", batch.texts[index])
                hypothesis = unicodedata.normalize("NFC", decoded)
                self._transcriptions.append((reference, hypothesis))
                if get_language(language).recognition.has_loose_spacing:
                    reference = reference.replace(" ", "")
                    hypothesis = hypothesis.replace(" ", "")
                num_errors += Levenshtein.distance(reference, hypothesis)
                num_characters += len(reference)
        return {"cer": num_errors / num_characters}

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        return {name: value.clone() for name, value in self.network.state_dict().items()}

    @torch.no_grad()
    def start_from(self, exported: dict[str, Tensor]) -> None:
        """Take the weights of another run. The outputs for new symbols keep their fresh values."""
        own = self.network.state_dict()
        for name, value in exported.items():
            own[name][: len(value)] = value

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        stride = max(1, len(self._transcriptions) // _NUM_SHOWN)
        shown = self._transcriptions[::stride][:_NUM_SHOWN]
        text = "".join(f"Said:  {reference}\nHeard: {hypothesis}\n\n" for reference, hypothesis in shown)
        write_bytes(folder / "transcripts.txt", text.encode())

    def _choose_clips(self, train: np.ndarray, held_out: np.ndarray, setup: Setup) -> None:
        """Keep the clips that can be learned from. If they are few, all are trained on and validated on."""
        self.train_clips = self._long_enough(train, setup)
        self.held_out_clips = self._long_enough(held_out, setup)
        clips = np.concatenate([self.train_clips, self.held_out_clips])
        if not len(clips):
            raise SwaraError("Every transcript is too long for its clip. Check the dataset.")
        if len(clips) < _MIN_CLIPS_TO_HOLD_OUT or not len(self.held_out_clips) or not len(self.train_clips):
            self.train_clips = clips
            self.held_out_clips = clips[:200]
            setup.say("These are too few clips to hold any out, so errors are measured on those that are trained on.")

    def _long_enough(self, clips: np.ndarray, setup: Setup) -> np.ndarray:
        """Return the clips that have frames enough for their letters, and name each of the others."""
        needed = np.array([frames_needed(self.letters[clip_id]) for clip_id in clips["id"].tolist()])
        available = count_frames(self.encoder, clips["frames"])
        fits = (needed > 0) & (needed <= available)
        for index in np.flatnonzero(~fits):
            name = self.reader.about(int(clips["id"][index])).name
            if needed[index]:
                cause = f"its text needs {needed[index]} frames, and it has {available[index]}"
            else:
                cause = "its text has no letters"
            setup.say(f"{name} is left out: {cause}.")
        return clips[fits]


def _as_own_references(items: list[Item]) -> list[Item]:
    """Make each clip its own reference. A recogniser uses none, so no second clip need be read."""
    return [item._replace(reference_id=item.clip_id) for item in items]
