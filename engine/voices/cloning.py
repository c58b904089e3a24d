"""Turns a prepared reference into a voice."""

import dataclasses

from engine.errors import SwaraError
from engine.models.record import ModelRecord
from engine.models.registry import load_model, load_pretrained, model_named, model_of
from engine.models.voice import CONSENT_STATEMENT, Consent, Reference, Voice
from engine.runtime.progress import Progress, ignore_progress
from engine.text.quoting import in_series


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
    model = model_of(start.base) if start else model or model_named(None)
    if reference.accent is not None and model.accents:
        reference = dataclasses.replace(reference, accent=check_accent(reference.accent, model))
    cloner = load_model(start.base, progress) if start else load_pretrained(model, progress)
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
    return model_of(voice.base).accent_for(voice)


def with_accent(voice: Voice, accent: str) -> Voice:
    """Return a copy of a voice that speaks English with another accent, and keeps it when it is refined."""
    model = model_of(voice.base)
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
