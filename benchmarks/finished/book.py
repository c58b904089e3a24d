"""The time to list a long EPUB, and the memory to join a book: `python -m benchmarks.finished.book DATASET`.

The text is the dataset's transcripts, repeated. For joining, every sentence is given the same real take, and the job
that the page starts makes the M4B.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from html import escape
from pathlib import Path

from benchmarks.finished.ffmpeg import probe
from benchmarks.speakers import read_clips
from engine.jobs.chapter_jobs import narrate
from engine.models.controls import Controls
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.store import Line, Notes, Plan, Section, chapters_folder, write_plan
from engine.speech.synthesis import plan_take

_CHAPTER_WORDS = 2500
_SENTENCE = "When the last ferry had pulled away from the harbour, the old keeper climbed the stairs of the tower."


def write_epub(path: Path, sentences: list[str], num_words: int) -> None:
    """Write a book with a span round each sentence, as a shop's books have."""
    supply = itertools.cycle(sentences)
    names = [f"{number}.xhtml" for number in range(1, num_words // _CHAPTER_WORDS + 1)]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, name in enumerate(names, start=1):
            body = f"<h1>Chapter {number}</h1>"
            num_written = 0
            while num_written < _CHAPTER_WORDS:
                paragraph = list(itertools.islice(supply, 3))
                body += "<p>" + " ".join(f'<span class="s">{escape(text)}</span>' for text in paragraph) + "</p>"
                num_written += len(" ".join(paragraph).split())
            archive.writestr(name, f"<html><body>{body}</body></html>")
        items = "".join(f'<item id="{name}" href="{name}"/><itemref idref="{name}"/>' for name in names)
        archive.writestr("book.opf", f"<package>{items}</package>")
        archive.writestr("META-INF/container.xml", '<container><rootfile full-path="book.opf"/></container>')


def write_spoken_book(folder: Path, num_words: int) -> None:
    take = plan_take(_SENTENCE, None, None, Controls())
    num_lines = num_words // len(_SENTENCE.split())
    edges = [*range(0, num_lines, _CHAPTER_WORDS // len(_SENTENCE.split())), num_lines]
    sections = tuple(Section(f"From {first}", first, stop) for first, stop in itertools.pairwise(edges))
    lines = (Line(take.text.chunks[0], "", 0, 0.2, take="same"),) * num_lines
    chapter = write_plan(folder, Plan(lines, Controls(), False, kind="book", sections=sections, title="A book"))
    chapter.keep(0, take.samples(), Notes(_SENTENCE))


def run(*arguments: str) -> tuple[float, float]:
    """Run Python in a process of its own, and return its seconds and its peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    peak_mb = 0.0
    status = Path(f"/proc/{process.pid}/status")  # A child's own usage would count its parent's memory.
    while process.poll() is None:
        peaks = [line.split()[1] for line in status.read_text().splitlines() if line.startswith("VmHWM")]
        peak_mb = max([peak_mb, *(int(peak) / 1024 for peak in peaks)])
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"{' '.join(arguments)} failed.")
    return time.perf_counter() - started, peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--join", metavar="CHAPTER", help="only do the job that makes this chapter's M4B")
    arguments = parser.parse_args()
    if arguments.join:
        narrate(ignore_progress, arguments.join, {"format": "m4b"})
        return
    sentences = [clip.text for own in read_clips(arguments.dataset).values() for clip in own]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SWARA_HOME"] = scratch
        write_epub(Path(scratch, "book.epub"), sentences, 100_000)
        seconds, _ = run("-m", "swara", "book", str(Path(scratch, "book.epub")), "--list")
        print(f"100,000 words are listed in {seconds:.1f} s", flush=True)
        for num_words in (10_000, 100_000):
            folder = chapters_folder() / str(num_words)
            write_spoken_book(folder, num_words)
            seconds, peak_mb = run("-m", "benchmarks.finished.book", str(arguments.dataset), "--join", folder.name)
            found = probe(folder / "files" / f"{folder.name}.m4b")
            made = f"{float(found['format']['duration']) / 3600:.1f} h and {len(found['chapters'])} chapters"
            print(f"{num_words:,} words join into {made} in {seconds:.0f} s and {peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
