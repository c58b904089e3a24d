"""The part of the Speak tab where the result is downloaded, in a format and finished for a platform."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr
import soundfile

from engine.audio.finishing import from_pcm16
from engine.audio.io.encode import deliver_speech
from engine.audio.io.formats import FILE_FORMATS
from engine.audio.presets import choose_delivery
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.runtime.progress import Progress, ignore_progress
from studio.widgets.events import Updates, Values, in_browser, on_event
from studio.widgets.fields import delivery_list
from studio.widgets.files import new_folder


class DownloadPanel:
    """It is shown only while there is a result, and its button only while its file is of the two choices."""

    def __init__(self) -> None:
        self.result = gr.State(None)
        with gr.Row(visible=False, elem_id="download") as self.row:
            formats = [(name.upper(), name) for name in FILE_FORMATS]
            self.format = gr.Dropdown(formats, label="Download as", filterable=False, min_width=120)
            self.delivery = delivery_list("With the loudness for")
            self.button = gr.DownloadButton("Download WAV", size="md", min_width=150)
        self.inputs: set[Any] = {self.result, self.format, self.delivery}
        self.outputs = [self.result, self.row, self.button]
        choosing = [self.format.change, self.delivery.change]
        in_browser(choosing, "() => ({__type__: 'update', interactive: false})", outputs=self.button)
        on_event(choosing, self._convert, inputs=self.inputs, outputs=self.outputs, keep_last=True)

    def hide(self) -> Updates:
        return {self.result: None, self.row: gr.update(visible=False), self.button: gr.update(value=None)}

    def show(self, result: str, values: Values) -> Updates:
        """Offer the WAV file `result`, as the two lists ask for it."""
        name = values[self.format]
        path = Path(result)
        if name != "wav" or values[self.delivery]:

            def source(progress: Progress) -> Iterator[Samples]:
                return map(from_pcm16, soundfile.blocks(result, 10 * SAMPLE_RATE, dtype="int16"))

            path = new_folder() / f"{path.stem}.{name}"
            deliver_speech(path, source, choose_delivery(values[self.delivery]), ignore_progress)
        button = gr.update(value=str(path), label=f"Download {name.upper()}", interactive=True)
        return {self.result: result, self.row: gr.update(visible=True), self.button: button}

    def _convert(self, values: Values) -> Updates:
        return self.show(values[self.result], values) if values[self.result] else self.hide()
