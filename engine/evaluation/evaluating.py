"""Objective evaluation: has several systems say the same prompts and scores them, or smoke-tests one model."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.panel import Panel, TakeOrProblem
from engine.evaluation.judges.similarity import SpeakerJudge
from engine.evaluation.material import Material, Prompt, fixed_prompts
from engine.evaluation.scores import Evaluation, Scores
from engine.evaluation.systems import System
from engine.models.controls import Controls
from engine.models.record import ModelRecord
from engine.models.voice import Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import get_language
from engine.voices.cloning import clone_voice

_MAX_CER = 0.35  # Whisper gets about 0.15 of good Hindi wrong, and nearly all of noise.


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


@dataclass(frozen=True)
class ModelCheck:
    """What a check found. It has passed if there are no problems."""

    scores: Scores
    judges: dict[str, str]
    real_time_factor: float | None  # RTF: seconds of work per second of speech. None if there was no speech.
    problems: list[str]


def sample_reference(progress: Progress) -> Reference:
    """Return a synthetic reference: the default voice, saying a sentence that is none of the check's prompts."""
    text = get_language("en").sentences.every_sound
    return Reference(_speak(text, None, "en", progress), text, "en")


def check_model(model: ModelRecord, reference: Reference, progress: Progress) -> ModelCheck:
    """Clone a reference with a model, have it say three sentences, and judge them."""
    voice = clone_voice(reference, "check", None, progress_span(progress, 0.0, 0.3), model=model)
    prompts = fixed_prompts(model.language_for(reference.language)) or fixed_prompts("en")
    takes: list[TakeOrProblem] = []
    real_time_factors = []
    for index, prompt in enumerate(prompts):
        fraction = 0.3 + 0.4 * index / len(prompts)
        started = time.perf_counter()
        try:
            samples = _speak(prompt.text, voice, prompt.language, progress_span(progress, fraction, fraction))
        except Cancelled:
            raise
        except SwaraError as error:
            takes.append(str(error))
            continue
        real_time_factors.append((time.perf_counter() - started) * SAMPLE_RATE / len(samples))
        takes.append(samples)

    panel = Panel(Material(prompts, reference, [reference.samples]), progress_span(progress, 0.7, 0.7))
    scores = panel.score(model.title, takes, progress_span(progress, 0.7, 1.0))
    problems = list(scores.alarms)
    if (scores.values["cer"] or 0.0) > _MAX_CER:
        problems.append(f"Unintelligible: {scores.format_value('cer')} of the characters are heard wrong.")
    # The median leaves out the first take, which also warms the model up.
    real_time_factor = float(np.median(real_time_factors)) if real_time_factors else None
    return ModelCheck(scores, panel.judges, real_time_factor, problems)


def _speak(text: str, voice: Voice | None, language: str, progress: Progress) -> Samples:
    return plan_take(text, voice, language, Controls(), progress).samples(progress)
