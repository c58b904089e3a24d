"""Writing systems. Several languages may share one, and a language may bring its own."""

import re
from dataclasses import dataclass

# Bodies of regular-expression character classes.
LATIN = "A-Za-zÀ-ÖØ-öø-ſƠơƯưǍ-ǜȘ-țḀ-ẛẞẠ-ỹ"
DEVANAGARI = "\u0900-\u0963\u0971\u0972"

# `\b` does not serve: to Python, a vowel sign is no part of a word.
WORD_START = f"(?<![0-9{LATIN}{DEVANAGARI}])"
WORD_END = f"(?![0-9{LATIN}{DEVANAGARI}])"


@dataclass(frozen=True)
class Script:
    """A writing system. Each field but the name is the body of a regular-expression character class."""

    name: str
    letters: str  # A word starts with one of these.
    marks: str = ""  # Vowel signs and the like, which follow a letter.
    digits: str = ""  # Its own, if they are not 0 to 9.
    small_letters: str = ""  # After a dot and a space, one of these shows that the sentence may go on.
    has_apostrophes: bool = False  # Whether an apostrophe can stand inside a word.

    @property
    def characters(self) -> str:
        return self.letters + self.marks

    @property
    def word(self) -> str:
        """The pattern of one word. A hyphen ends it."""
        run = f"[{self.letters}][{self.characters}]*"
        return f"{run}(?:'{run})*" if self.has_apostrophes else run

    def is_in(self, text: str) -> bool:
        """Say whether `text` holds a letter or mark of this script."""
        return re.search(f"[{self.characters}]", text) is not None

    def find_words(self, text: str) -> list[str]:
        """Return the words of `text` that are in this script. Words that a hyphen joins count as one."""
        return re.findall(f"{self.word}(?:-{self.word})*", text)


LATIN_SCRIPT = Script("Latin", LATIN, small_letters="a-z", has_apostrophes=True)
DEVANAGARI_SCRIPT = Script(
    "Devanagari",
    letters="\u0904-\u0939\u0950\u0958-\u0961\u0972",
    marks="\u0900-\u0903\u093a-\u094f\u0951-\u0957\u0962\u0963\u0971",
    digits="०-९",
    small_letters="\u0904-\u0939",
)
