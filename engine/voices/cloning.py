"""Turns a prepared reference into a voice."""

from engine.errors import SwaraError
from engine.models.record import ModelRecord
from engine.models.registry import load_model, load_pretrained, model_named
from engine.models.voice import CONSENT_STATEMENT, Consent, Reference, Voice
from engine.runtime.progress import Progress, ignore_progress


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
    cloner = load_model(start.base, progress) if start else load_pretrained(model or model_named(None), progress)
    return Voice(name, cloner.base, cloner.enrol(reference, progress, start), consent, reference)


def check_model_refines(model: ModelRecord) -> None:
    """Refuse a model whose voices cannot be refined."""
    if not model.refinable:
        raise SwaraError(f"Voices of {model.title} cannot be refined.")


def check_refinable(reference: Reference | None, name: str) -> Reference:
    """Return the reference of the voice `name`, or refuse it if it lacks what refining needs."""
    if reference is None:
        raise SwaraError(f"The voice {name!r} holds no recording to refine it on. Clone it from a clip.")
    if not reference.transcript:
        raise SwaraError(f"Refining needs the words of the recording. Clone {name!r} again, with its transcript typed.")
    return reference
