"""Turns a prepared reference into a voice."""

from engine.errors import SwaraError
from engine.models.registry import load_model
from engine.models.voice import CONSENT_STATEMENT, Consent, Reference, Voice
from engine.progress import Progress, ignore_progress


def confirm_consent(confirmed: bool, how: str) -> Consent:
    """Return the record of consent, or refuse and say `how` to give it."""
    if confirmed is not True:
        raise SwaraError(f'Cloning needs the speaker\'s consent. {how} to confirm: "{CONSENT_STATEMENT}"')
    return Consent.now()


def clone_voice(reference: Reference, name: str, consent: Consent, progress: Progress = ignore_progress) -> Voice:
    model = load_model(progress=progress)
    return Voice(name, model.base, model.enrol(reference, progress), consent, reference)
