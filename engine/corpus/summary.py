"""A dataset's totals, and a plain verdict on what it is enough for."""

import sqlite3
from collections import Counter
from dataclasses import dataclass

from engine.corpus.checks.faults import BITS, CHECKS, FAULTS, USABLE
from engine.corpus.dataset import Dataset
from engine.text.languages.registry import codes_with_rules, names_with_rules

DURATION_BIN_S = 0.5
PITCH_BIN_HZ = 10
# The least speech for each use of a dataset.
_CLONE_S = 5
FINETUNE_S = 60
_GOOD_FINETUNE_S = 15 * 60
_SCRATCH_S = 200 * 3600
_SCRATCH_SPEAKERS = 200
_MEASURED = f"FROM clips WHERE {USABLE} AND duration_s"


@dataclass(frozen=True)
class Summary:
    """A dataset's totals."""

    num_clips: int
    num_usable: int
    num_flagged: int
    num_excluded: int
    num_unmeasured: int
    num_left_out: int
    flags: dict[str, int]  # Clips with each flag, among those not excluded.
    seconds: dict[str, Counter[str]]  # Usable audio by "speaker", "language" and "gender".
    adaptable_s: Counter[str]  # Each speaker's usable speech in the languages that have reading rules.
    durations: dict[float, int]  # Histograms of usable clips, by the start of each bin.
    pitches: dict[float, int]

    @property
    def total_s(self) -> float:
        return sum(self.seconds["language"].values())


def summarise(dataset: Dataset) -> Summary:
    """Add up a dataset's clips, flags and speech."""
    seconds: dict[str, Counter[str]] = {"speaker": Counter(), "language": Counter(), "gender": Counter()}
    adaptable_s: Counter[str] = Counter()
    with dataset.index() as index:
        states = index.execute(f"""
            SELECT flags, excluded, count(*) AS clips, sum({USABLE}) AS usable, sum(audio_hash IS NULL) AS unmeasured
            FROM clips WHERE problem IS NULL GROUP BY flags, excluded""").fetchall()
        query = f"SELECT speaker, language, gender, sum(duration_s) AS total_s {_MEASURED} GROUP BY 1, 2, 3"
        for group in index.execute(query):
            for key, totals in seconds.items():
                totals[group[key] or "unknown"] += group["total_s"]
            if group["language"] in codes_with_rules():
                adaptable_s[group["speaker"]] += group["total_s"]
        durations = _histogram(index, "duration_s", DURATION_BIN_S)
        pitches = _histogram(index, "pitch_hz", PITCH_BIN_HZ)
        (num_left_out,) = index.execute(
            "SELECT (SELECT count(*) FROM rejected) + (SELECT count(*) FROM clips WHERE problem IS NOT NULL)"
        ).fetchone()

    def count_with(bits: int) -> int:
        return sum(state["clips"] for state in states if state["flags"] & bits and not state["excluded"])

    flag_counts = {check.name: count_with(BITS[check.name]) for check in CHECKS}
    return Summary(
        num_clips=sum(state["clips"] for state in states),
        num_usable=sum(state["usable"] for state in states),
        num_flagged=count_with(FAULTS),
        num_excluded=sum(state["clips"] for state in states if state["excluded"]),
        num_unmeasured=sum(state["unmeasured"] for state in states),
        num_left_out=num_left_out,
        flags={name: count for name, count in flag_counts.items() if count},
        seconds=seconds,
        adaptable_s=adaptable_s,
        durations=durations,
        pitches=pitches,
    )


def _histogram(index: sqlite3.Connection, column: str, bin_width: float) -> dict[float, int]:
    bin_start = f"CAST({column} / {bin_width} AS INT) * {bin_width}"
    return dict(index.execute(f"SELECT {bin_start}, count(*) {_MEASURED} AND {column} GROUP BY 1"))


def spell_duration(seconds: float) -> str:
    """Return a duration in seconds, minutes or hours, whichever reads best."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def verdict(summary: Summary) -> str:
    """Say what the dataset is enough for."""
    if summary.num_unmeasured:
        return f"{summary.num_unmeasured:,} clips are not checked yet, so there is no verdict."
    if not summary.num_usable:
        return "No clip is fit to train on yet. The table and the rows left out say why."
    sentences = [_for_one_voice(summary.adaptable_s)]
    total = spell_duration(summary.total_s)
    num_speakers = len(summary.seconds["speaker"])
    if summary.total_s >= _SCRATCH_S and num_speakers >= _SCRATCH_SPEAKERS:
        sentences.append(f"With {total} from {num_speakers:,} speakers, it is also enough for a model from scratch.")
    else:
        sentences.append("A zero-shot model from scratch would need hundreds of hours from hundreds of speakers.")
    if unreviewed := summary.flags.get("machine_transcript"):
        sentences.append(f"Machine transcripts to review first: {unreviewed:,}.")
    return " ".join(sentences)


def _for_one_voice(adaptable_s: Counter[str]) -> str:
    if not adaptable_s:
        return f"Cloning and fine-tuning need {names_with_rules()}, and this has no such speech."
    ((speaker, seconds),) = adaptable_s.most_common(1)
    most = f"{speaker} has {spell_duration(seconds)}"
    if seconds >= _GOOD_FINETUNE_S:
        return f"Enough to fine-tune a voice well: {most}."
    if seconds >= FINETUNE_S:
        return f"Enough for a short fine-tune: {most}. Aim for {spell_duration(_GOOD_FINETUNE_S)} of one speaker."
    if seconds >= _CLONE_S:
        return f"Enough to clone a voice, but not to fine-tune one: {most}, and that takes a minute or more."
    return f"Too little to clone a voice from: {most}, and that takes {_CLONE_S} s or more."
