"""Reads EPUB 2 and 3: the pages of its spine, divided by its own table of contents."""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from selectolax.lexbor import LexborNode

from engine.runtime.progress import Progress
from engine.speech.books.document import Block, Document, damaged
from engine.speech.books.formats.archive import check_markup_size, open_archive
from engine.speech.books.formats.web import MATTER_KINDS, PageReader, parse_html
from engine.speech.books.headings import MAX_HEADING_CHARS, is_contents_title
from engine.speech.file_kinds import locked
from engine.text.left_out import has_words
from engine.text.plain import bare_letters
from engine.text.quoting import quoted

# These only scramble embedded fonts. Any other algorithm is DRM.
_FONT_ALGORITHMS = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_BITMAPS = ("image/jp", "image/png", "image/webp", "image/gif")
_UNLISTED_LEVEL = 20  # Added to the level of a heading that the table of contents does not have.
_MAX_MATTER_CHARS = 3000  # A longer file holds more than the page that the guide calls it.


@dataclass(frozen=True)
class _Entry:
    """A line of the table of contents."""

    label: str
    depth: int
    file: str
    anchor: str


class _Package:
    """An EPUB's list of its own files."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive = archive
        self._names = {entry.casefold(): entry for entry in archive.namelist()}
        root = self.xml("META-INF/container.xml").find("rootfile")
        if root is None:
            raise damaged(name)
        self.path = str(root["full-path"])
        self.opf = self.xml(self.path)
        self.items = {str(item.get("id")): item for item in self.opf.find_all("item")}

    def has(self, file: str) -> bool:
        return file.casefold() in self._names

    def size(self, file: str) -> int:
        return self._archive.getinfo(self._names[file.casefold()]).file_size

    def read(self, file: str) -> bytes:
        return self._archive.read(self._names[file.casefold()])

    def xml(self, file: str) -> BeautifulSoup:
        return BeautifulSoup(self.read(file), "xml")

    def file_of(self, item: Tag) -> str:
        return _resolve(self.path, str(item.get("href", "")))[0]

    def with_property(self, wanted: str) -> Tag | None:
        return next((item for item in self.items.values() if wanted in str(item.get("properties", "")).split()), None)


def read_epub(path: Path, progress: Progress) -> Document:
    with open_archive(path) as archive:
        _refuse_drm(archive, path.name)
        package = _Package(archive, path.name)
        spine, warnings = _spine(package, path.name)
        check_markup_size(path.name, sum(map(package.size, spine)))
        matter = _matter(package)
        reader = PageReader()
        pages = {}
        for number, (file, reason) in enumerate(spine.items()):
            progress(0.9 * number / len(spine), f"Reading {path.name}")
            page, damage = parse_html(package.read(file), f"{file} in {path.name}")
            is_short = len(page.body.text()) < _MAX_MATTER_CHARS if file in matter and page.body else False
            pages[file] = reader.read(page, matter[file] if is_short else "", reason)
            warnings += damage
        title = package.opf.find("title")
        blocks = _divided(pages, list(_contents(package)))
        authors = ", ".join(_authors(package))
        return Document(blocks, title.get_text() if title else "", authors, _cover(package), tuple(warnings))


def _authors(package: _Package) -> list[str]:
    """Return the creators who have no other role, such as a translator's. EPUB 3 gives roles in `refines`."""
    roles: dict[str, set[str]] = {}
    for meta in package.opf.find_all("meta", property="role"):
        roles.setdefault(str(meta.get("refines")).lstrip("#"), set()).add(meta.get_text().strip())
    creators = package.opf.find_all("creator")
    return [
        x.get_text()
        for x in creators
        if "aut" in roles.get(str(x.get("id")), {x.get("opf:role", x.get("role", "aut"))})
    ]


def _refuse_drm(archive: zipfile.ZipFile, name: str) -> None:
    names = set(archive.namelist())
    if "META-INF/encryption.xml" in names:
        methods = BeautifulSoup(archive.read("META-INF/encryption.xml"), "xml").find_all("EncryptionMethod")
        if any(method.get("Algorithm") not in _FONT_ALGORITHMS for method in methods):
            raise locked(name)
    elif names & {"META-INF/rights.xml", "META-INF/sinf.xml", "META-INF/license.lcpl", "rights.xml"}:
        pages = (archive.read(file)[:2000] for file in sorted(names) if file.endswith("html"))
        if any(b"html" not in page.lower().replace(b"\0", b"") for page in pages):
            raise locked(name)


def _spine(package: _Package, name: str) -> tuple[dict[str, str], list[str]]:
    """Return the pages in reading order, each with any reason to leave it out, and a warning for any that is lost."""
    spine: dict[str, str] = {}
    warnings = []
    for reference in package.opf.find_all("itemref"):
        item = package.items.get(str(reference.get("idref")))
        file = package.file_of(item) if item else str(reference.get("idref"))
        if item is None or not package.has(file):
            warnings.append(f"{name} lists the page {quoted(file)}, which is not in it. The rest is read.")
        elif re.search("html|svg", str(item.get("media-type", "html"))):
            spine.setdefault(file, "outside the reading order" if reference.get("linear") == "no" else "")
    if warnings and not spine:
        raise damaged(name)
    return spine if not all(spine.values()) else dict.fromkeys(spine, ""), warnings


def _matter(package: _Package) -> dict[str, str]:
    """Return the pages that EPUB 2's guide calls a title page or the like, each with that as a reason."""
    whole_pages = (tag for tag in package.opf.find_all("reference") if "#" not in str(tag.get("href")))
    return {
        package.file_of(tag): MATTER_KINDS[kind]
        for tag in whole_pages
        if (kind := str(tag.get("type"))) in MATTER_KINDS
    }


def _contents(package: _Package) -> Iterator[_Entry]:
    """Yield the entries of EPUB 3's navigation page, or else of EPUB 2's NCX."""
    nav = package.with_property("nav")
    ncx = next((item for item in package.items.values() if "dtbncx" in str(item.get("media-type"))), None)
    if nav and package.has(file := package.file_of(nav)):
        lists = parse_html(package.read(file), file)[0].css("nav")
        contents = [tag for tag in lists if "toc" in str(tag.attributes.get("epub:type"))] or lists
        for link in contents[0].css("a[href]") if contents else ():
            yield _Entry(link.text(), _depth_of(link), *_resolve(file, link.attributes["href"] or ""))
    elif ncx and package.has(file := package.file_of(ncx)):
        for point in package.xml(file).find_all("navPoint"):
            label = point.find("text")
            content = point.find("content")
            if label and content:
                depth = 1 + len(point.find_parents("navPoint"))
                yield _Entry(label.get_text(), depth, *_resolve(file, str(content.get("src", ""))))


def _depth_of(link: LexborNode) -> int:
    depth = 0
    node: LexborNode | None = link
    while node is not None and depth < _UNLISTED_LEVEL:
        depth += node.tag == "li"
        node = node.parent
    return depth or 1


def _resolve(base: str, href: str) -> tuple[str, str]:
    """Return the file and the anchor that a link in the file `base` leads to."""
    file, _, anchor = href.partition("#")
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(file))) if file else base, unquote(anchor)


def _divided(pages: dict[str, list[Block]], entries: list[_Entry]) -> list[Block]:
    """Lay the pages end to end, with a heading wherever the table of contents points."""
    read = {file: [x for x in blocks if x.is_read and has_words(x.text)] for file, blocks in pages.items()}
    starts = _starts(read, entries)
    if len(starts) < 2:
        if sum(block.level > 0 for blocks in read.values() for block in blocks) > 1 or len(pages) < 2:
            return [block for blocks in pages.values() for block in blocks]
        filled = [(file, blocks[0]) for file, blocks in read.items() if blocks]
        starts = {block: [_Entry(f"Section {number}", 1, file, "")] for number, (file, block) in enumerate(filled, 1)}
    # A page that the table leaves out is a chapter too, if it opens as the listed ones do.
    depths = {block.level: listed[-1].depth for block, listed in starts.items() if block.level}
    added: dict[Block, list[Block]] = {}
    for blocks in read.values():
        for block in blocks:
            if block in starts:
                added[block] = _open_chapter(block, starts[block])
            elif block.level:
                is_like_listed = block is blocks[0] and block.level in depths
                block.level = depths[block.level] if is_like_listed else _UNLISTED_LEVEL + block.level
    return [x for blocks in pages.values() for block in blocks for x in (*added.get(block, ()), block)]


def _starts(read: dict[str, list[Block]], entries: list[_Entry]) -> dict[Block, list[_Entry]]:
    """Return the entries that point at each block."""
    anchored = {(file, anchor): block for file, blocks in read.items() for block in blocks for anchor in block.anchors}
    starts: dict[Block, list[_Entry]] = {}
    for entry in entries:
        if not read.get(entry.file) or is_contents_title(entry.label.strip()):
            continue
        first = read[entry.file][0]
        block = anchored.get((entry.file, entry.anchor))
        if block or not entry.anchor or first not in starts:
            starts.setdefault(block or first, []).append(entry)
    return starts


def _open_chapter(block: Block, entries: list[_Entry]) -> list[Block]:
    """Make a heading of the block that entries point at. Return those to go before it, which only the table has."""
    own = [Block("", entry.depth, label=" ".join(entry.label.split())) for entry in entries]
    label = own[-1].label
    is_named_so = 1 < len(block.text) <= MAX_HEADING_CHARS and bare_letters(block.text) in bare_letters(label)
    if block.level or is_named_so or not label:
        block.level = own.pop().level
        block.label = label
    return own


def _cover(package: _Package) -> bytes | None:
    named = package.opf.find("meta", attrs={"name": "cover"})
    pictures = [item for item in package.items.values() if str(item.get("media-type")).startswith(_BITMAPS)]
    candidates = [
        package.with_property("cover-image"),
        package.items.get(str(named.get("content"))) if named else None,
        *(item for item in pictures if "cover" in package.file_of(item).lower()),
    ]
    for item in candidates:
        if item in pictures and item is not None and package.has(package.file_of(item)):
            return package.read(package.file_of(item))
    return None
