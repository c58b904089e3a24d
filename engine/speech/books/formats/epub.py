"""Reads EPUB 2 and 3: the pages of its spine, divided by its own table of contents."""

import dataclasses
import posixpath
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag

from engine.runtime.progress import Progress
from engine.speech.books.document import SUBHEADING, Block, Document, damaged, locked
from engine.speech.books.formats.archive import check_markup_size, open_archive
from engine.speech.books.formats.web import blocks_of, parse_html
from engine.speech.books.headings import MAX_HEADING_CHARS, is_contents_title
from engine.text.plain import bare_letters

# These only scramble embedded fonts. Any other algorithm is DRM.
_FONT_ALGORITHMS = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")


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
        files = _spine(package)
        check_markup_size(path.name, sum(map(package.size, files)))
        pages = {}
        for number, file in enumerate(files):
            progress(0.9 * number / len(files), f"Reading {path.name}")
            pages[file] = blocks_of(parse_html(package.read(file)))
        title = package.opf.find("title")
        authors = [tag.get_text() for tag in package.opf.find_all("creator") if tag.get("opf:role", "aut") == "aut"]
        blocks = _divided(pages, list(_contents(package)))
        return Document(blocks, title.get_text() if title else "", ", ".join(authors), _cover(package))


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


def _spine(package: _Package) -> list[str]:
    """Return the pages in reading order, without those that stand outside it and the table of contents."""
    unread = {package.file_of(tag) for tag in package.opf.find_all("reference") if _is_whole_contents_page(tag)}
    if nav := package.with_property("nav"):
        unread.add(package.file_of(nav))
    files = []
    for reference in package.opf.find_all("itemref"):
        item = package.items[str(reference.get("idref"))]
        if reference.get("linear") != "no" and "html" in str(item.get("media-type", "html")):
            files.append(package.file_of(item))
    return [file for file in dict.fromkeys(files) if file not in unread] or files


def _is_whole_contents_page(reference: Tag) -> bool:
    return reference.get("type") in ("toc", "notes") and "#" not in str(reference.get("href"))


def _contents(package: _Package) -> Iterator[_Entry]:
    """Yield the entries of EPUB 3's navigation page, or else of EPUB 2's NCX."""
    nav = package.with_property("nav")
    ncx = next((item for item in package.items.values() if "dtbncx" in str(item.get("media-type"))), None)
    if nav and package.has(file := package.file_of(nav)):
        lists = parse_html(package.read(file)).find_all("nav")
        contents = next((tag for tag in lists if "toc" in str(tag.get("epub:type"))), lists[0] if lists else None)
        for link in contents.find_all("a", href=True) if contents else ():
            yield _Entry(link.get_text(), len(link.find_parents("li")) or 1, *_resolve(file, str(link["href"])))
    elif ncx and package.has(file := package.file_of(ncx)):
        for point in package.xml(file).find_all("navPoint"):
            label = point.find("text")
            content = point.find("content")
            if label and content:
                depth = 1 + len(point.find_parents("navPoint"))
                yield _Entry(label.get_text(), depth, *_resolve(file, str(content.get("src", ""))))


def _resolve(base: str, href: str) -> tuple[str, str]:
    """Return the file and the anchor that a link in the file `base` leads to."""
    file, _, anchor = href.partition("#")
    return posixpath.normpath(posixpath.join(posixpath.dirname(base), unquote(file))) if file else base, unquote(anchor)


def _divided(pages: dict[str, list[Block]], entries: list[_Entry]) -> list[Block]:
    """Lay the pages end to end, with a heading wherever the table of contents points."""
    starts = _starts(pages, entries)
    if len(starts) < 2:
        if sum(block.level > 0 for blocks in pages.values() for block in blocks) > 1 or len(pages) < 2:
            return [block for blocks in pages.values() for block in blocks]
        filled = [file for file, blocks in pages.items() if blocks]
        starts = {(file, 0): [_Entry(f"Section {number}", 1, file, "")] for number, file in enumerate(filled, 1)}
    # A page that the table leaves out is a chapter too, if it opens as the listed ones do.
    depths = {pages[file][place].level: listed[-1].depth for (file, place), listed in starts.items()}
    divided = []
    for file, blocks in pages.items():
        depth = 0
        for place, block in enumerate(blocks):
            if listed := starts.get((file, place)):
                divided += _opening(block, listed)
                depth = listed[-1].depth if divided[-1].level else 0
            elif block.level and (depth or (place == 0 and block.level in depths)):
                depth = depth or depths[block.level]
                divided.append(dataclasses.replace(block, level=depth if place < 2 else SUBHEADING))
            else:
                depth = 0
                divided.append(dataclasses.replace(block, level=SUBHEADING if block.level else 0))
    return divided


def _starts(pages: dict[str, list[Block]], entries: list[_Entry]) -> dict[tuple[str, int], list[_Entry]]:
    """Return the entries that point at each block, by its page and its place there."""
    places = {
        (file, anchor): place
        for file, blocks in pages.items()
        for place, block in enumerate(blocks)
        for anchor in block.anchors
    }
    starts: dict[tuple[str, int], list[_Entry]] = {}
    for entry in entries:
        is_found = not entry.anchor or (entry.file, entry.anchor) in places or (entry.file, 0) not in starts
        if pages.get(entry.file) and is_found and not is_contents_title(entry.label.strip()):
            starts.setdefault((entry.file, places.get((entry.file, entry.anchor), 0)), []).append(entry)
    return starts


def _opening(block: Block, entries: list[_Entry]) -> list[Block]:
    """Return the block that a chapter starts with, as its heading or under the title that the table gives it."""
    entry = entries[-1]
    label = " ".join(entry.label.split())
    is_named_so = len(block.text) <= MAX_HEADING_CHARS and bare_letters(block.text) in bare_letters(label)
    if block.level or (is_named_so and len(block.text) > 1) or not label:
        return [dataclasses.replace(block, level=entry.depth)]
    return [Block(label, entry.depth, is_silent=True), block]


def _cover(package: _Package) -> bytes | None:
    named = package.opf.find("meta", attrs={"name": "cover"})
    pictures = [item for item in package.items.values() if str(item.get("media-type")).startswith("image/")]
    candidates = [
        package.with_property("cover-image"),
        package.items.get(str(named.get("content"))) if named else None,
        *(item for item in pictures if "cover" in package.file_of(item).lower()),
    ]
    for item in candidates:
        if item in pictures and item is not None and package.has(package.file_of(item)):
            return package.read(package.file_of(item))
    return None
