"""The part of the Dataset tab for large corpora: codec tokens, and the speed of the loader."""

from typing import Any

import gradio as gr

from engine.codecs.options import TokenOptions
from engine.corpus.long_recordings.options import ENCODERS
from engine.jobs.corpus_jobs import corpus_job, start_timing, start_tokenizing
from engine.jobs.launching import resume
from engine.runtime.settings import check_values, offered
from studio.widgets.fields import read_fields, setting_widget
from studio.widgets.job_panel import JobPanel
from studio.widgets.work import QUICK, plain_errors


class CorpusPanel:
    def __init__(self, tab: gr.Tab) -> None:
        declared = {field.name: field for field in offered(TokenOptions)}
        with gr.Accordion("Large corpora: codec tokens and loader speed", open=False):
            about = "A dataset's name or folder, Parquet files, a Hub dataset to stream, or a list of long recordings."
            source = gr.Textbox(label="Corpus", info=about, max_lines=1, elem_id="corpus-source")
            with gr.Row():
                fields = {name: setting_widget(declared[name]) for name in ("codec", "model")}
            self.codec = list(fields.values())
            with gr.Tabs():
                with gr.Tab("Codec tokens"):
                    out = gr.Textbox(label="Folder for the tokens", max_lines=1, elem_id="tokens-out")
                    with gr.Row():
                        fields |= {name: setting_widget(x) for name, x in declared.items() if name not in fields}
                    tokenize = gr.Button("Tokenise", variant="primary")
                    tokens = JobPanel("tokens-job")
                with gr.Tab("Loader speed"):
                    encoders = gr.CheckboxGroup(list(ENCODERS), value=["mel"], label="Also time these encoders")
                    measure = gr.Button("Time the loader", variant="primary")
                    self.jobs = {"tokenize": tokens, "loader": JobPanel("loader-job")}
        self.timer = gr.Timer(1.0, active=False)
        outputs = [self.timer, *(widget for panel in self.jobs.values() for widget in panel.outputs)]

        def start(given: str, folder: str, *values: Any) -> None:
            chosen = check_values(
                TokenOptions, read_fields(TokenOptions, dict(zip(fields, values, strict=True))), "The form"
            )
            start_tokenizing(given, folder, TokenOptions(**chosen))

        events = [
            tokenize.click(plain_errors(start), [source, out, *fields.values()], **QUICK),
            measure.click(plain_errors(start_timing), [source, encoders, *self.codec], **QUICK),
        ]
        for kind, panel in self.jobs.items():
            panel.stop.click(plain_errors(lambda kind=kind: corpus_job(kind).stop()), **QUICK)
            events.append(panel.resume.click(plain_errors(lambda kind=kind: resume(corpus_job(kind))), **QUICK))
        gr.on([tab.select, self.timer.tick], plain_errors(self._show), None, outputs, **QUICK)
        for event in events:
            event.then(plain_errors(self._show), None, outputs, **QUICK)

    def _show(self) -> dict[Any, Any]:
        states = {panel: corpus_job(kind).state() for kind, panel in self.jobs.items()}
        updates = {self.timer: gr.update(active=any(state and state.is_active for state in states.values()))}
        return updates | {key: value for panel, state in states.items() for key, value in panel.show(state).items()}
