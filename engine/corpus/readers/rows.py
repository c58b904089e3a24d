"""What every reader yields, and the tidying of the fields that they share."""

import functools
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from engine.errors import SwaraError
from engine.text.languages.detection import is_korean, language_of_words, parse_language

MAX_TEXT_CHARS = 20_000
MAX_SPEAKER_CHARS = 200
UNNAMED_SPEAKER = "unnamed"
UNKNOWN_LANGUAGE = "und"

_GENDERS = {"f": "female", "woman": "female", "महिला": "female", "m": "male", "man": "male", "पुरुष": "male"}
_GENDERS |= {name: name for name in ("female", "male")} | {"female_feminine": "female", "male_masculine": "male"}
_NOT_GIVEN = {"", "na", "n/a", "nan", "null", "none", "unknown", "-", "auto", "#n/a"}
_UNDECODED = re.compile("[\ud800-\udfff]")

# For each field, the names that a column or key may have. The first that a file has is used.
_NAMES = {
    "audio": "audiofile audiofilepath audiopath filename filepath path audio audiofilename wav wavpath wavfile "
    "wavfilename file clip id",
    "text": "normalizedtext normalisedtext normalizedtranscription textnormalized normalized normalised text sentence "
    "transcript transcription rawtext raw",
    "speaker": "speaker speakername speakerid clientid spk spkid voice",
    "language": "language lang locale languagecode",
    "gender": "gender sex",
}


class Row(NamedTuple):
    source: str  # The file that lists the clip, relative to the dataset's folder.
    line: int
    audio_file: str  # Relative to the dataset's folder, unless it lies outside.
    size: int
    modified_ns: int
    text: str
    speaker: str
    language: str
    gender: str
    machine_made: bool  # The text is a recogniser's, and nobody has reviewed it.


class Rejected(NamedTuple):
    source: str
    line: int
    reason: str


class BadRow(Exception):
    """One row cannot be used, for the reason in the message. The rest of the file is still read."""


def fields_named(names: list[str]) -> dict[str, list[int]]:
    """Return, for each field, the positions of the names that stand for it, best first."""
    plain = [re.sub(r"\(.*\)|[\W_]", "", name.casefold()) for name in names]
    found = {
        field: [index for name in known.split() for index, have in enumerate(plain) if have == name]
        for field, known in _NAMES.items()
    }
    return {field: positions for field, positions in found.items() if positions}


def tidy_text(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tidy_fields(fields: Mapping[str, str]) -> tuple[str, str, str, str]:
    """Return the text, speaker, language and gender."""
    text, speaker = tidy_text(fields.get("text", "")), tidy_text(fields.get("speaker", ""))
    if _UNDECODED.search(text) or _UNDECODED.search(speaker):
        raise BadRow("The line is not UTF-8 text. Save the file as UTF-8.")
    if len(text) > MAX_TEXT_CHARS or len(speaker) > MAX_SPEAKER_CHARS:
        raise BadRow(f"A text may have {MAX_TEXT_CHARS:,} characters and a speaker {MAX_SPEAKER_CHARS}. This has more.")
    language = language_code(fields.get("language", ""))
    if language is None:
        raise BadRow(f"{fields['language'][:40]!r} is not a language. Use a code such as en, or check the separators.")
    language = language or ("ko" if is_korean(text) else language_of_words(text)) or UNKNOWN_LANGUAGE
    return text, speaker or UNNAMED_SPEAKER, language, gender_of(fields.get("gender", ""))


def gender_of(value: str) -> str:
    return _GENDERS.get(value.strip().casefold(), "")


@functools.lru_cache(maxsize=1024)
def language_code(value: str) -> str | None:
    """Return the short code for a language's code or English name, "" if none is given, and otherwise None."""
    name = value.strip().casefold()
    if name in _NOT_GIVEN:
        return ""
    try:
        return parse_language(name)
    except SwaraError:
        match = re.fullmatch(r"([a-z]{2,3})(?:[-_][a-z0-9]{2,8})*|([^()]+?) ?(?:\(.*\))?", name)
        return _languages().get(match[1] or match[2]) if match else None


@functools.cache
def _languages() -> dict[str, str]:
    import babel.core

    names = {code: name for code, name in babel.Locale("en").languages.items() if "_" not in code}
    aliases = {old: new for old, new in babel.core.get_global("language_aliases").items() if new in names}
    return aliases | {name.casefold(): code for code, name in names.items()} | {code: code for code in names}
