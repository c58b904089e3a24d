"""The flow model's parts joined into one module."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from engine.audio.analysis.mel_bands import OWN_BANDS, MelBands
from engine.layers.convolution import ConvStack
from engine.models.flow.aligner import Aligner
from engine.models.flow.patches import masked_mean, to_patches
from engine.models.flow.prosody import Prosody, ProsodyPredictor
from engine.models.flow.sizes import FlowSizes
from engine.models.flow.sketch import Sketcher
from engine.models.flow.transformer import Transformer

# How far real mels lie from a sketch, and from nothing.
_SKETCHED_SPREAD = 0.3
_FREE_SPREAD = 0.8
_LISTENER_FRAMES = 4


@dataclass(frozen=True, eq=False)
class EncodedReference:
    """What the model takes from a reference. It has no transcript, and there are no speaker ids."""

    speaker: Tensor  # [batch, text width]
    colour: Tensor  # [batch, mels], the mean mel of its speech
    tokens: Tensor  # [batch, tokens, reference_frames * mels], which the transformer attends to
    mask: Tensor  # [batch, tokens]


@dataclass(frozen=True, eq=False)
class Condition:
    features: Tensor  # [batch, patches, text width]
    sketch: Tensor  # [batch, patches, size]
    mask: Tensor  # [batch, patches]
    reference: EncodedReference

    def twice(self) -> "Condition":
        """Return the batch of one, followed by itself."""
        reference = EncodedReference(*(torch.cat([x, x]) for x in vars(self.reference).values()))
        features, sketch, mask = (torch.cat([x, x]) for x in (self.features, self.sketch, self.mask))
        return Condition(features, sketch, mask, reference)


class FlowNetwork(nn.Module):
    def __init__(self, sizes: FlowSizes, num_symbols: int, bands: MelBands = OWN_BANDS) -> None:
        super().__init__()
        self.sizes = sizes
        width = sizes.text_width
        self.embedding = nn.Embedding(num_symbols, width)
        self.encoder = ConvStack(width, sizes.text_depth, dropout=sizes.dropout)
        self.aligner = Aligner(num_symbols)
        self.listener = nn.Sequential(
            nn.Linear(_LISTENER_FRAMES * bands.num_mels, width), nn.GELU(), nn.Linear(width, width), nn.GELU()
        )
        self.summarise = nn.Sequential(nn.Linear(width + bands.num_mels, width), nn.LayerNorm(width))
        self.prosody = ProsodyPredictor(width, sizes.dropout)
        self.sketcher = Sketcher(width, sizes.sketch_depth, bands)
        self.transformer = Transformer(sizes, bands.num_mels)

    def read(self, tokens: Tensor, mask: Tensor) -> Tensor:
        return self.encoder(self.embedding(tokens), mask)

    def listen(self, reference: Tensor, mask: Tensor) -> EncodedReference:
        """Encode a reference's levelled mels [batch, frames, mels]. Pauses count for little."""
        speech = (4 * reference.amax(dim=2) - 3).sigmoid() * mask
        colour = masked_mean(reference, speech)
        sounds = self.listener(to_patches(reference, mask, _LISTENER_FRAMES)[0])
        speaker = self.summarise(torch.cat([masked_mean(sounds, speech[:, ::_LISTENER_FRAMES]), colour], dim=1))
        return EncodedReference(speaker.float(), colour, *to_patches(reference, mask, self.sizes.reference_frames))

    def plan(
        self, text: Tensor, prosody: Prosody, path: Tensor, mask: Tensor, reference: EncodedReference
    ) -> Condition:
        """Sketch the mels for a text that `path` lays out in time."""
        features, sketch = self.sketcher(text, prosody, path, mask, reference.speaker, reference.colour)
        return Condition(features, sketch, mask, reference)

    def velocity(self, x: Tensor, time: Tensor, condition: Condition, kept: Tensor) -> Tensor:
        """Return the velocity at `x` [batch, patches, size]. Items that are not `kept` get no text and no reference.

        If mels were Gaussian round the sketch, the velocity would be known exactly. The transformer learns the rest,
        from an input and towards a target that both have unit spread at every time.
        """
        keep = kept[:, None, None]
        t = time[:, None, None]
        reference = dataclasses.replace(condition.reference, mask=condition.reference.mask & kept[:, None])
        mean = condition.sketch.detach() * keep
        spread = torch.where(keep, _SKETCHED_SPREAD, _FREE_SPREAD)
        variance = (t * spread) ** 2 + (1 - t) ** 2
        offset = x - t * mean
        plan = torch.cat([mean, condition.features * keep], dim=2)
        speaker = reference.speaker * kept[:, None]
        context = (reference.tokens, reference.mask)
        rest = self.transformer(offset * variance.rsqrt(), plan, condition.mask, time, speaker, context)
        return mean + (t * spread**2 - (1 - t)) / variance * offset + spread * variance.rsqrt() * rest
