"""`swara publish`"""

from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, report_progress


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "publish", "send a voice or a checkpoint to the Hub, with a card", run)
    parser.add_argument(
        "source", metavar="VOICE_OR_CHECKPOINT", help="a voice's name or file, or a checkpoint's folder"
    )
    parser.add_argument("--hf_repo", required=True, metavar="REPO", help="as owner/name")
    parser.add_argument("--public", action="store_true", help="let anyone have it (default: a private repository)")
    parser.add_argument("--licence", "--license", default="other", help="such as cc-by-4.0 (default: none is granted)")
    parser.add_argument("--with_reference", action="store_true", help="include the voice's recording")
    parser.add_argument("--consent", action="store_true", help="for a checkpoint: record that its speakers agree")
    parser.add_argument("--data_dir", default="", metavar="PATH", help="score it on this dataset's held-out clips")


def run(arguments: Namespace) -> Result:
    from engine.evaluation.systems import name_system
    from engine.models.voice import Consent
    from engine.publishing import Release, publish

    release = Release(
        repo=arguments.hf_repo,
        licence=arguments.licence.lower(),
        is_public=arguments.public,
        with_reference=arguments.with_reference,
        consent=Consent.now() if arguments.consent else None,
        data_dir=arguments.data_dir,
    )
    outcome = publish(name_system(arguments.source), release, report_progress())
    return Result({"repo": release.repo}, outcome)
