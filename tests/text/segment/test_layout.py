import pytest

from engine.text.prepare import prepare_text
from engine.text.segment.layout import split_blocks
from engine.text.tracked_text import TrackedText


def blocks(text):
    return [block.content.text for block in split_blocks(TrackedText.of(text))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## Title ##\nbody", ["Title", "body"]),
        ("> Quoted\n>\n> - [x] done", ["Quoted", "done"]),
        ("Items:\n    - deep\n\t* deeper", ["Items:", "deep", "deeper"]),
        ("```python\nprint it\n```\n***\nTitle\n=====", ["print it", "Title"]),
        ('![A cat](cat.png "Tom") and [a *b*](x(1)) <https://a.org/b%20c>', ["A cat and a b https://a.org/b%20c"]),
        ('<b>Bold</b> ~~old~~ `code`<br/><a href="x">Tom &amp; Jo&#8217;s</a>', ["Bold old code", "Tom & Jo's"]),
    ],
)
def test_markdown_leaves_only_its_words(text, expected):
    assert blocks(text) == expected


@pytest.mark.parametrize(
    "text", ["2*3*4 and 5 * 3", ">5 left", "if a<b and c>d", "Dear <name>,", "1998. A year", "[a] (b)"]
)
def test_what_only_resembles_markdown_is_kept(text):
    assert blocks(text) == [text]


def test_words_between_fence_marks_on_one_line_are_kept():
    assert "Chapter One" in blocks("~~~ Chapter One ~~~")[0]


def test_a_chunk_that_holds_half_of_a_span_loses_its_marks():
    written = [chunk.written for chunk in prepare_text("**One. Two.** See [this. That](https://a.org) now.").chunks]
    assert written == ["**One.", "Two.**", "See [this.", "That](https://a.org) now."]
    assert [blocks(written[index]) for index in (0, 1, 3)] == [["One."], ["Two."], ["That now."]]


def test_every_character_keeps_its_offset_in_a_paragraph_of_any_length():
    text = "> " + "a [link to **u**](https://u.org/u) \\* ![u](u) " * 300
    (block,) = split_blocks(TrackedText.of(text))
    assert block.content.text == " ".join(["a link to u * u"] * 300)
    assert "".join(text[origin] for origin in block.content.origins) == block.content.text.replace("*", "\\")
