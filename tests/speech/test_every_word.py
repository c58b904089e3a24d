"""Made-up books and subtitles of every format, in which no word comes twice: each is read or listed, exactly once."""

import itertools
import random
import re
import zipfile
from collections import Counter

import docx
import pytest
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from reportlab.pdfgen.canvas import Canvas

from engine.speech.books.opening import open_book, put_back
from engine.speech.dubbing.cues import left_out_of, read_slots
from engine.text.prepare import prepare_text

SEEDS = range(25)
WORD = re.compile("(?i)zo[bdfgklmnprstv]a[bdfgklmnprstv]u[bdfgklmnprstv]")
HTML_BLOCKS = [
    "<p>{S}</p>", "<p>{S} {S}", "<h1>{T}</h1>", "<h2>{T}</h2>", "<h3>Chapter {n}: {T}</h3>", "<h2>Contents</h2>",
    "<h2>Index</h2><p>{T}, 4</p>", '<p><a href="#c{n}">{T}</a></p>', "<p><sup>{n}</sup>{S}</p>", "<p>{n}</p>",
    '<p>{S}<a href="#n{n}">[{n}]</a></p><p id="n{n}">{S}</p>', '<aside epub:type="footnote">{S}</aside>',
    '<p>{S} <span class="pagenum">{w}</span> <span hidden="">{w}</span> <del>{w}</del></p>', "<nav>{T}</nav>",
    "<table><tr><td>{w}</td><td>{w}</td></tr></table>", '<img alt="{T}"/>', "<pre>{S}\n\n{S}</pre>", '<a id="x{n}"/>',
    "<p>[Illustration: {T}]</p>", "<p>Copyright 2001 {T}</p>", '<section epub:type="colophon"><p>{S}</p></section>',
    "<p><ruby>{w} <rt>{w}</rt></ruby> <math><mi>{w}</mi><annotation>{w}</annotation></math></p>", "<ul><li>{w}</ul>",
    "<p>*** END OF THE PROJECT GUTENBERG EBOOK ***</p>", "<p>&lt;{w}&gt; [{w}] &lt;!-- {w} --&gt;</p>",
]  # fmt: skip
TEXT_BLOCKS = [
    "{S}", "{S}\n{S}", "{S} {S} {w}", "{w} {w}.", "Chapter {n}", "{T}", "CONTENTS", "{T} . . . . . {n}", "{n}",
    "- {n} -", "INDEX", "{S}[{n}]", "[{n}] {S}", "[Footnote {n}: {S}\n\n{S}]", "[Illustration: {T}]", "II", "I",
    "*** START OF THE PROJECT GUTENBERG EBOOK ***", "Part Two", "<!-- {S} -->", "[{w}] <{w}>", "© {T}", "by {T}",
]  # fmt: skip
MARKDOWN_BLOCKS = [*TEXT_BLOCKS, "# {T}", "## {T}", "- [{T}](#a)", "{S}[^a]", "[^a]: {S}", "![{T}](a.png)", "> {S}"]
ROWS = [
    "{S}", "{w} {w}", "{n} {w}", "- {S}", ">> {S}", "{U}: {S}", "{T}: {S}", "[{w}] {S}", "({w}) {S}", "{w} ({w}) {w}",
    "*{w}*", "<i>{S}</i>", "♪ {w} ♪", "{w} <{w}> {w}", "[{U}]: {w}", "{S} {U}: {S}", "{T}:", "({U}) {w}...", "{n}",
]  # fmt: skip


class Writer:
    """Fills patterns with new words: {w} is one, {U} one in capitals, {T} a title, {S} a sentence and {n} a figure."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.words = []
        self._unused = (f"zo{a}a{b}u{c}" for a, b, c in itertools.product("bdfgklmnprstv", repeat=3))

    def take(self, count):
        self.words += itertools.islice(self._unused, count)
        return " ".join(self.words[-count:])

    def fill(self, pattern):
        number = str(self.random.randint(1, 4))
        made = {
            "n": lambda: number,
            "w": lambda: self.take(1),
            "U": lambda: self.take(1).upper(),
            "T": lambda: self.take(self.random.randint(1, 3)).title(),
            "S": lambda: self.take(self.random.randint(2, 9)).capitalize() + ".",
        }
        return re.sub(r"\{(\w)\}", lambda match: made[match[1]](), pattern)

    def some(self, patterns, most=25):
        return [self.fill(self.random.choice(patterns)) for _ in range(self.random.randint(1, most))]

    def assert_each_once(self, *texts):
        assert Counter(WORD.findall(" ".join(texts).lower())) == Counter(self.words)


def write_text(writer, path):
    blocks = writer.some(MARKDOWN_BLOCKS if path.suffix == ".md" else TEXT_BLOCKS)
    path.write_text("\n\n".join([*blocks, writer.fill("{S}")]), "utf-8")


def write_html(writer, path):
    path.write_text("".join([*writer.some(HTML_BLOCKS), writer.fill("<p>{S}</p>")]), "utf-8")


def write_epub(writer, path):
    names = [f"p{number}" for number in range(writer.random.randint(1, 5))]
    items = "".join(f'<item id="{name}" href="{name}" media-type="application/xhtml+xml"/>' for name in names)
    spine = "".join(f'<itemref idref="{x}" linear="{writer.random.choice(["yes"] * 4 + ["no"])}"/>' for x in names)
    links = "".join(f'<li><a href="{x}">A page</a>{writer.random.choice(["<ol>", "</li>"])}' for x in names[1:])
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="p.opf"/></container>')
        archive.writestr("p.opf", f'<package>{items}<item id="n" href="n" properties="nav"/>{spine}</package>')
        archive.writestr("n", f"<nav><ol>{links}</ol></nav>")
        for name in names:
            archive.writestr(name, "".join([writer.fill("<p>{S}</p>"), *writer.some(HTML_BLOCKS, 8)]))


def write_docx(writer, path):
    document = docx.Document()
    document.sections[0].footer.paragraphs[0].text = writer.fill("{T}")
    for text in writer.some(TEXT_BLOCKS):
        paragraph = document.add_paragraph(text, writer.random.choice([None] * 5 + ["Title", "Heading 1", "Header"]))
        run = paragraph.add_run(writer.fill(" {w}"))
        kind = writer.random.choice(["hidden", "superscript", "deleted", "comment", "bold"])
        if kind == "deleted":
            paragraph._p.append(removed := OxmlElement("w:del", {qn("w:id"): "1"}))
            removed.append(run._r)
        elif kind == "comment":
            document.add_comment(run, writer.fill("{S}"))
        else:
            setattr(run.font, kind, True)
    document.save(path)


def write_pdf(writer, path):
    canvas = Canvas(str(path), pagesize=(1200, 500))

    def put(x, y, size, text):
        canvas.setFont("Times-Roman", size)
        canvas.drawString(x, y, text.replace("\n", " "))

    for page in range(writer.random.randint(1, 4)):
        put(40, 480, 9, writer.fill("{T}"))
        for x in (40, 640)[: writer.random.randint(1, 2)]:
            for row, line in enumerate(writer.some([x for x in TEXT_BLOCKS if x.count("{S}") < 2], 12)):
                put(x, 440 - 22 * row, writer.random.choice([11] * 6 + [16]), line)
            put(x, 63, 5, "1")
            put(x + 4, 60, writer.random.choice([8, 11]), writer.fill("{S}"))
        put(600, 20, 9, str(page + 1))
        canvas.rotate(40)
        put(300, 0, 20, writer.fill("{U}"))
        canvas.showPage()
    canvas.save()


WRITERS = {
    "txt": write_text,
    "md": write_text,
    "html": write_html,
    "epub": write_epub,
    "docx": write_docx,
    "pdf": write_pdf,
}


def spoken(text):
    return " ".join(chunk.spoken for chunk in prepare_text(f"{text}\n\nEnd.", "en").chunks)


@pytest.mark.parametrize("kind", WRITERS)
def test_every_word_of_a_book_is_read_or_listed_once_and_can_be_put_back(kind, tmp_path):
    num_left_out = 0
    for seed in SEEDS:
        writer = Writer(seed)
        WRITERS[kind](writer, tmp_path / f"{seed}.{kind}")
        book = open_book(tmp_path / f"{seed}.{kind}")
        num_left_out += len(book.left_out)
        writer.assert_each_once(*(spoken(x.text) for x in book.chapters), *(piece.text for piece in book.left_out))
        writer.assert_each_once(*(spoken(chapter.text) for chapter in put_back(book, ["all"]).chapters))
    assert num_left_out > len(SEEDS)


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_every_word_of_subtitles_is_read_or_listed_once_and_can_be_put_back(kind):
    num_left_out = 0
    for seed in range(4 * len(SEEDS)):
        writer = Writer(seed)
        blocks = ["WEBVTT"] if kind == "vtt" else []
        for number in range(1, writer.random.randint(2, 12)):
            name = writer.fill(writer.random.choice(["", "{w}\n", "NOTE {S}\n\n"])) if kind == "vtt" else f"{number}\n"
            rows = "\n".join(writer.some(ROWS, 3))
            blocks.append(f"{name}00:00:{2 * number:02},000 --> 00:00:{2 * number + 1:02},500\n{rows}")
        text = "\n\n".join(blocks)
        slots = read_slots(text, f"a.{kind}")
        num_left_out += len(left_out_of(slots))
        said = [spoken(turn.text) for slot in slots for turn in slot.turns]
        writer.assert_each_once(*said, *(piece.text for piece in left_out_of(slots)))
        writer.assert_each_once(*(spoken(x.text) for slot in read_slots(text, "a", ["all"]) for x in slot.turns))
    assert num_left_out > len(SEEDS)
