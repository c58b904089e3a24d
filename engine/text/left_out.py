"""What a reader of books, subtitles or tables does not read aloud, and how the user puts it back."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from engine.errors import SwaraError
from engine.text.quoting import counted, in_series, quoted

EVERYTHING = "all"
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")


@dataclass(frozen=True)
class LeftOut:
    """Words of a file that are not spoken."""

    text: str
    reason: str  # What they were taken for, such as "page number".

    def is_among(self, put_back: Collection[str]) -> bool:
        """Return whether the user has asked for this: by its text, by its reason, or with `EVERYTHING`."""
        return EVERYTHING in put_back or self.reason in put_back or self.text in put_back


def has_words(text: str) -> bool:
    return any(map(str.isalnum, text))


def count_words(text: str) -> int:
    return sum(map(has_words, text.split()))


def as_words(text: str) -> str:
    """Return text that is put back, without the brackets and superscripts that would have it dropped as markup."""
    return " ".join(re.sub(r"[\[\]<>{}]|(?<=\[)\^", " ", text.translate(_RAISED)).split())


def by_reason(left_out: Iterable[LeftOut]) -> dict[str, list[str]]:
    """Group the texts by their reason."""
    groups: dict[str, list[str]] = {}
    for piece in left_out:
        groups.setdefault(piece.reason, []).append(piece.text)
    return groups


def describe_left_out(left_out: Iterable[LeftOut]) -> str:
    """Return a sentence that counts the words that are left out for each reason, or "" if none are."""
    groups = by_reason(left_out).items()
    counts = [f"{reason} ({counted(sum(map(count_words, texts)), 'word')})" for reason, texts in groups]
    return f"Left out: {', '.join(counts)}." if counts else ""


def check_put_back(put_back: Iterable[str], left_out: Collection[LeftOut]) -> None:
    """Refuse to put back something that is not left out."""
    reasons = list(by_reason(left_out))
    known = {EVERYTHING, *reasons, *(piece.text for piece in left_out)}
    for wanted in put_back:
        if wanted not in known:
            choices = in_series([*map(repr, [EVERYTHING, *reasons]), "a text as it is listed"])
            raise SwaraError(f"Nothing is left out as {quoted(wanted)}. What can be put back is {choices}.")
