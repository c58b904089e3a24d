"""Turns a prepared reference into a voice."""

from engine.errors import SwaraError
from engine.models.registry import load_model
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
) -> Voice:
    """With `start`, a checkpoint's voice, it is that checkpoint that clones."""
    model = load_model(start.base if start else None, progress)
    return Voice(name, model.base, model.enrol(reference, progress, start), consent, reference)


def check_refinable(reference: Reference | None, name: str) -> Reference:
    if reference is None:
        raise SwaraError(f"The voice {name!r} holds no recording to refine it on. Clone it from a clip.")
    if not reference.transcript:
        raise SwaraError(f"Refining needs the words of the recording. Clone {name!r} again, with its transcript typed.")
    return reference
