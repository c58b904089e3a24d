"""Pocket TTS: an autoregressive transformer with a flow-matching head over the Mimi codec's latents.

A voice is the transformer's KV cache after the reference. The model runs on the CPU, for which it was made. Its
package is imported only to load it, so that a voice can be checked without.
"""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml
from torch import Tensor

from engine.audio.finishing import trim_silence
from engine.audio.spec import SAMPLE_RATE, resample
from engine.errors import SwaraError
from engine.hub.downloads import HubModel
from engine.models.controls import Controls
from engine.models.pocket import LANGUAGES, NAME, RELEASE
from engine.models.protocol import Rendered
from engine.models.voice import BaseModel, Reference, Voice
from engine.runtime.progress import Progress
from engine.storage.integrity import file_checksum
from engine.text.prepare import Chunk

_TOKENIZER = HubModel(
    "kyutai/pocket-tts-without-voice-cloning",
    "00eac05ed3d16bdc3f6b5d598874019c34a89214",
    ("languages/english_2026-09/tokenizer.json",),
)

KVCache = dict[str, dict[str, Tensor]]
"""For each attention layer, its `cache` [2, 1, frames, heads, width], and an `offset` and a `pad` in frames."""


def _to_fitted(state: KVCache) -> dict[str, np.ndarray]:
    """Flatten a KV cache into the arrays of a voice."""
    return {f"{layer}/{key}": value.numpy() for layer, values in state.items() for key, value in values.items()}


def state_of(voice: Voice) -> KVCache:
    """Return the KV cache that a voice holds, or refuse a voice that is damaged."""
    state: KVCache = {}
    for name, value in voice.fitted.items():
        layer, _, key = name.rpartition("/")
        state.setdefault(layer, {})[key] = torch.tensor(value)
    if not state or not all(map(_is_whole, state.values())):
        raise SwaraError(f"The voice {voice.name!r} is damaged (it holds no state of Pocket TTS). Clone it again.")
    return state


def _is_whole(layer: dict[str, Tensor]) -> bool:
    """Return whether a layer's cache is full. The model makes room for as many frames as `offset` says."""
    if "cache" not in layer or "offset" not in layer or layer["cache"].ndim != 5:
        return False
    return layer["offset"].tolist() == [layer["cache"].shape[2]]


class PocketModel:
    languages = LANGUAGES
    max_chunk_chars = 160  # About the 50 tokens past which it may skip words.
    batch_size = 1

    def __init__(self, source: HubModel, progress: Progress) -> None:
        folder = source.fetch(progress)
        weights = folder / source.files[0]
        if not weights.is_file():
            weights = folder / weights.name
        self.tts = _load(weights, progress)
        # Left alone, it decodes however many frames are waiting, and so one seed would not give one sound.
        self.tts.max_decoder_frames_per_call = 1
        self.base = BaseModel(NAME, source.repo, source.revision, file_checksum(weights))

    def enrol(self, reference: Reference, progress: Progress, start: Voice | None = None) -> Mapping[str, np.ndarray]:
        progress(0.0, "Listening to the clip")
        samples = resample(reference.samples, SAMPLE_RATE, self.tts.sample_rate)
        return _to_fitted(self.tts.get_state_for_audio_prompt(torch.tensor(samples)[None]))

    def render(self, chunks: Sequence[Chunk], voice: Voice, controls: Controls) -> list[Rendered]:
        state = state_of(voice)
        rendered = []
        for chunk in chunks:
            with torch.random.fork_rng(devices=[]):  # It draws from torch's global generator.
                torch.manual_seed(controls.seed)
                samples = self.tts.generate_audio(state, chunk.spoken).numpy()
            rendered.append(Rendered(trim_silence(resample(samples, self.tts.sample_rate, SAMPLE_RATE)), ()))
        return rendered


def _load(weights: Path, progress: Progress) -> Any:
    """Load the model from files on this computer. A `config.yaml` or `tokenizer.json` beside the weights is used."""
    from pocket_tts import TTSModel
    from pocket_tts.utils.config import CONFIGS_DIR

    config_path = weights.with_name("config.yaml")
    if not config_path.is_file():
        config_path = CONFIGS_DIR / f"{RELEASE}.yaml"
    tokenizer = weights.with_name("tokenizer.json")
    if not tokenizer.is_file():
        tokenizer = _TOKENIZER.fetch(progress) / _TOKENIZER.files[0]

    config = yaml.safe_load(config_path.read_bytes())
    config["weights_path"] = str(weights)
    config["weights_path_without_voice_cloning"] = None  # The package would fall back on these, and say nothing.
    config["flow_lm"]["lookup_table"]["tokenizer_path"] = str(tokenizer)
    with tempfile.TemporaryDirectory() as folder:
        local_config = Path(folder) / "config.yaml"
        local_config.write_text(yaml.safe_dump(config), encoding="ascii")
        return TTSModel.load_model(config=local_config)
