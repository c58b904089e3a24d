"""The part of the Speak tab where a new clip is brought in, looked at and cloned."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import gradio as gr

from engine.errors import Cancelled, SwaraError
from engine.models.voice import CONSENT_STATEMENT, Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.voices.choosing import ModelChoice
from engine.voices.cloning import confirm_consent
from engine.voices.reference import PreparedReference, prepare_reference
from studio.widgets.choices import Choice
from studio.widgets.events import Updates, Values
from studio.widgets.markup import notes
from studio.widgets.plots import clip_picture
from studio.widgets.work import SlowWork

NEW_CLIP = "/new"  # Stands for the clip in the list of voices. No voice can have this name.
_PREPARING_SHARE = 0.2  # Of the progress bar, when a clone needs its reference prepared again.


@dataclass
class Draft:
    """One visitor's new clip, and the clone of it once that is made."""

    clips: tuple[Path, ...] = ()
    prepared: PreparedReference | None = None
    transcript: str = ""  # As it stood in the box when `prepared` was made.
    voice: Voice | None = None  # The last clone by a model. A checkpoint's is not kept.

    @property
    def reference(self) -> Reference | None:
        return self.prepared.reference if self.prepared else None

    def clone(self, transcript: str, has_consent: bool, choice: ModelChoice, progress: Progress) -> Voice:
        """Return the clone. It is made again only if the transcript has been edited, or another model is chosen."""
        if self.prepared is None:
            raise SwaraError("There is no clip yet. Upload or record one.")
        consent = confirm_consent(has_consent, "Tick the box under the transcript")
        if transcript.split() != self.transcript.split():
            preparing = progress_span(progress, 0.0, _PREPARING_SHARE)
            self.prepared = prepare_reference(self.clips, transcript, None, preparing)
            self.transcript = transcript
            self.voice = None
        if kept := self.kept_clone(choice):
            return kept
        voice = choice.clone(self.prepared.reference, "clone", consent, progress_span(progress, _PREPARING_SHARE, 1.0))
        if choice.trained is None:
            self.voice = voice
        return voice

    def kept_clone(self, choice: ModelChoice) -> Voice | None:
        """Return the last clone, if the chosen model made it."""
        if self.voice is None or choice.trained is not None:
            return None
        return self.voice if self.voice.base.kind == choice.record_for(None).name else None

    def advice(self) -> str:
        """Return what is wrong with the clip, or that nothing is, as HTML."""
        if self.prepared is None:
            return ""
        if self.prepared.advice:
            return notes(self.prepared.advice)
        duration_s = self.prepared.reference.duration_s
        return notes([f"This clip is good to clone from: {duration_s:.0f} s, clean and clear."], "good")

    def choices(self) -> list[Choice]:
        """Return the clip's entry for the list of voices, if there is a clip."""
        return [("My new clip", NEW_CLIP)] if self.prepared else []


class ClipPanel:
    """The clip's widgets. The page that holds them connects them, because they change its list of voices."""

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
        self.inputs = {self.draft, self.transcript, self.consent}
        self.outputs = [self.advice, self.details, self.picture, self.transcript, self.consent, self.draft]

    def examine(self, progress: Progress, clips: Sequence[Path]) -> tuple[Draft, Updates]:
        """Prepare new clips, and return their draft and the panel's updates. A refusal stays beside the clip."""
        draft = Draft()
        problem = ""
        try:
            if clips:
                prepared = prepare_reference(clips, progress=progress)
                draft = Draft(tuple(clips), prepared, prepared.reference.transcript or "")
        except Cancelled:
            problem = notes(["Cancelled. Add the clip again to use it."])
        except SwaraError as error:
            problem = notes([str(error)], "problem")
        return draft, {
            self.advice: problem or draft.advice(),
            self.details: gr.update(visible=draft.reference is not None),
            self.picture: clip_picture(draft.reference.samples) if draft.reference else "",
            self.transcript: draft.transcript,
            self.consent: False,  # Consent is given for one speaker at a time.
            self.draft: draft,
        }

    def clone(self, values: Values, choice: ModelChoice, progress: Progress) -> Voice:
        """Clone the clip, with the transcript and the consent as they stand on the page."""
        draft: Draft = values[self.draft]
        return draft.clone(values[self.transcript], values[self.consent], choice, progress)
