"""The `flow` task: trains the zero-shot model on a corpus, and previews its checkpoints."""

import dataclasses
import functools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from operator import itemgetter
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor

from engine.checkpoints.checkpoint import MODEL, Checkpoint, read_checkpoint
from engine.corpus.features import ACOUSTIC, ENERGY, PITCH, VOCOS_MEL, WAVEFORM, Feature
from engine.corpus.loading.batches import Batch, Reader, batch_to_device
from engine.corpus.loading.sampler import Item
from engine.drawing import as_png, style_axes
from engine.errors import SwaraError
from engine.hub.catalogue import VOCOS
from engine.models.flow.network import FlowNetwork
from engine.models.flow.patches import PATCH_FRAMES, PATCH_S
from engine.models.flow.record import FLOW
from engine.models.flow.sizes import FlowSizes
from engine.models.registry import checkpoint_voice, forget_model
from engine.models.vocoder import PREFIX, VocosWeights, bands_of, is_vocos, read_vocos, with_prefix
from engine.models.voice import BaseModel, Reference
from engine.runtime.progress import ignore_progress, progress_span
from engine.storage.atomic import write_bytes
from engine.text.tokenizer import Tokenizer
from engine.training.config import TrainConfig
from engine.training.data import open_features, spell_clips
from engine.training.previews import speak_golden_prompt
from engine.training.runs.origin import check_same_model
from engine.training.task import ParameterGroup, Phase, Setup, Task
from engine.training.tasks.flow.objective import FlowBatch, FlowObjective, flow_batch
from engine.training.tasks.vocoder.objectives import Crops, crops_of
from engine.training.tasks.vocoder.task import VocoderTraining
from engine.voices.cloning import clone_voice, keep_reference

_CHUNK_CHARS = (60, 250)
_VOCODER_LR = 1e-3
_VOCODER_PLAIN_STEPS = 1000


class FlowPreviews:
    """Speaks each checkpoint's samples, with the longest clip of each language and gender as the reference."""

    def __init__(self, reader: Reader, clips: np.ndarray, run_folder: Path | None) -> None:
        self.alignment: tuple[Tensor, Tensor, str] | None = None  # Distances, each patch's token, and the symbols.
        self.references: dict[tuple[str, str], Reference] = {}
        longest_first = np.sort(clips, order=["frames", "draw"])[::-1]
        _, firsts = np.unique(longest_first[["language", "gender"]], return_index=True)
        for clip_id in longest_first["id"][firsts].tolist():
            clip = reader.about(clip_id)
            self.references[clip.language, clip.gender] = Reference(reader.samples(clip_id), clip.text, clip.language)
        if run_folder:
            keep_reference(run_folder, next(iter(self.references.values())), BaseModel(FLOW.name, "", "", ""))

    def write(self, checkpoint: Checkpoint, folder: Path) -> None:
        """Write the picture and the samples. A clip of unknown gender speaks only if its language has no other."""
        if self.alignment:
            _draw_alignment(*self.alignment, folder / "alignment.png")
        languages_with_gender = {language for language, gender in self.references if gender}
        try:
            for (language, gender), reference in self.references.items():
                if gender or language not in languages_with_gender:
                    voice = clone_voice(reference, "sample", None, ignore_progress, checkpoint_voice(checkpoint))
                    speak_golden_prompt(voice, language, gender, folder, reference.transcript or "")
        finally:
            forget_model()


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
        if setup.origin:
            check_same_model(setup.origin["sizes"] | {"dropout": options.dropout}, sizes)
        self.vocos = _read_vocos(setup)
        vocoder_source = read_checkpoint(Path(config.vocoder_from)) if config.vocoder_from and not self.vocos else None
        vocoder_sizes = _vocoder_sizes(setup, vocoder_source)
        features = flow_features(config, has_vocos=bool(self.vocos))
        self.reader, selection = open_features(config, features, progress_span(setup.progress, 0.0, 0.8))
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

        torch.manual_seed(config.seed)
        self.network = FlowNetwork(FlowSizes(**sizes), len(self.tokenizer), bands_of(self.model)).to(setup.device)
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
        self.previews = FlowPreviews(self.reader, self.train_clips, setup.folder)

    def read(self, batches: Iterable[list[Item]], num_workers: int = 0) -> Iterator[tuple[FlowBatch, Crops | None]]:
        convert = functools.partial(_convert, self.tokenizer, self.network.sizes.reference_frames, self._trains_vocoder)
        return self.reader.load(batches, num_workers, convert, self.symbols)

    def audio_s(self, batch: tuple[FlowBatch, Crops | None]) -> float:
        return float(batch[0].mask.count_nonzero()) * PATCH_S

    def export(self, losses: Mapping[str, float] | None) -> dict[str, Tensor]:
        if losses is not None:
            self.previews.alignment = self._held_out_alignment()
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
        self.previews.write(checkpoint, folder)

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


def flow_features(config: TrainConfig, has_vocos: bool = False) -> tuple[Feature, ...]:
    """Return what a flow run reads: its vocoder's mels, F0 and energy, and samples for a neural vocoder."""
    if has_vocos or (config.vocoder_from and is_vocos(config.vocoder_from)):
        return VOCOS_MEL, PITCH, ENERGY
    return (*ACOUSTIC, WAVEFORM) if config.vocoder_from or config.train_vocoder else ACOUSTIC


def _convert(
    tokenizer: Tokenizer, reference_frames: int, with_crops: bool, batch: Batch, symbols: list[str]
) -> tuple[FlowBatch, Crops | None]:
    tokens = [torch.tensor(tokenizer.encode([clip_symbols])) for clip_symbols in symbols]
    return flow_batch(batch, tokens, reference_frames), crops_of(batch) if with_crops else None


def _read_vocos(setup: Setup) -> VocosWeights | None:
    """Return the run's Vocos, if it asks for one or goes on from a checkpoint that has one."""
    config = setup.config
    origin_has_vocos = bool(setup.origin and setup.origin.get("vocos"))
    source = config.vocoder_from or (VOCOS.repo if origin_has_vocos else "")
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
    return read_vocos(source, progress_span(setup.progress, 0.0, 0.0))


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
