"""Blind listening. Nothing that this panel sends to the browser says which system is which."""

import shutil
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation.comparison import load_comparison
from engine.evaluation.listening.trials import (
    ANSWERS,
    QUESTIONS,
    Trial,
    cast_vote,
    next_trial,
    undo_vote,
    verdict_on,
    votes_of,
)
from engine.evaluation.reports.tables import audio_element
from studio.widgets.work import QUICK, address_of, new_folder, plain_errors

_LABELS = {"A": "A (a)", "same": "No difference (n)", "B": "B (b)"}


class ListeningPanel:
    def __init__(self, listener: gr.Textbox) -> None:
        self.trial = gr.State(None)
        with gr.Column(visible=False, elem_id="blind") as self.box:
            self.shown = gr.HTML(padding=False, elem_id="trial")
            with gr.Row():
                votes = {
                    answer: gr.Button(_LABELS[answer], elem_id=f"vote-{answer}", min_width=90) for answer in ANSWERS
                }
            with gr.Row():
                undo = gr.Button("Undo my last vote (u)", size="md", elem_id="undo-vote")
                self.finish = gr.Button("Finish, and see the verdict", size="md", variant="primary")
        self.outputs = [self.trial, self.shown]
        for answer, button in votes.items():
            button.click(plain_errors(self._vote), [self.trial, listener, gr.State(answer)], self.outputs, **QUICK)
        undo.click(plain_errors(self._undo), [self.trial, listener], self.outputs, **QUICK)

    def ask(self, trial: Trial) -> dict[Any, Any]:
        """The takes are copied to a new folder for every trial, under the names of their sides."""
        comparison, folder = load_comparison(trial.comparison), new_folder()
        sources = {"A": comparison.cell(trial.a, trial.line), "B": comparison.cell(trial.b, trial.line)}
        if trial.question == "likeness":
            sources = {"Reference": comparison.reference_audio} | sources
        if not all(map(Path.exists, sources.values())):
            raise SwaraError("The audio of that trial has been deleted. Finish, and listen again.")
        keys = {"Reference": "r", "A": "1", "B": "2"}
        players = "".join(
            f"<div><b>{side}</b> <small>press {keys[side]}</small>"
            f"{audio_element(address_of(Path(shutil.copyfile(source, folder / f'{side}.wav'))), side)}</div>"
            for side, source in sources.items()
        )
        verdict = verdict_on(comparison, trial.question)
        settled = " There is a winner now, so you can finish." if verdict and verdict.winner is not None else ""
        count = len(votes_of(comparison, trial.question))
        shown = (
            f'<div class="trial"><h2>{QUESTIONS[trial.question]}</h2><p>{escape(comparison.lines[trial.line].text)}</p>'
            f'<div class="sides">{players}</div><p class="position">Votes so far: {count:,}.{settled}</p></div>'
        )
        return {self.trial: trial, self.shown: shown}

    def _vote(self, trial: Trial | None, listener: str, answer: str) -> dict[Any, Any]:
        comparison = load_comparison(trial.comparison if trial else None)
        assert trial
        cast_vote(trial, answer, listener)
        return self.ask(next_trial(comparison, trial.question))

    def _undo(self, trial: Trial | None, listener: str) -> dict[Any, Any]:
        comparison = load_comparison(trial.comparison if trial else None)
        assert trial
        return self.ask(undo_vote(comparison, trial.question, listener))
