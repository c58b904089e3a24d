"""Writes a book that has been spoken: as one M4B, or as a file for each chapter."""

from pathlib import Path

from engine.audio.io.formats import Delivery
from engine.audio.io.labels import ChapterMark, Labels
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.joining import duration_of, write_lines
from engine.speech.chapters.store import Chapter


def write_one_file(chapter: Chapter, path: Path, delivery: Delivery, progress: Progress) -> float:
    """Write the whole book with a mark for each chapter, its tags and its cover. Return the length in seconds."""
    plan = chapter.plan
    marks: list[ChapterMark] = []
    end_s = delivery.lead_s
    for section in plan.sections:
        start_s = end_s if marks else 0.0
        end_s += duration_of(chapter, section.numbers)
        marks.append(ChapterMark(section.title, start_s, end_s + delivery.tail_s * (section is plan.sections[-1])))
    labels = _labels(chapter, tuple(marks), title=plan.title, media_type="2")  # 2 is Apple's number for an audiobook.
    return write_lines(chapter, range(len(plan.lines)), path, delivery, progress, labels)


def write_chapter_files(
    chapter: Chapter, folder: Path, audio_format: str, delivery: Delivery, progress: Progress
) -> dict[Path, float]:
    """Write a tagged file for each chapter, and return their lengths in seconds. Their names sort in reading order."""
    plan = chapter.plan
    durations_s = {}
    for section in plan.sections:
        path = folder / f"{section.file_name}.{audio_format}"
        track = section.file_name.partition(" ")[0].lstrip("0")
        labels = _labels(chapter, title=section.title, track=track)
        span = progress_span(progress, section.first / len(plan.lines), section.stop / len(plan.lines))
        durations_s[path] = write_lines(chapter, section.numbers, path, delivery, span, labels)
    return durations_s


def _labels(chapter: Chapter, marks: tuple[ChapterMark, ...] = (), **own_tags: str) -> Labels:
    """Return a file's labels: the book's tags and cover, with its own marks and tags."""
    plan = chapter.plan
    tags = {"album": plan.title, "artist": plan.author, "album_artist": plan.author, "genre": "Audiobook"}
    cover = chapter.cover_path.read_bytes() if chapter.cover_path.exists() else None
    return Labels({name: value for name, value in tags.items() if value} | own_tags, cover, marks)
