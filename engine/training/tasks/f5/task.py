"""The `f5` task: fine-tunes an F5-TTS checkpoint on a corpus, whole or with LoRA."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from engine.audio.spec import SAMPLE_RATE
from engine.checkpoints.checkpoint import Checkpoint
from engine.corpus.features import ENERGY, SETTINGS, VOCOS_MEL
from engine.corpus.loading.batches import Batch
from engine.corpus.loading.sampler import Item
from engine.errors import SwaraError
from engine.models.f5.lora import add_lora, merged
from engine.models.f5.network import F5Network
from engine.models.f5.sizes import F5Sizes
from engine.models.f5.vocabulary import Vocabulary
from engine.models.f5.weights import PREFIX
from engine.models.vocoder import with_prefix
from engine.models.vocos import VOCOS_PREFIX
from engine.runtime.progress import progress_span
from engine.text.languages.registry import get_language
from engine.training.data import SPOKEN, open_features, spell_clips
from engine.training.hardware import Hardware
from engine.training.task import ParameterGroup, Phase, Setup, Task
from engine.training.tasks.f5.objective import F5Batch, F5Objective, f5_batch
from engine.training.tasks.registry import Start
from engine.training.trials import Trials

FEATURES = (VOCOS_MEL, ENERGY)
_EMBEDDING = "text_encoder.embedding.weight"
_FAST_LR = 10.0  # LoRA and the symbols' embeddings learn this many times as fast as pretrained weights.


class F5Task(Task):
    """Each checkpoint holds the frozen weights and Vocos too, so that it speaks and resumes with nothing else."""

    has_frozen_weights = True
    save_cost = 4.0

    def __init__(self, setup: Setup) -> None:
        config = setup.config
        origin = setup.origin
        assert origin is not None
        self.reader, selection = open_features(config, FEATURES, progress_span(setup.progress, 0.0, 0.8))
        self.strangers = selection.marks
        self.train_clips = selection.train
        self.held_out_clips = selection.validation
        languages = self._spell(setup, Vocabulary(tuple(origin["symbols"])))
        start = Start(origin, setup.resumes, config.method, Hardware.of(setup.device).card_gb)
        self.rank = config.task_options().lora_rank(start)
        self.model = {name: value for name, value in origin.items() if name != "title"}
        self.model |= {"symbols": list(self.vocabulary.symbols), "languages": languages, "lora_rank": self.rank}

        torch.manual_seed(config.seed)
        self.network = F5Network(F5Sizes(**origin["sizes"]), len(self.vocabulary))
        self.network.gradient_checkpointing = config.gradient_checkpointing
        if self.rank:
            add_lora(self.network, self.rank)
        self.network.to(setup.device)
        setup.say(
            f"It trains LoRA of rank {self.rank}, and the text encoder." if self.rank else "It trains every weight."
        )
        self._resumes = setup.resumes
        self._vocos: dict[str, Tensor] = {}
        self.previews_in_background = not self.rank  # A small card has no room to speak beside a step.

        weights = dict(self.network.named_parameters())
        fast = [weights.pop(name) for name in list(weights) if ".lora_" in name or name == _EMBEDDING]
        groups = [ParameterGroup(list(weights.values())), ParameterGroup(fast, _FAST_LR)]
        self.phases = [Phase("f5", F5Objective(self.network), groups)]
        self.trials = Trials(self.reader, self.train_clips, self.held_out_clips, config)

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[F5Batch]:
        return self.reader.load(batches, num_workers, functools.partial(_convert, self.vocabulary), self.texts)

    def audio_s(self, batch: F5Batch) -> float:
        return float(batch.mask.count_nonzero()) * SETTINGS.hop / SAMPLE_RATE

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        weights = self.network.state_dict()
        return {PREFIX + name: value.to("cpu", copy=True) for name, value in weights.items()} | self._vocos

    @torch.no_grad()
    def start_from(self, exported: dict[str, Tensor]) -> None:
        """Take a checkpoint's weights. A new run merges any LoRA into them, and puts new symbols among the old."""
        self._vocos = {name: value.cpu() for name, value in exported.items() if name.startswith(VOCOS_PREFIX)}
        weights = with_prefix(exported, PREFIX)
        own = self.network.state_dict()
        known = weights[_EMBEDDING].to(own[_EMBEDDING].device)
        own[_EMBEDDING].mul_(known.std(dim=0)).add_(known.mean(dim=0))
        for name, value in (weights if self._resumes else merged(weights)).items():
            own[name][: len(value)] = value

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        assert self.trials
        self.trials.write_samples(checkpoint, folder)

    def _spell(self, setup: Setup, known: Vocabulary) -> list[str]:
        """Grow the vocabulary, leave out the clips that have no room for their text, and return the languages."""
        assert setup.origin
        ids = {*self.train_clips["id"].tolist(), *self.held_out_clips["id"].tolist()}
        spelled = spell_clips(self.reader, ids, SPOKEN, progress_span(setup.progress, 0.8, 1.0))
        self.texts = {clip_id: text for clip_id, (_, text) in spelled.items()}
        languages = {language for language, text in spelled.values() if text}
        alphabets = [get_language(code).alphabet for code in languages]
        self.vocabulary = known.grown([*self.texts.values(), *alphabets])
        if new_symbols := self.vocabulary.symbols[len(known) :]:
            setup.say(f"The vocabulary grows by {len(new_symbols)} new symbols: {' '.join(new_symbols)}")
        self.train_clips = self._with_room(self.train_clips)
        self.held_out_clips = self._with_room(self.held_out_clips)
        if not len(self.train_clips) or not len(self.held_out_clips):
            raise SwaraError("Too few transcripts can be read and fit their clips. Check the dataset.")
        if num_lost := len(ids) - len(self.train_clips) - len(self.held_out_clips):
            setup.say(f"{num_lost:,} clips are left out: their text cannot be read, or is too long for them.")
        return sorted({*languages, *setup.origin["languages"]})

    def _with_room(self, clips: np.ndarray) -> np.ndarray:
        """Return the clips that have some tokens, and a frame for each."""
        lengths = np.array([len(self.vocabulary.encode(self.texts[clip_id])) for clip_id in clips["id"].tolist()])
        return clips[(lengths > 0) & (lengths <= clips["frames"])]


def _convert(vocabulary: Vocabulary, batch: Batch, texts: list[str]) -> F5Batch:
    return f5_batch(batch, [torch.tensor(vocabulary.encode(text)) for text in texts])
