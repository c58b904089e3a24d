"""The part of the Speak tab where a new clip is brought in, looked at, denoised, trimmed and cloned."""

import functools
import math
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.audio.analysis.activity import Span
from engine.audio.io.decode import decode
from engine.errors import Cancelled, SwaraError
from engine.models.registry import model_named
from engine.models.voice import CONSENT_STATEMENT, Voice
from engine.runtime.progress import Progress, progress_span
from engine.text.languages.registry import get_language
from engine.text.prompts import languages_with_prompts
from engine.voices.cloning import ModelChoice, confirm_consent
from engine.voices.reference import MAX_CLIPS, MAX_TOTAL_S, joined_recording, prepare_reference
from engine.voices.stretch import MAX_REFERENCE_S
from studio.tabs.speak.draft import Draft
from studio.widgets.choices import accent_choices, native_names
from studio.widgets.events import SlowWork, Updates, Values, on_event
from studio.widgets.files import audio_file, uploaded_paths
from studio.widgets.markup import notes
from studio.widgets.players import clip_picture, format_time, labelled_players, recorder, reference_file
from studio.widgets.safety.edits import ReplaceTick

_ADDED_SHARE = 0.4  # Of the progress bar, for transcribing the clips that were added.

_TIME_HINT = "Write it as minutes and seconds, such as 1:05, or as seconds."

_PREPARING_SHARE = 0.2  # Of the progress bar, when a clone needs its reference prepared again.


def _readable_clips(clips: Sequence[Path], known: Sequence[Path]) -> tuple[tuple[Path, ...], list[str]]:
    """Return the clips that are audio, and why each other one is left out. If none is, they are all returned."""
    if not 1 < len(clips) <= MAX_CLIPS:
        return tuple(clips), []
    readable = []
    problems = []
    for clip in clips:
        try:
            if clip not in known:
                decode(clip, max_duration_s=MAX_TOTAL_S)
            readable.append(clip)
        except SwaraError as error:
            problems.append(f"{error} It is left out.")
    return (tuple(readable), problems) if readable else (tuple(clips), [])


def _next_draft(old: Draft, draft: Draft, transcript: str, progress: Progress) -> Draft:
    """Prepare a draft of new clips. While any of the old clips is among them, what was typed for those is kept."""
    clips = draft.clips
    typed = old.typed_text(transcript) if set(old.clips).intersection(clips) else None
    added = [clip for clip in clips if clip not in old.clips]
    if typed and added:
        typed = f"{typed} {_words_of(added, progress_span(progress, 0.0, _ADDED_SHARE))}".strip()
        progress = progress_span(progress, _ADDED_SHARE, 1.0)
    if clips:
        draft.prepare(typed or "", True, None, progress)
    return draft


def _words_of(clips: Sequence[Path], progress: Progress) -> str:
    try:
        return prepare_reference(clips, None, None, progress).reference.transcript or ""
    except Cancelled:
        raise
    except SwaraError:  # Alone, they may be too short.
        return ""


class _RepairPanel:
    """Plays the denoising and turns it off, and picks the stretch. Each part shows only for a clip that needs it."""

    def __init__(self) -> None:
        with gr.Column(visible=False, elem_id="cleaning", elem_classes="card") as self.cleaning:
            self.clean = gr.Checkbox(True, label="Remove noise and music", container=False)
            self.versions = gr.HTML(padding=False)
        with gr.Column(visible=False, elem_id="stretch", elem_classes="card") as self.picking:
            self.whole = gr.HTML(padding=False)
            with gr.Row():
                self.start = gr.Textbox(label="From", max_lines=1, min_width=80)
                self.end = gr.Textbox(label="To", max_lines=1, min_width=80)
            self.pick = gr.Button("Use this stretch", size="md")
        self.outputs = [self.cleaning, self.clean, self.versions, self.picking, self.whole, self.start, self.end]

    def show_new(self, draft: Draft) -> Updates:
        """Show new clips. The whole recording is offered if there is a choice of stretches in it."""
        prepared = draft.prepared
        has_choice = prepared is not None and (prepared.has_other_speaker or prepared.duration_s > MAX_REFERENCE_S)
        whole = ""
        if has_choice:
            whole = labelled_players({"Whole recording": audio_file("recording", joined_recording(draft.clips))})
        return self.show(draft) | {self.picking: gr.update(visible=has_choice), self.whole: whole}

    def show(self, draft: Draft) -> Updates:
        """Show the cleaning and the stretch that a draft was prepared with."""
        versions = ""
        if draft.versions:
            original, cleaned = draft.versions
            files = {"As recorded": audio_file("recorded", [original]), "Cleaned": audio_file("cleaned", [cleaned])}
            versions = labelled_players(files)
        start_s, end_s = draft.stretch_s or (draft.prepared.stretch_s if draft.prepared else (0.0, 0.0))
        return {
            self.cleaning: gr.update(visible=bool(versions) or not draft.clean),
            self.clean: draft.clean,
            self.versions: versions,
            self.start: format_time(start_s),
            self.end: format_time(end_s),
        }

    def picked(self, values: Values) -> Span:
        """Return the stretch that is typed."""
        return parse_time(values[self.start], "start"), parse_time(values[self.end], "end")


def parse_time(text: str, what: str) -> float:
    """Return the seconds of "1:05.5" or of "65.5"."""
    minutes, _, seconds = text.strip().rpartition(":")
    try:
        time_s = 60 * float(minutes or 0) + float(seconds)
    except ValueError:
        time_s = math.nan
    if "-" in text or not time_s <= 2 * MAX_TOTAL_S:
        raise SwaraError(f"The {what} of the stretch, {text[:20]!r}, is not a time in the recording. {_TIME_HINT}")
    return time_s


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
                choices = native_names(languages_with_prompts())
                self.read_in = gr.Radio(
                    [*choices, ("My own words", "")], value=choices[0][1], label="Read a passage in", container=False
                )
                passage = gr.HTML(_show_passage(choices[0][1]), padding=False, elem_id="passage")
                on_event([self.read_in.change], _show_passage, inputs=[self.read_in], outputs=[passage], keep_last=True)
                self.recording = recorder("Recording", "recording", ["microphone"])
        self.work = SlowWork("clip")
        self.advice = gr.HTML(padding=False, elem_id="advice", elem_classes="status")
        with gr.Column(visible=False) as self.details:
            self.picture = gr.HTML(padding=False)
            self.repair = _RepairPanel()
            with gr.Group():
                self.transcript = gr.Textbox(label="What the clip says", info="Correct it if it is wrong.", lines=2)
                self.accent = gr.Radio(_accent_choices(None), value="", label="Accent in English", elem_id="accent")
                self.consent = gr.Checkbox(label=CONSENT_STATEMENT)
            with gr.Row(equal_height=True):
                self.name = gr.Textbox(label="Voice name", placeholder="Name it, to keep it", container=False, scale=3)
                self.save = gr.Button("Save voice", scale=1, min_width=120)
            self.replace = ReplaceTick(self.name)
        self.work.buttons.append(self.repair.pick)
        self.inputs = {self.draft, self.transcript, self.accent, self.consent, self.repair.clean}
        self.preparations: list[Dependency] = []  # The events that prepare a clip, and so outdate its clone.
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
        for trigger, handler in ((self.repair.clean.input, change_cleaning), (self.repair.pick.click, change_stretch)):
            self.preparations.append(self.work.on([trigger], handler, inputs=inputs, outputs=outputs))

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
            brought = self.work.on(
                triggers,
                functools.partial(bring, source),
                inputs={source, self.draft, self.transcript, self.read_in, *inputs},
                outputs=[self.files, *self.outputs, *outputs],
            )
            self.preparations.append(brought)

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
            clips, problems = _readable_clips(given, own_clips)
            is_same = old.prepared and clips == own_clips
            new = Draft(clips, is_recorded, _passage_in(values[self.read_in]) if is_recorded else None)
            draft = old if is_same else _next_draft(old, new, values[self.transcript], progress)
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
        return {self.advice: draft.advice(), self.accent: gr.update(choices=_accent_choices(draft.guessed_accent))}

    def _show(self, draft: Draft) -> Updates:
        """Show a draft that has just been prepared. Its transcript takes the place of what was in the box."""
        draft.transcript = (draft.reference.transcript if draft.reference else None) or draft.typed or ""
        return self.show_cloned(draft) | {
            self.details: gr.update(visible=draft.reference is not None),
            self.picture: clip_picture(draft.reference.samples) if draft.reference else "",
            self.transcript: draft.transcript,
        }


def _passage_in(language: str) -> str | None:
    return get_language(language).sentences.passage if language in languages_with_prompts() else None


def _show_passage(language: str) -> str:
    if passage := _passage_in(language):
        hint = "<small>Press Record, and read this aloud in your usual voice.</small>"
        return f'{hint}<p class="to-read" lang="{language}">{escape(passage)}</p>'
    return "<p>Talk for 10 to 30 seconds, in your usual voice.</p>"


def _accent_choices(guessed: str | None) -> list[tuple[str, str]]:
    """Return the default model's accents, after the choice of guessing. The guess is known once the clip is cloned."""
    guess = f"Guessed: {guessed.capitalize()}" if guessed else "Guess"
    return [(guess, ""), *accent_choices(model_named(None))]
