"""What the commands that write speech share: their flags for voices and delivery, and the check of their files."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from engine.audio.io.formats import DELIVERIES, Delivery, choose_delivery
from engine.cli.console import Parser, add_language_flag
from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.storage.workspace import name_key
from engine.text.left_out import LeftOut, by_reason, describe_left_out
from engine.text.quoting import quoted

if TYPE_CHECKING:
    from engine.models.voice import Voice
    from engine.speech.chapters.planning import ReadingOptions

_MAX_QUOTED = 3


def add_delivery_flags(parser: Parser) -> None:
    parser.add_argument("--delivery", choices=list(DELIVERIES), help="set the rate, level, peaks and room tone for it")
    parser.add_argument("--loudness", type=float, metavar="LUFS", help="such as -16; it replaces the delivery's level")


def read_delivery(arguments: Namespace) -> Delivery:
    return choose_delivery(arguments.delivery, arguments.loudness)


def add_voice_flag(parser: Parser) -> None:
    parser.add_argument("--voice", metavar="NAME_OR_FILE", help="(default: a starting voice)")


def add_cast_flag(parser: Parser, about: str) -> None:
    parser.add_argument("--cast", action="append", default=[], metavar="NAME=VOICE", help=about)


def add_check_flag(parser: Parser) -> None:
    about = "transcribe every sentence, and retake any that lost words"
    parser.add_argument("--check", action="store_true", help=about)


def add_reading_flags(parser: Parser) -> None:
    """Add the flags that `read_options` reads."""
    add_language_flag(parser)
    parser.add_argument("--speed", type=float, default=Controls.speed, help="0.5 to 2; 1 is the voice's own pace")
    add_check_flag(parser)


def read_options(arguments: Namespace) -> "ReadingOptions":
    from engine.speech.chapters.planning import ReadingOptions

    return ReadingOptions(arguments.language, Controls(speed=arguments.speed), arguments.check)


def optional_voice(name_or_file: str | None) -> "Voice | None":
    from engine.voices.library import resolve_voice

    return None if name_or_file is None else resolve_voice(name_or_file)


def read_cast(speakers: Sequence[str], pairs: Sequence[str], source: str) -> dict[str, str]:
    """Return the voice that `--cast` names for each speaker that it casts. `source` is what names the speakers."""
    by_key = {name_key(name): name for name in speakers if name}
    cast = {}
    for pair in pairs:
        name, _, voice = pair.partition("=")
        if not voice.strip() or name_key(name) not in by_key:
            known = ", ".join(list(by_key.values())[:20]) or "none"
            raise SwaraError(f"--cast takes NAME=VOICE, for a name in {source} ({known}). {name!r} does not fit.")
        cast[by_key[name_key(name)]] = voice.strip()
    return cast


def add_put_back_flag(parser: Parser) -> None:
    about = "speak what --list shows as left out: all, a reason, or one text; give it again for more"
    parser.add_argument("--put_back", action="append", default=[], metavar="WHAT", help=about)


def left_out_lines(left_out: Iterable[LeftOut]) -> Iterator[str]:
    """Yield a line of a listing for each reason, with the first of its texts."""
    for reason, texts in by_reason(left_out).items():
        shown = ", ".join(map(quoted, list(dict.fromkeys(texts))[:_MAX_QUOTED]))
        yield f"left out as {reason} ({len(texts):,}): {shown}{', …' * (len(set(texts)) > _MAX_QUOTED)}"


def tell_left_out(left_out: Iterable[LeftOut]) -> None:
    """Say what is left out, before anything is spoken."""
    if summary := describe_left_out(left_out):
        print(f"{summary} --list shows it, and --put_back speaks it.", file=sys.stderr)


def left_out_json(left_out: Iterable[LeftOut]) -> list[dict[str, str]]:
    return [{"text": piece.text, "reason": piece.reason} for piece in left_out]


def check_folder(folder: Path) -> None:
    """Refuse a folder to write into that is a file, or is named as one."""
    from engine.audio.io.formats import FORMATS

    if folder.is_file() or (folder.suffix.lower()[1:] in FORMATS and not folder.is_dir()):
        raise SwaraError(f"{folder} is the name of a file, and several files are to be written. Give a folder.")
