"""The part of the Voices tab where a voice goes to the Hub, or comes from it."""

import gradio as gr

from engine.evaluation.systems import voice_system
from engine.publishing.release import Release, publish
from engine.runtime.progress import Progress
from engine.voices import library
from studio.widgets.markup import notes
from studio.widgets.work import SlowWork

_LICENCES = [("None granted", "other"), *((name, name) for name in ("cc-by-4.0", "cc-by-nc-4.0", "apache-2.0"))]


class HubPanel:
    def __init__(self, voice: gr.Radio) -> None:
        with gr.Accordion("Hugging Face Hub", open=False):
            about = "Publishing uses the login of `hf auth login` on the studio's computer."
            self.repo = gr.Textbox(label="Repository", placeholder="owner/name", info=about, max_lines=1)
            licence = gr.Dropdown(_LICENCES, label="Licence", allow_custom_value=True)
            public = gr.Checkbox(label="Anyone may download it")
            with_reference = gr.Checkbox(label="Upload the recording too")
            with gr.Row():
                send, self.fetch = gr.Button("Publish this voice"), gr.Button("Import from there")
            self.work = SlowWork("hub", [send, self.fetch])
            outcome = gr.HTML(padding=False, elem_classes="status")
        self.work.on([send.click], _publish, [voice, self.repo, licence, public, with_reference], [outcome])


def _publish(progress: Progress, name: str, repo: str, licence: str, is_public: bool, with_reference: bool) -> str:
    release = Release(repo.strip(), licence, is_public, with_reference)
    return notes([publish(voice_system(library.load_voice(name).name), release, progress)], "good")
