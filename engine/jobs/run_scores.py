"""Scores a checkpoint's clones of a run's trial speakers. It runs in the process that `training.judging` starts."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from engine.checkpoints.checkpoint import read_checkpoint
from engine.evaluation.evaluating import speak_prompts
from engine.evaluation.judges.panel import Panel
from engine.evaluation.material import Material, Prompt
from engine.evaluation.systems import checkpoint_system
from engine.models.registry import checkpoint_voice, forget_model, load_model
from engine.runtime.progress import ignore_progress
from engine.training.judging import Scored
from engine.training.trials import Trial

_KEYS = {"wer": "val_wer", "similarity": "val_likeness"}


def score_checkpoint(folder: Path, trials: Sequence[Trial]) -> Scored:
    """Return each language's word error rate and speaker similarity, as means over its speakers."""
    checkpoint = read_checkpoint(folder)
    load_model(checkpoint_voice(checkpoint).base)  # One that cannot load has no score, and not a bad one.
    system = checkpoint_system(checkpoint)
    values = defaultdict(list)
    notes = []
    for trial in trials:
        language = trial.reference.language
        prompts = [Prompt(text, language) for text in trial.texts]
        panel = Panel(Material(prompts, trial.reference, trial.speaker_clips), ignore_progress, with_mos=False)
        takes = speak_prompts(system, prompts, trial.reference, 0, ignore_progress)
        scores = panel.score(system.name, takes, ignore_progress)
        for measure, key in _KEYS.items():
            if (value := scores.values[measure]) is not None:
                values[f"{key}_{language}"].append(value)
        notes += [f"The judge of words is {panel.judges['wer']}, and of likeness {panel.judges['similarity']}"]
        notes += scores.alarms
    forget_model()
    return {key: fmean(found) for key, found in values.items()}, notes
