"""Time and memory to index a huge dataset, and the time for a page of it: `python -m benchmarks.corpus.index`."""

import argparse
import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import peak_memory_mb, timed
from engine.corpus.dataset import Dataset, register
from engine.corpus.importing.indexing import update_index
from engine.corpus.metadata_file import NAME, write_metadata
from engine.corpus.queries import PAGE_SIZE, Filter, read_page
from engine.text.languages.registry import LANGUAGES

_PER_FOLDER = 5000


def generate(folder: Path, num_rows: int) -> None:
    """Write a dataset whose audio files are hard links. Indexing looks at each file and opens none."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9))) for _ in range(30_000)]
    languages = list(LANGUAGES)

    def rows() -> Iterator[tuple[str, ...]]:
        for number in range(num_rows):
            name = f"{number // _PER_FOLDER}/{chance.getrandbits(48):012x}.wav"
            if number % _PER_FOLDER == 0:
                first = folder / name
                first.parent.mkdir(parents=True)
                first.write_bytes(b"sound")
            else:
                os.link(first, f"{folder}/{name}")
            text = " ".join(["the", *chance.choices(words, k=11)])
            if number % 50_000 == 7:
                text += " needle"
            yield name, text, f"speaker{number % 5000}", languages[number % len(languages)], "female"

    write_metadata(folder / NAME, rows())


def index(dataset: Dataset) -> tuple[float, float]:
    started = time.perf_counter()
    update_index(dataset)
    return time.perf_counter() - started, peak_memory_mb()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_700_000)
    num_rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SWARA_HOME"] = scratch
        times_s = []
        for count in (num_rows // 10, num_rows):
            folder = Path(scratch) / f"rows{count}"
            generate(folder, count)
            dataset = register(folder.name, str(folder))
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, peak_mb = pool.apply(index, [dataset])
            times_s.append(seconds)
            print(f"{count:,} rows: {seconds:.1f} s, {peak_mb:.0f} MB at the peak", flush=True)
        print(f"ten times the rows took {times_s[1] / times_s[0]:.1f} times as long")
        pages = {
            "first page": (Filter(), 0),
            "last page": (Filter(), num_rows // PAGE_SIZE),
            "a flag that no clip has": (Filter("clipping"), 0),
            "a rare word": (Filter(search="needle"), 0),
            "one speaker": (Filter(search="speaker4321"), 0),
            "a word in every row": (Filter(search="the"), 0),
        }
        for label, (shown, number) in pages.items():
            seconds, page = timed(read_page, dataset, shown, number)
            print(f"{label}: {seconds:.2f} s, {len(page.clips)} clips")


if __name__ == "__main__":
    main()
