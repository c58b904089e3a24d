"""The part of the Dataset tab where a dataset is exported."""

from typing import Any

import gradio as gr

from engine.corpus.exporting import export_dataset, export_left_out, export_metadata
from engine.corpus.index.journal import actual_length
from engine.corpus.metadata_file import NAME
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.text.quoting import counted
from studio.tabs.dataset.clip_table import QUEUE
from studio.tabs.dataset.selection import Selection
from studio.widgets.events import on_event
from studio.widgets.files import new_folder, withdraw
from studio.widgets.safety.offers import Offer
from studio.widgets.work import SlowWork


class ExportPanel:
    """The tab lays out the buttons, and withdraws the offer whenever the dataset changes."""

    def __init__(self, with_audio: gr.Button) -> None:
        self._with_audio = with_audio
        self._work = SlowWork("export", [with_audio])
        self.offer = Offer("Export", "dataset-export")

    def connect(self, selection: gr.State, metadata: gr.Button, left_out: gr.Button) -> None:
        wiring: dict[str, Any] = {"inputs": [selection], "outputs": [self.offer.file]}
        on_event([metadata.click], self._export_metadata, queue=QUEUE, **wiring)
        on_event([left_out.click], self._export_left_out, queue=QUEUE, scroll_to_output=True, **wiring)
        self._work.on([self._with_audio.click], self._export_with_audio, **wiring)

    def _export_metadata(self, selection: Selection) -> Any:
        dataset = selection.dataset()
        path = new_folder() / NAME
        label = f"{counted(export_metadata(dataset, path), 'usable clip')}, with paths from {dataset.root}"
        return self.offer.show(path, dataset.name, label)

    def _export_left_out(self, selection: Selection) -> Any:
        path = new_folder() / "left-out.csv"
        export_left_out(selection.dataset(), path)
        return self.offer.show(path, selection.dataset_name, "Rows left out")

    def _export_with_audio(self, progress: Progress, selection: Selection) -> Any:
        dataset = selection.dataset()
        edits_before = actual_length(dataset.folder)
        path = new_folder() / f"{dataset.name}.zip"
        num_clips = export_dataset(dataset, path, progress)
        if actual_length(dataset.folder) != edits_before:
            withdraw(path)
            raise SwaraError(f"{dataset.name} was edited while it was being exported. Export it again.")
        return self.offer.show(path, dataset.name, f"{counted(num_clips, 'usable clip')} of {dataset.name}, with audio")
