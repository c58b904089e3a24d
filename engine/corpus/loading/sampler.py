"""The batch sampler: balanced by speaker, bucketed by length, and dependent only on the seed and its position."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.errors import SwaraError

PAD_TO = 16
REFERENCE_FRAMES = 328  # 3.5 s: a short reference, and what any reference counts for in a frame budget.
MAX_REPEATS = 4
NO_SPEAKER = -1  # The number of a speaker who is not named, and so may be anyone.
_NEARBY = 12  # A long reference is within so many clips of its item, and so is likely of the same sitting.
_POOL_BATCHES = 40  # This many batches' worth of clips are sorted by length together.
_JITTER = 0.04  # Lengths are blurred this much, so that the same clips do not always meet.


class Item(NamedTuple):
    """One clip of a batch, and its reference."""

    clip_id: int
    reference_id: int  # The clip itself, where its speaker has no other or is not named.
    offset: float  # Where in that clip the reference starts, from 0 to 1.
    joined_ids: tuple[int, ...] = ()  # More clips of the speaker, which follow a reference clip that is too short.
    reference_frames: int = REFERENCE_FRAMES  # The most that the reference has.

    @property
    def seed(self) -> int:
        """The seed of the item's own noise, so that it does not depend on what else is in the batch."""
        return int(self.offset * 2**53)


class Position(NamedTuple):
    """How far the sampler has come."""

    epoch: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Batching:
    """How clips are drawn into batches and shared among ranks."""

    batch_size: int = 0  # The most clips in a batch, or 0 for no limit.
    max_frames: int = 0  # The most frames in a padded batch, or 0 for no limit.
    balance: float = 1.0  # 1 draws every group equally, and 0 every clip.
    seed: int = 0
    rank: int = 0
    world_size: int = 1
    max_repeats: int = MAX_REPEATS  # Of one clip in an epoch.
    extra_frames: int = 0  # What each clip's reference adds to its frames.
    reference_frames: int = REFERENCE_FRAMES  # The most. A batch's references share a length, so as not to be padded.

    def __post_init__(self) -> None:
        if max(self.batch_size, self.max_frames) <= 0 or not 0 <= self.balance <= 1:
            raise SwaraError("Batches need a clip count or a frame budget, and a balance from 0 to 1.")

    def cuts(self, frames: np.ndarray) -> list[int]:
        """Return where to cut a run of clips of these lengths, to keep to the clip count and the frame budget."""
        max_clips = self.batch_size or len(frames)
        if not self.max_frames:
            return list(range(max_clips, len(frames), max_clips))
        cuts = []
        count = 0
        longest = 0
        for index, length in enumerate(map(padded_length, frames.tolist())):
            count += 1
            longest = max(longest, length)
            if count > max_clips or count * (longest + self.extra_frames) > self.max_frames:
                cuts.append(index)
                count = 1
                longest = length
        return cuts


def padded_length(frames: int) -> int:
    """Round a length up to a multiple of `PAD_TO`."""
    return -(-frames // PAD_TO) * PAD_TO


def balanced_shares(clips: np.ndarray, balance: float, max_repeats: int = MAX_REPEATS) -> np.ndarray:
    """Return each clip's chance: languages share equally, then a language's genders, then a gender's speakers.

    A group whose clips would be drawn over `max_repeats` times an epoch gets that much, and the groups beside it share
    the rest. Speakers of unknown gender keep the share that their number gives them. Below a `balance` of 1, a group's
    share is tilted towards its number of clips.
    """
    groups, group_of, sizes = np.unique(
        clips[["language", "gender", "speaker"]], return_inverse=True, return_counts=True
    )

    def divided(total: float, equal: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return _fill(total, equal**balance * counts ** (1 - balance), max_repeats * counts / len(clips))

    shares = np.zeros(len(groups))
    languages = [np.flatnonzero(groups["language"] == code) for code in np.unique(groups["language"])]
    language_shares = divided(1.0, np.ones(len(languages)), np.array([sizes[members].sum() for members in languages]))
    for members, language_share in zip(languages, language_shares, strict=True):
        codes, num_speakers = np.unique(groups["gender"][members], return_counts=True)
        is_known = codes > 0
        equal = np.where(is_known, num_speakers[is_known].sum() / max(1, is_known.sum()), num_speakers)
        genders = [members[groups["gender"][members] == code] for code in codes]
        gender_shares = divided(language_share, equal, np.array([sizes[speakers].sum() for speakers in genders]))
        for speakers, gender_share in zip(genders, gender_shares, strict=True):
            shares[speakers] = divided(gender_share, np.ones(len(speakers)), sizes[speakers])
    return (shares / sizes)[group_of]


def _fill(total: float, weights: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """Divide `total` in proportion to the weights, with no part over its limit (water-filling)."""
    is_full = np.zeros(len(weights), bool)
    while not is_full.all():
        parts = np.where(is_full, limits, (total - limits[is_full].sum()) * weights / weights[~is_full].sum())
        if not (parts > limits).any():
            return parts
        is_full |= parts > limits
    return limits


class References:
    """Makes for a clip a reference from other clips of the same speaker, from a pool."""

    def __init__(self, pool: np.ndarray) -> None:
        self.pool = pool[np.lexsort((pool["id"], pool["speaker"]))]
        self.speakers = np.ascontiguousarray(self.pool["speaker"])
        self.ids = np.ascontiguousarray(self.pool["id"])

    def items(self, clips: np.ndarray, random: np.random.Generator, num_frames: int = REFERENCE_FRAMES) -> list[Item]:
        """Give each clip a reference of up to so many frames, and a random offset in it."""
        items = []
        for clip in clips:
            reference_id, *joined_ids = self._pick(clip, num_frames, random) or [int(clip["id"])]
            items.append(Item(int(clip["id"]), reference_id, random.random(), tuple(joined_ids), num_frames))
        return items

    def _pick(self, clip: np.ndarray, num_frames: int, random: np.random.Generator) -> list[int]:
        """Return the id of any other clip of the speaker, or for a long reference, those of a run of nearby ones."""
        first = self.speakers.searchsorted(clip["speaker"])
        end = self.speakers.searchsorted(clip["speaker"], "right")
        if first == end or clip["speaker"] == NO_SPEAKER:
            return []
        is_long = num_frames > REFERENCE_FRAMES
        if is_long:
            place = first + self.ids[first:end].searchsorted(clip["id"])
            first, end = max(first, place - _NEARBY), min(end, place + _NEARBY + 1)
        count = int(end - first)
        run = self.pool[first + (random.integers(count) + np.arange(count if is_long else 2)) % count]
        run = run[run["id"] != clip["id"]]
        return run["id"][: 1 + is_long * run["frames"].cumsum().searchsorted(num_frames)].tolist()


class Sampler:
    """Deals one rank's batches from an array of `CLIP`."""

    def __init__(self, clips: np.ndarray, batching: Batching) -> None:
        self.clips = clips
        self.batching = batching
        longest = padded_length(int(clips["frames"].max(initial=0))) + batching.extra_frames
        if batching.max_frames and longest > batching.max_frames:
            raise SwaraError(f"The frame budget is {batching.max_frames}, and the longest clip needs {longest}.")
        self._shares = balanced_shares(clips, batching.balance, batching.max_repeats)
        self._references = References(clips)

    def epoch(self, number: int) -> list[np.ndarray]:
        """Return this rank's batches, as positions in `clips`. Every rank gets as many, of like length step by step."""
        random = np.random.default_rng([self.batching.seed, number])
        count = len(self.clips)
        ranks = self.batching.world_size
        # Systematic sampling: a clip is drawn as often as its share says, to within one. Equal shares draw each once.
        order = random.permutation(count)
        marks = (np.arange(count) + random.uniform(0.001, 0.999)) / count
        hit = self._shares[order].cumsum().searchsorted(marks).clip(max=count - 1)
        drawn = random.permutation(order[hit])
        ordered = self._sort_in_pools(drawn, random)
        batches = np.split(ordered, self.batching.cuts(self.clips["frames"][ordered]))
        while len(batches) % ranks:  # Halve the largest, so that no clip is seen twice for the sake of a full step.
            largest = max(range(len(batches)), key=lambda index: len(batches[index]))
            whole = batches[largest]
            if len(whole) > 1:
                batches[largest : largest + 1] = np.array_split(whole, 2)
            else:
                batches.append(batches[len(batches) % count])
        steps = random.permutation(len(batches) // ranks)
        return [batches[step * ranks + (self.batching.rank + step) % ranks] for step in steps]

    def batches(self, start: Position = Position()) -> Iterator[tuple[Position, list[Item]]]:  # noqa: B008
        """Yield batches for ever, each with the position of the batch after it."""
        epoch, first = start
        while True:
            batches = self.epoch(epoch)
            for index in range(first, len(batches)):
                random = np.random.default_rng([self.batching.seed, epoch, index, self.batching.rank + 1])
                after = Position(epoch, index + 1) if index + 1 < len(batches) else Position(epoch + 1, 0)
                num_frames = int(random.integers(REFERENCE_FRAMES, self.batching.reference_frames + 1))
                yield after, self._references.items(self.clips[batches[index]], random, num_frames)
            epoch += 1
            first = 0

    def _sort_in_pools(self, drawn: np.ndarray, random: np.random.Generator) -> np.ndarray:
        frames = self.clips["frames"]
        usual_batch_size = self.batching.batch_size or max(1, int(self.batching.max_frames / frames.mean()))
        pool = np.arange(len(drawn)) // (usual_batch_size * _POOL_BATCHES * self.batching.world_size)
        lengths = frames[drawn] * random.uniform(1 - _JITTER, 1 + _JITTER, len(drawn))
        # Pools rise and fall in turn, so that a batch that straddles two is still of like lengths.
        return drawn[np.lexsort((np.where(pool % 2, -lengths, lengths), pool))]
