"""The part of the Speak tab that plays a result, offers it in a format, and lists the earlier ones."""

import time
from collections.abc import Iterator
from typing import Any

import gradio as gr
import soundfile

from engine.audio.finishing import from_pcm16
from engine.audio.io.encode import deliver_speech
from engine.audio.io.formats import FILE_FORMATS, choose_delivery
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.runtime.progress import Progress, ignore_progress
from engine.speech.results import MAX_RESULTS, Result, delete_result, find_result, list_results
from studio.widgets.choices import kept_or_first, update_choices
from studio.widgets.events import Updates, Values, after_event, in_browser, on_event
from studio.widgets.fields import delivery_list
from studio.widgets.files import new_folder, offered_once
from studio.widgets.kept import keep
from studio.widgets.players import player

_MAX_QUOTED_CHARS = 60


class ResultsPanel:
    """It is hidden until there is a result. The download's button works only while its file is of the three choices."""

    def __init__(self) -> None:
        with gr.Row():
            self.player = player("Result", "result", visible=False)
            self.reference = player("Reference", "reference", visible=False)
        with gr.Column(visible=False) as self.box:
            with gr.Row(elem_id="download"):
                formats = [(name.upper(), name) for name in FILE_FORMATS]
                self.format = gr.Dropdown(formats, label="Download as", filterable=False, min_width=120)
                self.delivery = delivery_list("With the loudness for")
                self.download = gr.DownloadButton("Download WAV", size="md", min_width=150)
            about = f"The last {MAX_RESULTS} are kept."
            self.history = gr.Dropdown([], label="History", info=about, filterable=False, elem_id="history")
            with gr.Row():
                self.reuse = gr.Button("Put its text in the box", size="md")
                self.delete = gr.Button("Delete this result", size="md")
        self.inputs: set[Any] = {self.history, self.format, self.delivery}
        self.outputs = [self.box, self.player, self.history, self.download]

    def connect(self, loaded: Any, text: gr.Textbox) -> None:
        keep("results", history=self.history, format=self.format, delivery=self.delivery)
        wiring: dict[str, Any] = {"inputs": self.inputs, "outputs": self.outputs, "queue": "results"}
        on_event([loaded, self.history.input], self._show_chosen, keep_last=True, **wiring)
        deleted = on_event([self.delete.click], delete_result, inputs=[self.history])
        after_event([deleted], self._show_chosen, **wiring)
        choosing = [self.format.input, self.delivery.input]
        in_browser(choosing, "() => ({__type__: 'update', interactive: false})", outputs=self.download)
        on_event(choosing, self._convert, keep_last=True, **wiring)
        on_event([self.reuse.click], _text_of, inputs=[self.history], outputs=[text])

    def show(self, key: str | None, values: Values) -> Updates:
        """Show a result, or the newest if that one is gone."""
        results = {result.key: result for result in list_results()}
        key = kept_or_first(key, list(results))
        choices = [(_describe(result), result.key) for result in results.values()]
        updates = {
            self.box: gr.update(visible=key is not None),
            self.history: update_choices(choices, key, values[self.history]),
            self.player: gr.update(value=str(offered_once(results[key].audio)) if key else None, visible=bool(key)),
        }
        return updates | self._offer(results[key], values) if key else updates

    def _show_chosen(self, values: Values) -> Updates:
        return self.show(values[self.history], values)

    def _convert(self, values: Values) -> Updates:
        result = find_result(values[self.history])
        return self._offer(result, values) if result else self._show_chosen(values)

    def _offer(self, result: Result, values: Values) -> Updates:
        """Give the button a result's file, as the two lists ask for it."""
        name = values[self.format]
        path = offered_once(result.audio)
        if name != "wav" or values[self.delivery]:

            def source(progress: Progress) -> Iterator[Samples]:
                return map(from_pcm16, soundfile.blocks(result.audio, 10 * SAMPLE_RATE, dtype="int16"))

            path = new_folder() / f"{path.stem}.{name}"
            deliver_speech(path, source, choose_delivery(values[self.delivery]), ignore_progress)
        return {self.download: gr.update(value=str(path), label=f"Download {name.upper()}", interactive=True)}


def _describe(result: Result) -> str:
    when = time.strftime("%d %b %H:%M", time.localtime(result.made_at))
    settings = "".join(f", {name} {getattr(result.controls, name):g}" for name in result.controls.changed())
    opening = " ".join(result.text[: 2 * _MAX_QUOTED_CHARS].split())[:_MAX_QUOTED_CHARS]
    return f"{opening} ({result.voice}{settings}, {when})"


def _text_of(key: str | None) -> Any:
    result = find_result(key)
    return result.text if result else gr.skip()
