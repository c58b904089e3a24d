"""Blind A/B listening tests: the next trial, the votes, and a Bradley-Terry ranking with its verdict.

Strengths are log odds with a normal prior, and their posterior is a Laplace approximation. The verdict is a sequential
test, which may be read after every vote. A fixed significance level would be crossed by chance sooner or later. So a
winner needs a Bayes factor against "no difference" over every rival, and the chance that equals ever reach a factor of
k is about 1 / k at most, however often one looks.
"""

import itertools
import math
import secrets
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from scipy import special

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison
from engine.evaluation.store import changing, listening_store
from engine.storage.integrity import is_whole
from engine.storage.text_files import write_table
from engine.text.quoting import counted

QUESTIONS = {"likeness": "Which sounds more like the reference?", "naturalness": "Which sounds more natural?"}
ANSWERS = {"A": 1.0, "same": 0.5, "B": 0.0}
_MAX_LISTENER_CHARS = 100
_PRIOR_VARIANCE = 1.0
_BAYES_FACTOR = 12.0
_MAX_FORECAST_VOTES = 200
_MAX_NEWTON_STEPS = 50

Outcome = tuple[int, int, float]
"""Two systems, and the first one's share of the vote: 1, 0, or 0.5 for no difference."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """The posterior of the systems' Bradley-Terry strengths."""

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
        """Return how often a system would be preferred to an average rival, and a 95% credible interval."""
        num_systems = len(self.strengths)
        contrast = np.where(np.arange(num_systems) == system, 1, -1 / (num_systems - 1))
        lead = contrast @ self.strengths
        margin = 1.96 * math.sqrt(contrast @ self.covariance @ contrast)
        middle, low, high = special.expit([lead, lead - margin, lead + margin]).tolist()
        return middle, low, high

    @property
    def closest_rival(self) -> int:
        """The rival over which the leader's lead is least settled."""
        return self.order[1 + int(_log_bayes_factor(*self._leads()).argmin())]

    def next_pair(self, allowed: Iterable[tuple[int, int]], random: np.random.Generator) -> tuple[int, int]:
        """Choose the pair that best shows whether the leader is really ahead, with its sides shuffled."""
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
    """Fit the Bradley-Terry model to the votes, by Newton's method."""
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


def fewest_trials(num_systems: int, outcomes: Iterable[Outcome]) -> int:
    """Return how many more votes would settle it, if the leader won them all."""
    outcomes = list(outcomes)
    for num_added in range(_MAX_FORECAST_VOTES):
        ranking = rank(num_systems, outcomes)
        if ranking.winner is not None:
            return num_added
        outcomes.append((ranking.order[0], ranking.closest_rival, 1.0))
    return _MAX_FORECAST_VOTES


def _information(leads: np.ndarray) -> np.ndarray:
    """Return the Fisher information of one vote on each lead."""
    return special.expit(leads) * special.expit(-leads)


def _log_bayes_factor(leads: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return the log of the Savage-Dickey ratio: the prior's density at a lead of zero, over the posterior's."""
    return leads**2 / (2 * variances) + np.log(variances / (2 * _PRIOR_VARIANCE)) / 2


@dataclass(frozen=True)
class Trial:
    """One A/B trial: a question about one line, as said by the systems on the sides A and B."""

    comparison: int
    question: str
    line: int
    a: int
    b: int
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # A trial counts once, however often it is sent.


@dataclass(frozen=True, eq=False)
class Verdict:
    """What the votes on one question add up to."""

    ranking: Ranking
    systems: list[int]  # Those that are ranked, by their places in the comparison.
    sentence: str

    @property
    def winner(self) -> int | None:
        """The winner's place in the comparison, once there is one."""
        winner = self.ranking.winner
        return None if winner is None else self.systems[winner]


def next_trial(comparison: Comparison, question: str) -> Trial:
    """Choose the most informative pair, and the prompt that has the fewest votes on that pair."""
    random = np.random.default_rng()
    votes = votes_of(comparison, question)
    systems = _ranked_systems(comparison, votes)
    spoken = [_spoken_lines(comparison, system) for system in systems]
    pairs = [(a, b) for a, b in itertools.combinations(range(len(systems)), 2) if spoken[a] & spoken[b]]
    if not pairs:
        raise SwaraError("No two systems have said the same prompt yet. Wait for the grid.")
    first, second = _rank(systems, votes).next_pair(pairs, random)
    side_a = systems[first]
    side_b = systems[second]
    lines_voted_on = [vote["prompt"] for vote in votes if {vote["a"], vote["b"]} == {side_a, side_b}]
    line = min(spoken[first] & spoken[second], key=lambda line: lines_voted_on.count(line) + random.random())
    return Trial(comparison.id, question, line, side_a, side_b)


def check_listener(name: str) -> str:
    """Return a listener's name as votes store it, or refuse it."""
    name = " ".join(name.split())
    if not 0 < len(name) <= _MAX_LISTENER_CHARS:
        raise SwaraError(
            f"Give the listener's name, in at most {_MAX_LISTENER_CHARS} characters. It goes with each vote."
        )
    return name


def cast_vote(trial: Trial, answer: str, listener: str) -> None:
    """Store a vote, unless this trial has one already."""
    if answer not in ANSWERS or trial.question not in QUESTIONS:
        raise SwaraError(f"A vote is one of {', '.join(ANSWERS)}, on {' or '.join(QUESTIONS)}.")
    listener = check_listener(listener)
    now = datetime.now(UTC).isoformat(timespec="seconds")
    values = [trial.token, trial.comparison, trial.question, trial.line, trial.a, trial.b, answer, listener, now]
    with changing(trial.comparison) as store:
        store.execute("INSERT OR IGNORE INTO votes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def undo_vote(comparison: Comparison, question: str, listener: str) -> Trial:
    """Take back this listener's last vote, and return its trial, to be asked again."""
    own_votes = votes_of(comparison, question, listener)
    if not own_votes:
        raise SwaraError("You have no vote to undo on this question.")
    last = own_votes[-1]
    with changing(comparison.id) as store:
        store.execute("DELETE FROM votes WHERE id = ?", [last["id"]])
    return Trial(comparison.id, question, last["prompt"], last["a"], last["b"])


def votes_of(comparison: Comparison, question: str | None = None, listener: str | None = None) -> list[sqlite3.Row]:
    """Return the votes on one question or on all, by one listener or by all, oldest first."""
    with listening_store() as store:
        query = "SELECT * FROM votes WHERE comparison = ? AND question = coalesce(?, question) ORDER BY id"
        votes = store.execute(query, [comparison.id, question]).fetchall()
    return votes if listener is None else [vote for vote in votes if vote["listener"] == check_listener(listener)]


def verdict_on(comparison: Comparison, question: str, listener: str | None = None) -> Verdict | None:
    """Rank the systems by the votes on a question, or by one listener's. Return None until there is a vote."""
    votes = votes_of(comparison, question, listener)
    if not votes:
        return None
    systems = _ranked_systems(comparison, votes)
    ranking = _rank(systems, votes)
    count = counted(len(votes), "vote")
    if ranking.winner is not None:
        winner = comparison.systems[systems[ranking.winner]]
        return Verdict(ranking, systems, f"{winner.name} wins, after {count}.")
    more = counted(fewest_trials(len(systems), _outcomes(systems, votes)), "more trial")
    sentence = (
        f"Too close to call after {count}. A clear difference would show in about {more}, and a slight one later."
    )
    return Verdict(ranking, systems, sentence)


def export_votes(comparison: Comparison, path: Path) -> None:
    """Write the votes as CSV."""
    rows = []
    for vote in votes_of(comparison):
        prompt = comparison.lines[vote["prompt"]].text
        name_a = comparison.systems[vote["a"]].name
        name_b = comparison.systems[vote["b"]].name
        rows.append([vote["voted_at"], vote["listener"], vote["question"], prompt, name_a, name_b, vote["answer"]])
    write_table(path, ["voted_at", "listener", "question", "prompt", "a", "b", "answer"], rows)


def _spoken_lines(comparison: Comparison, system: int) -> set[int]:
    return {line for line in range(len(comparison.lines)) if is_whole(comparison.cell(system, line))}


def _ranked_systems(comparison: Comparison, votes: list[sqlite3.Row]) -> list[int]:
    """Return the systems to rank. One that could say nothing can never be heard, and must not hold up the verdict."""
    problems = comparison.problems()
    voted_on = {vote["a"] for vote in votes} | {vote["b"] for vote in votes}
    ranked = []
    for system in range(len(comparison.systems)):
        may_yet_speak = any((system, line) not in problems for line in range(len(comparison.lines)))
        if system in voted_on or may_yet_speak or _spoken_lines(comparison, system):
            ranked.append(system)
    return ranked


def _rank(systems: list[int], votes: list[sqlite3.Row]) -> Ranking:
    return rank(len(systems), _outcomes(systems, votes))


def _outcomes(systems: list[int], votes: list[sqlite3.Row]) -> list[Outcome]:
    return [(systems.index(vote["a"]), systems.index(vote["b"]), ANSWERS[vote["answer"]]) for vote in votes]
