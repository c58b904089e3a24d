"""Text that holds what is left out of it, each piece in its place, so that it can be listed and put back.

A piece stands between lone surrogates, which no file can hold.
"""

import re
from collections.abc import Callable, Collection

from engine.text.left_out import LeftOut, as_words, has_words

# The reasons that more than one format has.
NOTE = "note"
NOTE_MARK = "note mark"
PAGE_NUMBER = "page number"
RUNNING_HEAD = "running head"
CONTENTS = "table of contents"
TITLE_PAGE = "title page"
COPYRIGHT = "copyright"
INDEX = "index"
PICTURE = "picture"
HIDDEN = "hidden text"
DELETED = "deleted text"
COMMENT = "comment"
RUBY = "ruby"

_OMISSION = re.compile("\ud800(?P<reason>[^\ud801]*)\ud801(?P<text>[^\ud802]*)\ud802")


def omitted(source: str, reason: str) -> str:
    """Return all of a text as left out. A piece that is left out of it already keeps its own reason."""

    def omit(text: str) -> str:
        return f"\ud800{reason}\ud801{' '.join(text.split())}\ud802" if has_words(text) else ""

    return rewrite_read(source, omit)


def rewrite_read(source: str, rewrite: Callable[[str], str]) -> str:
    """Rewrite each stretch of a text that is read."""
    if "\ud800" not in source:
        return rewrite(source)
    parts = re.split("(\ud800[^\ud802]*\ud802)", source)
    return "".join(part if place % 2 else rewrite(part) for place, part in enumerate(parts))


def omit_matches(source: str, pattern: re.Pattern[str], reason: str) -> str:
    """Leave out whatever matches a pattern."""
    return rewrite_read(source, lambda text: pattern.sub(lambda match: omitted(match.group(), reason), text))


def text_of(source: str) -> str:
    """Return what is read."""
    if "\ud800" not in source:
        return source
    text = re.sub(r"(?m)^ +| +$|(?<= ) +| (?=[.,;।](?:\s|$))", "", _OMISSION.sub("", source))
    return re.sub(r"\n{3,}", "\n\n", text).strip()


def left_out_of(source: str) -> list[LeftOut]:
    """Return what is not read, in its order."""
    return [LeftOut(match["text"], match["reason"]) for match in _OMISSION.finditer(source)]


def with_put_back(source: str, put_back: Collection[str]) -> str:
    """Return the text with the pieces that `put_back` names read: in their places, or after a word that they divide."""

    def restore(match: re.Match[str]) -> str:
        if not LeftOut(match["text"], match["reason"]).is_among(put_back):
            return match.group()
        words = f" {as_words(match['text'])} "
        return match["rest"] + words if source[match.start() - 1 : match.start()].isalpha() else words + match["rest"]

    restored = re.sub(_OMISSION.pattern + "(?P<rest>[a-z]*)", restore, source)
    return re.sub(r"(?m)^ +| +$|(?<= ) +", "", restored) if restored != source else source
