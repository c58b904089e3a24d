"""A Bradley-Terry ranking from blind votes, a verdict that may be read after every vote, and the pair to ask next.

Strengths are log odds with a normal prior, and their posterior is taken as normal round its mode. A fixed significance
level would be crossed by chance sooner or later. So a winner needs a Bayes factor against "no difference" over every
rival, and the chance that equals ever reach a factor of k is about 1 / k at most, however often one looks.
"""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

_PRIOR_VARIANCE = 1.0
_BAYES_FACTOR = 12.0
_SMALLEST_LEAD = 0.4  # A preference of 60%. A forecast for less would be too long to be of use.

Outcome = tuple[int, int, float]
"""Two systems, and the first one's share of the vote: 1, 0, or 0.5 for no difference."""


@dataclass(frozen=True, eq=False)
class Ranking:
    strengths: np.ndarray
    covariance: np.ndarray
    num_votes: int

    @property
    def order(self) -> list[int]:
        return np.argsort(-self.strengths, kind="stable").tolist()

    @property
    def winner(self) -> int | None:
        leads, variances = self._leads()
        return (
            self.order[0]
            if (leads > 0).all() and (_log_factor(leads, variances) >= math.log(_BAYES_FACTOR)).all()
            else None
        )

    def preference(self, system: int) -> tuple[float, float, float]:
        """Return how often it would be preferred to an average rival, and a 95% interval."""
        contrast = np.where(np.arange(len(self.strengths)) == system, 1, -1 / (len(self.strengths) - 1))
        lead, spread = contrast @ self.strengths, 1.96 * math.sqrt(contrast @ self.covariance @ contrast)
        middle, low, high = special.expit([lead, lead - spread, lead + spread]).tolist()
        return middle, low, high

    def trials_needed(self) -> int:
        """Return about how many more votes would settle it, if the leads are real."""
        leads, variances = self._leads()
        leads, more = leads.clip(min=_SMALLEST_LEAD)[:, None], np.arange(2000)
        later = 1 / (1 / variances[:, None] + more * _information(leads))
        return max(1, int((_log_factor(leads, later) < math.log(_BAYES_FACTOR)).sum()))

    def next_pair(self, allowed: Iterable[tuple[int, int]], random: np.random.Generator) -> tuple[int, int]:
        """Return the pair that most sharpens the leader's doubtful leads, with its sides shuffled."""
        pairs, (leader, *rivals) = np.array(list(allowed)), self.order
        unit, (leads, variances) = np.eye(len(self.strengths)), self._leads()
        asked, wanted = unit[pairs[:, 0]] - unit[pairs[:, 1]], unit[leader] - unit[rivals]
        noise = 1 / _information(asked @ self.strengths) + ((asked @ self.covariance) * asked).sum(axis=1)
        doubt = special.ndtr(-leads / np.sqrt(variances)) + 1e-12
        lesson = (doubt / variances) @ (wanted @ self.covariance @ asked.T) ** 2 / noise
        first, second = random.permutation(pairs[np.argmax(lesson * random.uniform(0.9, 1.1, len(pairs)))]).tolist()
        return first, second

    def _leads(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the leader's lead over each rival, and its variance."""
        leader, *rivals = self.order
        variances = (
            self.covariance[leader, leader] + self.covariance[rivals, rivals] - 2 * self.covariance[leader, rivals]
        )
        return self.strengths[leader] - self.strengths[rivals], variances


def rank(num_systems: int, outcomes: Iterable[Outcome]) -> Ranking:
    wins = np.zeros((num_systems, num_systems))
    for first, second, share in outcomes:
        wins[first, second] += share
        wins[second, first] += 1 - share
    games, strengths = wins + wins.T, np.zeros(num_systems)
    for _ in range(50):  # Newton's method.
        chances = special.expit(strengths[:, None] - strengths)
        weights = games * chances * (1 - chances)
        precision = np.diag(weights.sum(axis=1) + 1 / _PRIOR_VARIANCE) - weights
        change = np.linalg.solve(precision, (wins - games * chances).sum(axis=1) - strengths / _PRIOR_VARIANCE)
        strengths = strengths + change / max(1.0, np.abs(change).max())
        if np.abs(change).max() < 1e-4:
            break
    return Ranking(strengths, np.linalg.inv(precision), round(wins.sum()))


def all_pairs(num_systems: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(num_systems), 2))


def _information(leads: np.ndarray) -> np.ndarray:
    return special.expit(leads) * special.expit(-leads)


def _log_factor(leads: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Savage and Dickey: the prior's density at a lead of zero, over the posterior's."""
    return leads**2 / (2 * variances) + np.log(variances / (2 * _PRIOR_VARIANCE)) / 2
