"""A system's scores by the objective metrics, each with a confidence interval and the name of its judge."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

LABELS = {
    "wer": "Word errors",
    "cer": "Character errors",
    "similarity": "Similarity",
    "dnsmos": "DNSMOS",
    "distill_mos": "Distill-MOS",
    "pitch_error_semitones": "Pitch error, semitones",
    "rate": "Rate, against the speaker's",
}
BETTER = dict.fromkeys(LABELS, "higher") | dict.fromkeys(["wer", "cer", "pitch_error_semitones"], "lower")
BETTER["rate"] = "nearer to 1"
_NO_JUDGE = "None"
_NUMBER_FORMATS = {"wer": ".1%", "cer": ".1%", "similarity": ".3f"}
_ALARM_PENALTY = 10.0


@dataclass(frozen=True)
class Scores:
    """One system's scores, by the measures of `LABELS`. A measure that could not be taken is None.

    Stored scores lack the measures that Swara has gained since.
    """

    name: str
    values: dict[str, float | None]
    intervals: dict[str, Sequence[float] | None]  # 95%, by bootstrap over the prompts. One prompt gives none.
    alarms: Sequence[str]

    def as_json(self) -> dict[str, Any]:
        return {"name": self.name, **self.values, "intervals": self.intervals, "alarms": list(self.alarms)}

    @property
    def merit(self) -> float:
        """What a table is ordered by: speaker similarity minus WER, with any alarm below everything else."""
        similarity = self.values["similarity"] or 0.0
        word_errors = 1.0 if self.values["wer"] is None else self.values["wer"]
        penalty = _ALARM_PENALTY if self.alarms else 0.0
        return similarity - word_errors - penalty

    def format_value(self, measure: str) -> str:
        return format_score(measure, self.values.get(measure))

    def format_interval(self, measure: str) -> str:
        """Return "low to high", or nothing if the measure has no interval."""
        return " to ".join(format_score(measure, end) for end in self.intervals.get(measure) or ())


@dataclass(frozen=True)
class Evaluation:
    """The scores of several systems on the same prompts."""

    systems: Sequence[Scores]  # In the order given.
    recordings: Scores | None
    judges: dict[str, str]  # For each measure, its judge's name, or why it has none.

    def judge_of(self, measure: str) -> str:
        """Return the name of a measure's judge, without the path of its folder. It is empty if there was none."""
        judge = self.judges.get(measure, _NO_JUDGE)
        return "" if judge.startswith(_NO_JUDGE) else re.split(r"[/\\]", judge.rstrip("/\\"))[-1]

    def why_unjudged(self) -> list[str]:
        """Return a sentence on each measure whose judge could not be had."""
        causes = {measure: self.judges.get(measure, "None. An earlier Swara made these scores.") for measure in LABELS}
        failed = {measure: cause for measure, cause in causes.items() if cause.startswith(f"{_NO_JUDGE}. ")}
        return [f"{LABELS[measure]} was not scored. {cause.partition(' ')[2]}" for measure, cause in failed.items()]


def format_score(measure: str, value: float | None) -> str:
    """Write a score as tables show it."""
    if value is None:
        return "-"
    return format(value, _NUMBER_FORMATS.get(measure, ".2f"))
