"""Inference with F5-TTS: it goes on from a voice's prompt, for as long as the text needs, and Vocos gives the audio."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.mel import SETTINGS
from engine.audio.filtering import time_stretch
from engine.audio.finishing import trim_silence
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.checkpoints.checkpoint import MODEL, Checkpoint
from engine.hub.catalogue import VOCOS
from engine.kernel.products import use_kernel
from engine.models.controls import Controls
from engine.models.f5.catalogue import KIND, Pretrained
from engine.models.f5.prompt import Prompt, with_stop
from engine.models.f5.sizes import NUM_MELS
from engine.models.f5.weights import F5Weights, read_published
from engine.models.protocol import Rendered
from engine.models.vocoder import with_prefix
from engine.models.vocos import VOCOS_PREFIX, Vocos, VocosWeights, read_vocos
from engine.models.voice import BaseModel, Reference, Voice
from engine.recognition.matching import echo_end_s
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress
from engine.text.prepare import Chunk

_FRAME_S = SETTINGS.hop / SAMPLE_RATE
_MAX_TOTAL_S = 30.0  # Of a prompt with what follows it. The models were trained on nothing longer.
_MIN_ROOM_S = 15.0


class F5Model:
    """A network with its vocabulary and vocoder."""

    max_chunk_chars = 180
    batch_size = 1

    def __init__(self, base: BaseModel, languages: Sequence[str], weights: F5Weights, vocos: VocosWeights) -> None:
        self.base = base
        self.languages = tuple(languages)
        self.device = choose_device()
        self.vocabulary = weights.vocabulary
        self.network = weights.network().to(self.device)
        use_kernel(self.network.blocks)
        self.vocos = Vocos(**vocos.sizes)
        self.vocos.load_state_dict(with_prefix(vocos.tensors, VOCOS_PREFIX))
        self.vocos.requires_grad_(False).to(self.device)

    @classmethod
    def of_pretrained(cls, pretrained: Pretrained, progress: Progress) -> "F5Model":
        files = pretrained.files
        folder = files.fetch(progress)
        vocabulary_file, weights_file = (folder / file for file in files.files)
        base = BaseModel(pretrained.name, files.repo, files.revision, files.repo)  # A prompt suits any revision.
        weights = read_published(weights_file, vocabulary_file, pretrained.layout)
        return cls(base, pretrained.languages, weights, read_vocos(VOCOS.repo, progress))

    @classmethod
    def of_checkpoint(cls, checkpoint: Checkpoint) -> "F5Model":
        about = checkpoint.manifest.model
        tensors = checkpoint.tensors(MODEL)
        base = BaseModel(KIND, checkpoint.label, str(checkpoint.step), checkpoint.weights_hash)
        return cls(base, about["languages"], F5Weights.stored(about, tensors), VocosWeights(about["vocos"], tensors))

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        prompt = Prompt.of(reference, progress)
        self.vocabulary.encode(prompt.text, "the clip's words")
        return prompt.to_fitted()

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        prompt = Prompt.from_voice(voice)
        return [Rendered(self._render_chunk(chunk, prompt, controls), ()) for chunk in chunks]

    def _render_chunk(self, chunk: Chunk, prompt: Prompt, controls: Controls) -> Samples:
        wanted_s = prompt.length_s(chunk.spoken, chunk.language) / controls.speed
        length_s = min(wanted_s, max(_MIN_ROOM_S, _MAX_TOTAL_S - len(prompt.mels) * _FRAME_S))
        text = with_stop(chunk.spoken) if chunk.ending in ("sentence", "paragraph") else chunk.spoken
        mels = self.speak(prompt, text, math.ceil(length_s / _FRAME_S), controls)
        samples = self.vocos(mels[None])[0].cpu().numpy()
        if np.isfinite(samples).all():
            echo_s = echo_end_s(samples, prompt.text.split(), chunk.spoken.split(), chunk.language)
            samples = trim_silence(samples[to_samples(echo_s) :])
        return samples if length_s == wanted_s else time_stretch(samples, length_s / wanted_s)

    @torch.no_grad()
    def speak(self, prompt: Prompt, text: str, num_frames: int, controls: Controls) -> Tensor:
        """Return the mels [frames, mels] of a text. There are more frames if it has more tokens than that."""
        tokens = torch.tensor(self.vocabulary.encode(f"{prompt.text} {text}"), device=self.device)
        length = max(len(prompt.mels) + num_frames, len(tokens) + 1)
        noise = torch.randn(length, NUM_MELS, generator=torch.Generator().manual_seed(controls.seed))
        reference = torch.from_numpy(prompt.mels).to(self.device)
        # F5-TTS's own tools run in fp16 on the cards that are fast at it.
        is_half = self.device.type == "cuda" and torch.cuda.get_device_capability(self.device) >= (7, 0)
        with torch.autocast("cuda", torch.float16, enabled=is_half):
            return self.network.sample(reference, tokens, noise.to(self.device), controls.num_steps, controls.cfg_scale)
