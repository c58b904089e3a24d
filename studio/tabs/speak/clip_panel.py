"""The part of the Speak tab where a new clip is brought in, looked at and cloned."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.analysis.activity import Span
from engine.errors import Cancelled, SwaraError
from engine.models.record import ModelRecord
from engine.models.registry import model_named
from engine.models.voice import CONSENT_STATEMENT, Voice
from engine.runtime.progress import Progress, progress_span
from engine.voices.choosing import ModelChoice
from engine.voices.cloning import confirm_consent
from studio.tabs.speak.draft import Draft
from studio.tabs.speak.new_clips import next_draft, readable_clips
from studio.tabs.speak.repair_panel import RepairPanel
from studio.widgets.choices import accent_choices
from studio.widgets.events import Updates, Values
from studio.widgets.files import uploaded_paths
from studio.widgets.markup import notes
from studio.widgets.players import recorder, reference_file
from studio.widgets.plots import clip_picture
from studio.widgets.safety.ticks import ReplaceTick
from studio.widgets.work import SlowWork

_PREPARING_SHARE = 0.2  # Of the progress bar, when a clone needs its reference prepared again.


class ClipPanel:
    """The clip's widgets. The page that holds them connects those that change its list of voices."""

    def __init__(self, life_s: int | None = None) -> None:
        self.draft = gr.State(Draft(), time_to_live=life_s)
        with gr.Tabs():
            with gr.Tab("Upload"):
                self.files = gr.File(
                    label="Audio or video, one file or several", file_count="multiple", elem_id="clips"
                )
            with gr.Tab("Record"):
                self.recording = recorder("Recording", "recording", ["microphone"])
        self.work = SlowWork("clip")
        self.advice = gr.HTML(padding=False, elem_id="advice", elem_classes="status")
        with gr.Column(visible=False) as self.details:
            self.picture = gr.HTML(padding=False)
            self.repair = RepairPanel()
            with gr.Group():
                self.transcript = gr.Textbox(label="What the clip says", info="Correct it if it is wrong.", lines=2)
                accents = _accent_choices(model_named(None), None)
                self.accent = gr.Radio(accents, value="", label="Accent in English", elem_id="accent")
                self.consent = gr.Checkbox(label=CONSENT_STATEMENT)
            with gr.Row(equal_height=True):
                self.name = gr.Textbox(label="Voice name", placeholder="Name it, to keep it", container=False, scale=3)
                self.save = gr.Button("Save voice", scale=1, min_width=120)
            self.replace = ReplaceTick(self.name)
        self.work.buttons.append(self.repair.pick)
        self.inputs = {self.draft, self.transcript, self.accent, self.consent, self.repair.clean}
        self.cloned_outputs = [self.advice, self.accent]
        shown = [self.details, self.picture, self.transcript, self.consent, self.draft]
        self.outputs = [*self.cloned_outputs, *shown, *self.repair.outputs]

    def connect(self, reference: gr.Audio, check_text: Callable[[str], None] | None = None) -> None:
        """Prepare the clip again when its cleaning or its stretch is changed, and put it in the `reference` player."""

        def prepare(progress: Progress, values: Values, stretch_s: Span | None) -> Updates:
            if check_text:
                check_text(values[self.transcript])
            draft: Draft = values[self.draft]
            draft.prepare(values[self.transcript], values[self.repair.clean], stretch_s, progress)
            return self._show(draft) | self.repair.show(draft) | {reference: reference_file(draft.reference)}

        def change_cleaning(progress: Progress, values: Values) -> Updates:
            return prepare(progress, values, values[self.draft].stretch_s)

        def change_stretch(progress: Progress, values: Values) -> Updates:
            updates = prepare(progress, values, self.repair.picked(values))
            return updates | {self.consent: False}  # Someone else may talk in that stretch.

        inputs = {*self.inputs, self.repair.start, self.repair.end}
        outputs = [*self.outputs, reference]
        self.work.on([self.repair.clean.input], change_cleaning, inputs=inputs, outputs=outputs)
        self.work.on([self.repair.pick.click], change_stretch, inputs=inputs, outputs=outputs)

    def connect_sources(
        self,
        show_draft: Callable[[Values, Draft], Updates],
        inputs: set[Any],
        outputs: list[Any],
        check_clips: Callable[[list[Path]], None] | None = None,
    ) -> None:
        """Prepare clips as they are uploaded, recorded or cleared. `show_draft` adds the page's own updates."""

        def bring(source: Any, progress: Progress, values: Values) -> Any:
            draft, updates = self._examine(source, values, check_clips, progress)
            if draft is not values[self.draft]:
                updates |= show_draft(values, draft)
            return updates or gr.skip()

        recording = [self.recording.stop_recording, self.recording.clear]
        for source, triggers in ((self.files, [self.files.change]), (self.recording, recording)):
            self.work.on(
                triggers,
                functools.partial(bring, source),
                inputs={source, self.draft, self.transcript, *inputs},
                outputs=[self.files, *self.outputs, *outputs],
            )

    def _examine(
        self, source: Any, values: Values, check_clips: Callable[[list[Path]], None] | None, progress: Progress
    ) -> tuple[Draft, Updates]:
        """Return the draft of what a source now holds. If that is refused, a good draft from before stays."""
        old: Draft = values[self.draft]
        given = uploaded_paths(values[source])
        is_recorded = source is self.recording
        own_clips = old.clips if old.is_recorded == is_recorded else ()
        if tuple(given) == own_clips:
            return old, {}
        try:
            if check_clips:
                check_clips(given)
            clips, problems = readable_clips(given, own_clips)
            is_same = old.prepared and clips == own_clips
            draft = old if is_same else next_draft(old, clips, is_recorded, values[self.transcript], progress)
        except SwaraError as error:
            problems = ["Cancelled. Add the clip again to use it." if isinstance(error, Cancelled) else str(error)]
            if old.prepared and (is_recorded or set(own_clips) <= set(given)):
                draft = old
                clips = own_clips
            else:
                draft = Draft(tuple(given), is_recorded)
                clips = draft.clips
        updates = {} if draft is old else self._show_new(draft)
        if list(clips) != given and not is_recorded:
            updates[self.files] = [str(clip) for clip in clips] or None
        return draft, updates | {self.advice: notes(problems, "problem") + draft.advice()}

    def _show_new(self, draft: Draft) -> Updates:
        updates = self._show(draft) | self.repair.show_new(draft)
        updates[self.accent]["value"] = ""
        draft.transcript = draft.typed or draft.transcript
        return updates | {
            self.transcript: draft.transcript,
            self.consent: False,  # Consent is given for one speaker at a time.
            self.draft: draft,
        }

    def clone(self, values: Values, choice: ModelChoice, progress: Progress) -> Voice:
        """Clone the clip, with the transcript, the cleaning, the accent and the consent as they stand on the page."""
        draft: Draft = values[self.draft]
        if draft.prepared is None:
            raise SwaraError("There is no clip yet. Upload or record one.")
        consent = confirm_consent(values[self.consent], "Tick the box under the transcript")
        transcript = values[self.transcript]
        clean = values[self.repair.clean]
        if draft.is_stale(transcript, clean):
            draft.prepare(transcript, clean, draft.stretch_s, progress_span(progress, 0.0, _PREPARING_SHARE))
        return draft.clone(values[self.accent], consent, choice, progress_span(progress, _PREPARING_SHARE, 1.0))

    def is_cloned(self, values: Values, choice: ModelChoice) -> bool:
        """Return whether `clone` has no work to do."""
        draft: Draft = values[self.draft]
        is_stale = draft.is_stale(values[self.transcript], values[self.repair.clean])
        return not is_stale and draft.kept_clone(choice, values[self.accent]) is not None

    def show_cloned(self, draft: Draft) -> Updates:
        """Show what cloning has found out: any new advice, and the accent that was guessed."""
        accents = _accent_choices(model_named(None), draft.guessed_accent)
        return {self.advice: draft.advice(), self.accent: gr.update(choices=accents)}

    def _show(self, draft: Draft) -> Updates:
        """Show a draft that has just been prepared. Its transcript takes the place of what was in the box."""
        draft.transcript = (draft.reference.transcript if draft.reference else None) or draft.typed or ""
        return self.show_cloned(draft) | {
            self.details: gr.update(visible=draft.reference is not None),
            self.picture: clip_picture(draft.reference.samples) if draft.reference else "",
            self.transcript: draft.transcript,
        }


def _accent_choices(model: ModelRecord, guessed: str | None) -> list[tuple[str, str]]:
    """Return a model's accents, after the choice of leaving it to the guess. That is known once the clip is cloned."""
    guess = f"Guessed: {guessed.capitalize()}" if guessed else "Guess"
    return [(guess, ""), *accent_choices(model)]
