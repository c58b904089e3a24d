"""The languages that Swara knows. Read `LANGUAGES` when it is needed, since more may be registered later."""

import functools

from engine.errors import SwaraError
from engine.text.languages.cues import Cues, merge_cues
from engine.text.languages.en.language import ENGLISH
from engine.text.languages.hi.language import HINDI
from engine.text.languages.ko.language import KOREAN
from engine.text.languages.record import Language, Rules
from engine.text.quoting import in_series
from engine.text.scripts import Script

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
    return in_series([language.name for language in languages_with_rules()], conjunction)


def scripts_with_rules() -> tuple[Script, ...]:
    """Return the scripts of `languages_with_rules`, each once."""
    return tuple(dict.fromkeys(language.script for language in languages_with_rules()))


def rules_of(code: str) -> Rules:
    """Return the reading rules of one of `languages_with_rules`."""
    language = get_language(code)
    if language.rules is None:
        raise SwaraError(f"There are no rules for reading {language.name}. Use {names_with_rules()}.")
    return language.rules


def all_rules() -> tuple[Rules, ...]:
    """Return the reading rules of every language. A text may mix languages, so all their forms are looked for."""
    return tuple(language.rules for language in LANGUAGES.values() if language.rules)


def all_cues() -> Cues:
    """Return cues that match those of any language."""
    return _merged_cues(all_rules())


@functools.lru_cache(maxsize=1)
def _merged_cues(every_rules: tuple[Rules, ...]) -> Cues:
    return merge_cues([rules.cues for rules in every_rules])
