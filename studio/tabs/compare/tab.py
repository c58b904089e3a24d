"""The Compare tab: a grid of takes, blind listening, the verdict and the scores."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation.comparison import Comparison, list_comparisons, load_comparison
from engine.evaluation.listening.trials import QUESTIONS, check_listener, export_votes, next_trial, verdict_on
from engine.evaluation.reports.report import write_report
from engine.evaluation.reports.tables import grid_table, scores_table, verdict_tables
from engine.jobs.comparison_jobs import job_of, keep_winner, remove_comparison
from engine.jobs.launching import resume
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import Progress
from engine.voices.cloning import confirm_consent
from studio.tabs.compare.form import CompareForm, build_comparison
from studio.tabs.compare.listening_panel import ListeningPanel
from studio.widgets.job_panel import JobPanel
from studio.widgets.markup import heading
from studio.widgets.work import QUICK, SlowWork, address_of, new_folder, plain_errors, tell


class CompareTab:
    def __init__(self) -> None:
        self._copies: dict[Path, str] = {}
        with gr.Tab("Compare") as tab:
            with gr.Column() as self.sighted:
                self.form = CompareForm()
                with gr.Column(visible=False) as self.contents:
                    self._lay_out()
            self.blind = ListeningPanel(self.listener)
        self.timer, self.num_cells = gr.Timer(1.5, active=False), gr.State(0)

        self.outputs = [self.sighted, self.contents, self.choice, self.grid, self.verdict, self.scores, self.keeping]
        self.outputs += [self.exported, self.timer, self.num_cells, self.sure, *self.job.outputs]
        self.outputs += [self.form.accordion, self.form.systems, self.form.dataset, self.blind.box, *self.blind.outputs]
        chosen = [self.choice, self.question]
        self._on([tab.select, self.blind.finish.click], self._return_to, *chosen, self.form.systems)
        self._on([self.choice.input, self.question.input], self._show, *chosen)
        self._on([self.timer.tick], self._tick, *chosen, self.num_cells, self.blind.trial)
        self._on([self.listen.click, self.listener.submit], self._listen, *chosen, self.listener)
        self._on([self.job.resume.click], self._resume, *chosen)
        self._on([self.remove.click], self._remove, *chosen, self.sure)
        self.job.stop.click(plain_errors(lambda number: job_of(load_comparison(number)).stop()), self.choice, **QUICK)
        self.form.work.on([self.form.build.click], self._build, [self.question, *self.form.inputs], self.outputs)
        self.saving.on([self.keep.click], _keep, [*chosen, self.name, self.consent], [self.name, self.consent])
        self.report.click(_exporting(write_report, "comparison.html"), self.choice, self.exported, **QUICK)
        self.votes.click(_exporting(export_votes, "votes.csv"), self.choice, self.exported, **QUICK)

    def _lay_out(self) -> None:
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

    def _on(self, triggers: list[Any], handler: Callable[..., Any], *inputs: Any) -> None:
        options: dict[str, Any] = QUICK | {"concurrency_id": "comparisons", "concurrency_limit": 1}
        gr.on(triggers, plain_errors(handler), list(inputs), self.outputs, **options)

    def _return_to(self, number: int | None, question: str, picked: list[str]) -> dict[Any, Any]:
        return self.form.refresh(picked) | self._show(number, question)

    def _show(self, number: int | None, question: str) -> dict[Any, Any]:
        listed = list_comparisons()
        number = number if any(number == known for _, known in listed) else listed[0][1] if listed else None
        updates: dict[Any, Any] = {
            self.sighted: gr.update(visible=True),
            self.blind.box: gr.update(visible=False),
            self.blind.trial: None,
            self.blind.shown: "",
            self.form.accordion: gr.update(open=number is None),
            self.contents: gr.update(visible=number is not None),
            self.choice: gr.update(choices=listed, value=number),
            self.exported: gr.update(value=None, visible=False),
            self.sure: False,
        }
        if number is None:
            return updates | {self.timer: gr.update(active=False)}
        return updates | self._results(load_comparison(number), question)

    def _results(self, comparison: Comparison, question: str) -> dict[Any, Any]:
        state, verdict = job_of(comparison).state(), verdict_on(comparison, question)
        comparison = load_comparison(comparison.id)  # The job may have stored its scores just now.
        return self.job.show(state) | {
            self.timer: gr.update(active=bool(state and state.is_active)),
            self.num_cells: _count_cells(comparison),
            self.grid: grid_table(comparison, self._address),
            self.verdict: verdict_tables(comparison),
            self.scores: scores_table(comparison),
            self.keeping: gr.update(visible=bool(verdict and verdict.winner is not None)),
        }

    def _tick(self, number: int | None, question: str, num_cells: int, trial: object) -> dict[Any, Any]:
        """The grid is sent again only when it has a new cell, so that a take that is playing goes on."""
        if trial or number is None:
            return {self.timer: gr.update(active=False)}
        comparison = load_comparison(number)
        state = job_of(comparison).state()
        if state and state.is_active and _count_cells(comparison) == num_cells:
            return self.job.show(state)
        return self._results(comparison, question)

    def _listen(self, number: int, question: str, listener: str) -> dict[Any, Any]:
        """All that names a system is taken out of the page, and not only hidden."""
        check_listener(listener)
        asked = self.blind.ask(next_trial(load_comparison(number), question))
        emptied: dict[Any, Any] = dict.fromkeys((self.grid, self.verdict, self.scores, self.job.status), "")
        return (
            asked
            | emptied
            | {
                self.form.systems: gr.update(choices=[], value=[]),
                self.sighted: gr.update(visible=False),
                self.blind.box: gr.update(visible=True),
                self.timer: gr.update(active=False),
            }
        )

    def _build(self, progress: Progress, question: str, *values: Any) -> dict[Any, Any]:
        return self._show(build_comparison(progress, *values), question)

    def _resume(self, number: int, question: str) -> dict[Any, Any]:
        resume(job_of(load_comparison(number)))
        return self._show(number, question)

    def _remove(self, number: int, question: str, sure: bool) -> dict[Any, Any]:
        if not sure:
            raise SwaraError("Tick the box to confirm that you want to delete this comparison.")
        remove_comparison(load_comparison(number))
        return self._show(None, question)

    def _address(self, path: Path) -> str:
        """The page may not read the workspace, so it is given a copy, once."""
        if path not in self._copies:
            self._copies[path] = address_of(Path(shutil.copy(path, new_folder())))
        return self._copies[path]


def _count_cells(comparison: Comparison) -> int:
    return sum(map(Path.exists, comparison.cells())) + len(comparison.problems())


def _keep(progress: Progress, number: int, question: str, name: str, consent: bool) -> tuple[str, bool]:
    tell(keep_winner(load_comparison(number), question, name, confirm_consent(consent, "Tick the box"), progress))
    return "", False


def _exporting(write: Callable[[Comparison, Path], None], name: str) -> Callable[[int], Any]:
    @plain_errors
    def export(number: int) -> Any:
        write(load_comparison(number), path := new_folder() / name)
        return gr.update(value=str(path), visible=True)

    return export
