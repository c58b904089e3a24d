"""Inference with a flow checkpoint: a reference's mels and a text to mels, and those through its vocoder."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from engine.audio.analysis.mel import SETTINGS, levelled
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import to_samples
from engine.checkpoints.checkpoint import MODEL, Checkpoint
from engine.models.controls import Controls
from engine.models.flow.network import FlowNetwork
from engine.models.flow.patches import PATCH_FRAMES, PATCH_S, to_frames
from engine.models.flow.prosody import DECIBEL, SEMITONE, Prosody, with_log_f0
from engine.models.flow.reference import EncodedReference
from engine.models.flow.sizes import REFERENCE_S, FlowSizes
from engine.models.flow.voices import base_of, reference_mels, reference_pitch
from engine.models.protocol import Rendered, TimedWord
from engine.models.vocoder import bands_of, load_vocoder, with_prefix
from engine.models.voice import Reference, Voice
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress
from engine.text.prepare import Chunk
from engine.text.tokenizer import Tokenizer, spell

_MAX_EDGE_PATCHES = 6


class FlowModel:
    """The network, tokenizer and vocoder of one checkpoint."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        about = checkpoint.manifest.model
        tensors = checkpoint.tensors(MODEL)
        self.device = choose_device()
        self.base = base_of(checkpoint)
        self.languages = tuple(about["languages"])
        self.max_chunk_chars = int(tensors["max_chunk_chars"])
        self.batch_size = 1
        self.tokenizer = Tokenizer(about["sizes"]["spelling"], about["symbols"])
        self.bands = bands_of(about)
        recipe = about.get("recipe", 1)
        self.context_frames = to_samples(REFERENCE_S[recipe]) // SETTINGS.hop
        with torch.device("meta"):
            self.network = FlowNetwork(FlowSizes(**about["sizes"]), len(self.tokenizer), self.bands, recipe)
        self.network.load_state_dict(with_prefix(tensors, "flow."), assign=True)
        self.network.requires_grad_(False).eval().to(self.device)
        self.vocode = load_vocoder(about, tensors, self.device)

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        pitch = track_pitch(reference.samples, SETTINGS.hop)
        return {
            "mels": levelled(self.bands.log_mel(torch.from_numpy(reference.samples))).half().numpy(),
            "pitch": np.stack([pitch.hz, pitch.voiced], axis=1).astype(np.float16),
        }

    @torch.no_grad()
    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        reference = self.encode_reference(voice)
        return [self._render_chunk(chunk, reference, controls) for chunk in chunks]

    def _render_chunk(self, chunk: Chunk, reference: EncodedReference, controls: Controls) -> Rendered:
        words = spell(chunk.spoken, self.tokenizer.spelling, chunk.language)
        tokens = torch.tensor([self.tokenizer.encode([symbols for _, symbols in words])], device=self.device)
        generator = torch.Generator().manual_seed(controls.seed)
        mels, durations = self.speak(tokens, reference, controls, generator)
        edges_s = (durations.cumsum(dim=0) * PATCH_S).tolist()
        num_separators = 0 if self.tokenizer.marks_words else 1
        timed = []
        start = 0
        for word, symbols in words:
            end = start + len(self.tokenizer.split(symbols))
            timed.append(TimedWord(word, edges_s[start], edges_s[end]))
            start = end + num_separators
        return Rendered(self.vocode(mels, generator).numpy(), tuple(timed))

    def speak(
        self, tokens: Tensor, reference: EncodedReference, controls: Controls, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Return mels [frames, mels], and each token's patches."""
        network = self.network
        token_mask = torch.ones_like(tokens, dtype=torch.bool)
        text = network.encode_text(tokens, token_mask)
        predicted, features = network.prosody(text, token_mask, reference)
        if network.prosody_sampler:
            prosody_noise = torch.randn(*tokens.shape, 3, generator=generator).to(self.device)
            predicted = network.prosody_sampler.sample(predicted, features, prosody_noise)
        lengths = predicted.durations[0].nan_to_num(1.0) / controls.speed
        lengths[[0, -1]] = lengths[[0, -1]].clamp(max=_MAX_EDGE_PATCHES)
        # Rounding the ends, and not each length, keeps the pace.
        durations = lengths.clamp(min=1).cumsum(dim=0).round().long().diff(prepend=tokens.new_zeros(1)).clamp(min=1)
        pitch = predicted.pitch + SEMITONE * controls.pitch_shift
        energy = predicted.energy + DECIBEL * controls.energy_shift
        path = torch.repeat_interleave(durations)[None]
        prosody = Prosody(durations[None].float(), pitch, energy)
        condition = network.coarse_decoder(text, prosody, path, torch.ones_like(path, dtype=torch.bool), reference)
        noise = torch.randn(*path.shape, PATCH_FRAMES * self.bands.num_mels, generator=generator).to(self.device)
        return to_frames(network.sample(condition, noise, controls.num_steps, controls.cfg_scale))[0], durations

    def encode_reference(self, voice: Voice) -> EncodedReference:
        """Encode all of a voice's reference, but give the DiT only the loudest window that it is trained to take."""
        mels = torch.from_numpy(reference_mels(voice, [self.bands])).to(self.device)[None]
        pitch = with_log_f0(torch.from_numpy(reference_pitch(voice))).to(self.device)[None]
        mask = torch.ones_like(mels[..., 0], dtype=torch.bool)
        length = min(self.context_frames, mels.shape[1])
        start = int(mels[0].amax(dim=1).unfold(0, length, 1).sum(dim=1).argmax())
        window = self.network.encode_reference(*(x[:, start : start + length] for x in (mels, pitch, mask)))
        whole = self.network.encode_reference(mels, pitch, mask)
        return dataclasses.replace(whole, tokens=window.tokens, mask=window.mask)
