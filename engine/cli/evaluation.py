"""`swara evaluate`, `models`, `watermark` and `publish`"""

from argparse import Namespace
from pathlib import Path

import engine
from engine.cli import console
from engine.cli.console import Commands, Result, add_command, add_group, fields_of, flags_of
from engine.models.registry import model_facts, model_named, pretrained_models


def add_evaluate(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "score checkpoints and voices on a dataset's held-out clips", _evaluate)
    models = ", ".join(model.name for model in pretrained_models())
    about = (
        "a checkpoint's folder, a voice's name or file, or a model that clones the speaker at once: "
        f"{models}, or base for the default"
    )
    parser.add_argument("systems", nargs="+", metavar="CHECKPOINT_OR_VOICE", help=about)
    parser.add_argument("--data_dir", dest="dataset", required=True, metavar="PATH", help="the speaker's dataset")
    parser.add_argument("--speaker", metavar="NAME", help="(default: the one with the most speech)")
    parser.add_argument("--num_prompts", type=int, metavar="N", help="the most held-out clips to say (default: 20)")


def _evaluate(arguments: Namespace) -> Result:
    evaluation = engine.evaluate(**flags_of(arguments))
    value = {
        "systems": [scores.as_json() for scores in evaluation.systems],
        "recordings": evaluation.recordings.as_json() if evaluation.recordings else None,
    }
    return Result(value | fields_of(evaluation, "judges", "num_prompts"), str(evaluation))


def add_models(commands: Commands) -> None:
    actions = add_group(commands, "models", "list the speech models, or check that one works here")
    add_command(actions, "list", "show each model's languages, hardware, download size and licence", _list_models)

    parser = add_command(actions, "check", "clone a clip, speak three sentences and judge them", _check_model)
    parser.add_argument("name", metavar="NAME", help=", ".join(model.name for model in pretrained_models()))
    parser.add_argument("--reference", type=Path, metavar="CLIP", help="the clip (default: a starting voice's speech)")
    console.add_consent_flag(parser)
    parser.add_argument("--text", help="what the clip says (default: transcribed)")
    console.add_language_flag(parser, with_plain=True)


def _list_models(arguments: Namespace) -> Result:
    models = engine.list_models()
    blocks = []
    for model in models:
        if "/" in model.name:
            blocks.append(f"{model.name}: Fetched from the Hub.\n  Languages: {', '.join(model.languages)}")
            continue
        record = model_named(model.name)
        rows = [f"{label + ':':11}{fact}" for label, fact in model_facts(record).items()]
        blocks.append("\n  ".join([f"{model.name}: {record.about}", *rows, *model.notices]))
    return Result(models, "\n\n".join(blocks))


def _check_model(arguments: Namespace) -> Result:
    check = engine.check_model(**flags_of(arguments))
    model = model_named(arguments.name)
    measures = ("wer", "cer", "similarity")
    value = {
        "name": model.name,
        "ok": not check.problems,
        **{measure: check.scores.values[measure] for measure in measures},
        "real_time_factor": check.real_time_factor,
        "judges": {measure: check.judges[measure] for measure in measures},
        "problems": check.problems,
    }
    speed = "-" if check.real_time_factor is None else f"{check.real_time_factor:.2f} s for a second of speech"
    lines = [
        f"Word errors  {check.scores.format_value('wer')} (judge: {check.judges['wer']})",
        f"Likeness     {check.scores.format_value('similarity')} (judge: {check.judges['similarity']})",
        f"Speed        {speed}",
        *check.problems,
        f"{model.title} FAILED the check." if check.problems else f"{model.title} works on this computer.",
    ]
    return Result(value, "\n".join(lines), status=1 if check.problems else 0)


def add_watermark(commands: Commands) -> None:
    parser = add_command(commands, "watermark", "look for the watermark of synthetic speech in a file", _watermark)
    parser.add_argument("file", type=Path, metavar="FILE")


def _watermark(arguments: Namespace) -> Result:
    from engine.audio.watermark import THRESHOLD

    found = engine.detect_watermark(arguments.file)
    verdict = "has the watermark" if found else "has no watermark that can be found, which does not prove it real"
    text = f"{arguments.file.name} {verdict}. Its score is {found.score:.2f}, and the threshold is {THRESHOLD}."
    return Result({"watermarked": found.watermarked, "score": round(found.score, 3)}, text)


def add_publish(commands: Commands) -> None:
    about = "send a voice or a checkpoint to the Hub, with a card or as a Space"
    parser = add_command(commands, "publish", about, _publish)
    about = "a voice's name or file, or a checkpoint's folder; a Space may have several voices"
    parser.add_argument("source", nargs="+", metavar="VOICE_OR_CHECKPOINT", help=about)
    parser.add_argument("--hf_repo", metavar="REPO", help="a model repository, as owner/name")
    parser.add_argument("--space", metavar="REPO", help="a Space whose demo is to serve it, as owner/name")
    parser.add_argument("--public", action="store_true", help="let anyone have it (default: a private repository)")
    parser.add_argument("--licence", "--license", help="such as cc-by-4.0 (default: none is granted)")
    parser.add_argument("--with_reference", action="store_true", help="include the voice's recording")
    parser.add_argument("--consent", action="store_true", help="for a checkpoint: record that its speakers agree")
    parser.add_argument("--data_dir", dest="dataset", metavar="PATH", help="score it on this dataset's held-out clips")


def _publish(arguments: Namespace) -> Result:
    return Result({"repo": arguments.hf_repo, "space": arguments.space}, engine.publish(**flags_of(arguments)))
