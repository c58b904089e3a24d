"""The part of the Compare tab where a winner is kept as a voice."""

import functools
import json
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison, load_comparison
from engine.evaluation.listening.trials import QUESTIONS
from engine.jobs.comparison_jobs import keep_system, winner_of
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import Progress
from engine.voices.cloning import confirm_consent
from engine.voices.library import check_new_name
from studio.widgets.events import Updates, Values, show_done
from studio.widgets.safety.edits import browser_note
from studio.widgets.safety.ticks import HOW_TO_REPLACE, ReplaceTick, clear_on
from studio.widgets.work import SlowWork

_NO_WINNERS: list[Any] = [None, {}]
_SAVE = "Save the {winner}, as a voice"
_LABELS = {"checkpoint": "Pin the {winner}, and save it as a voice", "voice": "The {winner}, is a voice already"}


class WinnerPanel:
    """A button for each question that has a winner. It names that winner, and keeps no other."""

    def __init__(self, choice: gr.Dropdown) -> None:
        with gr.Column(visible=False, elem_id="winner") as self.column:
            self.consent = gr.Checkbox(label=CONSENT_STATEMENT, container=False, elem_id="winner-consent")
            self.name = gr.Textbox(label="Name for the winner", placeholder="Name for the winner", container=False)
            self.replace = ReplaceTick(self.name)
            with gr.Row():
                self.buttons = {question: gr.Button(variant="primary", size="md") for question in QUESTIONS}
            work = SlowWork("winner")
        self._named = browser_note(_NO_WINNERS)  # A comparison, and the place in it of each button's system.
        self.outputs: list[Any] = [self.column, self._named, *self.buttons.values()]
        self.replace.connect_to_library()
        clear_on([choice.change], self.consent)
        inputs = {self._named, self.consent, *self.replace.inputs}
        for question, button in self.buttons.items():
            keep = functools.partial(self._keep, question)
            work.on([button.click], keep, inputs=inputs, outputs=[self.name, self.consent])

    def show(self, comparison: Comparison) -> Updates:
        winners = {question: winner for question in QUESTIONS if (winner := winner_of(comparison, question))}
        places = {question: comparison.systems.index(winner) for question, winner in winners.items()}
        updates = self.hide() | {self.column: gr.update(visible=bool(winners))}
        for question, winner in winners.items():
            label = _LABELS.get(winner.kind, _SAVE).format(winner=f"winner for {question}, “{winner.name}”")
            updates[self.buttons[question]] = gr.update(value=label, visible=True, interactive=winner.kind != "voice")
        return updates | {self._named: json.dumps([comparison.id, places])}

    def hide(self) -> Updates:
        """Take the winners' names off the page."""
        updates: Updates = {button: gr.update(value="", visible=False) for button in self.buttons.values()}
        return updates | {self.column: gr.update(visible=False), self._named: json.dumps(_NO_WINNERS)}

    def _keep(self, question: str, progress: Progress, values: Values) -> tuple[str, bool]:
        """Save a winner as a voice, and clear the name and the consent for the next one."""
        number, places = json.loads(values[self._named])
        if question not in places:
            raise SwaraError("This question has no winner yet. Listen to more trials.")
        comparison = load_comparison(number)
        consent = confirm_consent(values[self.consent], "Tick the box")
        replace = self.replace.is_wanted(values)
        name = (values[self.name] or "").strip()
        if name:
            check_new_name(name, replace, HOW_TO_REPLACE)
        show_done(keep_system(comparison, comparison.systems[places[question]], name, consent, progress, replace))
        return "", False
