"""The train/validation split of a dataset, and why the other clips are left out."""

import itertools
import math
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from engine.corpus.checks.faults import BLOCKING, MAX_DURATION_S, USABLE, checks_in
from engine.corpus.dataset import Dataset
from engine.corpus.features import num_frames
from engine.corpus.loading.sampler import NO_SPEAKER, balanced_shares
from engine.corpus.readers.rows import UNNAMED_SPEAKER
from engine.errors import SwaraError
from engine.text.quoting import counted

MIN_S = 0.5
_VALIDATION_SHARE = 0.05
_TOO_LONG = "longer than"
_MAX_VALIDATION = 200
_MAX_LISTED_SPEAKERS = 20
_MAX_STRANGERS = 4  # Held-out speakers in each language.
_MIN_SPEAKERS = 4  # Of a language, to spare one.
_STRANGER_SHARES = (0.25, 0.06)  # The most of a language's speech that its first takes, and that several take.
_MAX_STRANGER_CLIPS = 120
_NUM_MARKS = 3
NO_STRANGERS = "none"
GENDERS = ("", "female", "male")  # By their numbers in `CLIP`.
# Speaker, language and gender are numbered. `draw` is a hash of the audio, from 0 to 1. A clip takes 32 bytes.
CLIP = np.dtype(
    [("id", "i8"), ("draw", "f8"), ("frames", "i4"), ("speaker", "i4"), ("language", "i4"), ("gender", "i4")]
)


@dataclass(frozen=True, eq=False)
class Selection:
    """The clips of a run."""

    train: np.ndarray  # of CLIP
    validation: np.ndarray
    left_out: Counter[str]  # Clips for each cause.
    languages: Mapping[int, str] = field(default_factory=dict)  # Their codes, by their numbers in `CLIP`.
    speakers: Mapping[int, str] = field(default_factory=dict)  # Their names, likewise.
    marks: str = NO_STRANGERS  # Knows the held-out speakers by a few of their clips, whatever they are renamed to.

    @property
    def strangers(self) -> list[str]:
        """The names of the speakers who are held out whole, the one with the most clips first."""
        numbers = self.validation["speaker"][np.isin(_marks_of(self.validation), self.marks.split())]
        counts = Counter(self.validation["speaker"][np.isin(self.validation["speaker"], numbers)].tolist())
        return [self.speakers[number] for number, _ in counts.most_common()]

    def describe(self) -> str:
        strangers = f" These speakers are held out whole: {', '.join(self.strangers)}." if self.strangers else ""
        sizes = f"{len(self.train):,} clips to train on and {len(self.validation):,} held out."
        return f"{sizes}{strangers}{_causes(self.left_out)}"

    def longer_clips_advice(self) -> str:
        return _longer_clips_advice(self.left_out)

    def describe_mix(self, max_repeats: int) -> str:
        """Say how an epoch is shared among the languages and the speakers."""
        shares = balanced_shares(self.train, 1.0, max_repeats)
        languages = []
        for number in np.unique(self.train["language"]):
            own = self.train["language"] == number
            languages.append(f"{self.languages[number]} {shares[own].sum():.1%} (it has {own.mean():.1%} of the clips)")
        by_speaker = np.bincount(np.unique(self.train["speaker"], return_inverse=True)[1], shares)
        speakers = f"Each of {len(by_speaker):,} speakers has {by_speaker.min():.1%} to {by_speaker.max():.1%}. "
        most = math.ceil(shares.max() * len(shares) - 1e-6)
        repeats = f"No clip is drawn more than {counted(most, 'time')} an epoch."
        return f"The mix of an epoch: {', '.join(languages)}. {speakers if len(by_speaker) > 1 else ''}{repeats}"


def select_clips(
    dataset: Dataset,
    max_duration_s: float = MAX_DURATION_S,
    validation_share: float = _VALIDATION_SHARE,
    speaker: str | None = None,
    languages: Collection[str] | None = None,
) -> Selection:
    """Split the usable clips into training and validation.

    A clip that is too long is left out whole: audio is never cut while its text is kept.

    Whether a clip is held out depends on a hash of its audio, so renaming, reordering or adding clips never moves one
    that was trained on into validation, unless that would otherwise be empty.
    """
    left_out: Counter[str] = Counter()
    speaker_numbers: dict[str, int] = {}
    language_numbers: dict[str, int] = {}

    def usable_clips(index: sqlite3.Connection) -> Iterator[tuple[int, float, int, int, int, int]]:
        for row in index.execute("SELECT * FROM clips ORDER BY audio_file"):
            cause = _why_left_out(row, max_duration_s, speaker, languages)
            if cause:
                left_out[cause] += 1
                continue
            yield (
                row["id"],
                int(row["audio_hash"][:12], 16) / 16**12,
                num_frames(row["num_samples"]),
                NO_SPEAKER
                if row["speaker"] == UNNAMED_SPEAKER
                else speaker_numbers.setdefault(row["speaker"], len(speaker_numbers)),
                language_numbers.setdefault(row["language"], len(language_numbers)),
                GENDERS.index(row["gender"]),
            )

    with dataset.index() as index:
        clips = np.fromiter(usable_clips(index), CLIP)
        (num_rejected,) = index.execute("SELECT count(*) FROM rejected").fetchone()
    if num_rejected:
        left_out["bad row or missing file"] = num_rejected
    selection = hold_out(clips, left_out, dataset.name, validation_share)
    return replace(selection, languages=dict(enumerate(language_numbers)), speakers=dict(enumerate(speaker_numbers)))


def _why_left_out(
    row: sqlite3.Row, max_duration_s: float, speaker: str | None, languages: Collection[str] | None
) -> str | None:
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
        return f"{_TOO_LONG} {max_duration_s:g} s"
    if row["duration_s"] < MIN_S:
        return f"shorter than {MIN_S:g} s"
    return None


def hold_out(
    clips: np.ndarray, left_out: Counter[str], name: str, validation_share: float = _VALIDATION_SHARE
) -> Selection:
    """Take the clips with the lowest draws for validation. Each side gets at least one."""
    if len(clips) < 2:
        raise SwaraError(f"{name} has {len(clips)} clips to train on, and 2 are needed.{_causes(left_out)}")
    count = np.clip(np.count_nonzero(clips["draw"] < validation_share), 1, min(_MAX_VALIDATION, len(clips) - 1))
    held_out = np.zeros(len(clips), bool)
    held_out[clips["draw"].argsort()[:count]] = True
    return Selection(clips[~held_out], clips[held_out], left_out)


def hold_out_speakers(selection: Selection, marks: str) -> Selection:
    """Move whole speakers out of training: those that `marks` knows, or if it is empty, a few in each language."""
    clips = np.concatenate([selection.train, selection.validation])
    known = clips["speaker"][np.isin(_marks_of(clips), marks.split())]
    strangers = np.setdiff1d(known if marks else _choose_strangers(clips), [NO_SPEAKER])
    is_kept = ~np.isin(selection.train["speaker"], strangers)
    if not len(strangers) or not is_kept.any():
        return selection
    own_clips = [np.sort(clips[clips["speaker"] == speaker], order="draw") for speaker in strangers]
    count = max(_NUM_MARKS, _MAX_STRANGER_CLIPS // len(strangers))
    others = selection.validation[~np.isin(selection.validation["speaker"], strangers)]
    num_unused = sum(len(own[count:]) for own in own_clips)
    return replace(
        selection,
        train=selection.train[is_kept],
        validation=np.concatenate([others, *(own[:count] for own in own_clips)]),
        left_out=selection.left_out + Counter({"more of the held-out speakers": num_unused}),
        marks=" ".join(mark for own in own_clips for mark in _marks_of(own[:_NUM_MARKS])),
    )


def _choose_strangers(clips: np.ndarray) -> list[int]:
    """Return speakers whom each language can spare, with the genders in turn. A hash of their audio orders them."""
    language_frames = np.bincount(clips["language"], clips["frames"])
    strangers: list[int] = []
    for language in np.unique(clips["language"]):
        own = np.sort(clips[(clips["language"] == language) & (clips["speaker"] != NO_SPEAKER)], order="draw")
        speakers, firsts, counts = np.unique(own["speaker"], return_index=True, return_counts=True)
        if len(speakers) < _MIN_SPEAKERS:
            continue
        candidates = own[firsts][counts > 1]  # One clip is the reference, and another is said.
        candidates = candidates[(candidates["draw"] * 2**24 % 1).argsort()]
        for speaker in in_turns_by_gender(candidates):
            num_chosen = np.isin(strangers, speakers).sum()
            if num_chosen >= _MAX_STRANGERS:
                break
            theirs = clips[np.isin(clips["speaker"], [*strangers, speaker])]
            shares = np.bincount(theirs["language"], theirs["frames"], len(language_frames)) / language_frames.clip(1)
            fits = shares.max() <= _STRANGER_SHARES[0] and shares[language] <= _STRANGER_SHARES[bool(num_chosen)]
            if fits and speaker not in strangers:
                strangers.append(speaker)
    return strangers


def in_turns_by_gender(clips: np.ndarray) -> list[int]:
    """Return the speakers of clips, one clip each, with the genders taking turns."""
    by_gender = [clips["speaker"][clips["gender"] == gender].tolist() for gender in np.unique(clips["gender"])]
    return [speaker for turn in itertools.zip_longest(*by_gender) for speaker in turn if speaker is not None]


def _marks_of(clips: np.ndarray) -> np.ndarray:
    return np.char.mod("%012x", (clips["draw"] * 16**12).astype(np.int64))


def speaker_seconds(dataset: Dataset) -> dict[str, float]:
    """Return how much each speaker has that is fit to train on, the most first."""
    query = f"SELECT speaker, sum(duration_s) FROM clips WHERE {USABLE} AND audio_hash IS NOT NULL"
    with dataset.index() as index:
        return dict(index.execute(f"{query} GROUP BY speaker ORDER BY 2 DESC, 1"))


def choose_speaker(dataset: Dataset, wanted: str) -> str | None:
    """Return `wanted`, or if that is empty, the speaker with the most speech. An empty dataset has none."""
    speakers = speaker_seconds(dataset)
    if wanted and wanted not in speakers:
        known = ", ".join(list(speakers)[:_MAX_LISTED_SPEAKERS])
        if len(speakers) > _MAX_LISTED_SPEAKERS:
            known += ", ..."
        raise SwaraError(f"{dataset.name} has no usable clips by {wanted!r}. Its speakers are: {known}.")
    return wanted or next(iter(speakers), None)


def _causes(left_out: Counter[str]) -> str:
    causes = "; ".join(f"{count:,} {cause}" for cause, count in left_out.most_common())
    return f" Left out: {causes}. {_longer_clips_advice(left_out)}".rstrip() if causes else ""


def _longer_clips_advice(left_out: Counter[str]) -> str:
    """Say how to use the clips that `max_clip_s` leaves out, if there are any."""
    cause = next((cause for cause in left_out if cause.startswith(_TOO_LONG)), None)
    return f"Raise max_clip_s to use the {counted(left_out[cause], 'clip')} {cause}." if cause else ""
