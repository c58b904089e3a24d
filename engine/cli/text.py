"""`swara text`"""

from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, add_language_flag, warn


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "text", "show how a text will be split and spoken", run)
    parser.add_argument("text", metavar="TEXT")
    add_language_flag(parser)


def run(arguments: Namespace) -> Result:
    from engine.text.prepare import prepare_text
    from engine.text.pronunciations import load_pronunciations

    prepared = prepare_text(arguments.text, arguments.language, load_pronunciations())
    warn(prepared.warnings)
    chunks = [{"written": chunk.written, "spoken": chunk.spoken} for chunk in prepared.chunks]
    return Result({"chunks": chunks, "warnings": prepared.warnings}, "\n".join(chunk["spoken"] for chunk in chunks))
