"""Blind listening: the next trial, the votes, and what they add up to."""

import math
import secrets
import sqlite3
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison
from engine.evaluation.listening.ranking import Ranking, all_pairs, rank
from engine.evaluation.store import changing, listening_store
from engine.storage.text_files import write_table
from engine.storage.wholeness import is_whole

QUESTIONS = {"likeness": "Which sounds more like the reference?", "naturalness": "Which sounds more natural?"}
ANSWERS = {"A": 1.0, "same": 0.5, "B": 0.0}
MAX_LISTENER_CHARS = 100


@dataclass(frozen=True)
class Trial:
    """One question about one line, as said by the systems on the sides A and B."""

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
    """Choose the pair that teaches most, and a prompt that the pair has met on least."""
    random = np.random.default_rng()
    votes = votes_of(comparison, question)
    systems = _ranked_systems(comparison, votes)
    spoken = [_spoken_lines(comparison, system) for system in systems]
    pairs = [(first, second) for first, second in all_pairs(len(systems)) if spoken[first] & spoken[second]]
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
    if not 0 < len(name) <= MAX_LISTENER_CHARS:
        raise SwaraError(
            f"Give the listener's name, in at most {MAX_LISTENER_CHARS} characters. It goes with each vote."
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
    count = "1 vote" if len(votes) == 1 else f"{len(votes):,} votes"
    if ranking.winner is not None:
        winner = comparison.systems[systems[ranking.winner]]
        return Verdict(ranking, systems, f"{winner.name} wins, after {count}.")
    more = 5 * math.ceil(ranking.trials_needed() / 5)
    sentence = (
        f"Too close to call after {count}. If there is a real difference, about {more:,} more trials should show it."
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
    outcomes = [(systems.index(vote["a"]), systems.index(vote["b"]), ANSWERS[vote["answer"]]) for vote in votes]
    return rank(len(systems), outcomes)
