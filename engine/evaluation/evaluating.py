"""Scores several systems on the same material."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engine.audio.spec import Samples
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.similarity import SpeakerJudge
from engine.evaluation.material import Material, Prompt
from engine.evaluation.scores import Panel, Scores
from engine.evaluation.systems import System
from engine.models.voice import Reference
from engine.runtime.progress import Progress, progress_span


@dataclass(frozen=True)
class Evaluation:
    systems: Sequence[Scores]  # In the order given.
    recordings: Scores | None
    judges: dict[str, str]


def takes_of(
    system: System, prompts: Sequence[Prompt], reference: Reference, seed: int, progress: Progress
) -> Iterator[Samples | str]:
    """Yield each prompt's audio, or why there is none. One system's trouble must not end the others' turn."""
    speak = None
    for prompt in prompts:
        try:
            speak = speak or system.speaker(reference, seed, progress)
            yield speak(prompt)
        except Cancelled:
            raise
        except SwaraError as error:
            yield str(error)


def evaluate(
    systems: Sequence[System], material: Material, progress: Progress, speaker_judge: SpeakerJudge | None = None
) -> Evaluation:
    panel = Panel(material, progress_span(progress, 0.0, 0.0), speaker_judge)
    spans = [
        progress_span(progress, n / (len(systems) + 1), (n + 1) / (len(systems) + 1)) for n in range(len(systems) + 1)
    ]
    scores = [
        panel.score(
            system.name, takes_of(system, material.prompts, material.reference, 0, progress_span(span, 0, 0)), span
        )
        for system, span in zip(systems, spans, strict=False)
    ]
    return Evaluation(scores, panel.score_recordings(spans[-1]), panel.judges)
