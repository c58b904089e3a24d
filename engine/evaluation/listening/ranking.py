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
_MAX_FORECAST_VOTES = 2000
_MAX_NEWTON_STEPS = 50

Outcome = tuple[int, int, float]
"""Two systems, and the first one's share of the vote: 1, 0, or 0.5 for no difference."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The posterior of the systems' strengths."""

    strengths: np.ndarray  # [systems]
    covariance: np.ndarray  # [systems, systems]

    @property
    def order(self) -> list[int]:
        """The systems, strongest first."""
        return np.argsort(-self.strengths, kind="stable").tolist()

    @property
    def winner(self) -> int | None:
        """The leader, once its lead over every rival is settled."""
        leads, variances = self._leads()
        is_settled = (leads > 0) & (_log_bayes_factor(leads, variances) >= math.log(_BAYES_FACTOR))
        return self.order[0] if is_settled.all() else None

    def preference(self, system: int) -> tuple[float, float, float]:
        """Return how often a system would be preferred to an average rival, and a 95% interval."""
        num_systems = len(self.strengths)
        contrast = np.where(np.arange(num_systems) == system, 1, -1 / (num_systems - 1))
        lead = contrast @ self.strengths
        margin = 1.96 * math.sqrt(contrast @ self.covariance @ contrast)
        middle, low, high = special.expit([lead, lead - margin, lead + margin]).tolist()
        return middle, low, high

    def trials_needed(self) -> int:
        """Return about how many more votes would settle it, if the leads are real."""
        leads, variances = self._leads()
        leads = leads.clip(min=_SMALLEST_LEAD)[:, None]
        more_votes = np.arange(_MAX_FORECAST_VOTES)
        later_variances = 1 / (1 / variances[:, None] + more_votes * _information(leads))  # [rivals, more votes]
        is_unsettled = _log_bayes_factor(leads, later_variances) < math.log(_BAYES_FACTOR)
        return max(1, int(is_unsettled.sum()))

    def next_pair(self, allowed: Iterable[tuple[int, int]], random: np.random.Generator) -> tuple[int, int]:
        """Return the pair that most sharpens the leader's doubtful leads, with its sides shuffled."""
        pairs = np.array(list(allowed))
        leader, *rivals = self.order
        leads, variances = self._leads()
        identity = np.eye(len(self.strengths))
        pair_contrasts = identity[pairs[:, 0]] - identity[pairs[:, 1]]  # [pairs, systems]
        lead_contrasts = identity[leader] - identity[rivals]  # [rivals, systems]
        pair_variances = ((pair_contrasts @ self.covariance) * pair_contrasts).sum(axis=1)
        vote_variances = 1 / _information(pair_contrasts @ self.strengths) + pair_variances
        covariances = lead_contrasts @ self.covariance @ pair_contrasts.T  # [rivals, pairs]
        doubts = special.ndtr(-leads / np.sqrt(variances)) + 1e-12  # The chance that each rival is really ahead.
        gains = (doubts / variances) @ covariances**2 / vote_variances
        best = np.argmax(gains * random.uniform(0.9, 1.1, len(pairs)))
        first, second = random.permutation(pairs[best]).tolist()
        return first, second

    def _leads(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the leader's lead over each rival, and its variance."""
        leader, *rivals = self.order
        covariance = self.covariance
        variances = covariance[leader, leader] + covariance[rivals, rivals] - 2 * covariance[leader, rivals]
        return self.strengths[leader] - self.strengths[rivals], variances


def rank(num_systems: int, outcomes: Iterable[Outcome]) -> Ranking:
    """Fit the strengths to the votes, by Newton's method."""
    wins = np.zeros((num_systems, num_systems))
    for first, second, share in outcomes:
        wins[first, second] += share
        wins[second, first] += 1 - share
    games = wins + wins.T
    strengths = np.zeros(num_systems)
    for _ in range(_MAX_NEWTON_STEPS):
        chances = special.expit(strengths[:, None] - strengths)
        weights = games * chances * (1 - chances)
        precision = np.diag(weights.sum(axis=1) + 1 / _PRIOR_VARIANCE) - weights
        gradient = (wins - games * chances).sum(axis=1) - strengths / _PRIOR_VARIANCE
        step = np.linalg.solve(precision, gradient)
        strengths = strengths + step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return Ranking(strengths, np.linalg.inv(precision))


def all_pairs(num_systems: int) -> list[tuple[int, int]]:
    return list(itertools.combinations(range(num_systems), 2))


def _information(leads: np.ndarray) -> np.ndarray:
    """Return the Fisher information of one vote on each lead."""
    return special.expit(leads) * special.expit(-leads)


def _log_bayes_factor(leads: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the log of Savage and Dickey's ratio: the prior's density at a lead of zero, over the posterior's."""
    return leads**2 / (2 * variances) + np.log(variances / (2 * _PRIOR_VARIANCE)) / 2
