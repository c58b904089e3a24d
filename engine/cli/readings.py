"""`swara book`, `dub` and `transcribe`"""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import engine
from engine.cli import console
from engine.cli.console import Commands, Parser, Result, add_command, fields_of, flags_of
from engine.text.left_out import LeftOut, by_reason
from engine.text.quoting import counted, quoted

_MAX_QUOTED = 3


def add_book(commands: Commands) -> None:
    parser = add_command(commands, "book", "read a book into an audiobook; run it again to resume or correct", _book)
    parser.add_argument("file", type=Path, metavar="FILE", help="EPUB, DOCX, PDF, Markdown, HTML or plain text")
    action = parser.add_mutually_exclusive_group(required=True)
    about = "a .m4b file, or a folder for an MP3 of each chapter"
    action.add_argument("--out", type=Path, metavar="FILE_OR_FOLDER", help=about)
    action.add_argument("--list", action="store_true", help="only list the chapters, and what is left out")
    about = "only list the names and rare words, with how they are said"
    action.add_argument("--names", action="store_true", help=about)
    parser.add_argument("--chapters", metavar="1-3,7", help="(default: those that --list includes)")
    _add_put_back_flag(parser)
    console.add_voice_flag(parser)
    parser.add_argument("--dialogue_voice", metavar="NAME_OR_FILE", help="says what is in quotation marks")
    parser.add_argument("--cover", type=Path, metavar="IMAGE", help="(default: the book's own)")
    about = "also write a .srt or .vtt file; srt or vtt alone puts one beside each audio file"
    parser.add_argument("--subtitles", metavar="FILE", help=about)
    console.add_pause_flags(parser, "sentence", "paragraph", "chapter")
    _add_reading_flags(parser)


def _book(arguments: Namespace) -> Result:
    if arguments.out is None:
        return _list_names(arguments) if arguments.names else _list_chapters(arguments)
    made = engine.read_book(**flags_of(arguments, "list", "names"))
    value = fields_of(made, "path", "files", "duration_s", "num_sentences", "num_spoken", "report")
    report = f" The report is {made.report}." if made.report else ""
    kept = f"Its sentences are kept for corrections, as {made.chapter!r} in the Books and dubs tab."
    text = f"{made.summary}{report}\nWrote {made.duration_s / 60:.1f} minutes to {made.path}. {kept}"
    return Result(value, text, with_warnings=True)


def _list_chapters(arguments: Namespace) -> Result:
    book = engine.open_book(**fields_of(arguments, "file", "chapters", "put_back"))
    value = []
    lines = [f"{book.title}, by {book.author}" if book.author else book.title]
    for number, chapter in enumerate(book.chapters, start=1):
        reason = None if chapter.included else chapter.reason or "not chosen"
        entry = {"number": number, **fields_of(chapter, "title", "num_words", "included"), "reason": reason}
        value.append(entry | fields_of(chapter, "text", "left_out"))
        remark = f" (left out: {reason})" if reason else ""
        lines.append(f"{number:4}  {entry['num_words']:9,} words  {chapter.title}{remark}")
        lines += [f"{'':25}{line}" for line in _left_out_lines(chapter.left_out)]
    return Result(value, "\n".join(lines))


def _list_names(arguments: Namespace) -> Result:
    names = engine.list_book_names(**fields_of(arguments, "file", "chapters", "put_back"))
    lines = [f"{name['count']:6,}  {name['written']}  /{name['phonemes']}/" for name in names]
    advice = "Hear one with `swara speak --text WORD`, and correct it with `swara words set WORD RESPELLING`."
    return Result(names, "\n".join([*lines, advice]) if lines else "The book has no names or rare words.")


def add_dub(commands: Commands) -> None:
    parser = add_command(commands, "dub", "speak subtitles, each in its own slot; run it again to resume", _dub)
    parser.add_argument("file", type=Path, metavar="FILE", help="a .srt or .vtt file")
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--out", type=Path, metavar="FILE", help="an audio file, or with --video a video")
    action.add_argument("--list", action="store_true", help="only list who says what, and what is left out")
    _add_put_back_flag(parser)
    console.add_voice_flag(parser)
    console.add_cast_flag(parser, "for a speaker that the cues name (default: the voice of that name, or --voice)")
    about = "copy this video's picture, with the dub as its sound"
    parser.add_argument("--video", type=Path, metavar="FILE", help=about)
    parser.add_argument("--keep_sound", action="store_true", help="keep the video's own sound, lowered under speech")
    parser.add_argument("--music", type=Path, metavar="FILE", help="lay this under the dub, lowered under speech")
    _add_reading_flags(parser)


def _dub(arguments: Namespace) -> Result:
    if arguments.list:
        return _list_cues(arguments)
    made = engine.dub(**flags_of(arguments, "list"))
    text = f"Wrote {made.duration_s:.1f} s to {made.path}"
    return Result(fields_of(made, "path", "duration_s", "too_long"), text, with_warnings=True)


def _list_cues(arguments: Namespace) -> Result:
    from engine.speech.chapters.joining import clock

    cues = engine.open_subtitles(arguments.file, put_back=arguments.put_back)
    lines = []
    for cue in cues:
        said = f"{cue.speaker}: {cue.text}" if cue.speaker and cue.text else cue.text
        lines.append(f"{clock(cue.start_s, '.')}  {said}".rstrip())
        lines += [f"{'':14}{line}" for line in _left_out_lines(cue.left_out)]
    return Result(cues, "\n".join(lines))


def add_transcribe(commands: Commands) -> None:
    parser = add_command(commands, "transcribe", "write down a recording's sentences with their times", _transcribe)
    parser.add_argument("file", type=Path, metavar="AUDIO_OR_VIDEO")
    about = "a .srt or .vtt file for `swara dub`, or a .txt file with a sentence on each line"
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help=about)
    console.add_language_flag(parser, with_plain=True)
    about = "tiny, base, small, a folder or a Hub name (default: what suits the language)"
    parser.add_argument("--whisper", metavar="MODEL", help=about)


def _transcribe(arguments: Namespace) -> Result:
    sentences = engine.transcribe(**flags_of(arguments))
    text = f"Wrote {counted(len(sentences), 'sentence')} to {arguments.out}"
    return Result({"path": arguments.out, "sentences": sentences}, text, with_warnings=True)


def _add_put_back_flag(parser: Parser) -> None:
    about = "speak what --list shows as left out: all, a reason, or one text; give it again for more"
    parser.add_argument("--put_back", action="append", default=[], metavar="WHAT", help=about)


def _add_reading_flags(parser: Parser) -> None:
    console.add_delivery_flags(parser)
    console.add_language_flag(parser)
    parser.add_argument("--speed", type=float, help="0.5 to 2; 1 is the voice's own pace")
    console.add_check_flag(parser)


def _left_out_lines(left_out: Iterable[LeftOut]) -> Iterator[str]:
    """Yield a line of a listing for each reason, with the first of its texts."""
    for reason, texts in by_reason(left_out).items():
        shown = ", ".join(map(quoted, list(dict.fromkeys(texts))[:_MAX_QUOTED]))
        yield f"left out as {reason} ({len(texts):,}): {shown}{', …' * (len(set(texts)) > _MAX_QUOTED)}"
