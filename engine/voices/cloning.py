"""Voice cloning: from a prepared reference, or a run's checkpoint, to a voice.

`ModelChoice` goes from what a user chose (a voice or a clip, and a model or a checkpoint) to the voice that speaks.
"""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.checkpoints.checkpoint import Checkpoint
from engine.errors import SwaraError
from engine.models import registry
from engine.models.record import ModelRecord
from engine.models.voice import CONSENT_STATEMENT, BaseModel, Consent, Reference, Voice, read_voice, write_voice
from engine.runtime.progress import Progress, ignore_progress
from engine.text.languages.registry import detect_plain_language, get_language
from engine.text.plain import prepare_plain
from engine.text.prepare import MAX_CHUNK_CHARS, Chunk, PreparedText, prepare_text
from engine.text.quoting import in_series
from engine.voices import library

_RUN_REFERENCE_FILE = "reference.safetensors"


def confirm_consent(confirmed: bool, how: str) -> Consent:
    """Return the record of consent, or refuse and say `how` to give it."""
    if confirmed is not True:
        raise SwaraError(f'Cloning needs the speaker\'s consent. {how} to confirm: "{CONSENT_STATEMENT}"')
    return Consent.now()


def clone_voice(
    reference: Reference,
    name: str,
    consent: Consent | None,
    progress: Progress = ignore_progress,
    start: Voice | None = None,
    model: ModelRecord | None = None,
) -> Voice:
    """Clone a reference with `model`, or the default. With `start`, a checkpoint's voice, that checkpoint clones."""
    model = registry.model_of(start.base) if start else model or registry.model_named(None)
    if reference.accent is not None and model.accents:
        reference = dataclasses.replace(reference, accent=check_accent(reference.accent, model))
    cloner = registry.load_model(start.base, progress) if start else registry.load_pretrained(model, progress)
    return Voice(name, cloner.base, cloner.enrol(reference, progress, start), consent, reference)


def check_accent(accent: str, model: ModelRecord) -> str:
    """Return the name of an accent as the model has it, or refuse one that it lacks."""
    if not model.accents:
        raise SwaraError(f"The accent of a voice of {model.title} cannot be chosen. Leave the accent out.")
    name = str(accent).strip().lower()
    if name not in model.accents:
        raise SwaraError(f"{model.title} has no accent called {accent!r}. Use {in_series(model.accents)}.")
    return name


def accent_of(voice: Voice) -> str | None:
    """Return the accent that a voice speaks English with, or None if its model has no accents."""
    return registry.model_of(voice.base).accent_for(voice)


def with_accent(voice: Voice, accent: str) -> Voice:
    """Return a copy of a voice that speaks English with another accent, and keeps it when it is refined."""
    model = registry.model_of(voice.base)
    accent = check_accent(accent, model)
    assert model.with_accent is not None
    if voice.reference:
        voice = dataclasses.replace(voice, reference=dataclasses.replace(voice.reference, accent=accent))
    return model.with_accent(voice, accent)


def check_model_refines(model: ModelRecord) -> None:
    """Refuse a model whose voices cannot be refined."""
    if not model.refinable:
        raise SwaraError(f"Voices of {model.title} cannot be refined.")


def check_refinable(reference: Reference | None, name: str) -> Reference:
    """Return the reference of the voice `name`, or refuse it if it holds none."""
    if reference is None:
        raise SwaraError(f"The voice {name!r} holds no recording to refine it on. Clone it from a clip.")
    return reference


def keep_reference(run_folder: Path, reference: Reference, base: BaseModel) -> None:
    """Store a run's reference beside its checkpoints and not in them, so that no recording goes into a backup."""
    write_voice(Voice("reference", base, {}, reference=reference), run_folder / _RUN_REFERENCE_FILE)


def kept_reference(checkpoint: Checkpoint) -> Reference | None:
    """Return the reference that a checkpoint's run keeps, if the run is at hand."""
    kept = checkpoint.folder.parent.parent / _RUN_REFERENCE_FILE
    return read_voice(kept).reference if kept.is_file() else None


def trained_voice(checkpoint: Checkpoint) -> Voice:
    """Return the checkpoint's own voice, with a recording of the speaker if its run is at hand."""
    reference = kept_reference(checkpoint)
    voice = registry.checkpoint_voice(checkpoint)
    if reference and not voice.fitted:
        return clone_voice(reference, voice.name, None, start=voice)
    return dataclasses.replace(voice, reference=reference)


def save_trained_voice(checkpoint: Checkpoint, name: str, consent: Consent, replace: bool = False) -> str:
    """Save a checkpoint's own voice in the library, and return the name that it got."""
    name = library.check_new_name(name, replace)
    voice = trained_voice(checkpoint)
    registry.check_voice(voice)
    return library.save_voice(dataclasses.replace(voice, name=name, consent=consent), replace).stem


@dataclass(frozen=True)
class ModelChoice:
    """A model, a checkpoint, or neither. With neither, a voice speaks with its own model, and the default clones."""

    model: ModelRecord | None = None
    trained: Voice | None = None  # The checkpoint's own voice.

    def clone(
        self, reference: Reference, name: str, consent: Consent | None, progress: Progress = ignore_progress
    ) -> Voice:
        """Clone a reference with the chosen model or checkpoint."""
        return clone_voice(reference, name, consent, progress, start=self.trained, model=self.model)

    def voice_for(
        self, voice: Voice | None, progress: Progress = ignore_progress, fall_back: bool = False
    ) -> Voice | None:
        """Return the voice that speaks: `voice` itself, or its recording cloned by the chosen model or checkpoint.

        None stands for the model's default voice. A voice with no recording is refused, unless `fall_back` lets a
        checkpoint speak as it was trained.
        """
        if voice is None:
            return self.trained
        if self.model is None or (self.trained is None and self.model.name == voice.base.kind):
            return voice
        if self.trained and fall_back and voice.reference is None:
            return self.trained
        if voice.reference is None or voice.consent is None:
            cloner = self.trained.name if self.trained else self.model.title
            raise SwaraError(f"The voice {voice.name!r} holds no recording for {cloner} to clone. Use a cloned voice.")
        return self.clone(voice.reference, voice.name, voice.consent, progress)

    def record_for(self, voice: Voice | None) -> ModelRecord:
        """Return the record of the model that will speak `voice`."""
        return self.model or (registry.model_of(voice.base) if voice else registry.model_named(None))

    def check_text(self, text: str, language: str | None, progress: Progress = ignore_progress) -> None:
        """Refuse a text that a clone by this choice could not speak, before the wait for that clone."""
        record = self.record_for(None)
        prepared = prepare_as_written(text, language, record, self.trained, progress) or prepare_text(text, language)
        check_languages(prepared.chunks, record.languages, record.title)

    def fetch(self, progress: Progress = ignore_progress) -> None:
        """Refuse a model whose package or weights cannot be had, before the wait for a clip to be prepared."""
        registry.fetch_extra_model(self.record_for(None), progress)


def choose_model(name: str | None = None, checkpoint: Checkpoint | None = None) -> ModelChoice:
    """Return the choice of a model by its name, or of a checkpoint. If both are given, they must agree."""
    named = None if name is None else registry.model_named(name)
    if checkpoint is None:
        if named:
            registry.check_pretrained(named)
        return ModelChoice(named)
    trained = trained_voice(checkpoint)
    record = registry.model_of(trained.base)
    if named and named is not record:
        raise SwaraError(f"{checkpoint.label} speaks with {record.title}, not {named.title}. Leave the model out.")
    return ModelChoice(record, trained)


def prepare_as_written(
    text: str,
    language: str | None,
    record: ModelRecord,
    voice: Voice | None,
    progress: Progress = ignore_progress,
    max_chars: int = MAX_CHUNK_CHARS,
) -> PreparedText | None:
    """Split a text in a language that the model knows and Swara has no rules for. Return None for any other text."""
    languages = record.languages
    if voice and record.needs_checkpoint:
        model = registry.load_model(voice.base, progress)
        languages = model.languages
        max_chars = model.max_chunk_chars
    without_rules = [code for code in languages if not get_language(code).has_rules]
    if (language or "auto") == "auto":
        language = detect_plain_language(text)
        if language is None and without_rules and len(without_rules) == len(languages):
            language = without_rules[0]
    if language is None or language not in without_rules:
        return None
    return prepare_plain(text, language, max_chars)


def check_languages(chunks: Sequence[Chunk], languages: Sequence[str], model_name: str) -> None:
    """Refuse a text that has a chunk in none of a model's languages. With no languages given, any will do."""
    for chunk in chunks:
        if languages and chunk.language not in languages:
            known = " and ".join(languages)
            raise SwaraError(f"{model_name} was trained on {known}, and {chunk.written[:40]!r} is {chunk.language}.")
