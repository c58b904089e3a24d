"""What every layout yields, and the tidying of the fields that they share."""

import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from engine.errors import SwaraError
from engine.storage.text_files import is_storable
from engine.text.languages.detection import guess_language, parse_language
from engine.text.languages.registry import LANGUAGES

MAX_TEXT_CHARS = 20_000
MAX_SPEAKER_CHARS = 200
UNNAMED_SPEAKER = "unnamed"
UNKNOWN_LANGUAGE = "und"

_GENDER_NAMES = {
    "female": ("female", "f", "woman", "female_feminine", "महिला"),
    "male": ("male", "m", "man", "male_masculine", "पुरुष"),
}
_GENDERS = {name: gender for gender, names in _GENDER_NAMES.items() for name in names}
_NOT_GIVEN = {"", "na", "n/a", "nan", "null", "none", "unknown", "-", "auto", "#n/a"}
_CODE_OR_NAME = re.compile(r"(?P<code>[a-z]{2,3})(?:[-_][a-z0-9]{2,8})*|(?P<name>[^()]+?) ?(?:\(.*\))?")

# For each field, the names that a column or key may have. The first that a file has is used.
_COLUMN_NAMES = {
    "audio": "audiofile audiofilepath audiopath filename filepath path audio audiofilename wav wavpath wavfile "
    "wavfilename file clip id",
    "text": "normalizedtext normalisedtext normalizedtranscription textnormalized normalized normalised text sentence "
    "transcript transcription rawtext raw",
    "speaker": "speaker speakername speakerid clientid spk spkid voice",
    "language": "language lang locale languagecode",
    "gender": "gender sex",
}


class Row(NamedTuple):
    """One clip of a dataset, as its files list it."""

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
    """A line that is left out, and why."""

    source: str
    line: int
    reason: str


class Fields(NamedTuple):
    """What a row says of its clip, tidied."""

    text: str
    speaker: str
    language: str
    gender: str


class BadRow(Exception):
    """One row cannot be used, for the reason in the message. The rest of the file is still read."""


def fields_named(names: Sequence[str]) -> dict[str, list[int]]:
    """Return, for each field, the positions of the names that stand for it, best first."""
    plain_names = [re.sub(r"\(.*\)|[\W_]", "", name.casefold()) for name in names]
    found: dict[str, list[int]] = {}
    for field, known_names in _COLUMN_NAMES.items():
        for known in known_names.split():
            for position, name in enumerate(plain_names):
                if name == known:
                    found.setdefault(field, []).append(position)
    return found


def tidy_text(text: str) -> str:
    """Return a text in NFC, on one line and with single spaces."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def tidy_fields(fields: Mapping[str, str]) -> Fields:
    """Check a row's fields, and fill in those that are missing. Raise BadRow if one cannot be used."""
    text = tidy_text(fields.get("text", ""))
    speaker = tidy_text(fields.get("speaker", ""))
    if not is_storable(text) or not is_storable(speaker):
        raise BadRow("The line is not UTF-8 text. Save the file as UTF-8.")
    if len(text) > MAX_TEXT_CHARS or len(speaker) > MAX_SPEAKER_CHARS:
        raise BadRow(f"A text may have {MAX_TEXT_CHARS:,} characters and a speaker {MAX_SPEAKER_CHARS}. This has more.")
    language = language_code(fields.get("language", ""))
    if language is None:
        raise BadRow(f"{fields['language'][:40]!r} is not a language. Use a code such as en, or check the separators.")
    language = language or guess_language(text) or UNKNOWN_LANGUAGE
    return Fields(text, speaker or UNNAMED_SPEAKER, language, gender_of(fields.get("gender", "")))


def gender_of(value: str) -> str:
    """Return "female" or "male" for any usual name of either, and otherwise ""."""
    return _GENDERS.get(value.strip().casefold(), "")


def language_code(value: str) -> str | None:
    """Return the short code for a language's code or English name, "" if none is given, and otherwise None."""
    return _language_code(value, tuple(LANGUAGES))


@functools.lru_cache(maxsize=1024)
def _language_code(value: str, registered: tuple[str, ...]) -> str | None:
    """Look a language up once for all its rows. `registered` is in the cache's key, since more may be added."""
    name = value.strip().casefold()
    if name in _NOT_GIVEN:
        return ""
    if name in registered:
        return name
    try:
        return parse_language(name)
    except SwaraError:
        match = _CODE_OR_NAME.fullmatch(name)
        return _world_languages().get(match["code"] or match["name"]) if match else None


@functools.cache
def _world_languages() -> dict[str, str]:
    """Map the codes, older codes and English names of all languages to their short codes."""
    import babel.core

    names = {code: name for code, name in babel.Locale("en").languages.items() if "_" not in code}
    aliases = {old: new for old, new in babel.core.get_global("language_aliases").items() if new in names}
    return aliases | {name.casefold(): code for code, name in names.items()} | {code: code for code in names}
