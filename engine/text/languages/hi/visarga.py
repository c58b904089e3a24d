"""The colon and the visarga, which are often typed for each other."""

from engine.text.scripts import DEVANAGARI
from engine.text.segment.tracked_text import TrackedText

_COLON_FOR_VISARGA = f"(?:(?<=अत)|(?<=पुन)|(?<=(?<![{DEVANAGARI}])छ)|(?<=प्रात|प्राय|क्रमश)|(?<=मुख्यत)):|(?<=दु|नि):(?=[क-ह])"
_VISARGA_FOR_COLON = f"(?<=[ीें])ः(?![{DEVANAGARI}])"


def repair_visarga(text: TrackedText) -> TrackedText:
    """Put each of the two marks where the other was typed for it."""
    return text.replace(_COLON_FOR_VISARGA, "ः").replace(_VISARGA_FOR_COLON, ":")
