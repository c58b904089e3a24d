"""Which clips a run trains and validates on, and why the others are left out."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from engine.corpus.checks.faults import BLOCKING, checks_in
from engine.corpus.dataset import Dataset
from engine.corpus.loading.features import num_frames
from engine.errors import SwaraError

DEFAULT_MAX_S = 12.0
MIN_S = 0.5
_VALIDATION_SHARE, _MAX_VALIDATION = 0.05, 200
# Speaker, language and gender are numbered, and gender 0 is unknown. An array costs a run 32 bytes a clip.
CLIP = np.dtype(
    [("id", "i8"), ("draw", "f8"), ("frames", "i4"), ("speaker", "i4"), ("language", "i4"), ("gender", "i4")]
)


@dataclass(frozen=True, eq=False)
class Selection:
    train: np.ndarray  # of CLIP
    validation: np.ndarray
    left_out: Counter[str]  # Clips for each cause.

    def describe(self) -> str:
        return f"{len(self.train):,} clips to train on and {len(self.validation):,} held out.{_causes(self.left_out)}"


def select_clips(
    dataset: Dataset,
    max_duration_s: float = DEFAULT_MAX_S,
    validation_share: float = _VALIDATION_SHARE,
    max_validation: int = _MAX_VALIDATION,
    speaker: str | None = None,
    languages: Collection[str] | None = None,
) -> Selection:
    """A clip that is too long is left out whole: audio is never cut while its text is kept.

    Whether a clip is held out depends on a hash of its audio, so renaming, reordering or adding clips never moves one
    that was trained on into validation, unless that would otherwise be empty.
    """
    left_out: Counter[str] = Counter()
    speakers: dict[str, int] = {}
    codes: dict[str, int] = {}

    def cause(row: dict) -> str | None:
        if row["problem"] or row["audio_hash"] is None:
            return "unreadable"
        if row["excluded"]:
            return "excluded"
        if row["flags"] & BLOCKING:
            return checks_in(row["flags"] & BLOCKING)[0].label.lower()
        if speaker is not None and row["speaker"] != speaker:
            return "another speaker"
        if languages is not None and row["language"] not in languages:
            return f"not in {' or '.join(languages)}"
        if row["duration_s"] > max_duration_s:
            return f"longer than {max_duration_s:g} s"
        return f"shorter than {MIN_S:g} s" if row["duration_s"] < MIN_S else None

    def record(row: dict) -> tuple | None:
        if reason := cause(row):
            left_out[reason] += 1
            return None
        numbers = speakers.setdefault(row["speaker"], len(speakers)), codes.setdefault(row["language"], len(codes))
        draw = int(row["audio_hash"][:12], 16) / 16**12
        return row["id"], draw, num_frames(row["num_samples"]), *numbers, ("", "female", "male").index(row["gender"])

    with dataset.index() as index:
        clips = np.fromiter(filter(None, map(record, index.execute("SELECT * FROM clips ORDER BY audio_file"))), CLIP)
        left_out += Counter({"bad row or missing file": index.execute("SELECT count(*) FROM rejected").fetchone()[0]})
    return hold_out(clips, left_out, dataset.name, validation_share, max_validation)


def hold_out(
    clips: np.ndarray,
    left_out: Counter[str],
    name: str,
    validation_share: float = _VALIDATION_SHARE,
    max_validation: int = _MAX_VALIDATION,
) -> Selection:
    if len(clips) < 2:
        raise SwaraError(f"{name} has {len(clips)} clips to train on, and 2 are needed.{_causes(left_out)}")
    count = np.clip(np.count_nonzero(clips["draw"] < validation_share), 1, min(max_validation, len(clips) - 1))
    held_out = np.zeros(len(clips), bool)
    held_out[clips["draw"].argsort()[:count]] = True
    return Selection(clips[~held_out], clips[held_out], left_out)


def speaker_seconds(dataset: Dataset) -> dict[str, float]:
    """Return how much each speaker has that is fit to train on, the most first."""
    with dataset.index() as index:
        query = (
            "SELECT speaker, sum(duration_s) FROM clips WHERE problem IS NULL AND audio_hash IS NOT NULL "
            "AND NOT excluded AND NOT flags & ? GROUP BY speaker ORDER BY 2 DESC, 1"
        )
        return dict(index.execute(query, [BLOCKING]))


def choose_speaker(dataset: Dataset, wanted: str) -> str | None:
    """Return `wanted`, or if that is empty, the speaker with the most speech. An empty dataset has none."""
    speakers = speaker_seconds(dataset)
    if wanted and wanted not in speakers:
        known = ", ".join(list(speakers)[:20]) + ", ..." * (len(speakers) > 20)
        raise SwaraError(f"{dataset.name} has no usable clips by {wanted!r}. Its speakers are: {known}.")
    return wanted or next(iter(speakers), None)


def _causes(left_out: Counter[str]) -> str:
    causes = "; ".join(f"{count:,} {cause}" for cause, count in left_out.most_common())
    return f" Left out: {causes}." if causes else ""
