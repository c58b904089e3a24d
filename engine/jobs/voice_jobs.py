"""Refining a saved voice as a job: on its recording, or on the takes that its speaker has read.

Such jobs take turns, give way to speaking, and end in an offer to the user.
"""

import hashlib
import shutil
from collections.abc import Iterator

from engine.audio.io.encode import write_speech
from engine.audio.spec import Samples
from engine.corpus.dataset import Dataset
from engine.errors import SwaraError
from engine.jobs import refinements
from engine.jobs.scheduling import pausing_for_foreground
from engine.jobs.state import JobState
from engine.jobs.worker import resume
from engine.models.controls import Controls
from engine.models.registry import model_of
from engine.models.voice import Voice, write_voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import get_language
from engine.voices import library
from engine.voices.cloning import check_model_refines, check_refinable, with_accent

MIN_TAKES_S = 30.0
_TRAINING_SHARE = 0.96  # Of the progress bar. The rest is for the two previews.


def start_refining(name: str) -> str:
    """Start refining a saved voice, after any job ahead of it, or go on with it. Return the refinement's key."""
    with refinements.changing:
        voice = library.load_voice(name)
        check_model_refines(model_of(voice.base))
        check_refinable(voice.reference, voice.name)
        earlier = refinements.refinement_of(voice.name)
        key = earlier.key if earlier else refinements.new_refinement(voice)
        if not earlier or not (earlier.is_ready or earlier.state.is_active):
            resume_refining(key)
        return key


def start_training_on_takes(name: str) -> str:
    """Start training a saved voice on its takes, in place of any other refinement of it. Return the key."""
    with refinements.changing:
        voice = library.load_voice(name)
        check_model_refines(model_of(voice.base))
        _takes_of(voice)
        if earlier := refinements.refinement_of(voice.name):
            refinements.discard(earlier.key)
        key = refinements.new_refinement(voice, on_takes=True)
        resume_refining(key)
        return key


def resume_refining(key: str) -> None:
    """Launch a refinement's job: with its stored state, or from the start if it has none."""
    from engine.runtime.ranks import Ranks

    resume(refinements.job_of(key), afresh=JobState("refine", {"key": key}, Ranks.alone().queue))


def refine(progress: Progress, key: str, **choices: object) -> str:
    """Do the `refine` job, from wherever it was stopped. `choices` override the preset."""
    try:
        return _refine(pausing_for_foreground(progress), key, choices)
    finally:
        refinements.empty_if_discarded(key)


def speak_preview(voice: Voice, progress: Progress) -> Iterator[Samples]:
    """Speak a sentence in the voice's own language if its model can, or in English if that has none."""
    language = model_of(voice.base).language_for(_language_of(voice))
    text = get_language(language).sentences.voice_preview or get_language("en").sentences.voice_preview
    take = plan_take(text, voice, None, Controls(), progress)
    return (piece.samples for piece in take.pieces(progress))


def _refine(progress: Progress, key: str, choices: dict[str, object]) -> str:
    progress(0.0, "Starting")

    from engine.training.tasks.finetune.refining import refine_on_takes, refine_voice

    folder = refinements.job_of(key).folder
    voice = _voice_of(key)
    reference = check_refinable(voice.reference, voice.name)
    training = progress_span(progress, 0.0, _TRAINING_SHARE)
    if refinements.is_on_takes(key):
        refined = refine_on_takes(voice, _takes_of(voice), folder / refinements.RUNS, training, **choices)
    else:
        reference_hash = hashlib.sha256(reference.samples.tobytes() + str(reference.transcript).encode()).hexdigest()
        run_folder = folder / refinements.RUNS / reference_hash[:16]
        refined = refine_voice(reference, voice.name, voice.consent, run_folder, training, **choices)

    def previewing(fraction: float, message: str) -> None:
        progress(_TRAINING_SHARE, "Making the previews")

    voice = _voice_of(key)  # Its accent may have been changed.
    if voice.reference and voice.reference.accent:
        refined = with_accent(refined, voice.reference.accent)
    write_speech(folder / refinements.BEFORE_AUDIO, speak_preview(voice, previewing))
    write_speech(folder / refinements.REFINED_AUDIO, speak_preview(refined, previewing))
    write_voice(refined, folder / refinements.REFINED_VOICE)
    shutil.rmtree(folder / refinements.RUNS, ignore_errors=True)
    return f"{voice.name} is refined."


def _voice_of(key: str) -> Voice:
    voice = refinements.voice_of(key)
    if voice is None:
        refinements.discard(key)
        raise SwaraError("The voice that was being refined has been deleted or replaced.")
    return voice


def _takes_of(voice: Voice) -> Dataset:
    from engine.corpus.takes import takes_dataset, usable_s

    dataset = takes_dataset(voice)
    if dataset is None or usable_s(dataset) < MIN_TAKES_S:
        raise SwaraError(
            f"{voice.name} has {usable_s(dataset):.0f} s of takes, and training needs {MIN_TAKES_S:g} s. Read more."
        )
    return dataset


def _language_of(voice: Voice) -> str:
    """Return the language of a voice's recording, or of a built-in voice, or else English."""
    if voice.reference:
        return voice.reference.language
    built_in = library.built_in_voices().get(voice.name)
    return built_in.language if built_in else "en"
