"""A new clip that is not yet a saved voice: how it is to be prepared, and a cache of its reference and its clone."""

import dataclasses
import functools
from dataclasses import dataclass
from pathlib import Path

from engine.audio.analysis.activity import Span
from engine.errors import SwaraError
from engine.models.voice import Consent, Reference, Voice
from engine.runtime.progress import Progress
from engine.voices.cloning import ModelChoice, accent_of, with_accent
from engine.voices.reference import PreparedReference, joined_recording, prepare_reference
from studio.visitors import may_read
from studio.widgets.choices import Choice
from studio.widgets.files import audio_file, checked_upload, current_visitor

NEW_CLIP = "/new"  # Stands for the clip in the list of voices. No voice can have this name.
NO_CLIP = "There is no clip yet. Upload or record one."


@dataclass(frozen=True)
class Recipe:
    """All that decides a reference."""

    clips: tuple[str, ...] = ()
    passage: str | None = None  # What was shown to be read, while it was recorded.
    typed: str | None = None  # What the visitor last made of the transcript, which may cover more than the stretch.
    clean: bool = True
    stretch_s: Span | None = None  # The one that the visitor picked.

    @property
    def paths(self) -> list[Path]:
        return list(map(checked_upload, self.clips))

    @property
    def made(self) -> "_Made":
        """What has been made of it so far."""
        return _made_of(self)

    @property
    def reference(self) -> Reference | None:
        return self.made.prepared.reference if self.made.prepared else None

    def prepare(self, progress: Progress) -> PreparedReference:
        """Return the prepared clips. That takes seconds, unless they are still in the cache."""
        if not self.clips:
            raise SwaraError(NO_CLIP)
        paths, made = self.paths, self.made
        if made.prepared is None:
            made.prepared = prepare_reference(
                paths, self.typed, None, progress, self.clean, self.stretch_s, self.passage
            )
        return made.prepared

    def whole_recording(self) -> str:
        """Return a file of the clips end to end, for a player. It is written once, since it may last an hour."""
        made = Recipe(self.clips).made
        if not (made.whole and may_read(Path(made.whole), current_visitor()) and Path(made.whole).exists()):
            made.whole = audio_file("recording", joined_recording(self.paths))
        return made.whole

    def clone(self, accent: str | None, consent: Consent, choice: ModelChoice, progress: Progress) -> Voice:
        """Return the clone. It is made again only for another model or accent. With no `accent`, the model guesses."""
        reference = self.prepare(progress).reference
        accents = choice.record_for(None).accents
        if accent not in accents:
            accent = None
        if kept := self.kept_clone(choice, accent):
            return dataclasses.replace(with_accent(kept, accent) if accent else kept, consent=consent)
        voice = choice.clone(dataclasses.replace(reference, accent=accent), "clone", consent, progress)
        if accents and accent is None:
            self.made.guessed_accent = accent_of(voice)
        if choice.trained is None:
            self.made.voice = voice
        return voice

    def kept_clone(self, choice: ModelChoice, accent: str | None) -> Voice | None:
        """Return the last clone, if the chosen model made it with that accent."""
        model = choice.record_for(None)
        voice = self.made.voice
        if voice is None or choice.trained is not None or voice.base.kind != model.name:
            return None
        if model.accents and accent_of(voice) != (accent or self.made.guessed_accent):
            return None
        return voice


@dataclass
class _Made:
    prepared: PreparedReference | None = None
    guessed_accent: str | None = None
    voice: Voice | None = None  # The last clone by a model. A checkpoint's is not kept.
    whole: str | None = None


@functools.lru_cache(maxsize=32)
def _made_of(recipe: Recipe) -> _Made:
    return _Made()


def forget_clips() -> None:
    """Empty the cache. Any page that still needs its clip has it prepared again."""
    _made_of.cache_clear()


@dataclass(frozen=True)
class Draft:
    """A recipe, and what the page's boxes were filled with for it. What differs from that is the visitor's own."""

    recipe: Recipe = Recipe()
    is_recorded: bool = False  # It came from the microphone, and not from the box of files.
    is_usable: bool = False
    transcript: str = ""
    times: tuple[str, str] = ("", "")  # From and To.
    own_speech: tuple[Span, ...] = ()  # In the whole recording: where the person who talks most does,
    other_speech: tuple[Span, ...] = ()  # and where anyone else does.

    def typed_text(self, transcript: str | None) -> str | None:
        """Return what the visitor has made of the transcript, given what the box holds. None if it is the machine's."""
        return self.recipe.typed if (transcript or "").split() == self.transcript.split() else transcript

    def choices(self) -> list[Choice]:
        """Return the clip's entry for the list of voices, if there is a clip."""
        return [("My new clip", NEW_CLIP)] if self.is_usable else []
