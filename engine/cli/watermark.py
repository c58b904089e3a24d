"""`swara watermark`"""

from argparse import Namespace
from pathlib import Path

from engine.cli.console import Commands, Result, add_command, report_progress


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "watermark", "look for the watermark of synthetic speech in a file", run)
    parser.add_argument("file", type=Path, metavar="FILE")


def run(arguments: Namespace) -> Result:
    from engine.audio import watermark
    from engine.audio.io.decode import decode

    score = watermark.score(decode(arguments.file).samples, progress=report_progress())
    is_found = score >= watermark.THRESHOLD
    verdict = "has the watermark" if is_found else "has no watermark that can be found, which does not prove it real"
    text = f"{arguments.file.name} {verdict}. Its score is {score:.2f}, and the threshold is {watermark.THRESHOLD}."
    return Result({"watermarked": is_found, "score": round(score, 3)}, text)
