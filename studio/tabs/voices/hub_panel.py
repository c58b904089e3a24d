"""The part of the Voices tab where a voice goes to the Hub, or comes from it."""

import gradio as gr

from engine.evaluation.systems import voice_system
from engine.publishing.contents import Release
from engine.publishing.release import publish
from engine.runtime.progress import Progress
from engine.voices import library
from studio.widgets.choices import Choice
from studio.widgets.events import in_browser
from studio.widgets.markup import notes
from studio.widgets.safety.ticks import clear_on
from studio.widgets.work import SlowWork

_LICENCES: list[str | Choice] = [("None granted", "other"), "cc-by-4.0", "cc-by-nc-4.0", "apache-2.0"]


class HubPanel:
    """Publishes the chosen voice. The tab connects Import, because it then shows the new voice."""

    def __init__(self, voice: gr.Radio) -> None:
        with gr.Accordion("Hugging Face Hub", open=False):
            about = "Publishing uses the login of `hf auth login` on the studio's computer."
            self.repo = gr.Textbox(label="Repository", placeholder="owner/name", info=about, max_lines=1)
            licence = gr.Dropdown(_LICENCES, label="Licence", allow_custom_value=True)
            is_public = gr.Checkbox(label="Anyone may download it")
            with_reference = gr.Checkbox(label="Upload the recording too")
            with gr.Row():
                send = gr.Button("Publish this voice")
                self.fetch = gr.Button("Import from there")
            self.work = SlowWork("hub", [send, self.fetch])
            outcome = gr.HTML(padding=False, elem_classes="status")
        clear_on([voice.change], is_public, with_reference)
        in_browser([voice.change], "() => ''", outputs=outcome)
        inputs = [voice, self.repo, licence, is_public, with_reference]
        self.work.on([send.click], _publish, inputs=inputs, outputs=[outcome])


def _publish(progress: Progress, name: str, repo: str, licence: str, is_public: bool, with_reference: bool) -> str:
    release = Release(repo.strip(), licence, is_public, with_reference)
    voice = library.load_voice(name)  # Unlike `voice_system`, it never takes the name for a path.
    outcome = publish(voice_system(voice.name), release, progress)
    return notes([outcome], "good")
