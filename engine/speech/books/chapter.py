"""One chapter of a book: its blocks while it is being found, and then its text."""

import dataclasses
import functools
import itertools
from collections.abc import Collection
from dataclasses import dataclass, field

from engine.speech.books import headings
from engine.speech.books.document import Block, left_out_of, omitted, text_of, with_put_back
from engine.text.left_out import LeftOut, count_words
from engine.text.plain import bare_letters


@dataclass
class Draft:
    """The blocks of a chapter that is being found."""

    headings: list[Block] = field(default_factory=list)
    body: list[Block] = field(default_factory=list)  # What is read of it.
    blocks: list[Block] = field(default_factory=list)  # All of it, in order.


def name_of(heading: Block) -> str:
    """Return a heading's first line, or its entry in the table of contents where that says more."""
    if heading.label and bare_letters(heading.text) in bare_letters(heading.label):
        return heading.label
    return heading.text.partition("\n")[0]


def is_numbered(heading: Block) -> bool:
    return headings.is_numbered_heading(name_of(heading)) or headings.leading_number(name_of(heading)) is not None


@dataclass(frozen=True)
class BookChapter:
    title: str
    source: str = field(repr=False)  # Its text with what is left out of that, as `omitted` writes it.
    included: bool = True
    reason: str = ""  # Why it is not included unless the user says so.

    @functools.cached_property
    def text(self) -> str:
        """What is read. It starts with the heading, and has a blank line after each paragraph."""
        return text_of(self.source)

    @property
    def left_out(self) -> list[LeftOut]:
        return left_out_of(self.source)

    @property
    def num_words(self) -> int:
        return count_words(self.text)

    def with_put_back(self, put_back: Collection[str]) -> "BookChapter":
        """Return the chapter with what `put_back` names read in its place."""
        return dataclasses.replace(self, source=with_put_back(self.source, put_back))

    def edited(self, text: str) -> "BookChapter":
        """Return the chapter with another text. What was left out of a paragraph that has changed goes to the end."""
        if text == self.text:
            return self
        waiting: dict[str, list[str]] = {}  # The sources of paragraphs, by their text.
        last = waiting.setdefault("", [""])
        for source in self.source.split("\n\n"):
            if read := text_of(source):
                last = waiting.setdefault(read, [])
                last.append(source)
            else:
                last[-1] += f"\n\n{source}"
        sources = waiting.pop("") + [waiting[x].pop(0) if waiting.get(x) else x for x in text.split("\n\n")]
        displaced = left_out_of("".join(itertools.chain(*waiting.values())))
        sources += [omitted(piece.text, piece.reason) for piece in displaced]
        return dataclasses.replace(self, source="\n\n".join(sources).strip())
