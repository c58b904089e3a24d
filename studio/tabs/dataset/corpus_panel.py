"""The part of the Dataset tab for large corpora: codec tokens, a clip through the codec, and the loader's speed."""

import functools
from typing import Any

import gradio as gr

from engine.audio.finishing import limit
from engine.codecs.codec import load_codec
from engine.codecs.options import TokenOptions
from engine.corpus.long_recordings.options import ENCODERS
from engine.jobs.corpus_jobs import corpus_job, start_timing, start_tokenizing
from engine.jobs.worker import resume
from engine.runtime.progress import Progress
from engine.runtime.settings import offered
from studio.tabs.dataset.clip_table import clip_samples
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event
from studio.widgets.fields import named_by_label, read_settings, setting_widget
from studio.widgets.files import audio_file
from studio.widgets.job_panel import JobPanel, is_active
from studio.widgets.kept import EditedBoxes, Key, keep
from studio.widgets.players import player

_MAX_CODED_S = 30


class CorpusPanel:
    def __init__(self) -> None:
        with gr.Accordion("Large corpora: codec tokens and loader speed", open=False):
            self._lay_out()

    def _lay_out(self) -> None:
        declared = {field.name: field for field in offered(TokenOptions)}
        about = "A dataset's name or folder, Parquet files, a Hub dataset to stream, or a list of long recordings."
        self.source = gr.Textbox(label="Corpus", info=about, max_lines=1, elem_id="corpus-source")
        with gr.Row():
            self.codec = setting_widget(declared["codec"])
            self.weights = setting_widget(declared["model"])
        self.fields = {"codec": self.codec, "model": self.weights}
        self.round_trip = gr.Button("Hear the chosen clip through this codec", size="md")
        self.coding = SlowWork("codec", [self.round_trip])
        self.coded = player("After the codec", "codec-player", autoplay=True, visible=False)
        with gr.Tabs():
            with gr.Tab("Codec tokens"):
                self.folder = gr.Textbox(label="Folder for the tokens", max_lines=1, elem_id="tokens-out")
                with gr.Row():
                    for name, field in declared.items():
                        if name not in self.fields:
                            self.fields[name] = setting_widget(field)
                self.tokenize = gr.Button("Tokenise", variant="primary")
                tokens_job = JobPanel("tokens-job")
            with gr.Tab("Loader speed"):
                self.encoders = gr.CheckboxGroup(list(ENCODERS), value=["mel"], label="Also time these encoders")
                self.measure = gr.Button("Time the loader", variant="primary")
                loader_job = JobPanel("loader-job")
        self.jobs = {"tokenize": tokens_job, "loader": loader_job}

    def connect(self, tab: gr.Tab, clip: EditedBoxes) -> None:
        def hear(progress: Progress, values: Values) -> Any:
            return _through_codec(clip.shown_key(values), values[self.codec], values[self.weights], progress)

        self.coding.on(
            [self.round_trip.click], hear, inputs={self.codec, self.weights, *clip.inputs}, outputs=[self.coded]
        )
        keep("corpus", source=self.source, folder=self.folder, **self.fields)
        self.timer = gr.Timer(1.0, active=False)
        shown: list[Any] = [self.timer]
        launches = [
            on_event([self.tokenize.click], self._tokenize, inputs={self.source, self.folder, *self.fields.values()}),
            on_event([self.measure.click], start_timing, inputs=[self.source, self.encoders, self.codec, self.weights]),
        ]
        for kind, panel in self.jobs.items():
            shown += panel.outputs
            job = corpus_job(kind)
            on_event([panel.stop.click], job.stop)
            launches.append(on_event([panel.resume.click], functools.partial(resume, job)))
        on_event([tab.select, self.timer.tick], self._show, outputs=shown)
        after_event(launches, self._show, outputs=shown)

    def _tokenize(self, values: Values) -> None:
        settings = read_settings(TokenOptions, self.fields, values)
        with named_by_label(self.fields):
            start_tokenizing(values[self.source], values[self.folder], TokenOptions(**settings))

    def _show(self) -> Updates:
        """Show both jobs, and keep the timer going while either is active."""
        states = {kind: corpus_job(kind).state() for kind in self.jobs}
        updates: Updates = {self.timer: gr.update(active=any(map(is_active, states.values())))}
        for kind, panel in self.jobs.items():
            updates |= panel.show(states[kind])
        return updates


def _through_codec(clip: Key | None, name: str, weights: str, progress: Progress) -> Any:
    samples = clip_samples(clip, _MAX_CODED_S)
    assert clip is not None
    codec = load_codec(name, weights, progress)
    progress(0.5, f"Encoding and decoding with {name}")
    decoded = limit(codec.round_trip(samples))
    return gr.update(
        value=audio_file(name, [decoded]), label=f"After {name}: clip {clip[1]} of {clip[0]}", visible=True
    )
