"""Books as they are published: each word is read or listed as left out, and the chapters are the book's own."""

import cProfile
import io
import re
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from reportlab.pdfgen.canvas import Canvas

from engine.errors import SwaraError
from engine.speech.books.opening import open_book, put_back
from engine.text.prepare import prepare_text
from tests import made_books

ONE = "The mules set off before dawn, and the drivers walked beside them in silence."
TWO = "By evening the track had turned to sand, and the last well was far behind."
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


@pytest.fixture
def book_of(tmp_path):
    def write(content, name="a.html"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_book(tmp_path / name)

    return write


def text_of(book):
    return " ".join(" ".join(chapter.text for chapter in book.chapters if chapter.included).split())


def spoken(book):
    return " ".join(chunk.spoken for x in book.chapters if x.included for chunk in prepare_text(x.text).chunks)


def left_out(book):
    return [(piece.text, piece.reason) for piece in book.left_out]


def epub_of(path, pages, contents="", metadata="", missing=()):
    files = [*missing, *pages]
    items = "".join(f'<item id="{name}" href="{name}" media-type="application/xhtml+xml"/>' for name in files)
    spine = "".join(f'<itemref idref="{name}"/>' for name in files)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="p.opf"/></container>')
        archive.writestr(
            "p.opf",
            f'<package xmlns:dc="d"><metadata><dc:title>The Dry Year</dc:title>{metadata}</metadata><manifest>{items}'
            f'<item id="nav" href="nav" properties="nav"/></manifest><spine>{spine}</spine></package>',
        )
        archive.writestr("nav", f'<nav epub:type="toc"><ol>{contents}</ol></nav>')
        for name, body in pages.items():
            archive.writestr(name, f"<html><head><title/></head><body>{body}</body></html>")
    return open_book(path)


def pdf_of(path, *pages):
    """A page is a list of (x, y, size, text)."""
    canvas = Canvas(str(path), pagesize=(600, 400))
    for page in pages:
        for x, y, size, text in page:
            canvas.setFont("Times-Roman", size)
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return open_book(path)


@pytest.mark.parametrize("note_size", [8, 11])
def test_a_footnote_in_the_left_column_leaves_the_right_one(note_size, tmp_path):
    left = ["The mules set off before dawn, and the", "drivers walked beside them in silence", "as far as the ridge."]
    right = ["By evening the track had turned to sand,", "and the last well was far behind them,", *["and so on"] * 4]
    page = [(40, 350 - 14 * row, 11, line) for row, line in enumerate(left)]
    page += [(128, 326, 7, "1"), (40, 293, 5, "1"), (44, 290, note_size, "It is a quarry now.")]
    page += [(320, 350 - 14 * row, 11, line) for row, line in enumerate(right)]
    book = pdf_of(tmp_path / "a.pdf", page)
    assert text_of(book) == " ".join([*left, *right])
    assert left_out(book) == [("1", "note mark"), ("1 It is a quarry now.", "note")]


def test_a_hindi_pdf_gives_whole_words(shared):
    assert text_of(open_book(shared / "inputs/07-hindi.pdf")).startswith("किसान सुबह खेत की ओर निकला। रास्ते में उसे")


def test_a_hindi_pdf_in_drawing_order_is_refused(tmp_path):
    letters = "".join(f"<{ord(a):02X}> <{ord(b):04X}>\n" for a, b in zip("abcdefgh", "िकसानखेत", strict=True))
    cmap = f"1 begincodespacerange <00> <FF> endcodespacerange 8 beginbfchar\n{letters}endbfchar"
    content = "BT /F 11 Tf 40 300 Td (abcde fgh) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 400] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /ToUnicode 6 0 R >>",
        f"<< /Length {len(cmap)} >>\nstream\n{cmap}\nendstream",
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    (tmp_path / "a.pdf").write_text(f"%PDF-1.4\n{body}trailer << /Root 1 0 R >>")
    with pytest.raises(SwaraError, match="order that it is drawn"):
        open_book(tmp_path / "a.pdf")


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.html", "<p><sup>1</sup>In the start. <sup>2</sup>And then.</p>", "1 In the start. 2 And then."),
        ("a.html", '<p><a id="v1" href="#v1">1</a> In the start.</p>', "1 In the start."),
        ("a.txt", "[1] Open the valve.\n\n[2] Shut it.", "[1] Open the valve. [2] Shut it."),
        ("a.txt", "Chapter 1\n\nThe answer came.\n\n42\n\nWe left.", "Chapter 1 The answer came. 42 We left."),
        ("a.html", "<p>The answer came.</p><p>42</p><p>(7)</p>", "The answer came. 42 (7)"),
        (
            "a.html",
            '<p>Go on.</p><p><a href="#x">See the map of the coast.</a></p>',
            "Go on. See the map of the coast.",
        ),
        ("a.html", '<div class="has-footnotes"><p>Go on.</p></div>', "Go on."),
        ("a.html", '<p class="footnote">A note.<p>Go on.', "Go on."),
        ("a.md", "Total\t42\n\nTax\t7\n\nDue\t49", "Total 42 Tax 7 Due 49"),
    ],
)
def test_what_only_looks_like_a_note_or_a_page_number_is_read(book_of, name, content, text):
    assert text_of(book_of(content, name)) == text


@pytest.mark.parametrize(
    ("content", "said", "unread"),
    [
        ("It is 10<sup>6</sup> or 1.1<sup>10</sup>.", "It is ten to the sixth or one point one to the tenth.", []),
        ("The 1<sup>st</sup> x<sup>2</sup> flood<sup>3</sup>.", "The first x squared flood.", ["3"]),
        (
            "So <math><semantics><msup><mi>y</mi><mn>5</mn></msup><annotation>y^{5}</annotation></semantics></math>.",
            "So y to the fifth.",
            ["y^{5}"],
        ),
        ('The boats lean<span class="lnum">10</span>', "The boats lean", ["10"]),
        ("Roots need less water [3–5] than leaves.", "Roots need less water than leaves.", ["[3–5]"]),
        ("Look. [Image unavailable.] So.", "Look. So.", ["[Image unavailable.]"]),
        ("Press &lt;Enter&gt; in the &lt;p&gt; for the [king].", "Press Enter in the p for the (king).", []),
    ],
)
def test_powers_are_said_and_furniture_is_listed(book_of, content, said, unread):
    book = book_of(f"<p>{content}</p>")
    assert spoken(book) == said and [piece.text for piece in book.left_out] == unread


def docx_with(*runs):
    document = docx.Document()
    paragraph = document.add_paragraph()
    for run in runs:
        paragraph._p.append(parse_xml(f"<w:r {W}>{run}</w:r>"))
    saved = io.BytesIO()
    document.save(saved)
    return saved.getvalue()


def test_a_raised_figure_and_ruby_in_docx(book_of):
    raised = '<w:rPr><w:vertAlign w:val="superscript"/></w:rPr>'
    ruby = "<w:ruby><w:rt><w:r><w:t>sun</w:t></w:r></w:rt><w:rubyBase><w:r><w:t>Sol</w:t></w:r></w:rubyBase></w:ruby>"
    runs = [ruby, '<w:t xml:space="preserve"> is 10</w:t>', f"{raised}<w:t>1</w:t>", f"{raised}<w:t>2</w:t>"]
    book = book_of(docx_with(*runs), "a.docx")
    assert spoken(book) == "Sol is ten to the twelfth" and left_out(book) == [("sun", "ruby")]


def test_a_strict_docx_is_read(book_of):
    strict = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(docx_with(f"<w:t>{ONE}</w:t>"))) as source, zipfile.ZipFile(strict, "w") as copy:
        usual = rb"http://schemas\.openxmlformats\.org/(wordprocessingml|officeDocument|drawingml)/2006/"
        for name in source.namelist():
            copy.writestr(name, re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", source.read(name)))
    assert text_of(book_of(strict.getvalue(), "a.docx")) == ONE


def test_chapters_under_a_half_title_and_parts_are_each_one(tmp_path):
    pages = {"half": "<h2>The Dry Year</h2>"}
    parts = ""
    for part in ("First", "Second"):
        pages[part] = f"<h2>Book the {part}</h2><p>The Well</p>"
        for number, title in (("I", "Dust"), ("II", "Rain")):
            pages[part + number] = f"<hgroup><h3>{number}</h3><p>{title}</p></hgroup><p>{ONE}</p>"
        chapters = f'<li><a href="{part}I">I: Dust</a></li><li><a href="{part}II">II: Rain</a></li>'
        parts += f'<li><a href="{part}">Book the {part}</a><ol>{chapters}</ol></li>'
    book = epub_of(tmp_path / "a.epub", pages, f'<li><a href="half">The Dry Year</a><ol>{parts}</ol></li>')
    assert [chapter.title for chapter in book.chapters] == ["I: Dust", "II: Rain"] * 2
    assert book.chapters[2].text.startswith("Book the Second\n\nThe Well\n\nI\n\nDust")


def test_a_missing_cover_is_a_warning_and_a_translator_is_no_author(tmp_path):
    people = '<dc:creator id="a">Its Writer</dc:creator><dc:creator id="t">Its Translator</dc:creator>'
    people += '<meta refines="#t" property="role">trl</meta>'
    book = epub_of(tmp_path / "a.epub", {"one": f"<p>{ONE}</p>"}, metadata=people, missing=["cover"])
    assert (text_of(book), book.author) == (ONE, "Its Writer") and "cover" in book.warnings[0]


def test_an_epilogue_does_not_stop_numerals_from_being_headings(book_of):
    text = f"I\n\nDUST\n\n{ONE}\n\nII\n\nRain\n\n{TWO}\n\nIII\n\n{ONE}\n\nEpilogue\n\n{TWO}"
    assert [chapter.title for chapter in book_of(text, "a.txt").chapters] == ["I: DUST", "II: Rain", "III", "Epilogue"]


@pytest.mark.parametrize("kind", ["html", "epub", "pdf", "txt"])
def test_only_what_is_between_gutenbergs_lines_is_read(kind, book_of, tmp_path):
    header = ["This file is free.", "Title: The Dry Year", "*** START OF THE PROJECT GUTENBERG EBOOK THE DRY YEAR ***"]
    licence = ["*** END OF THE PROJECT GUTENBERG EBOOK THE DRY YEAR ***", "No warranty is given."]
    before, after = ("\n\n".join(lines) for lines in (header, licence))
    html = [f"<pre>{before}</pre><h2>CHAPTER I</h2><p>{ONE}</p>", f"<h2>CHAPTER II</h2><p>{TWO}</p><pre>{after}</pre>"]
    lines = [*header, "CHAPTER I", ONE, "CHAPTER II", TWO, *licence]
    if kind == "epub":
        book = epub_of(tmp_path / "a.epub", dict(zip("ab", html, strict=True)))
    elif kind == "pdf":
        page = [(40, 380 - 30 * row, 16 if "CHAPTER" in line else 11, line) for row, line in enumerate(lines)]
        book = pdf_of(tmp_path / "a.pdf", page)
    else:
        book = book_of("".join(html) if kind == "html" else "\n\n".join(lines), f"a.{kind}")
    assert text_of(book) == f"CHAPTER I {ONE} CHAPTER II {TWO}" and len(book.chapters) == 2
    assert " ".join(piece.text for piece in book.left_out) == " ".join([*header, *licence])


def test_indexes_lists_and_the_front_pages_are_unticked_or_silent(book_of):
    front = "<title>The Dry Year</title><h1>The Dry Year</h1><p>by Its Writer</p><p>LONDON, 1901</p>"
    front += "<p>Copyright 1901. All rights reserved.</p><h2>ILLUSTRATIONS</h2><p>The Well 12</p><p>A Mule 40</p>"
    back = "<h2>GENERAL INDEX</h2><p>Mules, 1, 4</p><h2>INDEX OF PLACES</h2><p>Well, 1</p>"
    book = book_of(f"{front}<h2>CHAPTER I</h2><p>{ONE}</p><h2>Index of Refraction</h2><p>{TWO}</p>{back}")
    assert text_of(book) == f"CHAPTER I {ONE} Index of Refraction {TWO}"
    assert [chapter.reason for chapter in book.chapters[-2:]] == ["index", "index"]


def test_unclosed_anchors_take_linear_work(book_of):
    def work_for(count):
        with cProfile.Profile() as profile:
            assert book_of("".join(f'<a name="n{x}">word ' for x in range(count))).chapters[0].num_words == count
        return sum(entry.callcount for entry in profile.getstats())

    work_for(10)
    assert work_for(3000) < 4 * work_for(1000)  # Quadratic would be 9.


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_a_book_is_the_same_however_it_was_saved(book_of, name, newline, encoding):
    text = "Chapter 1\n\nIt’s £5 at the café.\n\nChapter 2\n\n“Naïve,” she\nsaid."
    if name == "a.html":
        text = '<meta charset="utf-8"><p>' + text.replace("\n\n", "\n<p>")
    assert book_of(text.replace("\n", newline).encode(encoding), name) == book_of(text, name)


@pytest.mark.parametrize("name", ["a.txt", "a.html"])
def test_a_damaged_byte_spoils_nothing_else_and_its_line_is_named(book_of, name):
    book = book_of("It’s late.\n\nWe go ho".encode() + b"\xe9me.", name)
    assert text_of(book) == "It’s late. We go home." and f"Line 3 of {name}" in book.warnings[0]


def test_what_is_left_out_can_be_put_back_by_its_reason_or_its_text(command, tmp_path):
    path = made_books.write_epub(tmp_path / "a.epub")
    first = command("book", path, "--list")[0]
    assert {"text": made_books.NOTE, "reason": "note"} in first["left_out"] and made_books.NOTE not in first["text"]
    restored = command("book", path, "--list", "--put_back", "note", "--put_back", "7")[0]
    assert restored["text"].endswith(made_books.NOTE) and "The harbour 7 lay quiet" in restored["text"]
    assert {piece["reason"] for piece in restored["left_out"]} == {"title page", "table of contents", "note mark"}
    assert "'note mark'" in command("book", path, "--list", "--put_back", "nothing")


def test_an_edited_chapter_keeps_what_is_left_out_of_it(book_of):
    book = book_of("A flood.[1]\n\n[1] In May.\n\nIt fell.[2]\n\n[2] In June.", "a.txt")
    edited = book.chapters[0].edited("A flood.\n\nIt sank.")
    assert edited.text == "A flood.\n\nIt sank." and edited.left_out == book.left_out
    assert edited.with_put_back(["note"]).text == "A flood.\n\n1 In May.\n\nIt sank.\n\n2 In June."
    assert spoken(put_back(book, ["[1]"])) == "A flood. one It fell."
