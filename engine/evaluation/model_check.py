"""A smoke test of a model on this computer: it clones a clip and says three sentences, which are scored."""

import time
from dataclasses import dataclass

import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.panel import Panel, TakeOrProblem
from engine.evaluation.material import Material, fixed_prompts
from engine.evaluation.scores import Scores
from engine.models.controls import Controls
from engine.models.record import ModelRecord
from engine.models.voice import Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import get_language
from engine.voices.cloning import clone_voice

_MAX_CER = 0.35  # Whisper gets about 0.15 of good Hindi wrong, and nearly all of noise.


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
