"""Measures how much of each book and subtitle file in a folder is read, left out, or unaccounted for.

    python -m benchmarks.reading.documents FOLDER [--show N]

A file's words are counted a second time, by other parsers than Swara's and with no guesses. A word is unaccounted for
if it is neither read nor listed as left out. It exits 1 if any is.
"""

import argparse
import html
import posixpath
import re
import sys
import time
import unicodedata
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pypdfium2
from bs4 import BeautifulSoup

from engine.errors import SwaraError
from engine.speech.books.opening import open_book
from engine.speech.dubbing.cues import left_out_of, read_slots
from engine.storage.text_files import decode_text
from engine.text.left_out import LeftOut, by_reason

_SUBTITLES = (".srt", ".vtt")


def words_in(text: str) -> Counter[str]:
    plain = unicodedata.normalize("NFKC", re.sub("[\u00ad\u200b\u2060\ufeff]", "", text)).casefold()
    return Counter(re.findall(r"[^\W_](?:[^\W_]|[\u0900-\u0963])*", plain))


def unaccounted(in_file: Counter[str], given: Counter[str]) -> Counter[str]:
    """Return the file's words that were not given. A word that was joined or divided is found by its letters."""
    spare = Counter("".join((given - in_file).elements()))
    lost: Counter[str] = Counter()
    for word in (in_file - given).elements():
        letters = Counter(word)
        if letters <= spare:
            spare -= letters
        else:
            lost[word] += 1
    return lost


def _page_text(data: bytes) -> str:
    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(data, "html.parser")
    for tag in page(["head", "title", "script", "style"]):
        tag.decompose()
    return page.get_text(" ")


def _epub_pages(archive: zipfile.ZipFile) -> Iterator[bytes]:
    path = str(BeautifulSoup(archive.read("META-INF/container.xml"), "xml").find_all("rootfile")[0]["full-path"])
    package = BeautifulSoup(archive.read(path), "xml")
    items = {item["id"]: item for item in package.find_all("item")}
    for item in (items[reference["idref"]] for reference in package.find_all("itemref")):
        file = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(str(item["href"]))))
        if file in archive.namelist() and not str(item["media-type"]).endswith(("jpeg", "png")):
            yield archive.read(file)


def _docx_text(archive: zipfile.ZipFile) -> str:
    parts = [
        x for x in archive.namelist() if re.fullmatch(r"word/(?:document|\w+notes|comments|header|footer)\d*\.xml", x)
    ]
    markup = re.sub(r"(?s)<mc:Fallback>.*?</mc:Fallback>", "", "".join(archive.read(part).decode() for part in parts))
    return html.unescape(" ".join(re.findall(r"<(?:w:t|w:delText|m:t)(?: [^>]*)?>([^<]*)", markup)))


def file_text(path: Path) -> str:
    """Return all the text of a file, without its markup, and for subtitles without their header, numbers and times."""
    suffix = path.suffix.lower()
    if suffix in (".epub", ".docx"):
        with zipfile.ZipFile(path) as archive:
            return _docx_text(archive) if suffix == ".docx" else " ".join(map(_page_text, _epub_pages(archive)))
    if suffix == ".pdf":
        return " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path))
    if suffix in (".html", ".htm", ".xhtml"):
        return _page_text(path.read_bytes())
    text = decode_text(path.read_bytes(), path.name)
    if suffix in _SUBTITLES:
        text = re.sub(
            r"(?m)\A\W*WEBVTT.*(?:\n.+)*|^STYLE\n(?:.+\n)*|^NOTE\b|(?:^\W?\d+ *\n+)?^.*\d *--> *\d.*", "", text
        )
        tags = r"<[/\\]?(?:[biusvc]|font|br)\b[^<>]*>|</\w+>|<(\w+)>(?=[^<]*</\1>)|<\w+ \w+=[^<>]*>|<[\d:.]+>"
        text = html.unescape(re.sub(tags + r"|\{\\.*?\}|\{\w:.*?\}|\\[Nnh]", " ", text))
    return text


def read(path: Path) -> tuple[str, str, list[LeftOut]]:
    """Return a file's divisions, what Swara reads of it by default, and what it leaves out."""
    if path.suffix.lower() in _SUBTITLES:
        slots = read_slots(decode_text(path.read_bytes(), path.name), path.name)
        return f"{len(slots)} slots", " ".join(turn.text for slot in slots for turn in slot.turns), left_out_of(slots)
    book = open_book(path)
    included = [chapter for chapter in book.chapters if chapter.included]
    unticked = [LeftOut(x.text, f"unticked: {x.title}") for x in book.chapters if not x.included]
    return f"{len(included)} of {len(book.chapters)}", " ".join(x.text for x in included), [*book.left_out, *unticked]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", type=int, default=0, metavar="N", help="print the N longest pieces of each reason")
    arguments = parser.parse_args()
    print("| File | Chapters ticked | Words | Read | Left out | Unaccounted for | Seconds |\n" + "|---" * 7 + "|")
    num_lost = 0
    for path in sorted(path for path in arguments.folder.rglob("*") if path.is_file()):
        started = time.perf_counter()
        try:
            divisions, text, left_out = read(path)
        except SwaraError as error:
            print(f"| {path.name} | Refused: {error} |")
            continue
        elapsed_s = time.perf_counter() - started
        in_file = words_in(file_text(path))
        spoken = words_in(text)
        listed = words_in(" ".join(piece.text for piece in left_out))
        lost = unaccounted(in_file, spoken + listed)
        num_lost += lost.total()
        total = (spoken + listed + lost).total() or 1
        shares = " | ".join(f"{words.total() / total:.2%}" for words in (spoken, listed, lost))
        print(f"| {path.name} | {divisions} | {in_file.total():,} | {shares} | {elapsed_s:.2f} |")
        if lost:
            print(f"    unaccounted for: {lost.most_common(10)}")
        for reason, texts in by_reason(left_out).items() if arguments.show else ():
            longest = sorted(set(texts), key=len, reverse=True)[: arguments.show]
            print(f"    {reason} ({len(texts)}): {[' '.join(piece.split())[:90] for piece in longest]}")
    return int(num_lost > 0)


if __name__ == "__main__":
    sys.exit(main())
