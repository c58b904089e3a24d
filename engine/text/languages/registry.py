"""The registry of languages, and language detection for a text, a sentence or a word.

A word's script narrows the choice. Among the languages that share it, their marker words decide. Read `LANGUAGES` when
it is needed, since tests add to it.
"""

import functools
import re
from collections import Counter
from dataclasses import fields

from engine.errors import SwaraError
from engine.text.languages.en.language import ENGLISH
from engine.text.languages.hi.language import HINDI
from engine.text.languages.ko import KOREAN
from engine.text.languages.record import Language
from engine.text.languages.rules import Cues, Rules
from engine.text.quoting import in_series
from engine.text.scripts import Script

LANGUAGES: dict[str, Language] = {language.code: language for language in (ENGLISH, HINDI, KOREAN)}

_NEVER = "(?!)"
_NAME_WITH_REGION = re.compile(r"([^-_(\s]+)(?:(?:[-_][a-z0-9]{2,4}){1,2}| ?\([^()]{1,30}\))?")
# Languages borrow nouns freely, so marker words say more about a sentence than a count of words does.
_MARKER_WEIGHT = 3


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
    """Return the normalisation rules of one of `languages_with_rules`."""
    language = get_language(code)
    if language.rules is None:
        raise SwaraError(f"There are no rules for reading {language.name}. Use {names_with_rules()}.")
    return language.rules


def all_rules() -> tuple[Rules, ...]:
    """Return the rules of every language. A text may mix languages, so all their forms are looked for."""
    return tuple(language.rules for language in LANGUAGES.values() if language.rules)


def all_cues() -> Cues:
    """Return cues that match those of any language. Each is a group, safe to put in a longer pattern."""
    return _merged_cues(all_rules())


@functools.lru_cache(maxsize=1)
def _merged_cues(every_rules: tuple[Rules, ...]) -> Cues:
    merged = {}
    for cue in fields(Cues):
        patterns = [getattr(rules.cues, cue.name) for rules in every_rules]
        merged[cue.name] = f"(?:{'|'.join(filter(None, patterns)) or _NEVER})"
    return Cues(**merged)


def parse_language(value: str | None, with_plain: bool = False) -> str | None:
    """Return the code for a language's code or name, and None where it is to be detected.

    A language with no normalisation rules is refused, unless `with_plain` allows it.
    """
    name = (value or "").strip().casefold()
    if name in ("", "auto"):
        return None
    languages = tuple(LANGUAGES.values()) if with_plain else languages_with_rules()
    codes: dict[str, str] = {}
    for language in languages:
        for known in (language.code, language.name, language.native_name, *language.aliases):
            codes.setdefault(known.casefold(), language.code)
    if name in codes:
        return codes[name]
    with_region = _NAME_WITH_REGION.fullmatch(name)
    if with_region and with_region[1] in codes:
        return codes[with_region[1]]
    choices = [f"{language.code} ({language.name})" for language in languages]
    raise SwaraError(f"The language {str(value)[:40]!r} is not supported. Use {in_series([*choices, 'auto'])}.")


def detect_language(text: str) -> str:
    """Return the main language of `text`, among those with normalisation rules. With no words, its digits decide."""
    if code := language_of_words(text):
        return code
    languages = languages_with_rules()
    for language in languages:
        if language.script.digits and re.search(f"[{language.script.digits}]", text):
            return language.code
    return languages[0].code


def language_of_words(text: str) -> str | None:
    """Return the main language of the words of `text`, or None if it has none. In a tie, the later language wins."""
    weights: Counter[str] = Counter()
    for script, candidates in languages_by_script().items():
        for word in script.find_words(text):
            if marked := _marked_language(word, candidates):
                weights[marked.code] += _MARKER_WEIGHT
            else:
                weights[candidates[0].code] += 1
    if not weights:
        return None
    return max(reversed(LANGUAGES), key=lambda code: weights[code])


def language_of_word(word: str, candidates: list[Language], sentence_language: str | None) -> Language:
    """Choose among the languages of a word's script: the one that it marks, else its sentence's, else the first."""
    if marked := _marked_language(word, candidates):
        return marked
    return next((language for language in candidates if language.code == sentence_language), candidates[0])


def languages_by_script() -> dict[Script, list[Language]]:
    """Return the languages with normalisation rules that are written in each script."""
    languages = languages_with_rules()
    return {script: [x for x in languages if x.script == script] for script in scripts_with_rules()}


def _marked_language(word: str, candidates: list[Language]) -> Language | None:
    return next((language for language in candidates if word.lower() in language.marker_words), None)


def detect_plain_language(text: str) -> str | None:
    """Return the language without rules in whose script at least half of the words of `text` are written, if any.

    A script that a language with rules also uses tells nothing.
    """
    shared = scripts_with_rules()
    words = [word for word in text.split() if any(map(str.isalpha, word))]
    for language in LANGUAGES.values():
        if language.script in shared or not language.script.is_in(text):
            continue
        if 2 * sum(map(language.script.is_in, words)) >= max(1, len(words)):
            return language.code
    return None


def guess_language(text: str) -> str | None:
    """Return the language of a transcript, with normalisation rules or without, or None if its words do not tell."""
    return detect_plain_language(text) or language_of_words(text)
