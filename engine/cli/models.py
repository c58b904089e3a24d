"""`swara models`"""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.cli.console import Commands, Result, add_command, add_group, add_language_flag, report_progress, warn
from engine.errors import SwaraError
from engine.models.facts import is_ready, model_facts, model_notices
from engine.models.registry import pretrained_models
from engine.runtime.progress import Progress, progress_span

if TYPE_CHECKING:
    from engine.evaluation.model_check import ModelCheck
    from engine.models.voice import Reference


def add_to(commands: Commands) -> None:
    actions = add_group(commands, "models", "list the speech models, or check that one works here")
    add_command(actions, "list", "show each model's languages, hardware, download size and licence", run_list)

    parser = add_command(actions, "check", "clone a clip, speak three sentences and judge them", run_check)
    parser.add_argument("name", metavar="NAME", help=", ".join(model.name for model in pretrained_models()))
    parser.add_argument("--reference", type=Path, metavar="CLIP", help="the clip (default: a starting voice's speech)")
    parser.add_argument("--consent", action="store_true", help="confirm that you have the speaker's consent")
    parser.add_argument("--text", help="what the clip says (default: transcribed)")
    add_language_flag(parser, with_plain=True)


def run_list(arguments: Namespace) -> Result:
    value = []
    blocks = []
    for model in pretrained_models():
        notices = model_notices(model)
        value.append(
            {
                "name": model.name,
                "languages": model.languages,
                "hardware": model.hardware,
                "download_mb": model.download_mb,
                "licence": model.licence,
                "ready": is_ready(model),
                "notices": notices,
            }
        )
        rows = [f"{label + ':':11}{fact}" for label, fact in model_facts(model).items()]
        blocks.append("\n  ".join([f"{model.name}: {model.about}", *rows, *notices]))
    return Result(value, "\n\n".join(blocks))


def run_check(arguments: Namespace) -> Result:
    from engine.voices.cloning import choose_model, confirm_consent

    choice = choose_model(arguments.name)
    if arguments.reference:
        confirm_consent(arguments.consent, "Add --consent")
    elif arguments.text or arguments.language:
        raise SwaraError("--text and --language are for the clip of --reference. Leave them out, or give a clip.")
    progress = report_progress()
    choice.fetch(progress)

    from engine.evaluation.model_check import check_model

    model = choice.record_for(None)
    reference = _reference(arguments, progress_span(progress, 0.0, 0.1))
    check = check_model(model, reference, progress_span(progress, 0.1, 1.0))
    measures = ("wer", "cer", "similarity")
    value = {
        "name": model.name,
        "ok": not check.problems,
        **{measure: check.scores.values[measure] for measure in measures},
        "real_time_factor": check.real_time_factor,
        "judges": {measure: check.judges[measure] for measure in measures},
        "problems": check.problems,
    }
    return Result(value, _as_text(model.title, check), status=1 if check.problems else 0)


def _reference(arguments: Namespace, progress: Progress) -> "Reference":
    from engine.evaluation.model_check import sample_reference
    from engine.voices.reference import prepare_reference

    if arguments.reference is None:
        return sample_reference(progress)
    prepared = prepare_reference([arguments.reference], arguments.text, arguments.language, progress)
    warn(prepared.advice)
    return prepared.reference


def _as_text(title: str, check: "ModelCheck") -> str:
    scores = check.scores
    speed = "-" if check.real_time_factor is None else f"{check.real_time_factor:.2f} s for a second of speech"
    lines = [
        f"Word errors  {scores.format_value('wer')} (judge: {check.judges['wer']})",
        f"Likeness     {scores.format_value('similarity')} (judge: {check.judges['similarity']})",
        f"Speed        {speed}",
        *check.problems,
        f"{title} FAILED the check." if check.problems else f"{title} works on this computer.",
    ]
    return "\n".join(lines)
