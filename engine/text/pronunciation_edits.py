"""Edits the pronunciation list as a whole, while others may be changing it, or its file may be damaged."""

import re
from collections.abc import Mapping

from engine.errors import SwaraError
from engine.storage.atomic import sole_writer
from engine.storage.repairs import set_aside
from engine.storage.versions import NewerFormat
from engine.text.pronunciations import entry_key, list_path, load_pronunciations, save_pronunciations

_STORED_ENTRY = re.compile(r'"([^"\\\n]+)"\s*:\s*"([^"\\\n]+)"')


def readable_pronunciations() -> dict[str, str]:
    """Return the saved list, or the entries that can still be made out in a damaged one."""
    try:
        return load_pronunciations()
    except NewerFormat:
        raise
    except SwaraError:
        return dict(_STORED_ENTRY.findall(list_path().read_text(encoding="utf-8", errors="replace")))


def save_changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Save what was changed between two versions of the list, and keep what others have saved meanwhile.

    Return a sentence for each entry that both changed. A damaged file is set aside, and not written over.
    """
    with sole_writer(list_path()):
        try:
            saved = load_pronunciations()
        except NewerFormat:
            raise
        except SwaraError:
            aside = set_aside(list_path())
            save_pronunciations(after)
            return [f"The damaged list is kept as {aside}."]
        merged, clashes = _merged(before, after, saved)
        save_pronunciations(merged)
    return clashes


def _merged(
    before: Mapping[str, str], after: Mapping[str, str], saved: Mapping[str, str]
) -> tuple[dict[str, str], list[str]]:
    """Lay the changes from `before` to `after` over `saved`. The order is that of `after`, and then the rest."""
    old = {entry_key(written): (written, spoken) for written, spoken in before.items()}
    new = {entry_key(written): (written, spoken) for written, spoken in after.items()}
    theirs = {entry_key(written): (written, spoken) for written, spoken in saved.items()}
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
