"""Verbalisation, the second half of text normalisation: each token's spoken form, in the language round it."""

import re
from collections.abc import Callable

from engine.text.languages.en import abbreviations
from engine.text.languages.registry import language_of_word, language_of_words, languages_by_script, rules_of
from engine.text.languages.rules import Context
from engine.text.scripts import LATIN
from engine.text.segment.sentences import Word


def sentence_language(sentence: list[Word]) -> str | None:
    """Return the main language of the sentence's words, or None if it has only figures and signs."""
    return language_of_words(" ".join(map(_language_evidence, sentence)))


def verbalise(
    sentence: list[Word], language: str, is_chosen: bool, warn: Callable[[str], None], accent: str | None = None
) -> list[str]:
    """Return what is said for each word, without its marks. `is_chosen` says that the user set `language`."""
    # Shouting and initialisms are told apart by English word lists, whatever the language.
    plain = iter(abbreviations.say_capitals([word.token.text for word in sentence if word.token.kind == "word"]))
    languages = [language] * len(sentence)
    if not is_chosen and any(word.token.reading for word in sentence):
        languages = _local_languages(sentence, language)
    spoken = []
    for word, local_language in zip(sentence, languages, strict=True):
        if word.token.reading:
            rule, match = word.token.reading
            rules = rules_of(local_language)
            spoken.append(rule.read(match, Context(rules, warn, accent in rules.dates.month_first_accents)))
        elif word.token.kind == "word":
            spoken.append(next(plain))
        else:
            spoken.append(word.token.text)
    return spoken


def _language_evidence(word: Word) -> str:
    """Return the part of a word that shows its language. Every language writes "km" and "pm" beside its figures."""
    if word.token.kind == "rule":
        return re.sub(f"[-{LATIN}]", " ", word.token.text)
    return word.token.text


def _local_languages(sentence: list[Word], main: str) -> list[str]:
    """Give each figure the language of the words on both sides of it, and where they differ, the sentence's."""
    candidates = languages_by_script()
    own: list[str | None] = []
    for text in map(_language_evidence, sentence):
        scripts = [script for script in candidates if script.is_in(text)]
        # A respelling may mix scripts. Latin, which comes first, then says the least.
        own.append(language_of_word(text, candidates[scripts[-1]], main).code if scripts else None)
    before = _carry_forward(own)
    after = _carry_forward(own[::-1])[::-1]
    return [left if left and left == right else main for left, right in zip(before, after, strict=True)]


def _carry_forward(languages: list[str | None]) -> list[str | None]:
    """Replace each None by the last language before it."""
    last = None
    return [last := language or last for language in languages]
