"""Blind A/B listening tests. Nothing that this panel sends to the browser says which system is which."""

import functools
import shutil
from html import escape

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison, load_comparison
from engine.evaluation.listening import (
    ANSWERS,
    QUESTIONS,
    Trial,
    cast_vote,
    next_trial,
    undo_vote,
    verdict_on,
    votes_of,
)
from engine.evaluation.report import audio_element
from engine.storage.integrity import is_whole
from studio.widgets.events import Updates, on_event
from studio.widgets.files import address_of, new_folder

# `studio/static/listening.js` acts on the keys that these name.
_ANSWER_LABELS = {"A": "A (a)", "same": "No difference (n)", "B": "B (b)"}
_PLAY_KEYS = {"Reference": "r", "A": "1", "B": "2"}


class ListeningPanel:
    """One trial, and the buttons that answer it. The tab connects Finish, because it then shows the verdict."""

    def __init__(self, listener: gr.Textbox) -> None:
        self.trial = gr.State(None)
        with gr.Column(visible=False, elem_id="blind") as self.box:
            self.shown = gr.HTML(padding=False, elem_id="trial")
            with gr.Row(elem_id="votes"):
                buttons = {
                    answer: gr.Button(_ANSWER_LABELS[answer], elem_id=f"vote-{answer}", min_width=90)
                    for answer in ANSWERS
                }
            with gr.Row():
                undo = gr.Button("Undo my last vote (u)", size="md", elem_id="undo-vote")
                self.finish = gr.Button("Finish, and see the verdict", size="md", variant="primary")
        self.outputs = [self.trial, self.shown]
        inputs = [self.trial, listener]
        for answer, button in buttons.items():
            on_event([button.click], functools.partial(self._vote, answer), inputs=inputs, outputs=self.outputs)
        on_event([undo.click], self._undo, inputs=inputs, outputs=self.outputs)

    def ask(self, trial: Trial, listener: str) -> Updates:
        """Show a trial: its question, its text, its players and the number of this listener's votes."""
        comparison = load_comparison(trial.comparison)
        players = _players(comparison, trial)
        status = f"Votes so far: {len(votes_of(comparison, trial.question, listener)):,}."
        verdict = verdict_on(comparison, trial.question, listener)
        if verdict and verdict.winner is not None:
            status += " Your votes show a winner, so you can finish."
        shown = (
            f'<div class="trial"><h2>{QUESTIONS[trial.question]}</h2><p>{escape(comparison.lines[trial.line].text)}</p>'
            f'<div class="sides">{players}</div><p class="position">{status}</p></div>'
        )
        return {self.trial: trial, self.shown: shown}

    def _vote(self, answer: str, trial: Trial | None, listener: str) -> Updates:
        trial = _open_trial(trial)
        comparison = load_comparison(trial.comparison)
        cast_vote(trial, answer, listener)
        return self.ask(next_trial(comparison, trial.question), listener)

    def _undo(self, trial: Trial | None, listener: str) -> Updates:
        trial = _open_trial(trial)
        return self.ask(undo_vote(load_comparison(trial.comparison), trial.question, listener), listener)


def _open_trial(trial: Trial | None) -> Trial:
    """Refuse an answer that comes when no trial is open, as after the studio has been restarted."""
    if trial is None:
        raise SwaraError("That trial is over. Finish, and listen again.")
    return trial


def _players(comparison: Comparison, trial: Trial) -> str:
    """Return a trial's players. Its takes are copied to a new folder every time, under the names of their sides."""
    sources = {}
    if trial.question == "likeness":
        sources["Reference"] = comparison.reference_audio
    sources["A"] = comparison.cell(trial.a, trial.line)
    sources["B"] = comparison.cell(trial.b, trial.line)
    if not all(map(is_whole, sources.values())):
        raise SwaraError("The audio of that trial is damaged, or has been deleted. Resume makes it again.")
    folder = new_folder()
    players = []
    for side, source in sources.items():
        copy = folder / f"{side}.wav"
        shutil.copyfile(source, copy)
        audio = audio_element(address_of(copy), side)
        players.append(f"<div><b>{side}</b> <small>press {_PLAY_KEYS[side]}</small>{audio}</div>")
    return "".join(players)
