"""The hidden chapter that holds the takes of a `swara speak`, so that running it again resumes."""

import dataclasses
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from engine.audio import watermark
from engine.errors import SwaraError
from engine.models.voice import Voice, fingerprint
from engine.speech.chapters import store
from engine.speech.chapters.store import Chapter, Plan
from engine.storage import files
from engine.storage.integrity import value_checksum

_HIDDEN = "." + "[0-9a-f]" * 16
_MAX_WAIT_S = 3600  # For another process that is speaking the same plan.


@contextmanager
def hidden_chapter(plan: Plan, voices: Mapping[int, Voice]) -> Iterator[Chapter]:
    """Open a chapter with no name. It goes once the block ends well, and until then the same plan finds its takes."""
    sounds = [fingerprint(voice) for voice in voices.values()]
    key = value_checksum((plan, sounds, watermark.is_wanted()), 16)
    folder = store.chapters_folder() / f".{key}"
    lock_file = folder.with_name(f".{key}.lock")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(lock_file).acquire(timeout=_MAX_WAIT_S)
    except (OSError, Timeout) as error:
        raise SwaraError(f"Cannot work in {folder}: {error}. Check SWARA_HOME.") from error
    with lock:
        if not folder.exists():
            _adopt_earlier(folder, plan, sounds)
        if store.is_chapter(folder):
            store.write_voices(folder, voices)  # In case a copy is damaged.
            yield Chapter(folder, plan)
        else:
            yield store.write_chapter(folder, plan, voices)
        with suppress(SwaraError):  # The work is done, and a later sweep takes the folder.
            files.remove_folder(folder)
    with suppress(OSError):
        lock_file.unlink()


def sweep_hidden_chapters(unchanged_since: float) -> None:
    """Delete the hidden chapters that nobody has gone on with since a time, and the locks of those that are gone."""
    for name in {path.name.removesuffix(".lock") for path in store.chapters_folder().glob(f"{_HIDDEN}*")}:
        folder = store.chapters_folder() / name
        lock_file = folder.with_name(f"{name}.lock")
        with suppress(SwaraError, OSError):  # It is in use.
            changed_at = max((path.stat().st_mtime for path in folder.glob("*")), default=0.0)
            if changed_at > unchanged_since:
                continue
            with FileLock(lock_file, timeout=0):
                if folder.exists():
                    files.remove_folder(folder)
            lock_file.unlink(missing_ok=True)


def _adopt_earlier(folder: Path, plan: Plan, sounds: list[str]) -> None:
    """Rename to `folder` the same chapter, if another release left it unfinished under another key."""
    for earlier in folder.parent.glob(f"{_HIDDEN}/"):
        lock_file = earlier.with_name(f"{earlier.name}.lock")
        try:
            with FileLock(lock_file, timeout=0):
                if not _is_same(store.read_chapter(earlier), plan, sounds):
                    continue
                files.rename(earlier, folder)
            lock_file.unlink(missing_ok=True)
        except (SwaraError, OSError):  # It is in use, damaged, or has no take yet.
            continue
        return


def _is_same(chapter: Chapter, plan: Plan, sounds: list[str]) -> bool:
    """Return whether a chapter has this plan and these voices, and is watermarked as speech now is."""
    if dataclasses.replace(chapter.plan, warnings=plan.warnings, pronunciations=plan.pronunciations) != plan:
        return False
    if [fingerprint(chapter.voice(number)) for number in range(len(sounds))] != sounds:
        return False
    samples, _ = chapter.take(0)
    is_marked = watermark.score(samples) >= watermark.THRESHOLD
    return is_marked == watermark.is_wanted()
