"""The Voices tab: preview, refine, rename, delete, export and import."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.jobs.launching import resume
from engine.jobs.voice_jobs import refining_job, start_refining
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.synthesis import plan_take
from engine.voices import library
from studio.tabs.voices.hub_panel import HubPanel
from studio.widgets.job_panel import JobPanel
from studio.widgets.markup import facts, heading, notes
from studio.widgets.players import audio_file, player, speech_file, voice_choices
from studio.widgets.work import QUICK, SlowWork, new_folder, plain_errors, tell

_PREVIEWS = {
    "en": "This is how I sound. Give me anything to read, and I will say it for you.",
    "hi": "मेरी आवाज़ ऐसी है। आप जो भी लिखेंगे, वह इसी आवाज़ में सुनाई देगा।",
}


class VoicesTab:
    def __init__(self) -> None:
        with gr.Tab("Voices") as tab, gr.Row():
            with gr.Column(scale=4, min_width=300):
                heading("Your voices", "Saved voices come first.")
                self.voice = gr.Radio([], label="Voices", show_label=False, elem_id="voice-list")
                incoming = gr.File(label="Import a voice file", height=150, elem_id="voice-import")
            with gr.Column(scale=7, min_width=340):
                self.about = gr.HTML(padding=False, elem_id="voice-about")
                with gr.Row():
                    preview = gr.Button("Preview", variant="primary", scale=3)
                    self.refine = gr.Button("Refine (about 4 minutes)", visible=False, scale=2)
                self.job = JobPanel("refine-job")
                previewing = SlowWork("preview", [preview])
                with gr.Row():
                    self.sample = player("Preview", "preview")
                    self.reference = player("Reference", "voice-reference")
                with gr.Row(equal_height=True):
                    with_reference = gr.Checkbox(label="Include the recording in the export", container=False, scale=3)
                    export = gr.Button("Export", scale=1, min_width=120)
                self.exported = gr.File(label="Exported voice", visible=False, interactive=False, elem_id="exported")
                with gr.Row(equal_height=True, visible=False) as self.own_actions:
                    self.new_name = gr.Textbox(label="New name", placeholder="New name", container=False, scale=3)
                    rename = gr.Button("Rename", scale=1, min_width=120)
                    delete = gr.Button("Delete", scale=1, min_width=120)
                with gr.Row(visible=False) as self.confirmation:
                    confirm = gr.Button("Delete it for good", variant="stop")
                    keep = gr.Button("Keep it")
                hub = HubPanel(self.voice)
        self.timer = gr.Timer(1.0, active=False)

        watched = [self.voice, self.timer, *self.job.outputs]
        shown = [*watched, self.about, self.sample, self.reference, self.exported, self.refine]
        shown += [self.own_actions, self.new_name, self.confirmation]
        gr.on([tab.select, self.voice.input], self._show, self.voice, shown, trigger_mode="always_last", **QUICK)
        previewing.on([preview.click], _preview, [self.voice], [self.sample])
        self.refine.click(plain_errors(self._refine), self.voice, watched, **QUICK)
        self.job.resume.click(plain_errors(self._resume), None, watched, **QUICK)
        self.job.stop.click(plain_errors(lambda: refining_job().stop()), **QUICK)
        self.timer.tick(plain_errors(self._watch), None, watched, **QUICK)
        export.click(_export, [self.voice, with_reference], self.exported, **QUICK)
        renaming = [self.voice, self.new_name]
        gr.on([rename.click, self.new_name.submit], plain_errors(self._rename), renaming, shown, **QUICK)
        delete.click(lambda: gr.update(visible=True), None, self.confirmation, **QUICK)
        keep.click(lambda: gr.update(visible=False), None, self.confirmation, **QUICK)
        confirm.click(plain_errors(self._delete), self.voice, shown, **QUICK)
        imported = incoming.upload(plain_errors(self._import), incoming, shown, **QUICK)
        imported.then(lambda: None, None, incoming, **QUICK)
        hub.work.on([hub.fetch.click], self._fetch, [hub.repo], shown)

    def _show(self, name: str | None) -> dict[Any, Any]:
        entries = library.list_voices()
        entry = next((entry for entry in entries if entry.name == name), entries[0])
        try:
            voice = library.load_voice(entry.name)
            about, reference = _describe(voice, entry.origin), voice.reference
        except SwaraError as error:  # A damaged voice stays in the list, so that it can be deleted.
            about, reference = notes([str(error)], "problem"), None
        return self._watch(has_just_ended=False) | {
            self.voice: gr.update(choices=voice_choices(), value=entry.name),
            self.refine: gr.update(visible=reference is not None),
            self.about: about,
            self.sample: None,
            self.reference: reference and audio_file("reference", [reference.samples]),
            self.exported: gr.update(value=None, visible=False),
            self.own_actions: gr.update(visible=entry.origin == "saved"),
            self.new_name: "",
            self.confirmation: gr.update(visible=False),
        }

    def _watch(self, has_just_ended: bool = True) -> dict[Any, Any]:
        """Show the refining job. One that finished long ago is not news."""
        state = refining_job().state()
        if state and state.is_active:
            return self.job.show(state) | {self.timer: gr.update(active=True)}
        shown = state if has_just_ended or (state and state.status != "finished") else None
        return self.job.show(shown) | {
            self.timer: gr.update(active=False),
            self.voice: gr.update(choices=voice_choices()),
        }

    def _refine(self, name: str) -> dict[Any, Any]:
        start_refining(name)
        return self._watch()

    def _resume(self) -> dict[Any, Any]:
        resume(refining_job())
        return self._watch()

    def _rename(self, name: str, new_name: str) -> dict[Any, Any]:
        return self._show(library.rename_voice(name, new_name))

    def _delete(self, name: str) -> dict[Any, Any]:
        library.delete_voice(name)
        tell(f"{name} is deleted.")
        return self._show(None)

    def _import(self, path: str) -> dict[Any, Any]:
        return self._imported(library.import_voice(Path(path)))

    def _fetch(self, progress: Progress, repo: str) -> dict[Any, Any]:
        progress(0.0, "Downloading the voice")
        return self._imported(library.adopt_voice(library.published_voice(repo.strip())))

    def _imported(self, name: str) -> dict[Any, Any]:
        tell(f"Imported as {name}.")
        return self._show(name)


def _describe(voice: Voice, origin: str) -> str:
    kinds = {"saved": "Saved voice", "starting": "A blend that comes with Swara", "stock": "One of Kokoro's voices"}
    values = {"Name": voice.name, "Kind": kinds[origin], "Model": voice.base.repo}
    if voice.consent:
        values["Consent"] = f"Confirmed on {voice.consent.confirmed_at[:10]}"
    if voice.reference:
        values["Reference"] = f"{voice.reference.duration_s:.0f} s: {voice.reference.transcript or 'no transcript'}"
    return facts(values)


def _preview(progress: Progress, name: str) -> str:
    voice = library.load_voice(name)
    is_hindi = voice.reference.language == "hi" if voice.reference else name.startswith(("hindi-", "hf_", "hm_"))
    take = plan_take(_PREVIEWS["hi" if is_hindi else "en"], voice, None, Controls(), progress)
    return speech_file(f"swara-{voice.name}", (piece.samples for piece in take.pieces(progress)))


@plain_errors
def _export(name: str, with_reference: bool) -> Any:
    return gr.update(value=str(library.export_voice(name, new_folder(), with_reference)), visible=True)
