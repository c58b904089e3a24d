"""Shows a detached job: its progress or how it ended, with Stop and Resume."""

from html import escape

import gradio as gr

from engine.jobs.state import JobState
from studio.widgets.events import Updates
from studio.widgets.kept import Note
from studio.widgets.markup import notes


class JobPanel:
    """A job's status line and buttons. The tab that holds it connects the buttons."""

    def __init__(self, elem_id: str) -> None:
        with gr.Row(equal_height=True, visible=False) as self.row:
            self.status = gr.HTML(padding=False, elem_id=elem_id, scale=6)
            self.stop = gr.Button("Stop", size="md", scale=0, min_width=110, elem_classes="aside")
            self.resume = gr.Button(
                "Resume", size="md", variant="primary", scale=0, min_width=135, elem_classes="aside"
            )
        self.phase = Note(str, "").box  # It changes when the job starts or ends, and not as it goes.
        self.outputs = [self.row, self.status, self.stop, self.resume, self.phase]

    def show(self, state: JobState | None) -> Updates:
        """Show a job's state, or hide the panel if there is no job."""
        return {
            self.row: gr.update(visible=bool(state and state.message)),
            self.status: describe_job(state) if state else "",
            self.phase: state.status if state else "",
            self.stop: gr.update(visible=is_active(state)),
            self.resume: gr.update(visible=bool(state and state.status in ("stopped", "failed"))),
        }

    def offer_resume(self) -> Updates:
        """Show Resume, whatever the job's last word was."""
        return {self.row: gr.update(visible=True), self.resume: gr.update(visible=True)}


def is_active(state: JobState | None) -> bool:
    """Tell whether there is a job, and it is waiting or running."""
    return state is not None and state.is_active


def describe_job(state: JobState) -> str:
    """Return a job's progress, or how it ended, as HTML."""
    if state.is_active:
        bar = f'<progress value="{state.fraction:.3f}"></progress>'
        return f'<div class="job" role="status">{escape(state.message)}{bar}</div>'
    if state.status == "failed":
        return notes([state.message], "problem")
    return notes(state.message.splitlines(), "good" if state.status == "finished" else "advice")
