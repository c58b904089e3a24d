"""Scores a system's speech by all the objective metrics, each with a bootstrap confidence interval.

They are WER and CER by Whisper, speaker similarity, pitch (F0) error, speaking rate, and mean opinion scores (MOS)
as predicted by Microsoft's DNSMOS and Distill-MOS, which are optional extras.
"""

import contextlib
import functools
import io
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch

from engine.audio.analysis.activity import find_speech, total_s
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import RECOGNITION_RATE, SAMPLE_RATE, Samples, resample, to_samples
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.error_rates import count_character_errors, count_word_errors
from engine.evaluation.judges.similarity import SpeakerJudge, default_judge
from engine.evaluation.material import Material, Prompt
from engine.evaluation.scores import LABELS, Evaluation, Scores
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress, progress_span
from engine.text.languages.registry import get_language
from engine.text.plain import spoken_form

_MAX_PIECE_S = 30  # Distill-MOS batches a window for every second of its input, so its memory grows with the length.
_RECORDINGS = "Real recordings"
_PITCH_HOP = 256
_NUM_RESAMPLES = 2000
_MAX_ALARMS = 3
_MAX_S_PER_CHAR = 0.16  # Ordinary speech takes about 0.07 s.
_SPARE_S = 1.5

_Measure = Callable[[Samples], float]

TakeOrProblem = Samples | str
"""A system's audio for one prompt, or why it has none."""

_TakesOf = Callable[[int, Progress], Iterable[TakeOrProblem]]
"""Gives the takes of the system with this index."""

_Terms = dict[str, tuple[float, float]]
"""For each measure, a take's amount and its weight. A score is the sum of the amounts over that of the weights."""


class Panel:
    """The judges. One that cannot load leaves its scores empty, and `judges` says why."""

    def __init__(
        self, material: Material, progress: Progress, speaker_judge: SpeakerJudge | None = None, with_mos: bool = True
    ) -> None:
        self.material = material
        self.progress = progress
        self._measure_with: dict[str, _Measure] = {}  # For each measure whose model has loaded.
        progress(0.0, "Loading the judges")
        whispers = dict.fromkeys(f"Whisper {_whisper_for(prompt)}" for prompt in material.prompts)
        self.judges = {
            "wer": " and ".join(whispers),
            "cer": " and ".join(whispers),
            "similarity": self._add_judge("similarity", lambda: self._load_speaker_judge(speaker_judge)),
            "dnsmos": self._add_judge("dnsmos", _dnsmos_judge) if with_mos else "None",
            "distill_mos": self._add_judge("distill_mos", _distill_mos_judge) if with_mos else "None",
            "pitch_error_semitones": "SwiftF0, each take's median",
            "rate": "Silero VAD",
        }
        self._reference_hz = _median_hz(material.reference.samples)

    def evaluate(self, names: Sequence[str], takes_of: _TakesOf, progress: Progress) -> Evaluation:
        """Score each named system, and then the speaker's own recordings of the prompts if there are any."""
        num_stages = len(names) + 1
        stages = [progress_span(progress, index / num_stages, (index + 1) / num_stages) for index in range(num_stages)]
        scores = [self.score(name, takes_of(index, stages[index]), stages[index]) for index, name in enumerate(names)]
        recorded = [prompt for prompt in self.material.prompts if prompt.recording is not None]
        takes = [prompt.recording for prompt in recorded if prompt.recording is not None]
        return Evaluation(scores, self.score(_RECORDINGS, takes, stages[-1], recorded) if takes else None, self.judges)

    def score(
        self, name: str, takes: Iterable[TakeOrProblem], progress: Progress, prompts: Sequence[Prompt] = ()
    ) -> Scores:
        """Score a take for each of `prompts`, or of the material's. One that could not be made counts as silence."""
        prompts = prompts or self.material.prompts
        terms = []
        alarms = []
        for index, (prompt, take) in enumerate(zip(prompts, takes, strict=True)):
            progress(index / len(prompts), f"Scoring {name}: prompt {index + 1} of {len(prompts)}")
            take_terms, alarm = self._judge_take(prompt, take)
            terms.append(take_terms)
            if alarm is not None and alarm not in alarms:
                alarms.append(alarm)
        scores = Scores(name, {}, {}, alarms[:_MAX_ALARMS])
        for measure in LABELS:
            pairs = np.array([take_terms[measure] for take_terms in terms if measure in take_terms])
            scores.values[measure] = _weighted_mean(pairs)
            scores.intervals[measure] = _bootstrap_interval(pairs)
        return scores

    def _add_judge(self, measure: str, load: Callable[[], tuple[str, _Measure]]) -> str:
        """Load the model of a measure. Return its name, or why there is none."""
        try:
            name, self._measure_with[measure] = load()
        except Cancelled:
            raise
        except SwaraError as error:
            return f"None. {error}"
        return name

    def _load_speaker_judge(self, chosen: SpeakerJudge | None) -> tuple[str, _Measure]:
        judge = chosen or default_judge(progress_span(self.progress, 0.0, 0.0))
        speaker_embedding = judge.embed_speaker(self.material.speaker_clips)
        return judge.name, lambda take: float(judge.embed(take) @ speaker_embedding)

    def _judge_take(self, prompt: Prompt, take: TakeOrProblem) -> tuple[_Terms, str | None]:
        """Return a take's terms, and its alarm if it raises one."""
        expected = _expected_text(prompt)
        if isinstance(take, str):
            return _error_terms(expected, "", prompt.language), take
        speech_s = total_s(find_speech(take))
        if not speech_s:
            return _error_terms(expected, "", prompt.language), "Silent or noise: a take holds no speech."
        whisper = load_whisper(_whisper_for(prompt), self.progress)
        transcript = whisper.transcribe(take[: to_samples(WINDOW_S)], prompt.language)
        terms = _error_terms(expected, transcript.text, prompt.language) | self._sound_terms(prompt, take, speech_s)
        is_too_long = len(take) / SAMPLE_RATE > _SPARE_S + _MAX_S_PER_CHAR * len(expected)
        if is_too_long and take is not prompt.recording:
            return terms, "Runaway: a take is over twice as long as its words need."
        return terms, None

    def _sound_terms(self, prompt: Prompt, take: Samples, speech_s: float) -> _Terms:
        """Measure how a take sounds. Its pitch is compared with the prompt's recording, or else with the reference."""
        terms = {name: (measure(take), 1.0) for name, measure in self._measure_with.items()}
        real_hz = self._reference_hz
        if prompt.recording is not None:
            real_hz = _median_hz(prompt.recording)
            terms["rate"] = (total_s(find_speech(prompt.recording)), speech_s)
        take_hz = _median_hz(take)
        if real_hz and take_hz:
            terms["pitch_error_semitones"] = (abs(12 * float(np.log2(take_hz / real_hz))), 1.0)
        return {measure: (amount, weight) for measure, (amount, weight) in terms.items() if np.isfinite(amount)}


def _dnsmos_judge() -> tuple[str, _Measure]:
    _load_dnsmos()
    return "DNSMOS P.835, overall", dnsmos


def _distill_mos_judge() -> tuple[str, _Measure]:
    _load_distill_mos()
    return "Distill-MOS", distill_mos


def _load_dnsmos() -> Any:
    """Return the module that runs DNSMOS, or say how to install it."""
    try:
        from speechmos import dnsmos as judge
    except ImportError as error:
        raise SwaraError(f"DNSMOS cannot load ({error}). Install requirements-judges.txt.") from error
    return judge


def dnsmos(samples: Samples) -> float:
    """Predict the MOS of the sound's quality, from 1 to 5: P.835's overall score."""
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE).clip(-1, 1)
    return float(_load_dnsmos().run(resampled, RECOGNITION_RATE)["ovrl_mos"])


def _load_distill_mos() -> torch.nn.Module:
    """Return the Distill-MOS network, or say how to install it."""
    try:
        from distillmos import ConvTransformerSQAModel
    except (ImportError, OSError) as error:  # It imports torchaudio, whose library may not suit this torch.
        raise SwaraError(f"Distill-MOS cannot load ({error}). Install requirements-judges.txt.") from error
    return _build_quietly(ConvTransformerSQAModel)


@functools.cache
def _build_quietly(network: type[torch.nn.Module]) -> torch.nn.Module:
    with contextlib.redirect_stdout(io.StringIO()):  # It prints the path of its weights, which would spoil `--json`.
        return network().eval()


@torch.no_grad()
def distill_mos(samples: Samples) -> float:
    """Predict the naturalness MOS of 24 kHz speech, from 1 to 5. Long speech is the mean of its pieces."""
    network = _load_distill_mos()
    resampled = resample(samples, SAMPLE_RATE, RECOGNITION_RATE)
    num_pieces = max(1, math.ceil(len(resampled) / (_MAX_PIECE_S * RECOGNITION_RATE)))
    scores = [float(network(torch.tensor(piece)[None])) for piece in np.array_split(resampled, num_pieces)]
    return float(np.mean(scores))


def _whisper_for(prompt: Prompt) -> str:
    return get_language(prompt.language).recognition.whisper


def _median_hz(samples: Samples) -> float | None:
    return track_pitch(samples, _PITCH_HOP).median_hz


def _expected_text(prompt: Prompt) -> str:
    """Return what a transcript should say. Whisper's normaliser evens out English numbers, and others are spelt out."""
    if prompt.language == "en":
        return prompt.text
    return spoken_form(prompt.text, prompt.language)


def _error_terms(expected: str, transcript: str, language: str) -> _Terms:
    return {
        "wer": count_word_errors(expected, transcript, language),
        "cer": count_character_errors(expected, transcript, language),
    }


def _weighted_mean(pairs: np.ndarray) -> float | None:
    """Return the score of [takes, 2] amounts and weights."""
    if not len(pairs):
        return None
    return float(pairs[:, 0].sum() / pairs[:, 1].sum())


def _bootstrap_interval(pairs: np.ndarray) -> list[float] | None:
    """Return the 95% bootstrap confidence interval of `_weighted_mean`, by resampling the takes."""
    if len(pairs) < 2:
        return None
    draws = np.random.default_rng(0).integers(len(pairs), size=(_NUM_RESAMPLES, len(pairs)))
    sums = pairs[draws].sum(axis=1)
    return np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975]).tolist()
