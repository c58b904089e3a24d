"""The `flow` task: trains the zero-shot model on a corpus, and previews its checkpoints."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from engine.audio.spec import to_samples
from engine.checkpoints.checkpoint import MODEL, Checkpoint, read_checkpoint
from engine.corpus.features import ACOUSTIC, ENERGY, PITCH, SETTINGS, VOCOS_MEL, WAVEFORM, Feature
from engine.corpus.loading.batches import Batch, batch_to_device
from engine.corpus.loading.sampler import Item
from engine.drawing import as_png, style_axes
from engine.errors import Cancelled, SwaraError
from engine.hub.catalogue import VOCOS
from engine.models.flow.network import FlowNetwork
from engine.models.flow.patches import PATCH_FRAMES, PATCH_S
from engine.models.flow.sizes import RECIPE, REFERENCE_S, FlowSizes
from engine.models.vocoder import PREFIX, bands_of, with_prefix
from engine.models.vocos import VocosWeights, is_vocos, read_vocos
from engine.runtime.progress import progress_span
from engine.storage.atomic import write_bytes
from engine.text.tokenizer import Tokenizer
from engine.training.config import TrainConfig
from engine.training.data import open_features, spell_clips
from engine.training.runs.origin import check_same_model
from engine.training.task import ParameterGroup, Phase, Setup, Task
from engine.training.tasks.flow.objective import FlowBatch, FlowObjective, flow_batch
from engine.training.tasks.vocoder.objectives import Crops, crops_of
from engine.training.tasks.vocoder.task import VocoderTraining
from engine.training.trials import Trials

_CHUNK_CHARS = (60, 250)
_GRIFFIN_LIM = "griffin-lim"
_VOCODER_LR = 1e-3
_VOCODER_PLAIN_STEPS = 1000


def _draw_alignment(distances: Tensor, path: Tensor, symbols: str, file: Path) -> None:
    figure = Figure(figsize=(7.6, 2.4), layout="constrained")
    axes = figure.subplots()
    duration_s = len(path) * PATCH_S
    extent = (0, duration_s, -0.5, distances.shape[1] - 0.5)
    axes.imshow(-distances.T.clamp(min=1e-3).log().numpy(), "magma", origin="lower", aspect="auto", extent=extent)
    axes.step(np.arange(len(path)) * PATCH_S, path.numpy(), where="post", color="cyan", linewidth=1.2)
    style_axes(axes, "Token", f"Alignment of a held-out clip's {len(symbols)} symbols. Bright is alike.")
    axes.xaxis.set_major_formatter("{x:g} s")
    write_bytes(file, as_png(figure))


class FlowTask(Task):
    """Trains the flow model, and a neural vocoder beside it if asked. A batch is a pair, with a part for each."""

    previews_in_background = True

    def __init__(self, setup: Setup) -> None:
        config = setup.config
        options = config.task_options()
        sizes = {field.name: getattr(options, field.name) for field in dataclasses.fields(FlowSizes)}
        recipe = setup.origin.get("recipe", 1) if setup.origin else RECIPE
        if setup.origin:
            own = {"dropout": options.dropout}
            if recipe < RECIPE:  # The presets of its time had other references.
                sizes["reference_frames"] = setup.origin["sizes"]["reference_frames"]
            check_same_model(setup.origin["sizes"] | own, sizes)
        self.reference_frames = to_samples(REFERENCE_S[recipe]) // SETTINGS.hop
        self.vocos = _read_vocos(setup)
        has_source = config.vocoder_from not in ("", _GRIFFIN_LIM) and not self.vocos
        vocoder_source = read_checkpoint(Path(config.vocoder_from)) if has_source else None
        vocoder_sizes = _vocoder_sizes(setup, vocoder_source)
        features = flow_features(config, setup.origin)
        self.reader, selection = open_features(config, features, progress_span(setup.progress, 0.0, 0.8))
        self.strangers = selection.marks
        self.train_clips = selection.train
        self.held_out_clips = selection.validation
        languages = self._spell(setup, options.spelling)
        self.model = {
            "sizes": setup.origin["sizes"] if setup.origin else sizes,  # Another dropout is not another model.
            "symbols": self.tokenizer.symbols,
            "languages": languages,
            "vocoder": vocoder_sizes,
        }
        if self.vocos:
            self.model["vocos"] = self.vocos.sizes
        if recipe > 1:
            self.model["recipe"] = recipe

        torch.manual_seed(config.seed)
        self.network = FlowNetwork(FlowSizes(**sizes), len(self.tokenizer), bands_of(self.model), recipe)
        self.network.to(setup.device)
        self.network.dit.gradient_checkpointing = config.gradient_checkpointing
        guided_steps = 0 if config.init_from else options.guided_steps
        self.objective = FlowObjective(self.network, guided_steps)
        group = ParameterGroup(list(self.network.parameters()))
        self.phases = [Phase("flow", self.objective, [group], view=itemgetter(0))]

        self.vocoder: VocoderTraining | None = None
        self._has_vocoder_source = vocoder_source is not None
        self._trains_vocoder = config.train_vocoder
        if vocoder_sizes:
            self._add_vocoder(setup, vocoder_sizes, vocoder_source)
        self.trials = Trials(self.reader, self.train_clips, self.held_out_clips, config)
        self._alignment: tuple[Tensor, Tensor, str] | None = None

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[tuple[FlowBatch, Crops | None]]:
        convert = functools.partial(_convert, self.tokenizer, self.network.sizes.reference_frames, self._trains_vocoder)
        return self.reader.load(batches, num_workers, convert, self.symbols)

    def audio_s(self, batch: tuple[FlowBatch, Crops | None]) -> float:
        return float(batch[0].mask.count_nonzero()) * PATCH_S

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        if losses is not None:
            self._alignment = self._held_out_alignment()
        tensors = {f"flow.{name}": value.clone() for name, value in self.network.state_dict().items()}
        tensors["max_chunk_chars"] = torch.tensor(self.max_chunk_chars)
        if self.vocoder:
            tensors |= self.vocoder.export(has_time=losses is not None)
        if self.vocos:
            tensors |= self.vocos.tensors
        return tensors

    @torch.no_grad()
    def start_from(self, exported: dict[str, Tensor]) -> None:
        """Take the weights of another run. The embeddings of new symbols keep their fresh values."""
        own = self.network.state_dict()
        for name, value in with_prefix(exported, "flow.").items():
            own[name][: len(value)] = value
        if self.vocoder and not self._has_vocoder_source and with_prefix(exported, PREFIX):
            self.vocoder.start_from(exported)

    def preview(self, checkpoint: Checkpoint, folder: Path) -> None:
        if self.vocoder:
            self.vocoder.preview(folder)
        if self._alignment:
            _draw_alignment(*self._alignment, folder / "alignment.png")
        assert self.trials
        self.trials.write_samples(checkpoint, folder)

    def _add_vocoder(self, setup: Setup, sizes: dict[str, int], source: Checkpoint | None) -> None:
        """Carry a neural vocoder, with the weights of `source` if there is one, and train it if the run asks."""
        config = setup.config
        plain_steps = min(_VOCODER_PLAIN_STEPS, config.warmup_steps)
        self.vocoder = VocoderTraining(setup, sizes, plain_steps, self.reader, self.held_out_clips["id"].tolist())
        if source:
            self.vocoder.start_from(source.tensors(MODEL))
        if config.train_vocoder:
            lr_scale = min(1.0, _VOCODER_LR / config.lr)
            self.phases = [*self.phases, *self.vocoder.phases(itemgetter(1), lr_scale)]

    def _held_out_alignment(self) -> tuple[Tensor, Tensor, str]:
        """Align the first held-out clip without guidance. Return the distances, each patch's token and the symbols."""
        clip_id = int(self.held_out_clips["id"][0])
        batch, _ = next(self.read([[Item(clip_id, clip_id, 0.0)]]))
        batch = batch_to_device(batch, self.network.embedding.weight.device)
        distances, path = self.objective.align(batch, self.objective.guided_steps)
        return distances[0].detach().cpu(), path[0].cpu(), self.symbols[clip_id]

    def _spell(self, setup: Setup, spelling: str) -> list[str]:
        """Settle the vocabulary, leave out the clips that cannot be aligned, and return the model's languages."""
        ids = {*self.train_clips["id"].tolist(), *self.held_out_clips["id"].tolist()}
        spelled = spell_clips(self.reader, ids, spelling, progress_span(setup.progress, 0.8, 1.0))
        self.symbols = {clip_id: symbols for clip_id, (_, symbols) in spelled.items()}
        languages = Counter(language for language, symbols in spelled.values() if symbols)
        known = Tokenizer(spelling, setup.origin["symbols"]) if setup.origin else Tokenizer(spelling)
        self.tokenizer = known.grown(languages, self.symbols.values())
        self.train_clips = self._alignable(self.train_clips)
        self.held_out_clips = self._alignable(self.held_out_clips)
        if not len(self.train_clips) or not len(self.held_out_clips):
            raise SwaraError(f"Too few transcripts can be read as {spelling} and fit their clips. Check the dataset.")
        num_lost = len(ids) - len(self.train_clips) - len(self.held_out_clips)
        if num_lost:
            setup.say(
                f"{num_lost:,} clips are left out: their text cannot be read as {spelling}, or is too long for them."
            )

        new_symbols = self.tokenizer.symbols[len(known.symbols) :]
        if setup.origin and new_symbols:
            setup.say(f"The vocabulary grows by {len(new_symbols)} new symbols: {' '.join(new_symbols)}")
        longest_chars = max(len(symbols) for symbols in self.symbols.values())
        self.max_chunk_chars = int(np.clip(1.2 * longest_chars, *_CHUNK_CHARS))
        earlier_languages = setup.origin["languages"] if setup.origin else []
        return sorted({*languages, *earlier_languages})

    def _alignable(self, clips: np.ndarray) -> np.ndarray:
        """Return the clips that have some tokens, and a patch for each of them and for both ends."""
        lengths = np.array([len(self.tokenizer.split(self.symbols[clip_id])) for clip_id in clips["id"].tolist()])
        return clips[(lengths > 0) & (lengths + 2 <= clips["frames"] // PATCH_FRAMES)]


def flow_features(config: TrainConfig, origin: Mapping[str, Any] | None = None) -> tuple[Feature, ...]:
    """Return what a flow run reads: its vocoder's mels, F0 and energy, and samples for a neural vocoder."""
    source = _vocoder_source(config, origin)
    if source and is_vocos(source):
        return VOCOS_MEL, PITCH, ENERGY
    return (*ACOUSTIC, WAVEFORM) if source not in ("", _GRIFFIN_LIM) or config.train_vocoder else ACOUSTIC


def _vocoder_source(config: TrainConfig, origin: Mapping[str, Any] | None) -> str:
    """Return `vocoder_from`, or else Vocos's name if the starting checkpoint has it, or with none, the preset."""
    has_vocos = origin.get("vocos") if origin else config.task_options().vocos and not config.train_vocoder
    return config.vocoder_from or (VOCOS.repo if has_vocos else "")


def _convert(
    tokenizer: Tokenizer, reference_frames: int, with_crops: bool, batch: Batch, symbols: list[str]
) -> tuple[FlowBatch, Crops | None]:
    tokens = [torch.tensor(tokenizer.encode([clip_symbols])) for clip_symbols in symbols]
    return flow_batch(batch, tokens, reference_frames), crops_of(batch) if with_crops else None


def _read_vocos(setup: Setup) -> VocosWeights | None:
    """Return the run's Vocos, if it asks for one or goes on from a checkpoint that has one."""
    config = setup.config
    origin_has_vocos = bool(setup.origin and setup.origin.get("vocos"))
    source = _vocoder_source(config, setup.origin)
    wants_vocos = bool(source) and is_vocos(source)
    if setup.origin and wants_vocos != origin_has_vocos:
        own = "Vocos's" if origin_has_vocos else "Swara's own"
        raise SwaraError(
            f"The checkpoint was trained on {own} mels, which {source} does not take. "
            "Leave vocoder_from out, or train from nothing."
        )
    if not wants_vocos:
        return None
    if config.train_vocoder:
        raise SwaraError("Vocos is used as it is, and cannot be trained here. Leave train_vocoder out.")
    try:
        return read_vocos(source, progress_span(setup.progress, 0.0, 0.0))
    except SwaraError as error:
        if not (config.vocoder_from or setup.origin or isinstance(error, Cancelled)):
            error.args = (f"{str(error).removesuffix('.')}. To do without it, give --vocoder_from {_GRIFFIN_LIM}.",)
        raise


def _vocoder_sizes(setup: Setup, source: Checkpoint | None) -> dict[str, int] | None:
    """Return the sizes of the run's neural vocoder, or None if it has none. `source` is that of `vocoder_from`."""
    if source:
        if not source.manifest.model.get("vocoder"):
            raise SwaraError(f"{source.label} holds no neural vocoder. Give a checkpoint of the vocoder preset.")
        return dict(source.manifest.model["vocoder"])
    if not setup.config.train_vocoder:
        return None
    if setup.origin and setup.origin.get("vocoder"):
        return setup.origin["vocoder"]
    options = setup.config.task_options()
    return {"width": options.vocoder_width, "depth": options.vocoder_depth}
