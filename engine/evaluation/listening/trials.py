"""Blind listening: the next trial, the votes, and what they add up to."""

import csv
import io
import secrets
import sqlite3
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison
from engine.evaluation.listening.ranking import Ranking, all_pairs, rank
from engine.evaluation.store import listening_store
from engine.storage.atomic import write_bytes
from engine.storage.text_files import spreadsheet_text

QUESTIONS = {"likeness": "Which sounds more like the reference?", "naturalness": "Which sounds more natural?"}
ANSWERS = {"A": 1.0, "same": 0.5, "B": 0.0}
MAX_LISTENER_CHARS = 100


@dataclass(frozen=True)
class Trial:
    comparison: int
    question: str
    line: int
    a: int
    b: int
    token: str = field(default_factory=lambda: secrets.token_hex(8))  # A trial counts once, however often it is sent.


@dataclass(frozen=True, eq=False)
class Verdict:
    ranking: Ranking
    systems: list[int]  # Those that are ranked, by their places in the comparison.
    sentence: str

    @property
    def winner(self) -> int | None:
        return None if self.ranking.winner is None else self.systems[self.ranking.winner]


def next_trial(comparison: Comparison, question: str) -> Trial:
    """The pair is the one that teaches most, and the prompt one that the pair has met on least."""
    random, votes = np.random.default_rng(), votes_of(comparison, question)
    systems = _entrants(comparison, votes)
    heard = [{n for n in range(len(comparison.lines)) if comparison.cell(system, n).exists()} for system in systems]
    pairs = [(first, second) for first, second in all_pairs(len(systems)) if heard[first] & heard[second]]
    if not pairs:
        raise SwaraError("No two systems have said the same prompt yet. Wait for the grid.")
    first, second = _rank(systems, votes).next_pair(pairs, random)
    a, b = systems[first], systems[second]
    met = [vote["prompt"] for vote in votes if {vote["a"], vote["b"]} == {a, b}]
    line = min(heard[first] & heard[second], key=lambda line: met.count(line) + random.random())
    return Trial(comparison.id, question, line, a, b)


def check_listener(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_LISTENER_CHARS:
        raise SwaraError(
            f"Give the listener's name, in at most {MAX_LISTENER_CHARS} characters. It goes with each vote."
        )
    return name


def cast_vote(trial: Trial, answer: str, listener: str) -> None:
    if answer not in ANSWERS or trial.question not in QUESTIONS:
        raise SwaraError(f"A vote is one of {', '.join(ANSWERS)}, on {' or '.join(QUESTIONS)}.")
    values = [
        trial.token,
        trial.comparison,
        trial.question,
        trial.line,
        trial.a,
        trial.b,
        answer,
        check_listener(listener),
    ]
    with listening_store() as store:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        store.execute("INSERT OR IGNORE INTO votes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [*values, now])


def undo_vote(comparison: Comparison, question: str, listener: str) -> Trial:
    """Take back this listener's last vote, and return its trial, to be asked again."""
    own = [vote for vote in votes_of(comparison, question) if vote["listener"] == check_listener(listener)]
    if not own:
        raise SwaraError("You have no vote to undo on this question.")
    with listening_store() as store:
        store.execute("DELETE FROM votes WHERE id = ?", [own[-1]["id"]])
    return Trial(comparison.id, question, own[-1]["prompt"], own[-1]["a"], own[-1]["b"])


def votes_of(comparison: Comparison, question: str | None = None) -> list[sqlite3.Row]:
    with listening_store() as store:
        query = "SELECT * FROM votes WHERE comparison = ? AND question = coalesce(?, question) ORDER BY id"
        return store.execute(query, [comparison.id, question]).fetchall()


def verdict_on(comparison: Comparison, question: str) -> Verdict | None:
    """Return None until there is a vote."""
    if not (votes := votes_of(comparison, question)):
        return None
    systems = _entrants(comparison, votes)
    ranking = _rank(systems, votes)
    count = f"{len(votes):,} vote{'s' * (len(votes) > 1)}"
    if ranking.winner is not None:
        return Verdict(ranking, systems, f"{comparison.systems[systems[ranking.winner]].name} wins, after {count}.")
    more = int(-(-ranking.trials_needed() // 5) * 5)
    sentence = (
        f"Too close to call after {count}. If there is a real difference, about {more:,} more trials should show it."
    )
    return Verdict(ranking, systems, sentence)


def export_votes(comparison: Comparison, path: Path) -> None:
    """It has a byte-order mark, without which Excel misreads Hindi."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["voted_at", "listener", "question", "prompt", "a", "b", "answer"])
    for vote in votes_of(comparison):
        names = (comparison.systems[vote[side]].name for side in "ab")
        cells = (
            vote["voted_at"],
            vote["listener"],
            vote["question"],
            comparison.lines[vote["prompt"]].text,
            *names,
            vote["answer"],
        )
        table.writerow(map(spreadsheet_text, cells))
    write_bytes(path, text.getvalue().encode("utf-8-sig"))


def _entrants(comparison: Comparison, votes: list[sqlite3.Row]) -> list[int]:
    """A system that could say nothing can never be heard, and must not hold up the verdict."""
    problems, voted_on = comparison.problems(), {vote[side] for vote in votes for side in "ab"}
    return [
        system
        for system in range(len(comparison.systems))
        if system in voted_on
        or any(comparison.cell(system, n).exists() or (system, n) not in problems for n in range(len(comparison.lines)))
    ]


def _rank(systems: list[int], votes: list[sqlite3.Row]) -> Ranking:
    return rank(len(systems), ((systems.index(v["a"]), systems.index(v["b"]), ANSWERS[v["answer"]]) for v in votes))
