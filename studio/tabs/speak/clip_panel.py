"""The part of the Speak tab where a new clip is brought in, looked at and cloned."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import Cancelled, SwaraError
from engine.models.voice import CONSENT_STATEMENT, Voice
from engine.runtime.progress import Progress, progress_span
from engine.voices.cloning import clone_voice, confirm_consent
from engine.voices.reference import PreparedReference, prepare_reference
from studio.widgets.markup import notes
from studio.widgets.plots import clip_picture
from studio.widgets.work import SlowWork


@dataclass
class Draft:
    """One visitor's new clip, and the clone of it once that is made."""

    clips: tuple[Path, ...] = ()
    prepared: PreparedReference | None = None
    transcript: str = ""  # As it stood in the box when `prepared` was made.
    voice: Voice | None = None

    def cloned(self, transcript: str, consent: bool, progress: Progress, trained: Voice | None = None) -> Voice:
        """Return the clone, making it again only if the transcript has been edited. A checkpoint's is not kept."""
        if self.prepared is None:
            raise SwaraError("There is no clip yet. Upload or record one.")
        record = confirm_consent(consent, "Tick the box under the transcript")
        if transcript.split() != self.transcript.split():
            self.prepared = prepare_reference(self.clips, transcript, None, progress_span(progress, 0.0, 0.2))
            self.transcript, self.voice = transcript, None
        if trained:
            return clone_voice(self.prepared.reference, "clone", record, progress_span(progress, 0.2, 1.0), trained)
        if self.voice is None:
            self.voice = clone_voice(self.prepared.reference, "clone", record, progress_span(progress, 0.2, 1.0))
        return self.voice

    def advice(self) -> str:
        if self.prepared is None:
            return ""
        fine = f"This clip is good to clone from: {self.prepared.reference.duration_s:.0f} s, clean and clear."
        return notes(self.prepared.advice) or notes([fine], "good")


class ClipPanel:
    def __init__(self, life_s: int | None = None) -> None:
        self.draft = gr.State(Draft(), time_to_live=life_s)
        with gr.Tabs():
            with gr.Tab("Upload"):
                self.files = gr.File(
                    label="Audio or video, one file or several", file_count="multiple", elem_id="clips"
                )
            with gr.Tab("Record"):
                self.recording = gr.Audio(label="Recording", sources=["microphone"], type="filepath", editable=False)
        self.work = SlowWork("clip")
        self.advice = gr.HTML(padding=False, elem_id="advice", elem_classes="status")
        with gr.Column(visible=False) as self.details:
            self.picture = gr.HTML(padding=False)
            with gr.Group():
                self.transcript = gr.Textbox(label="What the clip says", info="Correct it if it is wrong.", lines=2)
                self.consent = gr.Checkbox(label=CONSENT_STATEMENT)
            with gr.Row(equal_height=True):
                self.name = gr.Textbox(label="Voice name", placeholder="Name it, to keep it", container=False, scale=3)
                self.save = gr.Button("Save voice", scale=1, min_width=120)
        self.outputs = [self.advice, self.details, self.picture, self.transcript, self.consent, self.draft]

    def examine(self, progress: Progress, paths: list[str] | str | None) -> dict[Any, Any]:
        """Return the panel's updates for new clips. A refusal stays on the page, beside the clip."""
        clips = tuple(map(Path, [paths] if isinstance(paths, str) else paths or ()))
        draft, problem = Draft(), ""
        try:
            if clips:
                prepared = prepare_reference(clips, progress=progress)
                draft = Draft(clips, prepared, prepared.reference.transcript or "")
        except Cancelled:
            problem = notes(["Cancelled. Add the clip again to use it."])
        except SwaraError as error:
            problem = notes([str(error)], "problem")
        return {
            self.advice: problem or draft.advice(),
            self.details: gr.update(visible=draft.prepared is not None),
            self.picture: clip_picture(draft.prepared.reference.samples) if draft.prepared else "",
            self.transcript: draft.transcript,
            self.consent: False,  # Consent is given for one speaker at a time.
            self.draft: draft,
        }
