"""Scores of what a system said, each with an interval and the name of its judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.audio.analysis.activity import find_speech, total_s
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.errors import Cancelled, SwaraError
from engine.evaluation.judges.error_rates import count_errors
from engine.evaluation.judges.quality import dnsmos, load_dnsmos
from engine.evaluation.judges.similarity import SpeakerJudge, default_judge
from engine.evaluation.material import Material, Prompt
from engine.recognition.whisper import WINDOW_S, load_whisper
from engine.runtime.progress import Progress, progress_span
from engine.text.prepare import prepare_text

RECORDINGS = "Real recordings"
LABELS = {
    "wer": "Word errors",
    "cer": "Character errors",
    "similarity": "Similarity",
    "dnsmos": "DNSMOS",
    "pitch_error_semitones": "Pitch error, semitones",
    "rate": "Rate, against the speaker's",
}
_WHISPERS = {"en": "base", "hi": "small"}
_PITCH_HOP = 256
_NUM_RESAMPLES = 2000
_MAX_S_PER_CHAR, _SPARE_S = 0.16, 1.5  # Ordinary speech takes about 0.07 s.

Terms = dict[str, tuple[float, float]]
"""For each measure, a take's amount and its weight. A score is the sum of the amounts over that of the weights."""


@dataclass(frozen=True)
class Scores:
    name: str
    values: dict[str, float | None]
    intervals: dict[str, Sequence[float] | None]  # 95%, by resampling the prompts. One prompt gives none.
    alarms: Sequence[str]

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, **self.values, "intervals": self.intervals, "alarms": list(self.alarms)}

    @property
    def merit(self) -> float:
        """What a table is ordered by: likeness less word errors, with any alarm below everything else."""
        wer = self.values["wer"]
        return (self.values["similarity"] or 0.0) - (1.0 if wer is None else wer) - 10 * bool(self.alarms)


class Panel:
    """The judges. One that cannot load leaves its scores empty, and `judges` says why."""

    def __init__(self, material: Material, progress: Progress, speaker_judge: SpeakerJudge | None = None) -> None:
        self.material, self.progress = material, progress
        whispers = dict.fromkeys(f"Whisper {_WHISPERS[prompt.language]}" for prompt in material.prompts)
        self.judges = dict.fromkeys(("wer", "cer"), " and ".join(whispers))
        self._speaker: tuple[SpeakerJudge, np.ndarray] | None = None
        self._has_dnsmos = False
        progress(0.0, "Loading the judges")
        try:
            judge = speaker_judge or default_judge(progress_span(progress, 0.0, 0.0))
            self._speaker, self.judges["similarity"] = (judge, judge.embed_speaker(material.speaker_clips)), judge.name
        except Cancelled:
            raise
        except SwaraError as error:
            self.judges["similarity"] = f"None. {error}"
        try:
            load_dnsmos()
            self._has_dnsmos, self.judges["dnsmos"] = True, "DNSMOS P.835, overall"
        except SwaraError as error:
            self.judges["dnsmos"] = f"None. {error}"
        self.judges |= {"pitch_error_semitones": "SwiftF0, each take's median", "rate": "Silero VAD"}
        self._usual_hz = track_pitch(material.reference.samples, _PITCH_HOP).median_hz

    def score_recordings(self, progress: Progress) -> Scores | None:
        recorded = [prompt for prompt in self.material.prompts if prompt.recording is not None]
        takes = (prompt.recording for prompt in recorded if prompt.recording is not None)
        return self.score(RECORDINGS, takes, progress, recorded) if recorded else None

    def score(
        self, name: str, takes: Iterable[Samples | str], progress: Progress, prompts: Sequence[Prompt] = ()
    ) -> Scores:
        """A take that could not be made is given as its cause. It counts as saying nothing."""
        prompts, terms, alarms = prompts or self.material.prompts, [], []
        for number, (prompt, take) in enumerate(zip(prompts, takes, strict=True), start=1):
            progress((number - 1) / len(prompts), f"Scoring {name}: prompt {number} of {len(prompts)}")
            speech_s = 0.0 if isinstance(take, str) else total_s(find_speech(take))
            spoken = _spoken(prompt)
            if isinstance(take, str) or not speech_s:
                alarms.append(take if isinstance(take, str) else "Silent: a take holds no speech.")
                terms.append(_errors(spoken, "", prompt.language))
                continue
            if len(take) / SAMPLE_RATE > _SPARE_S + _MAX_S_PER_CHAR * len(spoken) and take is not prompt.recording:
                alarms.append("Runaway: a take is over twice as long as its words need.")
            heard = load_whisper(_WHISPERS[prompt.language], self.progress).transcribe(
                take[: to_samples(WINDOW_S)], prompt.language
            )
            terms.append(_errors(spoken, heard.text, prompt.language) | self._sound(prompt, take, speech_s))
        found = {measure: np.array([take[measure] for take in terms if measure in take]) for measure in LABELS}
        values = {
            measure: float(pairs[:, 0].sum() / pairs[:, 1].sum()) if len(pairs) else None
            for measure, pairs in found.items()
        }
        return Scores(
            name,
            values,
            {measure: _interval(pairs) for measure, pairs in found.items()},
            list(dict.fromkeys(alarms))[:3],
        )

    def _sound(self, prompt: Prompt, take: Samples, speech_s: float) -> Terms:
        terms, real_hz = {}, self._usual_hz
        if self._speaker:
            terms["similarity"] = float(self._speaker[0].embed(take) @ self._speaker[1]), 1.0
        if self._has_dnsmos:
            terms["dnsmos"] = dnsmos(take).overall, 1.0
        if prompt.recording is not None:
            real_hz = track_pitch(prompt.recording, _PITCH_HOP).median_hz
            terms["rate"] = total_s(find_speech(prompt.recording)), speech_s
        if real_hz and (hz := track_pitch(take, _PITCH_HOP).median_hz):
            terms["pitch_error_semitones"] = abs(12 * float(np.log2(hz / real_hz))), 1.0
        return {measure: pair for measure, pair in terms.items() if np.isfinite(pair[0])}


def _spoken(prompt: Prompt) -> str:
    """Whisper's normaliser evens out English numbers. In Hindi, the words are compared."""
    if prompt.language == "en":
        return prompt.text
    return " ".join(chunk.spoken for chunk in prepare_text(prompt.text, prompt.language).chunks)


def _errors(expected: str, heard: str, language: str) -> Terms:
    return {measure: count_errors(expected, heard, language, by_word=measure == "wer") for measure in ("wer", "cer")}


def _interval(pairs: np.ndarray) -> list[float] | None:
    if len(pairs) < 2:
        return None
    sums = pairs[np.random.default_rng(0).integers(len(pairs), size=(_NUM_RESAMPLES, len(pairs)))].sum(axis=1)
    return np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975]).tolist()


def spell_score(measure: str, value: float | None) -> str:
    if value is None:
        return "-"
    return (
        f"{value:.1%}" if measure in ("wer", "cer") else f"{value:.3f}" if measure == "similarity" else f"{value:.2f}"
    )
