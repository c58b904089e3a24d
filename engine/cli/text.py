"""`swara text`"""

from argparse import Namespace
from typing import TYPE_CHECKING

from engine.cli.console import Commands, Result, add_command, add_language_flag, warn

if TYPE_CHECKING:
    from engine.text.prepare import Chunk

_MARKS = ';:,.!?—…()“”"।॥'


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "text", "show how a text will be split and spoken", run)
    parser.add_argument("text", metavar="TEXT")
    add_language_flag(parser)


def run(arguments: Namespace) -> Result:
    from engine.text.prepare import prepare_text
    from engine.text.pronunciations import load_pronunciations

    prepared = prepare_text(arguments.text, arguments.language, load_pronunciations())
    warn(prepared.warnings)
    chunks = list(map(_describe, prepared.chunks)) if arguments.json else []
    spoken = "\n".join(chunk.spoken for chunk in prepared.chunks)
    return Result({"chunks": chunks, "warnings": prepared.warnings}, spoken)


def _describe(chunk: "Chunk") -> dict[str, object]:
    """Return a chunk's two forms, and each spoken word's phonemes, without the punctuation beside them."""
    from engine.text.languages.registry import get_language, language_of_words
    from engine.text.phonemes.g2p import phonemize

    accent = get_language(chunk.language).english_accent
    words = []
    for word in phonemize(chunk.spoken, accent, chunk.language, chunk.directions):
        language = language_of_words(word.text) or chunk.language
        words.append({"text": word.text.strip(_MARKS), "phonemes": word.phonemes.strip(_MARKS), "language": language})
    return {"written": chunk.written, "spoken": chunk.spoken, "words": words}
