"""How close a clone is to its speaker, by a speaker model, and the one next step that would help most.

The score is only ever shown. Nothing is fitted or chosen by it.
"""

import functools
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.audio.spec import Samples
from engine.errors import Cancelled, SwaraError
from engine.hub.catalogue import CAMPPLUS
from engine.models.controls import Controls
from engine.models.registry import model_named, model_of
from engine.models.voice import Reference, Voice
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.speech.synthesis import plan_take
from engine.text.languages.registry import get_language

if TYPE_CHECKING:
    from engine.evaluation.judges.similarity import SpeakerJudge

MIN_SCORED_S = 4.0  # The recording is embedded in pieces, and under 2 s an embedding says little.
_PIECE_S = 5.0  # About the length of a sentence that the voice says.
_AMPLE_REFERENCE_S = 8.0
_RETRY_S = 600.0

_failures: dict[str, tuple[float, str]] = {}  # When and why a judge could not be had, by its name.


@dataclass(frozen=True)
class Score:
    share: float  # How far the voice is from a stranger, 0, to its speaker, 1.
    advice: str
    judge: str


def closeness_judge(progress: Progress = ignore_progress) -> "SpeakerJudge":
    """Return `$SWARA_SPEAKER_JUDGE`, or else CAM++. A download that fails is not tried again for some minutes."""
    from engine.evaluation.judges.campplus import find_weights
    from engine.evaluation.judges.similarity import load_judge

    name = os.environ.get("SWARA_SPEAKER_JUDGE") or CAMPPLUS.repo
    failed_at, cause = _failures.get(name, (-np.inf, ""))
    is_recent = time.monotonic() - failed_at < _RETRY_S
    if name == CAMPPLUS.repo and is_recent and not (CAMPPLUS.find() or find_weights(CAMPPLUS.own_folder)):
        raise SwaraError(cause)
    try:
        return load_judge(name, progress)
    except Cancelled:
        raise
    except SwaraError as error:
        _failures[name] = (time.monotonic(), str(error))
        raise


def scored_reference(voice: Voice) -> Reference:
    """Return the recording that a voice is scored against, or refuse the voice."""
    if voice.reference is None or voice.reference.duration_s < MIN_SCORED_S:
        raise SwaraError(f"The voice {voice.name!r} holds no recording of {MIN_SCORED_S:g} s or more to score it by.")
    return voice.reference


def score_voice(voice: Voice, judge: "SpeakerJudge", progress: Progress = ignore_progress) -> Score:
    """Have a voice say its language's fixed sentences, and score them against its recording."""
    reference = scored_reference(voice)
    language = model_of(voice.base).language_for(reference.language)
    sentences = get_language(language).sentences.evaluation or get_language("en").sentences.evaluation
    takes = []
    for index, text in enumerate(sentences):
        span = progress_span(progress, index / len(sentences), (index + 1) / len(sentences))
        takes.append(_say(text, voice, span))
    return Score(share_of(takes, reference, judge), next_step(voice), judge.name)


def share_of(takes: Sequence[Samples], reference: Reference, judge: "SpeakerJudge") -> float:
    """Return (takes - strangers) / (speaker - strangers), held to 0 to 1.

    The recording is cut into pieces, and each in turn stands for the speaker. Each term is a mean cosine to the other
    pieces. The starting voices are the strangers.
    """
    num_pieces = max(2, round(reference.duration_s / _PIECE_S))
    pieces = np.array([judge.embed(piece) for piece in np.array_split(reference.samples, num_pieces)])
    others = pieces.sum(axis=0) - pieces
    others /= np.linalg.norm(others, axis=1, keepdims=True)
    own = (pieces * others).sum(axis=1).mean()
    stranger = (_strangers(judge) @ others.T).mean()
    if own <= stranger:
        raise SwaraError("The recording does not sound like one person throughout. Use another.")
    cosine = (np.array([judge.embed(take) for take in takes]) @ others.T).mean()
    return float(np.clip((cosine - stranger) / (own - stranger), 0, 1))


def next_step(voice: Voice) -> str:
    """Return the one thing that would bring a clone closest. The order is that of the gains in the benchmarks."""
    reference = voice.reference
    assert reference is not None
    model = model_of(voice.base)
    training = model.training_of(voice) if model.training_of else None
    if training == "fine-tuned":
        return "It is fine-tuned, so only more speech would bring it closer. Five minutes or more is best."
    if reference.was_cleaned:
        return "Record again in a quieter room: noise had to be taken out of this recording."
    if reference.duration_s < _AMPLE_REFERENCE_S:
        return f"Clone 10 to 30 s of speech: this recording lasts only {reference.duration_s:.0f} s."
    if training == "instant":
        return (
            "Refine it, which takes a few minutes. Saving a new clone in the page starts that, as does the Voices tab."
        )
    if training == "refined":
        return "Train it on a few more minutes of speech, with “Make it closer” in the Speak tab."
    if reference.transcript is None:
        return "Clone it again with the words of its recording typed."
    return "Fine-tune on a few minutes of speech, in the Train tab."


@functools.cache
def _strangers(judge: "SpeakerJudge") -> np.ndarray:
    """Return the starting voices' embeddings: [voices, size]."""
    voices = [voice for voice in model_named(None).built_in_voices() if voice.origin == "starting"]
    takes = (_say(get_language(x.language).sentences.voice_preview, x.load(), ignore_progress) for x in voices)
    return np.array([judge.embed(take) for take in takes])


def _say(text: str, voice: Voice, progress: Progress) -> Samples:
    def scoring(fraction: float, message: str) -> None:
        progress(fraction, "Scoring")

    return np.concatenate([piece.samples for piece in plan_take(text, voice, None, Controls()).pieces(scoring)])
