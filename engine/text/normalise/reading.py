"""The spoken form of each word of a sentence."""

import re
from collections.abc import Callable

from engine.text.languages.detection import language_of_words
from engine.text.normalise import capitals
from engine.text.normalise.rules import Context
from engine.text.segment.sentences import Word


def sentence_language(sentence: list[Word]) -> str | None:
    """Return the main language of the sentence's words, or None if it has only figures and signs."""
    plain = " ".join(word.token.text for word in sentence if word.token.kind != "rule")
    ruled = " ".join(word.token.text for word in sentence if word.token.kind == "rule")
    hindi_forms = " ".join(re.findall("[\u0900-\u0963]+", ruled))
    return language_of_words(f"{plain} {hindi_forms}") or ("hi" if re.search("[०-९]", ruled) else None)


def read_words(sentence: list[Word], language: str, is_chosen: bool, warn: Callable[[str], None]) -> list[str]:
    """Return what is said for each word, without its marks. `is_chosen` says that the user set `language`."""
    plain = iter(capitals.read_sentence([word.token.text for word in sentence if word.token.kind == "word"]))
    languages = [language] * len(sentence) if is_chosen else _local_languages(sentence, language)
    spoken = []
    for word, local_language in zip(sentence, languages, strict=True):
        if word.token.reading:
            rule, match = word.token.reading
            spoken.append(rule.read(match, Context(local_language, warn)))
        else:
            spoken.append(next(plain) if word.token.kind == "word" else word.token.text)
    return spoken


def _local_languages(sentence: list[Word], main: str) -> list[str]:
    """A figure takes the language of the words on both sides of it, and where they differ, the sentence's."""
    scripts = [_script(word) for word in sentence]
    before, after = _carry_forward(scripts), _carry_forward(scripts[::-1])[::-1]
    return [left if left and left == right else main for left, right in zip(before, after, strict=True)]


def _script(word: Word) -> str | None:
    if re.search("[\u0900-\u096f]", word.token.text):
        return "hi"
    return None if word.token.kind == "rule" else "en"


def _carry_forward(scripts: list[str | None]) -> list[str | None]:
    carried: list[str | None] = []
    for script in scripts:
        carried.append(script or (carried[-1] if carried else None))
    return carried
