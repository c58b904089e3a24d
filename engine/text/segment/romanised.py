"""Rewrites words that are typed in Latin letters in their language's own script."""

from collections.abc import Sequence

from engine.text.languages.record import TypedWord
from engine.text.languages.registry import languages_with_rules
from engine.text.segment.sentences import Word
from engine.text.segment.tracked_text import Edit


class Transliterator:
    """Goes through one text's sentences in order. `chosen` is the language that the user set, if any."""

    def __init__(self, chosen: str | None) -> None:
        self._chosen = chosen
        self._expected = chosen

    def edits(self, sentence: Sequence[Word]) -> list[Edit]:
        """Return the edits for a sentence. A name from the pronunciation list, and a figure, are left alone."""
        typed = [TypedWord(word.token.text if word.token.kind == "word" else "0", word.closing) for word in sentence]
        for language in languages_with_rules():
            find = language.rules.find_romanised if language.rules else None
            if find is None or self._chosen not in (None, language.code):
                continue
            if found := find(typed, language.code == self._expected):
                self._expected = language.code
                return [
                    Edit(sentence[place].token.start, sentence[place].token.end, word) for place, word in found.items()
                ]
        self._expected = self._chosen
        return []
