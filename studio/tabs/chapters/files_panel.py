"""The part of the Chapters tab where a chapter's finished files are chosen, made and taken away."""

from typing import Any

import gradio as gr

from engine.audio.io.video import VIDEO_FORMATS
from engine.speech.chapters.store import Chapter
from engine.speech.chapters.subtitles import SUBTITLE_FORMATS
from engine.speech.finished_files import VIDEO, Output, finished_files, formats_for
from studio.tabs.chapters.sources.dub import KEEP_SOUND_LABEL
from studio.widgets.events import Updates, Values
from studio.widgets.fields import delivery_list
from studio.widgets.files import offered_once
from studio.widgets.players import emptied_and_hidden, media_element


class FilesPanel:
    """Files are shown only while they are of the chapter as it is, and of the choices above them."""

    def __init__(self) -> None:
        with gr.Row(equal_height=True):
            self.format = gr.Dropdown([], label="Format", filterable=False, min_width=130)
            self.delivery = delivery_list("Finished for")
            subtitles = [(name.upper(), name) for name in SUBTITLE_FORMATS]
            self.subtitles = gr.Dropdown(subtitles, label="Subtitle format", filterable=False, min_width=130)
        self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, container=False, visible=False)
        self.make = gr.Button("Make the files", variant="primary")
        self.preview = gr.HTML(padding=False, elem_id="chapter-player")
        self.files = gr.File(label="Files", file_count="multiple", interactive=False, elem_id="chapter-files")
        self.choices: list[Any] = [self.format, self.delivery, self.subtitles, self.keep_sound]
        self.outputs = [*self.choices, self.make, self.preview, self.files]

    def read(self, values: Values) -> Output:
        return Output(*(values[widget] for widget in self.choices))

    def show(self, chapter: Chapter, output: Output | None) -> Updates:
        """Show the choices that a chapter's job last had, and its files."""
        output = output or Output(formats_for(chapter)[0])
        formats = [(_format_label(name, chapter), name) for name in formats_for(chapter)]
        return self.show_files(chapter, output) | {
            self.format: gr.update(choices=formats, value=output.format),
            self.delivery: output.delivery,
            self.subtitles: gr.update(value=output.subtitle_format, visible=chapter.plan.kind == "text"),
            self.keep_sound: gr.update(value=output.keep_sound, visible=chapter.video_path is not None),
        }

    def show_files(self, chapter: Chapter, output: Output) -> Updates:
        """Show the files if they are those of `output`, and otherwise the button that makes them."""
        made = finished_files(chapter)
        if made is None or made.output != output:
            return self.hide_files()
        paths = [offered_once(chapter.files_folder / name) for name in made.sizes]
        suffix = paths[0].suffix[1:]
        return {
            self.make: gr.update(visible=False),
            self.preview: "" if suffix == "zip" else media_element(paths[0], is_video=suffix in VIDEO_FORMATS),
            self.files: gr.update(value=[str(path) for path in paths], visible=True),
        }

    def hide_files(self) -> Updates:
        return {self.make: gr.update(visible=True), self.preview: "", self.files: emptied_and_hidden()}


def _format_label(name: str, chapter: Chapter) -> str:
    if name == VIDEO:
        return "The video"
    is_divided = chapter.plan.kind == "book" and name != formats_for(chapter)[0]
    return f"{name.upper()}, a file a chapter" if is_divided else name.upper()
