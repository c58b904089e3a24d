"""What a server speaks with, besides the library: the checkpoint and voices of a demo, and fetched models."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.checkpoints.checkpoint import MANIFEST, MODEL, Checkpoint, read_checkpoint
from engine.hub import published
from engine.models import registry
from engine.models.voice import Voice, fingerprint
from engine.runtime.progress import ignore_progress
from engine.storage.workspace import tidy_name, unused_name
from engine.voices import library
from engine.voices.cloning import ModelChoice, choose_model

_MAX_CLONES = 32

_clones: dict[tuple[str, str], Voice] = {}  # By the voice's fingerprint and the model's hash.


@dataclass(frozen=True)
class Served:
    """What clones a demo's clips, and the voices that it offers. Those hold no recordings."""

    cloner: ModelChoice = field(default_factory=ModelChoice)
    voices: dict[str, Voice] = field(default_factory=dict)

    @property
    def is_default(self) -> bool:
        return self.cloner.trained is None and not self.voices


def open_served(checkpoint_name: str | None, voice_names: Sequence[str]) -> Served:
    """Open all that a demo is to serve, so that it needs neither the workspace nor the Hub's token afterwards.

    A checkpoint that clones anyone clones the visitors' clips. One that has learned a single voice is that voice.
    """
    cloner = ModelChoice()
    voices = []
    if checkpoint_name:
        own_voice = _opened(registry.open_checkpoint(checkpoint_name, ignore_progress, print))
        if own_voice.fitted:
            voices.append(own_voice)
        else:
            cloner = ModelChoice(registry.model_of(own_voice.base), own_voice)
    for name in voice_names:
        voice = library.resolve_voice(name)
        if registry.needs_checkpoint(voice):
            is_beside = Path(name).is_file() and Path(name).with_name(MANIFEST).is_file()
            if is_beside:
                _opened(read_checkpoint(Path(name).absolute().parent))
            _opened(registry.find_checkpoint(voice.base))
        registry.check_voice(voice)
        voices.append(voice)
    by_name: dict[str, Voice] = {}
    for voice in voices:
        name = unused_name(tidy_name(voice.name, "Voice"), by_name)
        by_name[name] = dataclasses.replace(voice, name=name, reference=None)
    return Served(cloner, by_name)


def _opened(checkpoint: Checkpoint) -> Voice:
    """Return a checkpoint's own voice. From now on the registry finds its weights, whatever the workspace is."""
    checkpoint.verify(MODEL)
    return registry.checkpoint_voice(checkpoint)


def fetched_voices() -> dict[str, Path]:
    """Return the folder of each fetched release that has a voice of its own, by its repository."""
    models = registry.published_models()
    return {
        repo: folder
        for repo, folder in published.fetched_releases().items()
        if (folder / published.VOICE).is_file() or (repo in models and not models[repo][1].needs_checkpoint)
    }


def voice_for_request(voice_name: str, model_name: str) -> Voice:
    """Return the voice that a speech client asks for. Nothing is downloaded for a client.

    A fetched model clones the voice again from its recording. Any other model's name is ignored.
    """
    folder = fetched_voices().get(voice_name) if "/" in voice_name else None
    voice = library.voice_in_release(voice_name, folder) if folder else library.voice_for_client(voice_name)
    fetched = registry.published_models().get(model_name) if "/" in model_name else None
    if fetched is None or voice.base.weights_hash == fetched[0].weights_hash:
        return voice
    key = fingerprint(voice), fetched[0].weights_hash
    if key not in _clones:
        if len(_clones) >= _MAX_CLONES:
            _clones.clear()
        choice = choose_model(checkpoint=fetched[0])
        assert choice.trained
        clone = choice.voice_for(voice, fall_back=bool(choice.trained.fitted))
        assert clone
        _clones[key] = clone
    return _clones[key]
