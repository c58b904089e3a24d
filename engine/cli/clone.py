"""`swara clone`"""

import dataclasses
from argparse import Namespace
from pathlib import Path

from engine.cli.console import (
    Commands,
    Result,
    add_command,
    add_language_flag,
    add_model_flag,
    add_no_clean_flag,
    report_progress,
    warn,
)
from engine.models.registry import model_named
from engine.runtime.progress import progress_span
from engine.storage.leftovers import temporary_folder


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "clone", "make a voice from one or more clips, and save it", run)
    parser.add_argument("clips", nargs="+", type=Path, metavar="CLIP", help="audio or video; 10 to 30 s works best")
    parser.add_argument("--name", required=True, help="what to call the voice")
    parser.add_argument("--consent", action="store_true", help="confirm that you have the speaker's consent")
    parser.add_argument("--text", help="what the clips say, in order (default: transcribed)")
    add_language_flag(parser, with_plain=True)
    add_model_flag(parser)
    accents = ", ".join(model_named(None).accents)
    parser.add_argument("--accent", help=f"how the voice speaks English: {accents} (default: guessed)")
    add_no_clean_flag(parser)
    parser.add_argument("--refine", action="store_true", help="train on the clips for a closer likeness (3 minutes)")
    parser.add_argument("--replace", action="store_true", help="move a saved voice of the same name to the bin")


def run(arguments: Namespace) -> Result:
    from engine.jobs.refinements import list_refinements
    from engine.voices import library
    from engine.voices.cloning import accent_of, check_accent, check_model_refines, choose_model, confirm_consent

    consent = confirm_consent(arguments.consent, "Add --consent")
    name = library.check_new_name(arguments.name, arguments.replace, "add --replace")
    choice = choose_model(arguments.model)
    accent = None if arguments.accent is None else check_accent(arguments.accent, choice.record_for(None))
    if arguments.refine:
        check_model_refines(choice.record_for(None))

    from engine.voices.reference import prepare_reference

    progress = report_progress()
    choice.fetch(progress)
    share = 0.03 if arguments.refine else 0.3
    preparing = progress_span(progress, 0, share)
    prepared = prepare_reference(arguments.clips, arguments.text, arguments.language, preparing, not arguments.no_clean)
    warn(prepared.advice)
    reference = dataclasses.replace(prepared.reference, accent=accent)
    progress = progress_span(progress, share, 1)
    if arguments.refine:
        from engine.training.tasks.finetune.refining import refine_voice

        with temporary_folder() as folder:
            voice = refine_voice(reference, name, consent, folder, progress)
    else:
        voice = choice.clone(reference, name, consent, progress)
    path = library.save_voice(voice, arguments.replace)
    if arguments.replace:
        list_refinements()  # This discards the refinement of the voice that was replaced.
    value = {
        "name": name,
        "path": str(path),
        "language": reference.language,
        "accent": accent_of(voice),
        "transcript": reference.transcript,
        "reference_s": round(reference.duration_s, 2),
        "warnings": prepared.advice,
    }
    transcript = f"Transcript: {reference.transcript}\n" if reference.transcript else ""
    about_accent = f"Accent: {value['accent']}\n" if value["accent"] else ""
    return Result(value, f"{transcript}{about_accent}Saved the voice {name!r} as {path}")
