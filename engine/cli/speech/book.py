"""`swara book`"""

import dataclasses
from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.console import Commands, Result, add_command, report_progress, warn
from engine.cli.speech import flags
from engine.runtime.progress import progress_span
from engine.storage.holds import holding
from engine.storage.outputs import FolderJournal, check_outputs

if TYPE_CHECKING:
    from engine.speech.books.opening import Book


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "book", "read a book into an audiobook; run it again to resume or correct", run)
    parser.add_argument("file", type=Path, metavar="FILE", help="EPUB, DOCX, PDF, Markdown, HTML or plain text")
    action = parser.add_mutually_exclusive_group(required=True)
    about = "a .m4b file, or a folder for an MP3 of each chapter"
    action.add_argument("--out", type=Path, metavar="FILE_OR_FOLDER", help=about)
    action.add_argument("--list", action="store_true", help="only list the chapters, and what is left out")
    action.add_argument(
        "--names", action="store_true", help="only list the names and rare words, with how they are said"
    )
    parser.add_argument("--chapters", metavar="1-3,7", help="(default: those that --list includes)")
    flags.add_put_back_flag(parser)
    flags.add_voice_flag(parser)
    parser.add_argument("--dialogue_voice", metavar="NAME_OR_FILE", help="says what is in quotation marks")
    parser.add_argument("--cover", type=Path, metavar="IMAGE", help="(default: the book's own)")
    flags.add_delivery_flags(parser)
    flags.add_reading_flags(parser)


def run(arguments: Namespace) -> Result:
    from engine.speech.books.opening import choose_chapters, open_book, put_back

    book = put_back(open_book(arguments.file, report_progress()), arguments.put_back)
    if arguments.chapters is not None:
        book = choose_chapters(book, arguments.chapters)
    if arguments.out is not None:
        return _read_aloud(book, arguments)
    warn(book.warnings)
    return _list_names(book) if arguments.names else _list_chapters(book)


def _list_chapters(book: "Book") -> Result:
    value = []
    lines = [f"{book.title}, by {book.author}" if book.author else book.title]
    for number, chapter in enumerate(book.chapters, start=1):
        num_words = chapter.num_words
        entry = {"number": number, "title": chapter.title, "num_words": num_words, "included": chapter.included}
        reason = None if chapter.included else chapter.reason or "not chosen"
        value.append(
            entry | {"reason": reason, "text": chapter.text, "left_out": flags.left_out_json(chapter.left_out)}
        )
        lines.append(f"{number:4}  {num_words:9,} words  {chapter.title}{f' (left out: {reason})' if reason else ''}")
        lines += [f"{'':25}{line}" for line in flags.left_out_lines(chapter.left_out)]
    return Result(value, "\n".join(lines))


def _list_names(book: "Book") -> Result:
    from engine.speech.books.names import find_names, how_said

    names = find_names(chapter.text for chapter in book.chapters if chapter.included)
    value = [{"written": name.written, "count": name.count, "phonemes": how_said(name.written)} for name in names]
    lines = [f"{row['count']:6,}  {row['written']}  /{row['phonemes']}/" for row in value]
    advice = "Hear one with `swara speak --text WORD`, and correct it with `swara words set WORD RESPELLING`."
    return Result(value, "\n".join([*lines, advice]) if lines else "The book has no names or rare words.")


def _read_aloud(book: "Book", arguments: Namespace) -> Result:
    from engine.audio.io.formats import check_audio_path
    from engine.audio.io.labels import read_cover
    from engine.jobs.chapter_jobs import speak_here, store_book
    from engine.speech.books.audiobook import write_chapter_files, write_one_file
    from engine.speech.books.planning import file_names, plan_book
    from engine.speech.chapters.report import describe_doubts, write_report

    out: Path = arguments.out
    is_one_file = out.is_file() or (len(out.suffix) in (4, 5) and out.suffix[1].isalpha() and not out.is_dir())
    if is_one_file:
        check_audio_path(out)
    report = (out.with_suffix(".report.csv") if is_one_file else out / "report.csv") if arguments.check else None
    all_parts = [out / f"{name}.mp3" for name in file_names(book)]
    parts = [] if is_one_file else [path for path, x in zip(all_parts, book.chapters, strict=True) if x.included]
    check_outputs([out, report, *parts], [arguments.file, arguments.cover])
    delivery = flags.read_delivery(arguments)
    if arguments.cover:
        book = dataclasses.replace(book, cover=read_cover(arguments.cover))
    voices = [flags.optional_voice(name) for name in (arguments.voice, arguments.dialogue_voice)]
    progress = report_progress()
    planned = plan_book(book, voices[0], voices[1], flags.read_options(arguments), progress_span(progress, 0, 0.01))
    chapter = store_book(arguments.file, planned, book.cover)
    warn(chapter.plan.warnings)
    flags.tell_left_out(piece for x in book.chapters if x.included for piece in x.left_out)

    num_spoken = len(chapter.missing())
    with holding(chapter.folder, f"`swara book`, which is writing {out.name}"):
        closing = speak_here(chapter, progress)
        writing = progress_span(progress, 0.93, 1.0)
        if is_one_file:
            durations_s = {out: write_one_file(chapter, out, delivery, writing)}
        else:
            journal = FolderJournal(out, arguments.file)
            for path in parts:
                journal.claim(path)
            durations_s = write_chapter_files(chapter, out, "mp3", delivery, writing)
            journal.remove_others(path.name for path in all_parts)
        doubts = describe_doubts(chapter)
        warn(doubts)
        if report:
            write_report(chapter, report)
            closing += f" The report is {report}."
    value = {
        "path": str(out),
        "files": [str(path) for path in durations_s],
        "duration_s": round(sum(durations_s.values()), 3),
        "num_sentences": len(chapter.plan.lines),
        "num_spoken": num_spoken,
        "report": str(report) if report else None,
        "warnings": [*chapter.plan.warnings, *doubts],
    }
    kept = f"Its sentences are kept for corrections, as {chapter.folder.name!r} in the Chapters tab."
    return Result(value, f"{closing}\nWrote {sum(durations_s.values()) / 60:.1f} minutes to {out}. {kept}")
