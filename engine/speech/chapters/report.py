"""What the ASR check found in a chapter: a summary, warnings, and a CSV report."""

from pathlib import Path

from engine.speech.chapters.joining import duration_of
from engine.speech.chapters.plan import Section
from engine.speech.chapters.store import Chapter, Notes
from engine.storage.text_files import write_table
from engine.text.quoting import counted

_COLUMNS = ("sentence", "part", "time in the part", "problem", "written", "heard")


def tally(chapter: Chapter) -> str:
    """Return a sentence that counts the sentences that were checked, retaken, and are still in doubt."""
    all_notes = list(filter(None, map(chapter.notes, range(len(chapter.plan.lines)))))
    checked = [notes for notes in all_notes if notes.heard is not None]
    num_retaken = sum(notes.attempt > 0 for notes in checked)
    num_in_doubt = sum(notes.is_in_doubt for notes in all_notes)
    return f"Checked {counted(len(checked), 'sentence')}: {num_retaken:,} retaken, {num_in_doubt:,} still in doubt."


def describe_doubts(chapter: Chapter) -> list[str]:
    """Return a warning for each sentence that still lacks words, or is of an unlikely length."""
    lines = chapter.plan.lines
    doubts = chapter.doubts().items()
    return [f"Sentence {number + 1} {_doubt(notes)}: {lines[number].chunk.written}" for number, notes in doubts]


def write_report(chapter: Chapter, path: Path) -> None:
    """Write a row for each sentence that is in doubt, with where to find it, for a spreadsheet."""
    plan = chapter.plan
    doubts = chapter.doubts()
    rows = []
    for section in plan.sections or (Section("", 0, len(plan.lines)),):
        time_s = section.start_s
        counted_to = section.first
        for number in filter(doubts.__contains__, section.numbers):
            time_s += duration_of(chapter, range(counted_to, number))
            counted_to = number
            notes = doubts[number]
            written = plan.lines[number].chunk.written
            rows.append((number + 1, section.title, _clock(time_s), _doubt(notes), written, notes.heard or ""))
    write_table(path, _COLUMNS, rows)


def _doubt(notes: Notes) -> str:
    return notes.doubt or f"may lack {', '.join(map(repr, notes.lost))}"


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(int(time_s), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
