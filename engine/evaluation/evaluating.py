"""Objective evaluation: has several systems say the same prompts, and scores them."""

from collections.abc import Iterable, Iterator, Sequence

from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.panel import Panel, TakeOrProblem
from engine.evaluation.judges.similarity import SpeakerJudge
from engine.evaluation.material import Material, Prompt
from engine.evaluation.scores import Evaluation
from engine.evaluation.systems import System
from engine.models.voice import Reference
from engine.runtime.progress import Progress, progress_span


def speak_prompts(
    system: System, prompts: Iterable[Prompt], reference: Reference, seed: int, progress: Progress
) -> Iterator[TakeOrProblem]:
    """Yield each prompt's audio, or why there is none. One system's trouble must not end the others' turn."""
    speak = None
    for prompt in prompts:
        try:
            if speak is None:
                speak = system.speaker(reference, seed, progress)
            yield speak(prompt)
        except Cancelled:
            raise
        except SwaraError as error:
            yield str(error)


def evaluate(
    systems: Sequence[System], material: Material, progress: Progress, speaker_judge: SpeakerJudge | None = None
) -> Evaluation:
    """Have each system say the prompts, and score it. The real recordings are scored last."""

    def takes_of(index: int, stage: Progress) -> Iterator[TakeOrProblem]:
        loading = progress_span(stage, 0.0, 0.0)
        return speak_prompts(systems[index], material.prompts, material.reference, seed=0, progress=loading)

    panel = Panel(material, progress_span(progress, 0.0, 0.0), speaker_judge)
    return panel.evaluate([system.name for system in systems], takes_of, progress)
