"""`swara evaluate`"""

from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, report_progress, warn
from engine.errors import SwaraError
from engine.evaluation.scores import LABELS, Evaluation
from engine.models.registry import pretrained_models


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "score checkpoints and voices on a dataset's held-out clips", run)
    models = ", ".join(model.name for model in pretrained_models())
    about = (
        "a checkpoint's folder, a voice's name or file, or a model that clones the speaker at once: "
        f"{models}, or base for the default"
    )
    parser.add_argument("systems", nargs="+", metavar="CHECKPOINT_OR_VOICE", help=about)
    parser.add_argument("--data_dir", required=True, metavar="PATH", help="the speaker's dataset")
    parser.add_argument("--speaker", default="", metavar="NAME", help="(default: the one with the most speech)")
    parser.add_argument(
        "--num_prompts", type=int, default=20, metavar="N", help="the most held-out clips to say (default: 20)"
    )


def run(arguments: Namespace) -> Result:
    if arguments.num_prompts < 1:
        raise SwaraError(f"--num_prompts is {arguments.num_prompts}. It must be at least 1.")

    from engine.evaluation.evaluating import evaluate
    from engine.evaluation.material import from_dataset
    from engine.evaluation.systems import name_system
    from engine.jobs.comparison_jobs import trained_speaker

    systems = [name_system(given) for given in arguments.systems]
    progress = report_progress()
    speaker = arguments.speaker or trained_speaker(systems, arguments.data_dir, progress)
    material = from_dataset(arguments.data_dir, speaker, arguments.num_prompts, progress)
    evaluation = evaluate(systems, material, progress)
    for scores in evaluation.systems:
        warn(f"{scores.name}: {alarm}" for alarm in scores.alarms)
    value = {
        "systems": [scores.as_json() for scores in evaluation.systems],
        "recordings": evaluation.recordings.as_json() if evaluation.recordings else None,
        "judges": evaluation.judges,
        "num_prompts": len(material.prompts),
    }
    return Result(value, _as_text(evaluation, len(material.prompts)))


def _as_text(evaluation: Evaluation, num_prompts: int) -> str:
    """Lay the scores out as a block for each measure, with a row for each system."""
    rows = list(evaluation.systems)
    if evaluation.recordings:
        rows.append(evaluation.recordings)
    width = max(len(scores.name) for scores in rows)
    lines = [f"Held-out prompts: {num_prompts}. Intervals are 95%."]
    for measure, label in LABELS.items():
        lines.append(f"\n{label}. Judge: {evaluation.judges[measure]}")
        for scores in rows:
            value = scores.format_value(measure)
            lines.append(f"  {scores.name:{width}}  {value:>7}  {scores.format_interval(measure)}")
    return "\n".join(lines)
