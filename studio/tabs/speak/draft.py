"""One visitor's new clip: how it is prepared, and its clone."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

from engine.audio.analysis.activity import Span
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.models.voice import Consent, Reference, Voice
from engine.runtime.progress import Progress
from engine.voices.cloning import ModelChoice, accent_of, with_accent
from engine.voices.reference import PreparedReference, prepare_reference
from studio.widgets.choices import Choice
from studio.widgets.markup import notes

NEW_CLIP = "/new"  # Stands for the clip in the list of voices. No voice can have this name.


@dataclass
class Draft:
    """One visitor's new clip, and the clone of it once that is made."""

    clips: tuple[Path, ...] = ()
    is_recorded: bool = False  # It came from the microphone, and not from the box of files.
    passage: str | None = None  # What was shown to be read, while it was recorded.
    prepared: PreparedReference | None = None
    transcript: str = ""  # As it stood in the box when `prepared` was made, or was put there.
    typed: str | None = None  # What the visitor last made of the transcript, which may cover more than the stretch.
    clean: bool = True
    stretch_s: Span | None = None  # The one that the visitor picked.
    versions: tuple[Samples, Samples] | None = None  # Before and after cleaning. They outlast turning it off.
    guessed_accent: str | None = None
    voice: Voice | None = None  # The last clone by a model. A checkpoint's is not kept.

    @property
    def reference(self) -> Reference | None:
        return self.prepared.reference if self.prepared else None

    def is_stale(self, transcript: str, clean: bool) -> bool:
        """Return whether the page's transcript or choice of cleaning differs from what was prepared."""
        return transcript.split() != self.transcript.split() or clean != self.clean

    def typed_text(self, transcript: str) -> str | None:
        """Return what the visitor has made of the transcript, given what the box holds. None if it is the machine's."""
        return self.typed if transcript.split() == self.transcript.split() else transcript

    def prepare(self, transcript: str, clean: bool, stretch_s: Span | None, progress: Progress) -> None:
        """Prepare the clips, and forget their clone. If that fails, nothing changes."""
        if not self.clips:
            raise SwaraError("There is no clip yet. Upload or record one.")
        typed = self.typed_text(transcript)
        prepared = prepare_reference(self.clips, typed, None, progress, clean, stretch_s, self.passage)
        if prepared.original is not None:
            self.versions = (prepared.original, prepared.reference.samples)
        elif clean or stretch_s != self.stretch_s:
            self.versions = None
        self.prepared = prepared
        self.transcript = transcript
        self.typed = typed
        self.clean = clean
        self.stretch_s = stretch_s
        self.guessed_accent = None
        self.voice = None

    def clone(self, accent: str | None, consent: Consent, choice: ModelChoice, progress: Progress) -> Voice:
        """Return the clone. It is made again only for another model or accent. With no `accent`, the model guesses."""
        if self.reference is None:
            raise SwaraError("There is no clip yet. Upload or record one.")
        accents = choice.record_for(None).accents
        if accent not in accents:
            accent = None
        if kept := self.kept_clone(choice, accent):
            return with_accent(kept, accent) if accent else kept
        voice = choice.clone(dataclasses.replace(self.reference, accent=accent), "clone", consent, progress)
        if accents and accent is None:
            self.guessed_accent = accent_of(voice)
        if choice.trained is None:
            self.voice = voice
        return voice

    def kept_clone(self, choice: ModelChoice, accent: str | None) -> Voice | None:
        """Return the last clone, if the chosen model made it with that accent."""
        model = choice.record_for(None)
        if self.voice is None or choice.trained is not None or self.voice.base.kind != model.name:
            return None
        if model.accents and accent_of(self.voice) != (accent or self.guessed_accent):
            return None
        return self.voice

    def advice(self) -> str:
        """Return what is wrong with the clip, or that nothing is, as HTML."""
        if self.prepared is None:
            return ""
        if self.prepared.advice:
            return notes(self.prepared.advice)
        duration_s = self.prepared.reference.duration_s
        return notes([f"This clip is good to clone from: {duration_s:.0f} s, clean and clear."], "good")

    def choices(self) -> list[Choice]:
        """Return the clip's entry for the list of voices, if there is a clip."""
        return [("My new clip", NEW_CLIP)] if self.prepared else []
