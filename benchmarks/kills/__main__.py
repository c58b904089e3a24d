"""Kills a clone, a chapter, an import and a run with SIGKILL: `python -m benchmarks.kills DATASET`.

In each round, one command is killed a few times in a row in a new workspace, and then left to finish. Half of the
kills come at a random time, and half just before a random change to a file. It needs Linux or macOS.
"""

import argparse
import fnmatch
import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.kills.process import Ending, run
from benchmarks.kills.works import ALL_DONE, Work, make_works
from engine.errors import SwaraError
from engine.upkeep.damage import find_damage

_KILLS_IN_A_ROUND = 4
_KINDS_OF_THING = ("voice", "chapter", "dataset", "run")
# Files that a second start rightly adds: empty locks, its own events, the bin's copy of a voice that it replaces, and
# the clock, which a command stores, with its checksum, only in a workspace that is there already.
_EXPECTED = ("*.lock", "*/gate", "home/runs/*/tensorboard/*", "home/bin/*", "home/clock.json", "home/written-1/*")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", help="of one speaker")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance = random.Random(arguments.seed)
    num_kills: Counter[str] = Counter()
    faults = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "round")
        os.environ["SWARA_HOME"] = str(Path(scratch, "home"))
        works = make_works(arguments.dataset, Path(scratch))
        os.environ["SWARA_HOME"] = str(folder / "home")
        num_kinds = len({work.kind for work in works})
        for work in works:
            num_alike = sum(other.kind == work.kind for other in works)
            left = -(-arguments.kills // (num_kinds * num_alike))
            clean = _Clean(work, folder)
            while left:
                killed, found = _round(work, clean, folder, min(left, _KILLS_IN_A_ROUND), chance)
                left -= killed
                num_kills[work.kind] += killed
                faults += found
                print(f"{num_kills.total()} kills", *(f"{work.arguments[0]}: {x}" for x in found), sep="\n", flush=True)
    print(f"Kills: {dict(num_kills)}. Faults: {len(faults)}.")
    return 1 if faults else 0


class _Clean:
    """What a command does when it is left alone."""

    def __init__(self, work: Work, folder: Path) -> None:
        _empty(folder)
        self.ending = run(work.arguments, folder)
        if self.ending.exit_code:
            raise SystemExit(self.ending.log)
        self.result = work.result(folder, self.ending.printed)
        self.files = _files_in(folder)


def _round(work: Work, clean: _Clean, folder: Path, max_kills: int, chance: random.Random) -> tuple[int, list[str]]:
    """Kill the work and resume it. Return how many kills there were, and what went wrong."""
    _empty(folder)
    finished: set[str] = set()
    faults: list[str] = []
    num_kills = 0
    for attempt in range(max_kills + 1):
        ending = _attempt(work, clean.ending, folder, chance) if attempt < max_kills else run(work.arguments, folder)
        num_kills += ending.was_killed
        if ending.exit_code and not ending.was_killed:
            return num_kills, [*faults, f"It did not resume: {ending.log[-1000:]}"]
        try:
            now = work.finished(folder)
        except SwaraError as error:
            return num_kills, [*faults, f"Finished work cannot be read: {error}"]
        if ALL_DONE not in now and finished - now:
            faults.append(f"Lost: {sorted(finished - now)}")
        finished = now
        faults += [damage for kind in _KINDS_OF_THING for damage in find_damage(kind)]
        if not ending.was_killed:
            break
    if work.result(folder, ending.printed) != clean.result:
        faults.append("The result differs from that without kills.")
    if left_behind := _files_in(folder) - clean.files:
        faults.append(f"Left behind: {sorted(left_behind)}")
    return num_kills, faults


def _attempt(work: Work, clean: Ending, folder: Path, chance: random.Random) -> Ending:
    arguments = work.arguments + work.killed_with
    if work.killed_with:  # It takes far longer, and so is never left to finish.
        return run(arguments, folder, after_s=chance.uniform(0, 3 * clean.duration_s))
    if chance.random() < 0.5:
        return run(arguments, folder, after_s=chance.uniform(0, clean.duration_s))
    return run(arguments, folder, at_change=chance.randint(1, clean.num_changes))


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "tmp").mkdir(parents=True)


def _files_in(folder: Path) -> set[str]:
    """Return the files under a folder, and any hidden or temporary folder."""
    paths = (path for path in folder.rglob("*") if path.is_file() or path.name.startswith((".", "swara-")))
    names = (path.relative_to(folder).as_posix() for path in paths)
    return {name for name in names if not any(fnmatch.fnmatch(name, pattern) for pattern in _EXPECTED)}


if __name__ == "__main__":
    sys.exit(main())
