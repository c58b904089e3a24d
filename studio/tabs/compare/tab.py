"""The Compare tab: a grid of takes, blind listening, the verdict and the scores."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison, list_comparisons, load_comparison
from engine.evaluation.listening.trials import QUESTIONS, Trial, check_listener, export_votes, next_trial, verdict_on
from engine.evaluation.reports.report import write_report
from engine.evaluation.reports.tables import grid_table, scores_table, verdict_tables
from engine.jobs.comparison_jobs import job_of, keep_winner, remove_comparison
from engine.jobs.launching import resume
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import Progress
from engine.voices.cloning import confirm_consent
from studio.tabs.compare.form import CompareForm
from studio.tabs.compare.listening_panel import ListeningPanel
from studio.widgets.choices import kept_or_first
from studio.widgets.events import Handler, Updates, Values, on_event, show_done
from studio.widgets.files import address_of, new_folder, offered_copy
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.markup import heading
from studio.widgets.players import emptied_and_hidden
from studio.widgets.work import SlowWork


class CompareTab:
    """The tab shows either its `sighted` part, which names the systems, or the `blind` panel."""

    def __init__(self) -> None:
        self._addresses: dict[Path, str] = {}
        with gr.Tab("Compare") as tab:
            with gr.Column() as self.sighted:
                self.form = CompareForm()
                with gr.Column(visible=False) as self.contents:
                    self._lay_out_comparison()
            self.blind = ListeningPanel(self.listener)
        self.timer = gr.Timer(1.5, active=False)
        self.num_cells = gr.State(0)  # How many were done when the grid was last sent.
        frame = [self.sighted, self.blind.box, self.contents, self.choice, self.exported, self.sure]
        results = [self.grid, self.verdict, self.scores, self.keeping, self.timer, self.num_cells]
        self.outputs = [*frame, *results, *self.job.outputs, *self.form.outputs, *self.blind.outputs]
        self._connect(tab)

    def _lay_out_comparison(self) -> None:
        with gr.Row(equal_height=True):
            self.choice = gr.Dropdown([], label="Comparison", container=False, filterable=False, scale=4)
            self.report = gr.Button("Export a report", size="md", min_width=150)
            self.votes = gr.Button("Export the votes", size="md", min_width=150)
        self.exported = gr.File(label="Export", visible=False, interactive=False, elem_id="comparison-export")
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
        with gr.Column(visible=False) as self.keeping:
            self.consent = gr.Checkbox(label=CONSENT_STATEMENT, container=False, elem_id="winner-consent")
            with gr.Row(equal_height=True):
                self.name = gr.Textbox(label="Name for the winner", placeholder="Name for the winner", container=False)
                self.keep = gr.Button("Pin the winner and save it as a voice", variant="primary", size="md")
            self.saving = SlowWork("winner", [self.keep])
        heading("Grid", "The same text, reference, seed and loudness. The line over each mel is the pitch.")
        self.grid = gr.HTML(padding=False, elem_id="grid")
        heading("Scores", "By models, on the takes above.")
        self.scores = gr.HTML(padding=False, elem_id="scores")
        with gr.Accordion("Delete", open=False), gr.Row(equal_height=True):
            self.sure = gr.Checkbox(label="I want to delete this comparison and its votes", container=False, scale=4)
            self.remove = gr.Button("Delete comparison", variant="stop", size="md")

    def _connect(self, tab: gr.Tab) -> None:
        form = self.form
        chosen = [self.choice, self.question]
        self._on([tab.select, self.blind.finish.click], self._return_to, inputs=[*chosen, form.systems])
        self._on([self.choice.input, self.question.input], self._show, inputs=chosen)
        self._on([self.timer.tick], self._tick, inputs=[*chosen, self.num_cells, self.blind.trial])
        self._on([self.listen.click, self.listener.submit], self._listen, inputs=[*chosen, self.listener])
        self._on([self.job.resume.click], self._resume, inputs=chosen)
        self._on([self.remove.click], self._remove, inputs=[*chosen, self.sure])

        on_event([self.job.stop.click], _stop, inputs=[self.choice])
        on_event([self.report.click], _export_report, inputs=[self.choice], outputs=[self.exported])
        on_event([self.votes.click], _export_votes, inputs=[self.choice], outputs=[self.exported])

        form.work.on([form.build.click], self._build, inputs={self.question, *form.inputs}, outputs=self.outputs)
        winner = [self.name, self.consent]
        self.saving.on([self.keep.click], _keep_winner, inputs=[*chosen, *winner], outputs=winner)

    def _on(self, triggers: list[Any], handler: Handler, inputs: list[Any]) -> None:
        """Connect a handler that may update any part of the tab."""
        on_event(triggers, handler, inputs=inputs, outputs=self.outputs, queue="comparisons")

    def _return_to(self, number: int | None, question: str, chosen_systems: list[str]) -> Updates:
        return self.form.refresh(chosen_systems) | self._show(number, question)

    def _show(self, number: int | None, question: str) -> Updates:
        """Show a comparison, or the first if that one is gone. Any blind listening ends."""
        choices = list_comparisons()
        number = kept_or_first(number, [listed for _, listed in choices])
        updates: Updates = {
            self.sighted: gr.update(visible=True),
            self.blind.box: gr.update(visible=False),
            self.blind.trial: None,
            self.blind.shown: "",
            self.form.accordion: gr.update(open=number is None),
            self.contents: gr.update(visible=number is not None),
            self.choice: gr.update(choices=choices, value=number),
            self.exported: emptied_and_hidden(),
            self.sure: False,
        }
        if number is None:
            return updates | {self.timer: gr.update(active=False)}
        return updates | self._show_results(load_comparison(number), question)

    def _show_results(self, comparison: Comparison, question: str) -> Updates:
        state = job_of(comparison).state()
        verdict = verdict_on(comparison, question)
        comparison = load_comparison(comparison.id)  # The job may have stored its scores just now.
        return self.job.show(state) | {
            self.timer: gr.update(active=is_active(state)),
            self.num_cells: _count_cells(comparison),
            self.grid: grid_table(comparison, self._address),
            self.verdict: verdict_tables(comparison),
            self.scores: scores_table(comparison),
            self.keeping: gr.update(visible=bool(verdict and verdict.winner is not None)),
        }

    def _tick(self, number: int | None, question: str, num_cells: int, trial: Trial | None) -> Updates:
        """Move the job's bar. The grid is sent only when it has a new cell, so that a take that is playing goes on."""
        if trial or number is None:
            return {self.timer: gr.update(active=False)}
        comparison = load_comparison(number)
        state = job_of(comparison).state()
        if is_active(state) and _count_cells(comparison) == num_cells:
            return self.job.show(state)
        return self._show_results(comparison, question)

    def _listen(self, number: int, question: str, listener: str) -> Updates:
        """Start blind listening. All that names a system is taken out of the page, and not only hidden."""
        check_listener(listener)
        trial = next_trial(load_comparison(number), question)
        return self.blind.ask(trial) | {
            self.grid: "",
            self.verdict: "",
            self.scores: "",
            self.job.status: "",
            self.form.systems: gr.update(choices=[], value=[]),
            self.sighted: gr.update(visible=False),
            self.blind.box: gr.update(visible=True),
            self.timer: gr.update(active=False),
        }

    def _build(self, progress: Progress, values: Values) -> Updates:
        number = self.form.launch(progress, values)
        return self._show(number, values[self.question])

    def _resume(self, number: int, question: str) -> Updates:
        resume(job_of(load_comparison(number)))
        return self._show(number, question)

    def _remove(self, number: int, question: str, sure: bool) -> Updates:
        if not sure:
            raise SwaraError("Tick the box to confirm that you want to delete this comparison.")
        remove_comparison(load_comparison(number))
        return self._show(None, question)

    def _address(self, path: Path) -> str:
        """Return where the browser finds a file of a comparison. Each is copied out of the workspace once."""
        if path not in self._addresses:
            self._addresses[path] = address_of(offered_copy(path))
        return self._addresses[path]


def _count_cells(comparison: Comparison) -> int:
    """Count the cells that have been spoken, or have failed."""
    return sum(cell.exists() for cell in comparison.cells()) + len(comparison.problems())


def _stop(number: int) -> None:
    job_of(load_comparison(number)).stop()


def _keep_winner(progress: Progress, number: int, question: str, name: str, has_consent: bool) -> tuple[str, bool]:
    """Save the winner as a voice, and clear the name and the consent for the next one."""
    comparison = load_comparison(number)
    consent = confirm_consent(has_consent, "Tick the box")
    show_done(keep_winner(comparison, question, name, consent, progress))
    return "", False


def _export_report(number: int) -> Any:
    path = new_folder() / "comparison.html"
    write_report(load_comparison(number), path)
    return gr.update(value=str(path), visible=True)


def _export_votes(number: int) -> Any:
    path = new_folder() / "votes.csv"
    export_votes(load_comparison(number), path)
    return gr.update(value=str(path), visible=True)
