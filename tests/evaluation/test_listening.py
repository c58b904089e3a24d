from itertools import combinations

import numpy as np
import pytest

from engine.evaluation.listening import fewest_trials, rank


def listen(seed, num_systems, favourite=None):
    """Return the first system that is named within 200 trials, looking at the verdict after every vote."""
    random = np.random.default_rng(seed)
    outcomes = []
    ranking = rank(num_systems, outcomes)
    while len(outcomes) < 200 and ranking.winner is None:
        a, b = ranking.next_pair(combinations(range(num_systems), 2), random)
        chance = {a: 0.75, b: 0.25}.get(favourite, 0.5)
        outcomes.append((a, b, float(random.random() < chance)))
        ranking = rank(num_systems, outcomes)
    return ranking.winner


@pytest.mark.slow
def test_a_system_preferred_three_times_in_four_is_named():
    assert np.mean([listen(seed, 4, seed % 4) == seed % 4 for seed in range(100)]) >= 0.9


@pytest.mark.parametrize("num_systems", [2, 4])
@pytest.mark.slow
def test_equal_systems_seldom_have_a_winner(num_systems):
    assert np.mean([listen(seed, num_systems) is not None for seed in range(50)]) <= 0.1


def test_the_ranking_follows_the_votes_and_its_intervals_narrow():
    few, many = (rank(3, [(0, 1, 1.0), (0, 1, 1.0), (0, 1, 0.0), (2, 0, 1.0), (2, 1, 0.5)] * n) for n in (1, 50))
    assert many.order == [2, 0, 1]
    assert np.ptp(many.preference(0)) < np.ptp(few.preference(0)) / 3
    assert rank(2, [(0, 1, 1.0)] * 300 + [(0, 1, 0.0)] * 100).preference(0)[0] == pytest.approx(0.75, abs=0.005)
    assert rank(2, [(0, 1, 0.5)] * 500).winner is None


def test_the_forecast_of_trials_comes_true_for_a_clear_difference():
    settled = next(count for count in range(200) if rank(2, [(0, 1, 1.0)] * count).winner is not None)
    assert 1 + fewest_trials(2, [(0, 1, 1.0)]) == settled
    assert settled < fewest_trials(4, [(0, 1, 1.0)]) < 60


def test_sides_are_shuffled_and_a_beaten_system_is_left_alone():
    ranking = rank(3, [(0, 2, 1.0), (1, 2, 1.0)] * 20)
    random = np.random.default_rng(0)
    assert {ranking.next_pair(combinations(range(3), 2), random) for _ in range(30)} == {(0, 1), (1, 0)}
