"""The languages that Swara knows. Read `LANGUAGES` when it is needed, since more may be registered later."""

from engine.errors import SwaraError
from engine.text.languages.en.language import ENGLISH
from engine.text.languages.hi.language import HINDI
from engine.text.languages.ko.language import KOREAN
from engine.text.languages.record import Language

LANGUAGES: dict[str, Language] = {language.code: language for language in (ENGLISH, HINDI, KOREAN)}


def register_language(language: Language) -> None:
    """Add a language, after those that are known already."""
    if language.code in LANGUAGES:
        raise SwaraError(f"The code {language.code!r} is taken by {LANGUAGES[language.code].name}. Choose another.")
    LANGUAGES[language.code] = language


def unregister_language(code: str) -> None:
    """Remove a language that `register_language` added."""
    del LANGUAGES[code]


def get_language(code: str) -> Language:
    """Return the record for `code`. A dataset may be in any language, so an unknown code gets a bare record."""
    return LANGUAGES.get(code) or Language(code, name=code, native_name=code)


def languages_with_rules() -> tuple[Language, ...]:
    """Return the languages that `prepare_text` reads, English first."""
    return tuple(language for language in LANGUAGES.values() if language.has_rules)


def codes_with_rules() -> tuple[str, ...]:
    """Return the codes of `languages_with_rules`."""
    return tuple(language.code for language in languages_with_rules())


def names_with_rules(conjunction: str = "or") -> str:
    """Return the names of `languages_with_rules` for a message: "English or Hindi"."""
    *others, last = (language.name for language in languages_with_rules())
    return f"{', '.join(others)} {conjunction} {last}" if others else last
