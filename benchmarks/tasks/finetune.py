"""A `finetune` run against an instant clone and the speaker: `python -m benchmarks.tasks.finetune RUN`."""

import argparse
import tempfile
from pathlib import Path

import torch

from benchmarks.cloning import clone, print_heading, print_scores, score
from benchmarks.judge import Likeness
from benchmarks.speakers import read_speakers
from engine.checkpoints.checkpoint import MODEL, Checkpoint, write_checkpoint
from engine.evaluation.evaluating import evaluate
from engine.evaluation.judges.similarity import RESEMBLYZER, load_judge
from engine.evaluation.material import from_dataset
from engine.evaluation.scores import format_score
from engine.evaluation.systems import base_system, checkpoint_system
from engine.models.registry import checkpoint_voice
from engine.runtime.progress import ignore_progress
from engine.training.runs.folder import load_run


def damaged_copy(checkpoint: Checkpoint, folder: Path, noise: float = 1.0) -> Checkpoint:
    """Write a copy with noise in its weights. Its checksums are right, so only its sound can give it away."""
    tensors = checkpoint.tensors(MODEL)
    generator = torch.Generator().manual_seed(0)
    for name, value in tensors.items():
        if name.startswith(("change.trunk", "change.generator")) and name.endswith(".shift"):
            tensors[name] = value + noise * torch.randn(value.shape, generator=generator).half()
    return write_checkpoint(
        folder / "damaged" / "checkpoints" / checkpoint.folder.name, checkpoint.manifest, tensors, {}
    )


def print_shares(checkpoint: Checkpoint, dataset: Path) -> None:
    """Score an instant clone and the checkpoint as `benchmarks.cloning` would."""
    speaker = next(read_speakers(dataset))
    likeness = Likeness.to(speaker)
    print_heading()
    print_scores("instant", [score(clone(speaker, speaker.transcript), speaker.language, likeness)])
    print_scores("fine-tuned", [score(checkpoint_voice(checkpoint), speaker.language, likeness)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--num_prompts", type=int, default=20)
    parser.add_argument("--damaged", action="store_true", help="also score a copy with noise added to its weights")
    arguments = parser.parse_args()
    run = load_run(arguments.run)
    best = run.checkpoints.best()
    if best is None:
        parser.error("the run has no validated checkpoint")
    print_shares(best, Path(run.config().data_dir))
    material = from_dataset(run.config().data_dir, run.config().speaker, arguments.num_prompts, ignore_progress)
    with tempfile.TemporaryDirectory() as folder:
        checkpoints = [best, damaged_copy(best, Path(folder))] if arguments.damaged else [best]
        systems = [*map(checkpoint_system, checkpoints), base_system()]
        found = evaluate(systems, material, ignore_progress, load_judge(RESEMBLYZER))
    rows = sorted(found.systems, key=lambda scores: -scores.merit)
    if found.recordings:
        rows.append(found.recordings)
    for scores in rows:
        figures = (f"{measure} {format_score(measure, value)}" for measure, value in scores.values.items())
        print(f"{scores.name:24}", *figures, *scores.alarms, sep="  ")


if __name__ == "__main__":
    main()
