"""A dataset's totals, and a plain verdict on what it is enough for."""

from collections import Counter
from dataclasses import dataclass

from engine.corpus.checks.faults import BITS, CHECKS, FAULTS, USABLE
from engine.corpus.checks.text_measures import SPOKEN_LANGUAGES
from engine.corpus.dataset import Dataset

DURATION_BIN_S, PITCH_BIN_HZ = 0.5, 10
_CLONE_S, _FINETUNE_S, _GOOD_FINETUNE_S = 5, 60, 15 * 60
_SCRATCH_S, _SCRATCH_SPEAKERS = 200 * 3600, 200


@dataclass(frozen=True)
class Summary:
    num_clips: int
    num_usable: int
    num_flagged: int
    num_excluded: int
    num_unmeasured: int
    num_left_out: int
    flags: dict[str, int]  # Clips with each flag, among those not excluded.
    seconds: dict[str, Counter[str]]  # Usable audio by "speaker", "language" and "gender".
    adaptable_s: Counter[str]  # Each speaker's usable English and Hindi.
    durations: dict[float, int]  # Histograms of usable clips, by the start of each bin.
    pitches: dict[float, int]

    @property
    def total_s(self) -> float:
        return sum(self.seconds["language"].values())


def summarise(dataset: Dataset) -> Summary:
    seconds: dict[str, Counter[str]] = {"speaker": Counter(), "language": Counter(), "gender": Counter()}
    adaptable_s: Counter[str] = Counter()
    with dataset.index() as index:
        states = index.execute(f"""
            SELECT flags, excluded, count(*) AS clips, sum({USABLE}) AS usable, sum(audio_hash IS NULL) AS unmeasured
            FROM clips WHERE problem IS NULL GROUP BY flags, excluded""").fetchall()
        measured = f"FROM clips WHERE {USABLE} AND duration_s"
        for group in index.execute(
            f"SELECT speaker, language, gender, sum(duration_s) AS s {measured} GROUP BY 1, 2, 3"
        ):
            for key, totals in seconds.items():
                totals[group[key] or "unknown"] += group["s"]
            if group["language"] in SPOKEN_LANGUAGES:
                adaptable_s[group["speaker"]] += group["s"]
        durations, pitches = (
            dict(
                index.execute(
                    f"SELECT CAST({name} / {step} AS INT) * {step}, count(*) {measured} AND {name} GROUP BY 1"
                )
            )
            for name, step in (("duration_s", DURATION_BIN_S), ("pitch_hz", PITCH_BIN_HZ))
        )
        (num_left_out,) = index.execute(
            "SELECT (SELECT count(*) FROM rejected) + (SELECT count(*) FROM clips WHERE problem IS NOT NULL)"
        ).fetchone()

    def count_with(bits: int) -> int:
        return sum(state["clips"] for state in states if state["flags"] & bits and not state["excluded"])

    return Summary(
        num_clips=sum(state["clips"] for state in states),
        num_usable=sum(state["usable"] for state in states),
        num_flagged=count_with(FAULTS),
        num_excluded=sum(state["clips"] for state in states if state["excluded"]),
        num_unmeasured=sum(state["unmeasured"] for state in states),
        num_left_out=num_left_out,
        flags={check.name: count for check in CHECKS if (count := count_with(BITS[check.name]))},
        seconds=seconds,
        adaptable_s=adaptable_s,
        durations=durations,
        pitches=pitches,
    )


def spell_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


def verdict(summary: Summary) -> str:
    if summary.num_unmeasured:
        return f"{summary.num_unmeasured:,} clips are not checked yet, so there is no verdict."
    if not summary.num_usable:
        return "No clip is fit to train on yet. The table and the rows left out say why."
    sentences = [_for_one_voice(summary.adaptable_s)]
    total, num_speakers = spell_duration(summary.total_s), len(summary.seconds["speaker"])
    if summary.total_s >= _SCRATCH_S and num_speakers >= _SCRATCH_SPEAKERS:
        sentences.append(f"With {total} from {num_speakers:,} speakers, it is also enough for a model from scratch.")
    else:
        sentences.append("A zero-shot model from scratch would need hundreds of hours from hundreds of speakers.")
    if unreviewed := summary.flags.get("machine_transcript"):
        sentences.append(f"Machine transcripts to review first: {unreviewed:,}.")
    return " ".join(sentences)


def _for_one_voice(adaptable_s: Counter[str]) -> str:
    if not adaptable_s:
        return "Cloning and fine-tuning need English or Hindi, and this has neither."
    ((speaker, seconds),) = adaptable_s.most_common(1)
    most = f"{speaker} has {spell_duration(seconds)}"
    if seconds >= _GOOD_FINETUNE_S:
        return f"Enough to fine-tune a voice well: {most}."
    if seconds >= _FINETUNE_S:
        return f"Enough for a short fine-tune: {most}. Aim for {spell_duration(_GOOD_FINETUNE_S)} of one speaker."
    if seconds >= _CLONE_S:
        return f"Enough to clone a voice, but not to fine-tune one: {most}, and that takes a minute or more."
    return f"Too little to clone a voice from: {most}, and that takes {_CLONE_S} s or more."
