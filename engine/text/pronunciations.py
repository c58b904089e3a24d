"""The user's pronunciation list, a custom lexicon of respellings: its file, its text-box form and its matching.

The list can be edited as a whole while others are changing it, or while its file is damaged.
"""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from engine.errors import SwaraError
from engine.storage.atomic import write_bytes, write_lock
from engine.storage.repairs import set_aside
from engine.storage.stored_json import NewerFormat, check_shape, check_version, read_json
from engine.storage.workspace import workspace_root
from engine.text.languages.registry import scripts_with_rules
from engine.text.normalise.cleaning import clean
from engine.text.quoting import in_series
from engine.text.scripts import LATIN, Script
from engine.text.tracked_text import TrackedText

_FORMAT_VERSION = 1
MAX_ENTRIES = 2000
_MAX_ENTRY_CHARS = 100

_REMEDY = 'Save the list again in the Speak tab, or write the file as {"SQL": "sequel", "Siobhan": "shivawn"}.'

_STORED_ENTRY = re.compile(r'"([^"\\\n]+)"\s*:\s*"([^"\\\n]+)"')


@dataclass(frozen=True)
class _StoredList:
    version: int
    entries: dict[str, str]


def load_pronunciations() -> dict[str, str]:
    """Return the saved list, which is empty until one is saved."""
    path = _list_path()
    if not path.exists():
        return {}
    # This format calls its version "version". It is checked first, since a newer one may have other fields.
    fields = read_json(dict[str, Any], path, None, _REMEDY)
    if "version" in fields and not isinstance(fields["version"], str):
        check_version(str(path), fields["version"], _FORMAT_VERSION)
        entries = check_shape(_StoredList, fields, str(path), _REMEDY).entries
    else:  # It was written by hand.
        entries = check_shape(dict[str, str], fields, str(path), _REMEDY)
    return dict(_checked_once(tuple(entries.items()), str(path)))


def respelling_of(written: str) -> str | None:
    """Return how the saved list says a name, given in any letter case."""
    return next((said for name, said in load_pronunciations().items() if _entry_key(name) == _entry_key(written)), None)


def set_pronunciation(written: str, spoken: str) -> None:
    """Save one entry, in place of any for the same name."""
    with write_lock(_list_path()):
        others = {name: said for name, said in load_pronunciations().items() if _entry_key(name) != _entry_key(written)}
        save_pronunciations({**others, written: spoken})


def delete_pronunciation(written: str) -> None:
    """Remove the entry for a name, given in any letter case."""
    with write_lock(_list_path()):
        entries = load_pronunciations()
        others = {name: said for name, said in entries.items() if _entry_key(name) != _entry_key(written)}
        if len(others) == len(entries):
            raise SwaraError(f"The pronunciation list has no entry for {written[:40]!r}.")
        save_pronunciations(others)


def save_pronunciations(entries: Mapping[str, str]) -> None:
    """Replace the saved list. Nothing is written if an entry is wrong."""
    stored = _StoredList(_FORMAT_VERSION, _checked(entries))
    write_bytes(_list_path(), (json.dumps(asdict(stored), ensure_ascii=False, indent=2) + "\n").encode())


def readable_pronunciations() -> dict[str, str]:
    """Return the saved list, or the entries that can still be made out in a damaged one."""
    try:
        return load_pronunciations()
    except NewerFormat:
        raise
    except SwaraError:
        return dict(_STORED_ENTRY.findall(_list_path().read_text(encoding="utf-8", errors="replace")))


def save_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Save what was changed between two versions of the list, and keep what others have saved meanwhile.

    Return a sentence for each entry that both changed. A damaged file is set aside, and not written over.
    """
    with write_lock(_list_path()):
        try:
            saved = load_pronunciations()
        except NewerFormat:
            raise
        except SwaraError:
            aside = set_aside(_list_path())
            save_pronunciations(after)
            return [f"The damaged list is kept as {aside}."]
        merged, clashes = _three_way_merge(before, after, saved)
        save_pronunciations(merged)
    return clashes


def _three_way_merge(
    before: Mapping[str, str], after: Mapping[str, str], saved: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Lay the changes from `before` to `after` over `saved`. The order is that of `after`, and then the rest."""
    old, new, theirs = ({_entry_key(entry[0]): entry for entry in each.items()} for each in (before, after, saved))
    merged = {}
    clashes = []
    for key in new | theirs:
        is_ours_changed = new.get(key) != old.get(key)
        kept = new.get(key) if is_ours_changed else theirs.get(key)
        if is_ours_changed and key in theirs and theirs[key] not in (old.get(key), kept):
            written, spoken = theirs[key]
            clashes.append(f"Meanwhile, {written} was saved as {spoken}. That is {'replaced' if kept else 'kept'}.")
            kept = kept or theirs[key]
        if kept:
            merged[kept[0]] = kept[1]
    return merged, clashes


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
    """Write the list as `parse_pronunciations` reads it."""
    return "\n".join(f"{written} = {spoken}" for written, spoken in entries.items())


class Respellings:
    """Finds the entries of a list in cleaned text: whole words, in any case, longest first."""

    def __init__(self, entries: Mapping[str, str], scripts: tuple[Script, ...]) -> None:
        self._spoken = {_entry_key(written): _tidy(spoken) for written, spoken in _checked(entries).items()}
        inside = "0-9" + "".join(script.characters for script in scripts)
        # A name starts with a word or a sign.
        self._first_word = re.compile(f"(?<![{inside}])(?:[{inside}]{{1,{_MAX_ENTRY_CHARS}}}|.)|[^{inside}]")
        # A possessive may follow a name, but "don" is not found in "don't".
        self._name_end = re.compile(f"(?<![{inside}])|(?![{inside}])(?!'(?![sS](?![{inside}]))[{LATIN}])")
        lengths: defaultdict[str, set[int]] = defaultdict(set)
        for key in self._spoken:
            if first := self._first_word.match(key):
                lengths[first.group()].add(len(key))
        self._lengths = {first: sorted(found, reverse=True) for first, found in lengths.items()}

    def match(self, text: str, start: int) -> tuple[int, str] | None:
        """Return the end and the respelling of the entry at `start`."""
        first = self._first_word.match(text, start) if self._spoken else None
        if first is None:
            return None
        for length in self._lengths.get(_fold(first.group()), []):
            end = start + length
            spoken = self._spoken.get(_fold(text[start:end]))
            if spoken and end <= len(text) and self._name_end.match(text, end):
                return end, spoken
        return None


def respellings_of(entries: Mapping[str, str]) -> Respellings:
    """Return the matcher for a list. A script asks for the same one at every turn, so the last few are kept."""
    if not all(isinstance(spoken, str) for spoken in entries.values()):
        return Respellings(entries, scripts_with_rules())
    return _cached_respellings(tuple(entries.items()), scripts_with_rules())


@functools.lru_cache(maxsize=4)
def _cached_respellings(entries: tuple[tuple[str, str], ...], scripts: tuple[Script, ...]) -> Respellings:
    return Respellings(dict(entries), scripts)


def _list_path() -> Path:
    return workspace_root() / "pronunciations.json"


def _tidy(text: str) -> str:
    return " ".join(clean(TrackedText.of(text)).text.split())


def _fold(text: str) -> str:
    # İ is the one letter whose small form is longer.
    return text.replace("İ", "i").lower()


def _entry_key(written: str) -> str:
    """Return what two spellings of a name share if they are one entry."""
    return _fold(_tidy(written))


@functools.lru_cache(maxsize=1)
def _checked_once(entries: tuple[tuple[str, str], ...], where: str) -> dict[str, str]:
    return _checked(dict(entries), where)


def _checked(entries: Mapping[str, str], where: str = "The pronunciation list") -> dict[str, str]:
    checked: dict[str, str] = {}
    seen: dict[str, str] = {}
    for written, spoken in entries.items():
        if not isinstance(written, str) or not isinstance(spoken, str):
            raise SwaraError(f"{where}: the entry for {written!r} is not text. Give a name and its respelling.")
        _add(checked, seen, written, spoken, where)
    return checked


def _add(entries: dict[str, str], seen: dict[str, str], written: str, spoken: str, where: str) -> None:
    """Check an entry and put it in `entries`. `seen` holds the respelling of each key so far."""
    written = " ".join(written.split())
    spoken = " ".join(spoken.split())
    length = max(len(written), len(spoken))
    if length > _MAX_ENTRY_CHARS:
        raise SwaraError(
            f"{where}: the entry for {written[:20]!r} has {length} characters on one side. "
            f"Use at most {_MAX_ENTRY_CHARS}."
        )
    key = _entry_key(written)
    if not key or re.search("[\ud800-\udfff]", written):
        raise SwaraError(f"{where}: the written form for {spoken!r} is empty or damaged. Put it before the '='.")
    _check_respelling(written, spoken, where)
    if seen.setdefault(key, spoken) != spoken:
        raise SwaraError(f"{where}: {written!r} is already said as {seen[key]!r}. Keep one of the two.")
    if len(entries) >= MAX_ENTRIES and written not in entries:
        raise SwaraError(f"{where}: there are more than {MAX_ENTRIES} entries. Remove some.")
    entries[written] = spoken


def _check_respelling(written: str, spoken: str, where: str) -> None:
    scripts = scripts_with_rules()
    advice = f"Spell it out in {in_series([script.name for script in scripts])} letters."
    tidied = _tidy(spoken)
    characters = "".join(script.characters for script in scripts)
    if odd := re.search(f"[^{characters} ',.-]", tidied):
        raise SwaraError(f"{where}: the respelling of {written!r} contains {odd.group()!r}. {advice}")
    if not any(script.find_words(tidied) for script in scripts):
        raise SwaraError(f"{where}: {written!r} has no respelling. {advice}")
