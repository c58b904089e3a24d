import functools
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from engine.cli.main import main
from engine.errors import SwaraError
from engine.speech.books import opening
from engine.speech.books.audiobook import split_dialogue
from engine.speech.books.names import find_names
from engine.speech.books.opening import choose_chapters, open_book
from tests import made_books
from tests.made_books import AUTHOR, CHAPTERS, TITLE

WRITERS = {
    "3.epub": made_books.write_epub,
    "2.EPUB": functools.partial(made_books.write_epub, version=2),
    "a.docx": made_books.write_docx,
    "a.pdf": made_books.write_pdf,
    "a.html": made_books.write_html,
    "a.md": made_books.write_markdown,
    "a.txt": made_books.write_text,
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_chapters_and_words(name, tmp_path):
    book = open_book(WRITERS[name](tmp_path / name))
    assert (book.title, book.author) == (TITLE, AUTHOR)
    assert [chapter.title for chapter in book.chapters] == list(CHAPTERS)
    for chapter, paragraphs in zip(book.chapters, CHAPTERS.values(), strict=True):
        assert [" ".join(part.split()) for part in chapter.text.split("\n\n")] == [chapter.title, *paragraphs]
    assert (book.cover is not None) == (name.lower().endswith(("epub", "docx", "pdf")))


def titles_of(text, tmp_path, name="a.md"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return [(chapter.title, chapter.included) for chapter in open_book(tmp_path / name).chapters]


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("# One\nA.\n## Inside\nB.\n# Two\nC.\n## Inside\nD.", ["One", "Two"]),
        ("# Part One\n## Rain\nA.\n## Sun\nB.\n# Part Two\n## Snow\nC.", ["Rain", "Sun", "Snow"]),
        ("For my mother.\n\n# Rain\nA.\n# Sun\nB.", ["Opening", "Rain", "Sun"]),
        ("CHAPTER I.\n\nThe Storm\n\nIt rained.\n\nCHAPTER II.\nIt stopped.", ["CHAPTER I: The Storm", "CHAPTER II."]),
        ("Chapter One\nIt rained.\nChapter two was the best one.\nChapter Two\nNo.", ["Chapter One", "Chapter Two"]),
        ("I\n\nIt rained.\n\nII\n\nIt stopped.", ["I", "II"]),
        ("अध्याय १\n\nबारिश हुई।\n\nअध्याय दो: धूप\n\nधूप निकली।", ["अध्याय १", "अध्याय दो: धूप"]),
        ("It rained.\n\nIt stopped.", ["a"]),
    ],
)
def test_chapters_are_found_by_their_headings_or_their_words(text, titles, tmp_path):
    assert titles_of(text, tmp_path) == [(title, True) for title in titles]


def test_a_copyright_page_and_an_index_are_listed_and_left_out(tmp_path):
    text = "© 2020. All rights reserved.\n\n# Rain\nA.\n# Sun\nB.\n# Index\nRain, 1"
    assert titles_of(text, tmp_path) == [("Opening", False), ("Rain", True), ("Sun", True), ("Index", False)]
    book = open_book(tmp_path / "a.md")
    assert [chapter.included for chapter in choose_chapters(book, "1, 3-").chapters] == [True, False, True, True]
    for wrong in ("0", "3-2", "1-9", "two", ""):
        with pytest.raises(SwaraError, match="chapters"):
            choose_chapters(book, wrong)


def test_each_book_that_cannot_be_read_gets_its_own_sentence(tmp_path, monkeypatch):
    def refusal(path):
        with pytest.raises(SwaraError) as refused:
            open_book(path)
        return str(refused.value)

    def encrypted(algorithm):
        listing = f'<encryption><EncryptionMethod Algorithm="{algorithm}"/></encryption>'
        return made_books.write_epub(tmp_path / "a.epub", extra={"META-INF/encryption.xml": listing})

    assert "DRM" in refusal(encrypted("http://www.w3.org/2001/04/xmlenc#aes128-cbc"))
    assert open_book(encrypted("http://www.idpf.org/2008/embedding")).title == TITLE
    assert "password" in refusal(made_books.write_pdf(tmp_path / "locked.pdf", encrypt="secret"))
    scan = Canvas(str(tmp_path / "scan.pdf"))
    scan.drawImage(ImageReader(io.BytesIO(made_books.picture())), 0, 0)
    scan.save()
    assert "scanned" in refusal(tmp_path / "scan.pdf")
    for name in ("3.epub", "a.docx", "a.pdf"):
        path = WRITERS[name](tmp_path / name)
        path.write_bytes(path.read_bytes()[:900])
        assert "damaged" in refusal(path)
    with zipfile.ZipFile(made_books.write_epub(tmp_path / "bomb.epub"), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("OPS/big.xhtml", b" " * 61_000_000)
    assert "limit" in refusal(tmp_path / "bomb.epub")
    assert "Cannot read" in refusal(tmp_path / "missing.epub")
    assert "DOCX or EPUB" in refusal(tmp_path / "a.rtf")
    monkeypatch.setattr(opening, "MAX_BOOK_CHARS", 100)
    assert "limit for a book is 100" in refusal(made_books.write_epub(tmp_path / "long.epub"))


@pytest.mark.parametrize("name", ["3.epub", "a.docx", "a.pdf"])
@given(place=st.floats(0, 1), noise=st.binary(min_size=1, max_size=40))
def test_damage_anywhere_gives_a_book_or_a_sentence(name, place, noise, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / f"spoilt-{name}"
    whole = path.with_stem("whole")
    data = (whole if whole.exists() else WRITERS[name](whole)).read_bytes()
    start = int(place * len(data))
    path.write_bytes(data[:start] + noise + data[start + len(noise) :])
    try:
        assert open_book(path).chapters
    except SwaraError as error:
        assert path.name in str(error)


def test_the_shell_lists_chapters_and_names(tmp_path, workspace, capsys):
    path = str(made_books.write_epub(tmp_path / "a.epub"))
    assert main(["book", path, "--list", "--chapters", "2", "--json"]) == 0
    second = {"number": 2, "title": "Chapter 2: A Light", "num_words": 51, "included": True}
    assert json.loads(capsys.readouterr().out)[1].items() > second.items()
    assert main(["book", path, "--names", "--json"]) == 0
    assert [(x["written"], x["count"]) for x in json.loads(capsys.readouterr().out)] == [
        ("Siobhan", 18),
        ("Zorvath", 18),
    ]
    assert main(["speak", "--text_file", path, "--out", str(tmp_path / "a.wav")]) == 2
    assert "swara book" in capsys.readouterr().err


def test_a_name_is_a_word_that_no_dictionary_has_or_that_keeps_its_capital():
    text = "Then Rose saw Niamh’s dogs running. I told Rose. The biggest wouldn't stop. मोहन ने झिंगुरलाल को देखा।"
    assert [(name.written, name.count) for name in find_names([text])] == [("Rose", 2), ("Niamh", 1), ("झिंगुरलाल", 1)]


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (
            "“Come in,” he said. “Sit.”",
            [("“Come in,”", True, True), ("he said.", False, False), ("“Sit.”", True, False)],
        ),
        ('"Why?" Tom asked.', [('"Why?"', True, True), ("Tom asked.", False, False)]),
        ('"Go away!" The door shut.', [('"Go away!"', True, False), ("The door shut.", False, False)]),
        ("‘It’s the boys’ dog,’ she said.", [("‘It’s the boys’ dog,’", True, True), ("she said.", False, False)]),
        ('It was a “smart” phone, 5" wide.', [('It was a “smart” phone, 5" wide.', False, False)]),
        ("“One.\n\n“Two.”", [("“One.\n\n“Two.”", True, False)]),
        ("उसने कहा, “चलो।”", [("उसने कहा,", False, True), ("“चलो।”", True, False)]),
    ],
)
def test_quoted_speech_is_told_from_narration(text, parts):
    assert [(x.text, x.is_quoted, x.runs_on) for x in split_dialogue(text)] == parts


@given(st.text("“”\"'‘’ab ,.?\n", max_size=60))
def test_dividing_dialogue_loses_no_letter(text):
    assert list(filter(str.isalpha, "".join(x.text for x in split_dialogue(text)))) == list(filter(str.isalpha, text))
