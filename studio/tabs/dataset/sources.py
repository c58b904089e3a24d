"""The part of the Dataset tab where a dataset is added. Each way starts a job, and returns the dataset's name."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from engine.corpus.checks.transcribing import AUTOMATIC
from engine.corpus.dataset import register
from engine.corpus.importing import demo
from engine.corpus.importing.sources import keep_uploads, name_dataset
from engine.corpus.slicing.slicer import SliceOptions
from engine.errors import SwaraError
from engine.hub.catalogue import WHISPER
from engine.jobs.dataset_jobs import start


def whisper_choice() -> gr.Dropdown:
    about = "auto is base for English and small for the rest. A folder or Hub name works too."
    return gr.Dropdown([AUTOMATIC, *WHISPER], label="Whisper model", info=about, allow_custom_value=True)


class SourcesPanel:
    def __init__(self) -> None:
        with gr.Accordion("Add a dataset") as self.accordion, gr.Tabs():
            with gr.Tab("Folder or Hub"), gr.Row(equal_height=True):
                hint = "A folder, metadata file or zip on this computer, or a Hub dataset such as owner/name"
                where = gr.Textbox(
                    label="Path or Hub name", placeholder=hint, container=False, scale=5, elem_id="where"
                )
                named = gr.Button("Import", variant="primary", scale=1)
            with gr.Tab("Upload a dataset"):
                label = "A zip, or clips with their metadata.csv or text files"
                files = gr.File(label=label, file_count="multiple", height=170, elem_id="dataset-files")
                uploaded = gr.Button("Import these files", variant="primary")
            with gr.Tab("Slice long recordings"):
                with gr.Row():
                    recordings = gr.File(label="Recordings", file_count="multiple", height=250, elem_id="recordings")
                    with gr.Column():
                        on_disk = gr.Textbox(label="Or a recording or folder on this computer")
                        with gr.Row():
                            languages = [("Detect", AUTOMATIC), ("English", "en"), ("हिंदी", "hi")]
                            language = gr.Dropdown(languages, label="Spoken language", allow_custom_value=True)
                            speaker = gr.Textbox(label="Speaker's name", placeholder="Each file's name")
                        model = whisper_choice()
                sliced = gr.Button("Slice and transcribe", variant="primary")
            with gr.Tab("No data yet?"):
                made = gr.Button("Make a small synthetic demo dataset with the starting voices", variant="primary")
        self.ways: list[tuple[list[Any], Callable[..., str], list[Any]]] = [
            ([named.click, where.submit], _import_named, [where]),
            ([uploaded.click], _import_uploads, [files]),
            ([sliced.click], _slice, [recordings, on_disk, language, model, speaker]),
            ([made.click], _make_demo, []),
        ]


def _import_named(where: str) -> str:
    return start(name_dataset(where), "check")


def _import_uploads(paths: list[str] | None) -> str:
    return start(keep_uploads(list(map(Path, paths or ())), "files"), "check")


def _slice(uploads: list[str] | None, on_disk: str, language: str, model: str, speaker: str) -> str:
    options = SliceOptions(language, model, speaker)
    recordings = [Path(on_disk.strip().strip('"')).expanduser().absolute()] if on_disk.strip() else []
    if recordings and not recordings[0].exists():
        raise SwaraError(f"{recordings[0]} does not exist.")
    if uploads or not recordings:
        dataset = keep_uploads(list(map(Path, uploads or ())), "recordings")
        recordings += sorted((dataset.folder / "recordings").iterdir())
    else:
        dataset = register(recordings[0].stem)
    return start(dataset, "slice", recordings=list(map(str, recordings)), **vars(options))


def _make_demo() -> str:
    return start(register(demo.NAME, synthetic=True), "demo")
