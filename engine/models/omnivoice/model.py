"""OmniVoice: a masked diffusion language model over codec tokens.

A voice is a prompt: the tokens [codebooks, frames] of a few seconds of the reference, and their transcript. The
package is imported only to load the model, so that a voice can be checked without.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from engine.audio.finishing import trim_silence
from engine.audio.spec import SAMPLE_RATE, resample
from engine.errors import SwaraError
from engine.hub.downloads import HubModel
from engine.models.controls import Controls
from engine.models.excerpt import excerpt_of
from engine.models.omnivoice import CODEC_WEIGHTS, LANGUAGES, NAME
from engine.models.protocol import Rendered
from engine.models.voice import BaseModel, Reference, Voice
from engine.recognition.loading import quieten_transformers
from engine.runtime.device import choose_device
from engine.runtime.progress import Progress
from engine.storage.integrity import file_checksum
from engine.text.prepare import Chunk

MAX_PROMPT_S = 10.0  # Its maker advises 3 to 10 s.


@dataclass(frozen=True, eq=False)
class Prompt:
    codes: np.ndarray  # [codebooks, frames]
    text: str
    rms: float

    def to_fitted(self) -> dict[str, np.ndarray]:
        return {
            "codes": self.codes.astype(np.int64),
            "text": np.frombuffer(self.text.encode(), np.uint8),
            "rms": np.array(self.rms, np.float64),
        }

    @classmethod
    def from_voice(cls, voice: Voice) -> "Prompt":
        """Return the prompt that a voice holds, or refuse a voice that is damaged."""
        damaged = SwaraError(f"The voice {voice.name!r} is damaged (it holds no OmniVoice prompt). Clone it again.")
        try:
            codes = voice.fitted["codes"]
            text = voice.fitted["text"].tobytes().decode()
            rms = voice.fitted["rms"].item()
        except (KeyError, ValueError) as error:
            raise damaged from error
        if codes.dtype != np.int64 or codes.ndim != 2 or not codes.size or codes.min() < 0 or not text:
            raise damaged
        return cls(codes, text, rms)


class OmniVoiceModel:
    languages = LANGUAGES
    max_chunk_chars = 250
    batch_size = 1  # In a batch, what a seed gives would depend on the other chunks.

    def __init__(self, source: HubModel, progress: Progress) -> None:
        from omnivoice import OmniVoice

        folder = source.fetch(progress)
        device = choose_device()
        dtype = torch.float32 if device.type == "cpu" else torch.float16
        quieten_transformers()
        self.tts = OmniVoice.from_pretrained(str(folder), device_map=str(device), dtype=dtype)
        # A voice holds only codes, so it suits any weights that have the same codec.
        self.base = BaseModel(NAME, source.repo, source.revision, file_checksum(folder / CODEC_WEIGHTS))

    @torch.no_grad()
    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        samples, text = excerpt_of(reference, MAX_PROMPT_S, "OmniVoice", progress)
        progress(0.5, "Listening to the clip")
        text = text.removesuffix("।")  # It adds a full stop to a text that ends in none of its own marks.
        made = self.tts.create_voice_clone_prompt((torch.tensor(samples), SAMPLE_RATE), text)
        return Prompt(made.ref_audio_tokens.cpu().numpy(), made.ref_text, made.ref_rms).to_fitted()

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        prompt = self._prompt_of(voice)
        rendered = []
        for chunk in chunks:
            with torch.random.fork_rng(devices=[]):  # It draws from torch's global generators.
                torch.manual_seed(controls.seed)
                (samples,) = self.tts.generate(
                    chunk.spoken, chunk.language, voice_clone_prompt=prompt, speed=controls.speed
                )
            samples = resample(samples.astype(np.float32), self.tts.sampling_rate, SAMPLE_RATE)
            rendered.append(Rendered(trim_silence(samples), ()))
        return rendered

    def _prompt_of(self, voice: Voice) -> Any:
        """Return a voice's prompt. A code that is out of range would leave a GPU unusable, so it is refused here."""
        from omnivoice import VoiceClonePrompt

        prompt = Prompt.from_voice(voice)
        config = self.tts.config
        if len(prompt.codes) != config.num_audio_codebook or prompt.codes.max() >= config.audio_vocab_size:
            raise SwaraError(f"The voice {voice.name!r} is damaged (its codes are not OmniVoice's). Clone it again.")
        return VoiceClonePrompt(torch.tensor(prompt.codes, device=self.tts.device), prompt.text, prompt.rms)
