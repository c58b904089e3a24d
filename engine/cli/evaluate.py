"""`swara evaluate`"""

from argparse import Namespace

from engine.cli.console import Commands, Result, add_command, report_progress, warn
from engine.errors import SwaraError


def add_to(commands: Commands) -> None:
    parser = add_command(commands, "evaluate", "score checkpoints and voices on a dataset's held-out clips", run)
    about = "a checkpoint's folder, a voice's name or file, or base for an instant clone of the speaker"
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
    from engine.evaluation.scores import LABELS, spell_score
    from engine.evaluation.systems import name_system

    systems, progress = [name_system(given) for given in arguments.systems], report_progress()
    material = from_dataset(arguments.data_dir, arguments.speaker, arguments.num_prompts, progress)
    found = evaluate(systems, material, progress)
    warn(f"{scores.name}: {alarm}" for scores in found.systems for alarm in scores.alarms)
    value = {
        "systems": [scores.as_json() for scores in found.systems],
        "recordings": found.recordings and found.recordings.as_json(),
        "judges": found.judges,
        "num_prompts": len(material.prompts),
    }
    lines = [f"Held-out prompts: {len(material.prompts)}. Intervals are 95%."]
    rows = list(filter(None, [*found.systems, found.recordings]))
    width = max(len(scores.name) for scores in rows)
    for measure, label in LABELS.items():
        lines.append(f"\n{label}. Judge: {found.judges[measure]}")
        for scores in rows:
            interval = " to ".join(spell_score(measure, end) for end in scores.intervals[measure] or ())
            lines.append(f"  {scores.name:{width}}  {spell_score(measure, scores.values[measure]):>7}  {interval}")
    return Result(value, "\n".join(lines))
