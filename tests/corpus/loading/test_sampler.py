import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.sampler import Batching, Sampler, balanced_shares, padded_length
from engine.corpus.loading.selection import CLIP, select_clips


def make_clips(*groups):
    """Each group is (count, language, gender) for one speaker."""
    people = [
        (speaker, language, gender) for speaker, (count, language, gender) in enumerate(groups) for _ in range(count)
    ]
    frames = np.random.default_rng(0).integers(100, 1100, len(people))
    return np.array([(100 + index, 0, frames[index], *person) for index, person in enumerate(people)], CLIP)


LOPSIDED = make_clips((1200, 0, 1), (500, 0, 1), (100, 0, 2), (150, 1, 2), (50, 1, 0))


def drawn(clips, **settings):
    return Sampler(clips, Batching(**settings)).epoch(0)


@pytest.mark.parametrize("world_size", [1, 2])
@pytest.mark.parametrize("size", [{"batch_size": 8}, {"max_frames": 6000}])
@pytest.mark.parametrize(("bound", "share"), [({}, 0.4), ({"max_repeats": 10}, 0.5)])
def test_a_tenth_of_the_clips_in_hindi_is_half_of_what_is_drawn_or_up_to_the_bound(world_size, size, bound, share):
    ranks = [drawn(LOPSIDED, rank=rank, world_size=world_size, **size, **bound) for rank in range(world_size)]
    assert len({len(batches) for batches in ranks}) == 1
    for batches in ranks:
        assert LOPSIDED["language"][np.concatenate(batches)].mean() == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize(
    ("balance", "shares"), [(1.0, [1 / 8, 1 / 8, 1 / 4, 1 / 4, 1 / 4]), (0.0, [0.6, 0.25, 0.05, 0.075, 0.025])]
)
def test_languages_then_genders_then_speakers(balance, shares):
    assert np.bincount(LOPSIDED["speaker"], balanced_shares(LOPSIDED, balance, 10)) == pytest.approx(shares)


def test_balance_can_be_softened():
    assert balanced_shares(LOPSIDED, 0.5)[LOPSIDED["language"] == 1].sum() == pytest.approx(0.25)


def test_bucketing_removes_most_of_the_padding():
    def padding(batches):
        lengths = [LOPSIDED["frames"][batch] for batch in batches]
        return sum(padded_length(int(frames.max())) * len(frames) - frames.sum() for frames in lengths)

    batches = drawn(LOPSIDED, batch_size=16)
    shuffled = np.random.default_rng(0).permutation(np.concatenate(batches)).reshape(-1, 16)
    assert padding(batches) <= 0.3 * padding(shuffled)


@given(st.integers(4, 200), st.integers(0, 9), st.integers(1, 4), st.integers(1104, 9000))
def test_ranks_share_out_every_clip_within_the_limits(count, batch_size, world_size, max_frames):
    clips = make_clips((count, 0, 0))
    settings = {"batch_size": batch_size, "max_frames": max_frames, "world_size": world_size}
    batches = [batch for rank in range(world_size) for batch in drawn(clips, rank=rank, **settings)]
    seen = np.concatenate(batches)
    assert set(seen) == set(range(count)) and len(seen) < count + world_size
    assert all(0 < len(batch) <= (batch_size or count) for batch in batches)
    assert all(padded_length(int(clips["frames"][batch].max())) * len(batch) <= max_frames for batch in batches)


@given(st.integers(0, 25))
def test_it_resumes_from_any_batch(stop):
    clips = make_clips((30, 0, 1), (7, 1, 2))
    batching = Batching(batch_size=4, seed=3)
    whole = list(itertools.islice(Sampler(clips, batching).batches(), 30))
    assert list(itertools.islice(Sampler(clips, batching).batches(whole[stop][0]), 29 - stop)) == whole[stop + 1 :]


def test_a_reference_is_another_clip_of_the_same_speaker_where_there_is_one():
    clips = make_clips((5, 0, 1), (2, 0, 2), (1, 1, 0))
    speakers = dict(zip(clips["id"], clips["speaker"], strict=True))
    for _, items in itertools.islice(Sampler(clips, Batching(batch_size=4)).batches(), 20):
        for item in items:
            assert speakers[item.reference_id] == speakers[item.clip_id]
            assert (item.reference_id == item.clip_id) == (speakers[item.clip_id] == 2)


@pytest.mark.parametrize("field", ["language", "speaker", "gender"])
@pytest.mark.parametrize("max_repeats", [1, 4, 10])
def test_one_odd_clip_among_many_is_drawn_no_more_than_the_bound(field, max_repeats):
    clips = np.zeros(100_000, CLIP)
    clips["id"], clips["frames"], clips["gender"] = range(len(clips)), 100, 1
    clips[field][0] = 2
    for epoch in range(3):
        counts = np.bincount(np.concatenate(Sampler(clips, Batching(32, max_repeats=max_repeats)).epoch(epoch)))
        assert counts[0] == counts.max() == max_repeats and counts.sum() == len(clips)


def test_a_mistyped_speaker_takes_nothing_from_the_balance_of_languages():
    clips = np.zeros(1000, CLIP)
    clips["language"][800:], clips["speaker"][0] = 1, 1
    assert balanced_shares(clips, 1.0)[800:].sum() == pytest.approx(0.5)


def test_with_no_speaker_column_a_reference_is_the_clip_itself(corpus, workspace):
    table = corpus / "metadata.csv"
    table.write_text("\n".join("|".join(row.split("|")[:2]) for row in table.read_text("utf-8").splitlines()), "utf-8")
    _, items = next(Sampler(select_clips(open_dataset(str(corpus))).train, Batching(8)).batches())
    assert items and all(item.reference_id == item.clip_id for item in items)
