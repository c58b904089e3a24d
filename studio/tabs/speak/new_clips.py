"""Turns a change of the clips into a new draft, without losing a good clip or a typed transcript."""

from collections.abc import Sequence
from pathlib import Path

from engine.audio.io.decode import decode
from engine.errors import Cancelled, SwaraError
from engine.runtime.progress import Progress, progress_span
from engine.voices.reference import MAX_CLIPS, MAX_TOTAL_S, prepare_reference
from studio.tabs.speak.draft import Draft

_ADDED_SHARE = 0.4  # Of the progress bar, for transcribing the clips that were added.


def readable_clips(clips: Sequence[Path], known: Sequence[Path]) -> tuple[tuple[Path, ...], list[str]]:
    """Return the clips that are audio, and why each other one is left out. If none is, they are all returned."""
    if not 1 < len(clips) <= MAX_CLIPS:
        return tuple(clips), []
    readable = []
    problems = []
    for clip in clips:
        try:
            if clip not in known:
                decode(clip, max_duration_s=MAX_TOTAL_S)
            readable.append(clip)
        except SwaraError as error:
            problems.append(f"{error} It is left out.")
    return (tuple(readable), problems) if readable else (tuple(clips), [])


def next_draft(old: Draft, clips: tuple[Path, ...], is_recorded: bool, transcript: str, progress: Progress) -> Draft:
    """Prepare a draft of the clips. While any of the old clips is among them, what was typed for those is kept."""
    draft = Draft(clips, is_recorded)
    typed = old.typed_text(transcript) if set(old.clips).intersection(clips) else None
    added = [clip for clip in clips if clip not in old.clips]
    if typed and added:
        typed = f"{typed} {_words_of(added, progress_span(progress, 0.0, _ADDED_SHARE))}".strip()
        progress = progress_span(progress, _ADDED_SHARE, 1.0)
    if clips:
        draft.prepare(typed or "", True, None, progress)
    return draft


def _words_of(clips: Sequence[Path], progress: Progress) -> str:
    try:
        return prepare_reference(clips, None, None, progress).reference.transcript or ""
    except Cancelled:
        raise
    except SwaraError:  # Alone, they may be too short.
        return ""
