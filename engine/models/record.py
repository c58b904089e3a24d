"""What Swara knows of a speech model without loading it. Flags, forms, cards and checks are drawn from this."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from pathlib import Path

    from engine.checkpoints.checkpoint import Checkpoint
    from engine.hub.downloads import HubModel
    from engine.models.controls import Controls
    from engine.models.protocol import SpeechModel
    from engine.models.voice import Voice
    from engine.runtime.extras import Extra
    from engine.runtime.progress import Progress

Training = Literal["instant", "refined", "fine-tuned"]
NOT_RUN = "This model has not been run with its real weights in Swara's tests, so its quality is not measured."


@dataclass(frozen=True)
class BuiltInVoice:
    """A voice that comes with a model. A starting voice ships with Swara, and a stock voice is downloaded."""

    name: str
    origin: Literal["starting", "stock"]
    load: Callable[[], Voice]
    language: str = "en"  # The one that it speaks best.


@dataclass(frozen=True, kw_only=True)
class ModelRecord:
    """One kind of speech model. Its module is read at start-up, so its functions import torch only when called."""

    name: str  # What `--model` takes, and what its voices store as their kind.
    title: str  # Its name in a sentence.
    about: str  # One sentence, for forms and cards.
    licence: str  # Of its pretrained weights. Empty if the user trains all of them.
    languages: tuple[str, ...]  # Empty if each checkpoint has its own.
    controls: tuple[str, ...]  # The fields of `Controls` that it obeys.
    load: Callable[[Checkpoint | None, Progress], SpeechModel]  # It is given a checkpoint only if it needs one.
    check_voice: Callable[[Voice], object]  # Raises SwaraError for a voice that it could not speak.

    directions: tuple[str, ...] = ()  # The fields of `Direction` that it follows. Pauses need nothing of it.
    weights: HubModel | None = None  # What it downloads.
    vocoder: HubModel | None = None  # What it downloads besides.
    download_mb: int = 0
    num_steps: int = 20  # Its sampler's own, and its own guidance.
    cfg_scale: float = 1.6
    extra: Extra | None = None  # Its maker's package, if Swara does not come with it.
    hardware: str = "Any CPU"
    caveat: str = ""  # What a user should know before relying on it.
    is_large: bool = False  # Only one large model is in memory at a time.
    is_erratic: bool = False  # True if it may repeat, skip or run on. A take of an unlikely length is made again.
    needs_checkpoint: bool = False  # True if its weights come from a checkpoint.
    trained_by: str | None = None  # The task whose checkpoints speak with it.
    checkpoint_voice: Callable[[Checkpoint], Voice] | None = None  # What such a checkpoint holds of a voice.
    # Makes a checkpoint of its maker's files, given their name and what to tell the user with. None if they are not.
    import_checkpoint: Callable[[str, Progress, Callable[[str], None]], Checkpoint | None] | None = None
    export_checkpoint: Callable[[Checkpoint, Path], None] | None = None  # Writes its maker's files into a folder.
    speaks_side_by_side: bool = False  # True if several threads may each render a chunk at once.
    refinable: bool = False
    training_of: Callable[[Voice], Training] | None = None  # How far one of its voices has been trained.
    voice_is_recording: bool = False  # True if the speaker's recording could be rebuilt from one of its voices.

    accents: tuple[str, ...] = ()  # The accents of English that its voices can be given, the usual one first.
    accent_of: Callable[[Voice], str] | None = None  # This and `with_accent` are needed if it has accents.
    with_accent: Callable[[Voice, str], Voice] | None = None

    # The silence that a voice has of its own after a chunk, by the chunk's ending. What it omits is the usual one.
    own_pauses_s: Callable[[Voice], Mapping[str, float]] | None = None

    built_in_voices: Callable[[], list[BuiltInVoice]] = list  # Those on this computer. It never uses the network.
    default_voices: Mapping[str, str] = field(default_factory=dict)  # A built-in voice's name for each language.
    download_voices: Callable[[str | None], None] | None = None  # Given the missing voice's name, or None for all.
    checks: Mapping[str, Callable[[], str]] = field(default_factory=dict)  # Rows of `swara doctor`.

    @property
    def is_optional(self) -> bool:
        """Whether it is installed or downloaded only for a user who chooses it."""
        return self.extra is not None or self.is_large

    @property
    def offered_controls(self) -> tuple[str, ...]:
        """The controls that a user has. A model with no speed of its own has its audio stretched."""
        return self.controls if "speed" in self.controls else ("speed", *self.controls)

    def settled(self, controls: Controls) -> Controls:
        """Return the controls with its own values in place of those that were left at 0."""
        return replace(
            controls, num_steps=controls.num_steps or self.num_steps, cfg_scale=controls.cfg_scale or self.cfg_scale
        )

    def accent_for(self, voice: Voice | None) -> str | None:
        """Return the accent of a voice's English, or with no voice the usual one. None if the model has no accents."""
        if self.accent_of is None:
            return None
        return self.accent_of(voice) if voice else self.accents[0]

    def language_for(self, wanted: str) -> str:
        """Return `wanted` if the model may speak it, or else its first language."""
        return wanted if not self.languages or wanted in self.languages else self.languages[0]
