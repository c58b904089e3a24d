"""The part of the Dataset tab where a dataset is added."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gradio as gr

from engine.corpus.checking import AUTOMATIC
from engine.corpus.dataset import list_datasets, register
from engine.corpus.importing import demo
from engine.corpus.importing.sources import keep_uploads, name_dataset
from engine.corpus.slicing.slicer import SliceOptions
from engine.errors import SwaraError
from engine.hub.catalogue import WHISPER
from engine.jobs.dataset_jobs import job_named, job_of, start
from engine.text.languages.registry import codes_with_rules, languages_with_rules
from studio.widgets.choices import language_choices
from studio.widgets.files import uploaded_paths
from studio.widgets.kept import keep


@dataclass(frozen=True)
class Source:
    """One way to add a dataset. On a trigger, `add(*inputs)` starts a job and returns the dataset's name."""

    triggers: list[Any]
    add: Callable[..., str]
    inputs: list[Any]
    used_up: list[Any] = field(default_factory=list)  # Emptied afterwards, so that another press adds nothing.


def source_tabs() -> list[Source]:
    """Add a tab for each source. The Dataset tab connects them, because it then opens the new dataset."""
    with gr.Tabs():
        return [_upload_source(), _slicing_source(), _named_source(), _demo_source()]


def whisper_choice() -> gr.Dropdown:
    """Add a list of Whisper models."""
    sizes = ", ".join(f"{language.recognition.whisper} for {language.name}" for language in languages_with_rules())
    about = f"auto suits the language: {sizes}. A folder or Hub name works too."
    return gr.Dropdown([AUTOMATIC, *WHISPER], label="Whisper model", info=about, allow_custom_value=True)


def _named_source() -> Source:
    with gr.Tab("Folder or Hub"), gr.Row(equal_height=True):
        hint = "A folder, metadata file or zip on this computer, or a Hub dataset such as owner/name"
        where = gr.Textbox(label="Path or Hub name", placeholder=hint, container=False, scale=5, elem_id="where")
        button = gr.Button("Import", variant="primary", scale=1)
    keep("dataset-path", where=where)
    return Source([button.click, where.submit], _import_named, [where])


def _upload_source() -> Source:
    with gr.Tab("Upload a dataset"):
        label = "A zip, or clips with their metadata.csv or text files"
        files = gr.File(label=label, file_count="multiple", height=170, elem_id="dataset-files")
        button = gr.Button("Import these files", variant="primary")
    keep("dataset-upload", files=files)
    return Source([button.click], _import_uploads, [files], used_up=[files])


def _slicing_source() -> Source:
    with gr.Tab("Slice long recordings"):
        with gr.Row():
            recordings = gr.File(label="Recordings", file_count="multiple", height=250, elem_id="recordings")
            with gr.Column():
                on_disk = gr.Textbox(label="Or a recording or folder on this computer")
                with gr.Row():
                    languages = language_choices(codes_with_rules(), detect=AUTOMATIC)
                    language = gr.Dropdown(languages, label="Spoken language", allow_custom_value=True)
                    speaker = gr.Textbox(label="Speaker's name", placeholder="Each file's name")
                model = whisper_choice()
        button = gr.Button("Slice and transcribe", variant="primary")
    keep("slicing", recordings=recordings, on_disk=on_disk, language=language, speaker=speaker, model=model)
    return Source([button.click], _slice, [recordings, on_disk, language, model, speaker], [recordings, on_disk])


def _demo_source() -> Source:
    with gr.Tab("No data yet?"):
        button = gr.Button("Make a small synthetic demo dataset with the starting voices", variant="primary")
    return Source([button.click], _make_demo, [])


def _import_named(where: str) -> str:
    dataset = name_dataset(where or "")
    return dataset.name if job_of(dataset).is_active() else start(dataset, "check")


def _import_uploads(uploads: list[str] | None) -> str:
    return start(keep_uploads(uploaded_paths(uploads), "files"), "check")


def _slice(uploads: list[str] | None, on_disk: str, language: str, model: str, speaker: str) -> str:
    options = SliceOptions(language, model, speaker)
    recordings = [_typed_path(on_disk)] if on_disk and on_disk.strip() else []
    if recordings and not uploads:
        dataset = register(recordings[0].stem)
    else:
        dataset = keep_uploads(uploaded_paths(uploads), "recordings")
        recordings += sorted((dataset.folder / "recordings").iterdir())
    return start(dataset, "slice", recordings=[str(path) for path in recordings], **vars(options))


def _typed_path(typed: str) -> Path:
    """Return the file or folder that a user typed. Windows puts quotes round a path that is copied."""
    path = Path(typed.strip().strip('"')).expanduser().absolute()
    if not path.exists():
        raise SwaraError(f"{path} does not exist.")
    return path


def _make_demo() -> str:
    """Start the demo dataset, unless one is being made."""
    for name in list_datasets():
        state = job_named(name).state()
        if state and state.is_active and state.kind == "demo":
            return name
    return start(register(demo.NAME, synthetic=True), "demo")
