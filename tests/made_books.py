"""One book in every format, each with the furniture that its format has round the text."""

import io
import textwrap
import zipfile
from html import escape

import docx
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

TITLE = "The Keeper's Lamp"
AUTHOR = "A Test Author"
NOTE = "This footnote is never read aloud."
_FILLER = (
    "The harbour lay quiet under an extraordinary sky, and the well-known fishermen counted their nets again while "
    "Siobhan waited for Zorvath on the weather-beaten pier. Nobody understood the remarkable determination of it all."
)
CHAPTERS = {
    "Chapter 1: The Storm": ["The wind rose at midnight and did not stop. " + _FILLER, *[_FILLER] * 9, "So it ended."],
    "Chapter 2: A Light": ["A boat came in with Siobhan at the oars. " + _FILLER, "“Who is there?” Zorvath asked."],
    "Chapter 3: Morning": ["It was calm when the sun came up in 1984. " + _FILLER, *[_FILLER] * 5],
}


def picture():
    data = io.BytesIO()
    Image.new("RGB", (60, 90), "teal").save(data, "PNG")
    return data.getvalue()


def _html_chapter(number, title, paragraphs, version):
    first, *rest = map(escape, paragraphs)
    if version == 3:
        mark = f'<a epub:type="noteref" href="#n{number}">{number}</a>'
        note = f'<aside epub:type="footnote" id="n{number}"><p>{NOTE}</p></aside>'
        page = '<span epub:type="pagebreak" title="7">7</span>'
    else:
        mark = f'<sup><a id="r{number}" href="#n{number}">[{number}]</a></sup>'
        note = f'<p><a id="n{number}" href="#r{number}">[{number}]</a> {NOTE}</p>'
        page = '<span class="pagenum">[Pg 7]</span>'
    opening = f'<span class="dropcap">{first[0]}</span>{first[1:].replace("harbour", "har&shy;bour" + page)}{mark}'
    body = "".join(f"<p>{paragraph}</p>\n" for paragraph in [opening, *rest])
    return f'<h2 id="c{number}">{escape(title)}</h2>\n{body}{note}'


def write_epub(path, version=3, chapters=CHAPTERS, extra=None):
    """Its files are listed out of order, and the last two chapters share one."""
    pages = [_html_chapter(number, *chapter, version) for number, chapter in enumerate(chapters.items(), 1)]
    places = ["z one.xhtml", *["a.xhtml"] * (len(pages) - 1)]
    links = [
        (f"{file.replace(' ', '%20')}#c{n}", escape(title))
        for n, (file, title) in enumerate(zip(places, chapters, strict=True), 1)
    ]
    items = "".join(f'<li><a href="{href}">{title}</a></li>' for href, title in links)
    points = "".join(
        f'<navPoint><navLabel><text>{x}</text></navLabel><content src="{href}"/></navPoint>' for href, x in links
    )
    bodies = {
        "a.xhtml": "".join(pages[1:]),
        "z one.xhtml": pages[0],
        "title.xhtml": f"<h1>{escape(TITLE)}</h1><p>by {AUTHOR}</p>",
        "nav.xhtml": f'<nav epub:type="toc"><ol>{items}</ol></nav>'
        if version == 3
        else f"<h2>Contents</h2><ul>{items}</ul>",
    }
    ids = {name: f"i{number}" for number, name in enumerate(bodies)}
    manifest = "".join(
        f'<item id="{ids[name]}" href="{name.replace(" ", "%20")}" media-type="application/xhtml+xml"'
        + (' properties="nav"/>' if name == "nav.xhtml" and version == 3 else "/>")
        for name in bodies
    )
    manifest += '<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>' * (version == 2)
    manifest += f'<item id="art" href="art.png" media-type="image/png" properties="{"cover-image" * (version == 3)}"/>'
    spine = "".join(f'<itemref idref="{ids[x]}"/>' for x in ("title.xhtml", "nav.xhtml", "z one.xhtml", "a.xhtml"))
    metadata = f"<dc:title>{escape(TITLE)}</dc:title><dc:creator>{AUTHOR}</dc:creator>"
    metadata += '<meta name="cover" content="art"/>' * (version == 2)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("mimetype", "application/epub+zip")
        container = '<container><rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>'
        archive.writestr("META-INF/container.xml", container)
        archive.writestr(
            "OPS/book.opf",
            '<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">'
            f"<metadata>{metadata}</metadata><manifest>{manifest}</manifest><spine>{spine}</spine></package>",
        )
        archive.writestr("OPS/toc.ncx", f"<ncx><navMap>{points}</navMap></ncx>")
        archive.writestr("OPS/art.png", picture())
        for name, body in bodies.items():
            start = '<?xml version="1.0" encoding="utf-8"?><html><head><title/></head>'
            archive.writestr(f"OPS/{name}", f"{start}<body>{body}</body></html>")
        for name, data in (extra or {}).items():
            archive.writestr(name, data)
    return path


def write_html(path):
    pages = "".join(_html_chapter(number, *chapter, 2) for number, chapter in enumerate(CHAPTERS.items(), 1))
    links = "".join(f'<li><a href="#c{number}">{title}</a>' for number, title in enumerate(CHAPTERS, 1))
    head = f'<meta charset="windows-1252"><title>{TITLE}</title><meta name="author" content="{AUTHOR}">'
    path.write_text(f"<head>{head}</head><h1>{TITLE}</h1><ul>{links}</ul>{pages.replace('</p>', '')}", "cp1252")
    return path


def write_docx(path):
    document = docx.Document()
    document.core_properties.author = AUTHOR
    document.sections[0].header.paragraphs[0].text = TITLE
    document.add_picture(io.BytesIO(picture()))
    document.add_heading(TITLE, 0)
    document.add_paragraph("Contents")
    for number, title in enumerate(CHAPTERS, 1):
        document.add_paragraph(f"{title}\t{number}")
    for title, (first, *rest) in CHAPTERS.items():
        document.add_heading(title, 1)
        document.add_paragraph(first[0])  # Word makes a drop cap a paragraph of its own.
        opening = document.add_paragraph(first[1:])
        opening.add_run("1").font.superscript = True
        removed = OxmlElement("w:del", {qn("w:id"): "1"})
        removed.append(opening.add_run(NOTE)._r)
        opening._p.append(removed)
        for paragraph in rest:
            document.add_paragraph(paragraph)
    document.save(path)
    return path


def printed_lines(paragraph, width):
    """Fill lines, and hyphenate any long word that does not fit."""
    lines = []
    while len(paragraph) > width:
        line = textwrap.wrap(paragraph, width)[0]
        word = paragraph[len(line) :].split()[0]
        if len(word) > 8 and "-" not in word and not line.endswith("-") and len(line) < width - 5:
            line += " " + word[:4]
            lines.append(line + "-")
        else:
            lines.append(line)
        paragraph = paragraph[len(line) :].lstrip()
    return [*lines, paragraph]


def write_pdf(path, **options):
    canvas = Canvas(str(path), pagesize=(420, 420), **options)
    canvas.setTitle(TITLE)
    canvas.setAuthor(AUTHOR)

    def put(x, y, text, size=11):
        canvas.setFont("Times-Roman", size)
        canvas.drawString(x, y, text)
        return x + canvas.stringWidth(text)

    def turn_page(head):
        canvas.showPage()
        put(200, 25, str(canvas.getPageNumber()), 9)
        if head:
            put(150, 395, AUTHOR.upper() if canvas.getPageNumber() % 2 else head, 9)
        return 365

    canvas.drawImage(ImageReader(io.BytesIO(picture())), 0, 0, 420, 420)
    canvas.showPage()
    put(100, 300, TITLE, 24)
    put(100, 260, AUTHOR, 14)
    y = turn_page("")
    put(50, y, "Contents", 18)
    for number, title in enumerate(CHAPTERS, 1):
        put(50, y - 30 * number, f"{title} . . . . . . . . {3 * number}")
    for title, paragraphs in CHAPTERS.items():
        y = turn_page("") - 40
        put(50, y + 35, title, 18)
        put(put(50, 52, "1", 6), 49, NOTE, 8)
        for place, paragraph in enumerate(paragraphs):
            lines = printed_lines(paragraph[1:].lstrip() if place == 0 else paragraph, 66)
            if place == 0:
                put(50, y - 14, paragraph[0], 30)
            for row, line in enumerate(lines):
                y = turn_page(title) if y < 75 else y
                is_indented = row < 2 if place == 0 else row == 0
                end = put(74 if is_indented else 50, y, line)
                y -= 14
            if place == 0:
                put(end, y + 18, "1", 7)
    canvas.save()
    return path


def write_markdown(path):
    links = "".join(f"- [{title}](#c{number})\n" for number, title in enumerate(CHAPTERS, 1))
    parts = [f"---\nauthor: {AUTHOR}\n---\n# {TITLE}", "## Contents", links]
    for number, (title, (first, *rest)) in enumerate(CHAPTERS.items(), 1):
        parts += [f"## {title}", f"{first}[^{number}]", *rest, f"[^{number}]: {NOTE}\n    And more of it."]
    path.write_text("\n\n".join(parts), "utf-8-sig", newline="\r\n")
    return path


def write_text(path):
    parts = [f"Title: {TITLE}\nAuthor: {AUTHOR}", "*** START OF THE PROJECT GUTENBERG EBOOK ***", "CONTENTS"]
    parts += list(CHAPTERS)
    for title, paragraphs in CHAPTERS.items():
        wrapped = ["\n".join(printed_lines(paragraph, 66)) for paragraph in paragraphs]
        parts += [title, wrapped[0].replace("\n", "\n\n- 12 -\n\n", 1), f"[Footnote 1: {NOTE}]", *wrapped[1:]]
    path.write_text("\n\n".join([*parts, "*** END OF THE PROJECT GUTENBERG EBOOK ***", "A licence."]), "utf-16")
    return path
