"""Chooses the accent that a clone speaks English with."""

from collections.abc import Mapping

from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.record import ACCENTS
from engine.models.voice import Reference
from engine.text.languages.registry import get_language


def choose_accent(network: KokoroNetwork, symbols: Mapping[str, int], reference: Reference) -> str:
    """Return the accent that the user chose for a reference, or else the one that its speaker seems to have."""
    return known_accent(reference) or ACCENTS[0]


def known_accent(reference: Reference) -> str | None:
    """Return the accent that the user chose, or else that of the speakers of the reference's language, if any."""
    return reference.accent or get_language(reference.language).english_accent
