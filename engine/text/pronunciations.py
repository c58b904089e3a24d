"""The user's list of how names are said: its file, its text-box form and its matching."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes
from engine.storage.versions import check_version
from engine.storage.workspace import workspace_root
from engine.text.normalise.cleaning import clean
from engine.text.scripts import DEVANAGARI, DEVANAGARI_LETTERS, LATIN, WORD_END, WORD_START
from engine.text.segment.tracked_text import TrackedText

FORMAT_VERSION = 1
MAX_ENTRIES = 2000
MAX_ENTRY_CHARS = 100

_FIRST_WORD = re.compile(f"{WORD_START}(?:[0-9{LATIN}{DEVANAGARI}]{{1,{MAX_ENTRY_CHARS}}}|.)|[^0-9{LATIN}{DEVANAGARI}]")
# A possessive may follow a name, but "don" is not found in "don't".
_NAME_END = re.compile(f"(?:(?<![0-9{LATIN}{DEVANAGARI}])|{WORD_END}(?!'(?![sS]{WORD_END})[{LATIN}]))")
_DIGITS = str.maketrans("०१२३४५६७८९", "0123456789")


def load_pronunciations() -> dict[str, str]:
    """Return the saved list, which is empty until one is saved."""
    path = _path()
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, RecursionError) as error:
        raise SwaraError(f"Cannot read the pronunciation list {path}: {error}. Repair or delete the file.") from error
    check_version(str(path), stored.get("version") if isinstance(stored, dict) else None, FORMAT_VERSION)
    if not isinstance(stored.get("entries"), dict):
        raise SwaraError(f'The pronunciation list {path} has no "entries" object. Repair or delete the file.')
    return _checked(stored["entries"], where=str(path))


def save_pronunciations(entries: Mapping[str, str]) -> None:
    """Replace the saved list. Nothing is written if an entry is wrong."""
    stored = {"version": FORMAT_VERSION, "entries": _checked(entries)}
    write_bytes(_path(), (json.dumps(stored, ensure_ascii=False, indent=2) + "\n").encode())


def parse_pronunciations(text: str) -> dict[str, str]:
    """Read one `written = spoken` a line. Blank lines are skipped."""
    entries: dict[str, str] = {}
    seen: dict[str, str] = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        written, equals, spoken = line.rpartition("=")
        if not equals:
            raise SwaraError(f"Line {number} has no '=': {line.strip()[:40]!r}. Write it like 'Siobhan = shivawn'.")
        _add(entries, seen, written, spoken, where=f"Line {number}")
    return entries


def format_pronunciations(entries: Mapping[str, str]) -> str:
    return "\n".join(f"{written} = {spoken}" for written, spoken in entries.items())


class Respellings:
    """Finds the entries of a list in cleaned text: whole words, in any case, longest first."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._spoken = {_key(written): _tidy(spoken) for written, spoken in _checked(entries).items()}
        lengths: defaultdict[str, set[int]] = defaultdict(set)
        for key in self._spoken:
            if first := _FIRST_WORD.match(key):
                lengths[first.group()].add(len(key))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def match(self, text: str, start: int) -> tuple[int, str] | None:
        """Return the end and the respelling of the entry at `start`."""
        first = _FIRST_WORD.match(text, start) if self._spoken else None
        for length in self._lengths.get(_fold(first.group()), []) if first else []:
            end = start + length
            spoken = self._spoken.get(_fold(text[start:end]))
            if spoken and end <= len(text) and _NAME_END.match(text, end):
                return end, spoken
        return None


def _path() -> Path:
    return workspace_root() / "pronunciations.json"


def _tidy(text: str) -> str:
    return " ".join(clean(TrackedText.of(text)).text.split())


def _fold(text: str) -> str:
    # İ is the one letter whose small form is longer.
    return text.replace("İ", "i").lower().translate(_DIGITS)


def _key(written: str) -> str:
    return _fold(_tidy(written))


def _checked(entries: Mapping[str, str], where: str = "The pronunciation list") -> dict[str, str]:
    checked: dict[str, str] = {}
    seen: dict[str, str] = {}
    for written, spoken in entries.items():
        if not isinstance(written, str) or not isinstance(spoken, str):
            raise SwaraError(f"{where}: the entry for {written!r} is not text. Give a name and its respelling.")
        _add(checked, seen, written, spoken, where)
    return checked


def _add(entries: dict[str, str], seen: dict[str, str], written: str, spoken: str, where: str) -> None:
    written, spoken = " ".join(written.split()), " ".join(spoken.split())
    if (length := max(len(written), len(spoken))) > MAX_ENTRY_CHARS:
        raise SwaraError(
            f"{where}: the entry for {written[:20]!r} has {length} characters on one side. "
            f"Use at most {MAX_ENTRY_CHARS}."
        )
    key = _key(written)
    if not key or re.search("[\ud800-\udfff]", written):
        raise SwaraError(f"{where}: the written form for {spoken!r} is empty or damaged. Put it before the '='.")
    if odd := re.search(f"[^{LATIN}{DEVANAGARI} ',.-]", _tidy(spoken)):
        raise SwaraError(
            f"{where}: the respelling of {written!r} contains {odd.group()!r}. "
            "Spell it out in Latin or Devanagari letters."
        )
    if not re.search(f"[{LATIN}{DEVANAGARI_LETTERS}]", _tidy(spoken)):
        raise SwaraError(f"{where}: {written!r} has no respelling. Spell it out in Latin or Devanagari letters.")
    if seen.setdefault(key, spoken) != spoken:
        raise SwaraError(f"{where}: {written!r} is already said as {seen[key]!r}. Keep one of the two.")
    if len(entries) >= MAX_ENTRIES and written not in entries:
        raise SwaraError(f"{where}: there are more than {MAX_ENTRIES} entries. Remove some.")
    entries[written] = spoken
