"""Audiobooks. `readings` says what they share with other long speech."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.api.calls import AnyPath, ShowProgress, entry_point, reporter, warn
from engine.api.readings import Reading, optional_path, tell_left_out
from engine.api.text import chosen_book
from engine.api.voices import AnyVoice, optional_voice
from engine.audio.io.formats import check_audio_path, choose_delivery
from engine.audio.io.labels import read_cover
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.runtime.progress import progress_span
from engine.speech.chapters.joining import SUBTITLE_FORMATS, check_subtitle_path, describe_doubts, write_report
from engine.speech.chapters.planning import Pauses, ReadingOptions
from engine.storage.holds import holding
from engine.storage.outputs import FolderJournal, check_outputs
from engine.text.left_out import LeftOut


@dataclass(frozen=True, repr=False)
class Audiobook(Reading):
    duration_s: float
    num_sentences: int
    num_spoken: int  # By this call.
    report: Path | None  # A CSV of every sentence's check, if one was asked for.
    left_out: list[LeftOut]
    chapter: str  # The name under which its takes are kept for corrections.
    summary: str


@entry_point
def read_book(
    file: AnyPath,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath,
    dialogue_voice: AnyVoice | None = None,
    cover: AnyPath | None = None,
    chapters: str | None = None,
    put_back: str | Sequence[str] = (),
    language: str | None = None,
    speed: float = Controls.speed,
    sentence_pause_s: float | None = None,
    paragraph_pause_s: float | None = None,
    chapter_pause_s: float | None = None,
    subtitles: AnyPath | None = None,
    check: bool = False,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
) -> Audiobook:
    """Read an EPUB, DOCX, PDF, Markdown, HTML or text file into a `.m4b` file, or a folder of an MP3 for each chapter.

    `chapters` chooses them, as in "1-3,7". `put_back` speaks what would be left out: "all", a reason or a text.
    `dialogue_voice` says what is in quotation marks. Reading a book again speaks only what has changed.
    `subtitles` is a `.srt` or `.vtt` file, or else "srt" or "vtt" for one beside each audio file.
    """
    from engine.jobs.chapter_jobs import speak_here, store_book
    from engine.speech.books.audiobook import file_names, plan_book, write_chapter_files, write_one_file

    file, out, cover = Path(file), Path(out), optional_path(cover)
    pauses = Pauses(sentence_pause_s, paragraph_pause_s, chapter_pause_s)
    report = reporter(progress)
    book = chosen_book(file, chapters, put_back, progress_span(report, 0, 0.01))
    is_one_file = out.is_file() or (len(out.suffix) in (4, 5) and out.suffix[1].isalpha() and not out.is_dir())
    if is_one_file:
        check_audio_path(out)
    csv = (out.with_suffix(".report.csv") if is_one_file else out / "report.csv") if check else None
    all_parts = [out / f"{name}.mp3" for name in file_names(book)]
    parts = [] if is_one_file else [path for path, x in zip(all_parts, book.chapters, strict=True) if x.included]
    subtitle_format = str(subtitles) if str(subtitles) in SUBTITLE_FORMATS else ""
    if subtitle_format:
        cue_files = [path.with_suffix(f".{subtitle_format}") for path in ([out] if is_one_file else parts)]
    elif subtitles and not is_one_file:
        raise SwaraError("A folder has subtitles beside each chapter's file. Give --subtitles srt, or vtt.")
    else:
        cue_files = [Path(subtitles)] if subtitles else []
    for path in cue_files:
        check_subtitle_path(path)
    check_outputs([out, csv, *parts, *cue_files], [file, cover])
    finishing = choose_delivery(delivery, loudness)
    if cover:
        book = dataclasses.replace(book, cover=read_cover(cover))
    voices = optional_voice(voice), optional_voice(dialogue_voice)
    options = ReadingOptions(language, Controls(speed=speed), check, pauses=pauses)
    chapter = store_book(file, plan_book(book, *voices, options, progress_span(report, 0, 0.01)), book.cover)
    warn(chapter.plan.warnings)
    left_out = tell_left_out(piece for x in book.chapters if x.included for piece in x.left_out)

    num_spoken = len(chapter.missing())
    with holding(chapter.folder, f"`swara book`, which is writing {out.name}"):
        summary = speak_here(chapter, report)
        writing = progress_span(report, 0.93, 1.0)
        if is_one_file:
            durations_s = {out: write_one_file(chapter, out, finishing, writing, *cue_files)}
        else:
            journal = FolderJournal(out, file)
            for path in parts + cue_files:
                journal.claim(path)
            durations_s = write_chapter_files(chapter, out, "mp3", finishing, writing, subtitle_format)
            journal.remove_others(f"{name}.{end}" for name in file_names(book) for end in ("mp3", *SUBTITLE_FORMATS))
        warn(describe_doubts(chapter))
        if csv:
            write_report(chapter, csv)
    files, duration_s, num_sentences = list(durations_s), sum(durations_s.values()), len(chapter.plan.lines)
    return Audiobook(out, files, duration_s, num_sentences, num_spoken, csv, left_out, chapter.folder.name, summary)
