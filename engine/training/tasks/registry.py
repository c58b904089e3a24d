"""The training tasks."""

from engine.checkpoints.checkpoint import Checkpoint
from engine.errors import SwaraError
from engine.text.quoting import counted
from engine.training.tasks.ctc.record import CTC
from engine.training.tasks.finetune.record import FINETUNE
from engine.training.tasks.flow.record import FLOW
from engine.training.tasks.record import TaskRecord
from engine.training.tasks.vocoder.record import VOCODER

TASKS: dict[str, TaskRecord] = {record.name: record for record in (FINETUNE, FLOW, VOCODER, CTC)}


def task_of(checkpoint: Checkpoint) -> TaskRecord:
    """Return the record of the task that made a checkpoint, or refuse one that this Swara does not know."""
    name = checkpoint.manifest.task
    if name not in TASKS:
        raise SwaraError(f"{checkpoint.label} is of the task {name!r}, which this Swara lacks. Update Swara.")
    return TASKS[name]


def speaks(checkpoint: Checkpoint) -> bool:
    """Return whether a checkpoint speaks text. One of an unknown task does not."""
    record = TASKS.get(checkpoint.manifest.task)
    return record is not None and record.speaks


def transcribes(checkpoint: Checkpoint) -> bool:
    """Return whether a checkpoint is a recogniser. One of an unknown task is not."""
    record = TASKS.get(checkpoint.manifest.task)
    return record is not None and record.transcribes


def too_little_learned(task: str, budget_steps: int) -> str | None:
    """Return a sentence that says so, if a run's time ran out before it could learn anything of use."""
    min_steps = TASKS[task].min_steps if task in TASKS else 0
    if not 0 < budget_steps < min_steps:
        return None
    return (
        f"Too little was learned: the time allowed only {counted(budget_steps, 'step')}, "
        f"and it takes at least {min_steps}. Run it again with more minutes, when the computer is less busy."
    )
