"""The Compare tab: a grid of takes, blind A/B listening, the verdict and the scores, and keeping a winner.

Nothing that the listening panel sends to the browser says which system is which.
"""

import dataclasses
import functools
import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation import listening
from engine.evaluation.comparison import Comparison, list_comparisons, load_comparison, title_of
from engine.evaluation.listening import ANSWERS, QUESTIONS, Trial
from engine.evaluation.report import audio_element, grid_table, scores_table, verdict_tables, write_report
from engine.jobs.comparison_jobs import job_of, keep_system, remove_comparison, start_filling, winner_of
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import Progress
from engine.storage.atomic import write_bytes
from engine.storage.integrity import is_whole
from engine.storage.stored_json import read_json
from engine.voices.cloning import confirm_consent
from engine.voices.library import check_new_name
from studio.tabs.compare.form import CompareForm
from studio.visitors import private_folder
from studio.widgets.choices import kept_or_first, update_choices
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event, show_done
from studio.widgets.files import address_of, new_folder, offered_once
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.kept import Note, keep
from studio.widgets.markup import heading, notes
from studio.widgets.players import Offer
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel
from studio.widgets.safety.ticks import HOW_TO_REPLACE, ReplaceTick, clear_on

# `studio/static/listening.js` acts on the keys that these name.
_ANSWER_LABELS = {"A": "A (a)", "same": "No difference (n)", "B": "B (b)"}
_PLAY_KEYS = {"Reference": "r", "A": "1", "B": "2"}


class ListeningPanel:
    """One trial, and the buttons that answer it. The tab connects Finish, because it then shows the verdict."""

    def __init__(self, listener: gr.Textbox) -> None:
        self.trial = Note(str, "")  # Its token. Which systems it has is kept on the server.
        with gr.Column(visible=False, elem_id="blind") as self.box:
            self.shown = gr.HTML(padding=False, elem_id="trial")
            gr.HTML('<p class="hint" id="unheard" role="status" hidden>Listen first. That vote was not counted.</p>')
            with gr.Row(elem_id="votes"):
                buttons = {
                    answer: gr.Button(_ANSWER_LABELS[answer], elem_id=f"vote-{answer}", min_width=90)
                    for answer in ANSWERS
                }
            with gr.Row():
                undo = gr.Button("Undo my last vote (u)", size="md", elem_id="undo-vote")
                self.finish = gr.Button("Finish, and see the verdict", size="md", variant="primary")
        self.listener = listener
        keep("trial", token=self.trial)
        self.outputs = [self.trial.box, self.shown]
        inputs = {self.trial.box, listener}
        for answer, button in buttons.items():
            on_event([button.click], functools.partial(self._vote, answer), inputs=inputs, outputs=self.outputs)
        on_event([undo.click], self._undo, inputs=inputs, outputs=self.outputs)

    def ask(self, trial: Trial, listener: str) -> Updates:
        """Show a trial: its question, its text, its players and the number of this listener's votes."""
        comparison = load_comparison(trial.comparison)
        players = _players(comparison, trial)
        status = f"Votes so far: {len(listening.votes_of(comparison, trial.question, listener)):,}."
        verdict = listening.verdict_on(comparison, trial.question, listener)
        if verdict and verdict.winner is not None:
            status += " Your votes show a winner, so you can finish."
        shown = (
            f'<div class="trial"><h2>{QUESTIONS[trial.question]}</h2><p>{escape(comparison.lines[trial.line].text)}</p>'
            f'<div class="sides">{players}</div><p class="position">{status}</p></div>'
        )
        write_bytes(_file_of(trial.token), json.dumps(dataclasses.asdict(trial)).encode())
        return self.trial.write(trial.token) | {self.shown: shown}

    def _vote(self, answer: str, values: Values) -> Updates:
        trial = self.open_trial(values)
        comparison = load_comparison(trial.comparison)
        listening.cast_vote(trial, answer, values[self.listener])
        return self.ask(listening.next_trial(comparison, trial.question), values[self.listener])

    def _undo(self, values: Values) -> Updates:
        trial = self.open_trial(values)
        listener = values[self.listener]
        return self.ask(listening.undo_vote(load_comparison(trial.comparison), trial.question, listener), listener)

    def open_trial(self, values: Values) -> Trial:
        token = self.trial.read(values)
        if not re.fullmatch("[0-9a-f]+", token) or not _file_of(token).exists():
            raise SwaraError("That trial is over. Finish, and listen again.")
        return read_json(Trial, _file_of(token), None)


def _file_of(token: str) -> Path:
    return private_folder() / f"trial-{token}.json"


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


_Winners = tuple[int, dict[str, int]]  # A comparison, and the place in it of each button's system.
_SAVE_WINNER = "Save the {winner}, as a voice"
_KEEP_LABELS = {"checkpoint": "Pin the {winner}, and save it as a voice", "voice": "The {winner}, is a voice already"}


class _WinnerPanel:
    """Keeps a winner as a voice: a button for each question that has one, which names it and keeps no other."""

    def __init__(self) -> None:
        with gr.Column(visible=False, elem_id="winner") as self.column:
            self.consent = gr.Checkbox(label=CONSENT_STATEMENT, container=False, elem_id="winner-consent")
            self.name = gr.Textbox(label="Name for the winner", placeholder="Name for the winner", container=False)
            self.replace = ReplaceTick(self.name)
            with gr.Row():
                self.buttons = {question: gr.Button(variant="primary", size="md") for question in QUESTIONS}
            self.work = SlowWork("winner")
            self.speak = gr.Button("Next: speak", variant="primary", visible=False, elem_id="to-speak")

    def connect(self, choice: gr.Dropdown) -> None:
        self._named: Note[_Winners] = Note(_Winners, (0, {}))
        self.voice = Note(str, "")  # The voice that the last button leads to.
        self.outputs: list[Any] = [self.column, self._named.box, self.speak, self.voice.box, *self.buttons.values()]
        self.replace.connect_to_library()
        clear_on([choice.change], self.consent)
        inputs = {self._named.box, self.consent, *self.replace.inputs}
        outputs = [self.name, self.consent, self.speak, self.voice.box]
        for question, button in self.buttons.items():
            self.work.on([button.click], functools.partial(self._keep, question), inputs=inputs, outputs=outputs)

    def show(self, comparison: Comparison) -> Updates:
        winners = {question: winner for question in QUESTIONS if (winner := winner_of(comparison, question))}
        places = {question: comparison.systems.index(winner) for question, winner in winners.items()}
        updates = self.hide() | {self.column: gr.update(visible=bool(winners))}
        for question, winner in winners.items():
            label = _KEEP_LABELS.get(winner.kind, _SAVE_WINNER).format(winner=f"winner for {question}, “{winner.name}”")
            updates[self.buttons[question]] = gr.update(value=label, visible=True, interactive=winner.kind != "voice")
        voices = [winner.name for winner in winners.values() if winner.kind == "voice"]
        return updates | self._named.write((comparison.id, places)) | self._lead_to(voices[0] if voices else "")

    def _lead_to(self, voice: str) -> Updates:
        return self.voice.write(voice) | {self.speak: gr.update(value=f"Next: speak as {voice}", visible=bool(voice))}

    def hide(self) -> Updates:
        """Take the winners' names off the page."""
        updates: Updates = {button: gr.update(value="", visible=False) for button in self.buttons.values()}
        return updates | {self.column: gr.update(visible=False)} | self._named.write((0, {})) | self._lead_to("")

    def _keep(self, question: str, progress: Progress, values: Values) -> Updates:
        """Save a winner as a voice, and clear the name and the consent for the next one."""
        number, places = self._named.read(values)
        if question not in places:
            raise SwaraError("This question has no winner yet. Listen to more trials.")
        comparison = load_comparison(number)
        consent = confirm_consent(values[self.consent], "Tick the box")
        replace = self.replace.is_wanted(values)
        name = (values[self.name] or "").strip()
        if name:
            check_new_name(name, replace, HOW_TO_REPLACE)
        name, done = keep_system(comparison, comparison.systems[places[question]], name, consent, progress, replace)
        show_done(done)
        return self._lead_to(name) | {self.name: "", self.consent: False}


class CompareTab:
    """The tab shows either its `results_view` part, which names the systems, or the `blind` panel."""

    def __init__(self) -> None:
        with gr.Tab("Compare") as tab:
            with gr.Column() as self.results_view:
                self.damage = DamageNotes("comparison")
                self.form = CompareForm()
                with gr.Column(visible=False) as self.contents:
                    self._lay_out_comparison()
                self.removal = RemovalPanel("comparison", self.choice, title_of)
            self.blind = ListeningPanel(self.listener)
        self.form.connect()
        self.winner.connect(self.choice)
        keep("comparison", choice=self.choice, question=self.question, listener=self.listener)
        self.timer = gr.Timer(1.5, active=False)
        # The comparison that the grid is of, and how many of its cells were done when that was sent.
        self.shown: Note[tuple[int, int] | None] = Note(tuple[int, int] | None, None)
        frame = [self.results_view, self.blind.box, self.contents, self.choice, self.shown.box, self.removal.row]
        results = [self.grid, self.verdict, self.scores, self.exported.file, self.timer]
        panels = [*self.job.outputs, *self.form.outputs, *self.blind.outputs, *self.winner.outputs]
        self.outputs = [*frame, *results, *panels]
        self._connect(tab)

    def _lay_out_comparison(self) -> None:
        with gr.Row(equal_height=True):
            self.choice = gr.Dropdown(
                [], label="Comparison", container=False, filterable=False, scale=4, elem_id="comparison-choice"
            )
            self.report = gr.Button("Export a report", size="md", min_width=150)
            self.votes = gr.Button("Export the votes", size="md", min_width=150)
        self.exported = Offer("Export", "comparison-export")
        self.job = JobPanel("comparison-job")
        heading(
            "Listen blind", "Loss does not tell which sounds best. Your ears do, if they do not know which is which."
        )
        with gr.Row(equal_height=True):
            questions = [(wording, question) for question, wording in QUESTIONS.items()]
            self.question = gr.Radio(questions, value="likeness", label="Question", container=False, scale=5)
            self.listener = gr.Textbox(
                label="Your name", placeholder="Your name", container=False, max_lines=1, scale=2
            )
            self.listen = gr.Button("Start listening", variant="primary", size="md", scale=1, min_width=150)
        self.verdict = gr.HTML(padding=False, elem_id="verdict")
        self.winner = _WinnerPanel()
        heading("Grid", "The same text, reference, seed and loudness. The line over each mel is the pitch.")
        self.grid = gr.HTML(padding=False, elem_id="grid")
        heading("Scores", "By models, on the takes above.")
        self.scores = gr.HTML(padding=False, elem_id="scores")

    def _connect(self, tab: gr.Tab) -> None:
        form = self.form
        wiring: dict[str, Any] = {"outputs": self.outputs, "queue": "comparisons"}
        on = functools.partial(on_event, outputs=self.outputs, queue="comparisons")
        chosen = {self.choice, self.shown.box}
        refreshed = chosen | form.refresh_inputs
        on([tab.select], self._return_to, inputs={self.blind.trial.box, self.listener, form.systems, *refreshed})
        on([self.blind.finish.click], self._show_all, inputs=refreshed)
        on([self.choice.change], self._show, inputs=chosen, keep_last=True)
        on([self.timer.tick], self._tick, inputs={self.blind.trial.box, *chosen})
        blind_inputs = {self.choice, self.question, self.listener, form.systems}
        on([self.listen.click, self.listener.submit], self._listen, inputs=blind_inputs)
        on([self.report.click], functools.partial(self._export, write_report, "comparison.html"), inputs=[self.choice])
        export_votes = functools.partial(self._export, listening.export_votes, "votes.csv")
        on([self.votes.click], export_votes, inputs=[self.choice])
        on_event([self.job.stop.click], lambda number: job_of(load_comparison(number)).stop(), inputs=[self.choice])
        built = form.work.on([form.build.click], self._build, inputs=form.inputs, outputs=[self.choice, form.accordion])
        resumed = on_event(
            [self.job.resume.click], lambda number: start_filling(load_comparison(number)), inputs=[self.choice]
        )
        removals = self.removal.connect(tab, remove_comparison)
        after_event([built, resumed, *removals], self._show, inputs=chosen, **wiring)
        self.damage.connect([tab.select, self.job.phase.change], removals)

    def _return_to(self, values: Values) -> Updates:
        """Go on with the trial that was open, or else show the results."""
        with suppress(SwaraError):
            return self._show_trial(self.blind.open_trial(values), values)
        return self._show_all(values)

    def _show_all(self, values: Values) -> Updates:
        return self._show(values) | self.form.refresh(values)

    def _show(self, values: Values) -> Updates:
        """Show the chosen comparison, or the first if that is gone. Any blind listening ends."""
        choices = list_comparisons()
        number = kept_or_first(values[self.choice], [listed for _, listed in choices])
        updates = self.blind.trial.write("") | {
            self.results_view: gr.update(visible=True),
            self.blind.box: gr.update(visible=False),
            self.blind.shown: "",
            self.contents: gr.update(visible=number is not None),
            self.removal.row: gr.update(visible=number is not None),
            self.choice: update_choices(choices, number, values[self.choice]),
        }
        if number is None or self.shown.read(values) is None:
            updates[self.form.accordion] = gr.update(open=number is None)
        if number is None:
            return updates | self._show_no_results()
        try:
            return updates | self._show_results(load_comparison(number))
        except SwaraError as error:  # A damaged comparison stays in the list, so that it can be deleted.
            return updates | self._show_no_results() | {self.verdict: notes([str(error)], "problem")}

    def _show_no_results(self) -> Updates:
        emptied = dict.fromkeys([self.grid, self.verdict, self.scores], "")
        stopped = {self.timer: gr.update(active=False), self.exported.file: self.exported.withdraw()}
        return self.job.show(None) | self.winner.hide() | emptied | stopped

    def _show_results(self, comparison: Comparison) -> Updates:
        state = job_of(comparison).state()
        comparison = load_comparison(comparison.id)  # The job may have stored its scores just now.
        updates = self.job.show(state) | self.winner.show(comparison)
        is_lacking = comparison.damaged_files() or _count_cells(comparison) < len(comparison.cells())
        if is_lacking and not is_active(state):
            updates |= self.job.offer_resume()
        updates |= self.shown.write((comparison.id, _count_cells(comparison)))
        return updates | {
            self.timer: gr.update(active=is_active(state)),
            self.exported.file: self.exported.withdraw(),
            self.grid: grid_table(comparison, lambda path: address_of(offered_once(path))),
            self.verdict: verdict_tables(comparison),
            self.scores: scores_table(comparison),
        }

    def _tick(self, values: Values) -> Updates:
        """Move the job's bar. The grid is sent only when it has a new cell, so that a take that is playing goes on."""
        number = values[self.choice]
        if self.blind.trial.read(values) or number not in (listed for _, listed in list_comparisons()):
            return {self.timer: gr.update(active=False)}
        comparison = load_comparison(number)
        state = job_of(comparison).state()
        if is_active(state) and self.shown.read(values) == (number, _count_cells(comparison)):
            return self.job.show(state)
        return self._show_results(comparison)

    def _listen(self, values: Values) -> Updates:
        trial = listening.next_trial(load_comparison(values[self.choice]), values[self.question])
        return self._show_trial(trial, values)

    def _show_trial(self, trial: Trial, values: Values) -> Updates:
        """Show a blind trial. All that names a system is taken out of the page, and not only hidden."""
        listener = listening.check_listener(values[self.listener] or "")
        updates = self.blind.ask(trial, listener) | self._show_no_results() | self.form.hide_systems(values)
        self.exported.withdraw(changed=trial.comparison)
        return updates | {self.results_view: gr.update(visible=False), self.blind.box: gr.update(visible=True)}

    def _build(self, progress: Progress, values: Values) -> Updates:
        number = self.form.launch(progress, values)
        return {
            self.choice: gr.update(choices=list_comparisons(), value=number),
            self.form.accordion: gr.update(open=False),
        }

    def _export(self, write: Callable[[Comparison, Path], object], file_name: str, number: int) -> Updates:
        path = new_folder() / file_name
        write(load_comparison(number), path)
        return {self.exported.file: self.exported.show(path, number)}


def _count_cells(comparison: Comparison) -> int:
    """Count the cells that have been spoken, or have failed."""
    return sum(cell.exists() for cell in comparison.cells()) + len(comparison.problems())
