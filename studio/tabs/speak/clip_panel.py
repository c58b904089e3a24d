"""The part of the Speak tab where a new clip is brought in, looked at, corrected and cloned."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.audio.io.decode import decode
from engine.errors import Cancelled, SwaraError
from engine.models.registry import model_named
from engine.models.voice import CONSENT_STATEMENT, Voice
from engine.runtime.progress import Progress, progress_span
from engine.text.languages.registry import get_language
from engine.text.prompts import languages_with_prompts
from engine.voices.cloning import ModelChoice, confirm_consent
from engine.voices.reference import MAX_CLIPS, MAX_TOTAL_S, PreparedReference, prepare_reference
from studio.tabs.speak.draft import NEW_CLIP, NO_CLIP, Draft, Recipe
from studio.tabs.speak.repair_panel import CleaningPanel, StretchPanel, times_of
from studio.widgets.choices import accent_choices, native_names
from studio.widgets.events import SlowWork, Updates, Values, in_browser, on_event
from studio.widgets.files import uploaded_paths
from studio.widgets.kept import Filler, Note, keep
from studio.widgets.markup import notes
from studio.widgets.players import clip_picture, recorder
from studio.widgets.safety.ticks import ReplaceTick, clear_on

_ADDED_SHARE = 0.4  # Of the progress bar, for transcribing the clips that were added.
_PREPARING_SHARE = 0.2  # Of the progress bar, when a clone needs its reference prepared again.


class ClipPanel:
    """The clip's widgets. Those that a first clone needs are laid out at once, and the others by `lay_out_details`."""

    def __init__(
        self,
        check_clips: Callable[[list[Path]], None] = lambda clips: None,
        check_text: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._check_clips = check_clips
        self._check_text = check_text
        self.draft = Note(Draft, Draft())
        self._reopened = Note(int, 0)  # It changes once the page has loaded with a clip from before.
        with gr.Tabs():
            with gr.Tab("Upload"):
                label = "A clip of the voice: audio or video"
                self.files = gr.File(label=label, file_count="multiple", elem_id="clips")
            with gr.Tab("Record"):
                choices = native_names(languages_with_prompts())
                self.read_in = gr.Radio(
                    [*choices, ("My own words", "")], value=choices[0][1], label="Read a passage in", container=False
                )
                passage = gr.HTML(_show_passage(choices[0][1]), padding=False, elem_id="passage")
                on_event([self.read_in.change], _show_passage, inputs=[self.read_in], outputs=[passage], keep_last=True)
                self.recording = recorder("Recording", "recording", ["microphone"])
        self.consent = gr.Checkbox(label=CONSENT_STATEMENT, container=False, elem_id="consent")
        self.work = SlowWork("clip")
        self.advice = gr.HTML(padding=False, elem_id="advice", elem_classes="status")
        self.stretch = StretchPanel()

    def lay_out_details(self) -> None:
        with gr.Column(visible=False) as self.details:
            with gr.Group():
                self.transcript = gr.Textbox("", label="What the clip says", info="Correct it if it is wrong.", lines=2)
                self.accent = gr.Radio(_accent_choices(None), value="", label="Accent in English", elem_id="accent")
            self.cleaning = CleaningPanel()
            with gr.Row(equal_height=True):
                self.name = gr.Textbox(label="Voice name", placeholder="Name it, to keep it", container=False, scale=3)
                self.save = gr.Button("Save voice", scale=1, min_width=120)
            self.replace = ReplaceTick(self.name)
            with gr.Accordion("Waveform, spectrogram and pitch", open=False):
                self.picture = gr.HTML(padding=False)
        self._filler = Filler(self.transcript)
        self._edited: list[Any] = [self.transcript, self.accent, self.cleaning.clean, *self.stretch.boxes]
        self.inputs = {self.draft.box, self.consent, *self._edited}
        self.preparations: list[Dependency] = []  # The events that prepare a clip, and so outdate its clone.
        self.cloned_outputs = [self.advice, self.accent]
        shown = [self.details, self.picture, self.draft.box, self._filler.output]
        self._outputs = [*self.cloned_outputs, *shown, *self.cleaning.outputs, *self.stretch.outputs]

    def connect(self, voice: gr.Dropdown, loaded: Any) -> None:
        """Prepare clips as they come and are changed. The page then lists the voices again, after `preparations`."""
        start, end = self.stretch.boxes
        sources = {"files": self.files, "recording": self.recording, "draft": self.draft, "consent": self.consent}
        edited = {"transcript": self.transcript, "accent": self.accent, "clean": self.cleaning.clean}
        keep("clip", **sources, **edited, start=start, end=end, name=self.name)
        reset = [self.consent, self.cleaning.clean, start, end]
        recording = [self.recording.stop_recording, self.recording.clear]
        for source, triggers in ((self.files, [self.files.change]), (self.recording, recording)):
            brought = self.work.on(
                triggers,
                functools.partial(self._bring, source, voice),
                inputs={source, self.read_in, *self.inputs},
                outputs=[voice, self.files, self.recording, *reset, *self._outputs],
            )
            self.preparations.append(brought)
        js = "(draft) => JSON.parse(draft).is_usable ? '1' : '0'"
        in_browser([loaded], js, inputs=self.draft.box, outputs=self._reopened.box)
        changes = [self._reopened.box.change, self.cleaning.clean.input, start.blur, end.blur, start.submit, end.submit]
        self.preparations.append(self.work.on(changes, self._prepare_again, inputs=self.inputs, outputs=self._outputs))
        # A change to the clip is to be heard, and a voice that was saved from it would not follow.
        in_browser([widget.input for widget in self._edited], f"() => '{NEW_CLIP}'", outputs=voice)
        clear_on([start.input, end.input], self.consent)  # Someone else may talk in that stretch.

    def recipe(self, values: Values) -> Recipe:
        """Return the recipe as the page shows it: with the transcript, the cleaning, and From and To."""
        draft = self.draft.read(values)
        if not draft.is_usable:
            raise SwaraError(NO_CLIP)
        self._check_text(values[self.transcript] or "")
        self._check_clips(draft.recipe.paths)
        typed = draft.typed_text(values[self.transcript])
        stretch_s = self.stretch.picked(draft, values)
        return dataclasses.replace(draft.recipe, typed=typed, clean=values[self.cleaning.clean], stretch_s=stretch_s)

    def clone(self, values: Values, choice: ModelChoice, progress: Progress) -> Voice:
        """Clone the clip as the page shows it, if there is consent."""
        recipe = self.recipe(values)
        consent = confirm_consent(values[self.consent], "Tick the box under the clip")
        recipe.prepare(progress_span(progress, 0.0, _PREPARING_SHARE))
        return recipe.clone(values[self.accent], consent, choice, progress_span(progress, _PREPARING_SHARE, 1.0))

    def is_cloned(self, values: Values, choice: ModelChoice) -> bool:
        """Return whether `clone` has no work to do."""
        return self.recipe(values).kept_clone(choice, values[self.accent]) is not None

    def show_cloned(self, recipe: Recipe) -> Updates:
        """Show what cloning has found out: any new advice, and the accent that was guessed."""
        accents = _accent_choices(recipe.made.guessed_accent)
        return {self.advice: _advice(recipe.made.prepared), self.accent: gr.update(choices=accents)}

    def _prepare_again(self, progress: Progress, values: Values) -> Updates:
        """Show the clip with the cleaning and the stretch that are chosen. A half-typed stretch may be wrong."""
        draft = self.draft.read(values)
        try:
            return self._show(dataclasses.replace(draft, recipe=self.recipe(values)), values, progress)
        except Cancelled:
            raise
        except SwaraError as error:
            boxes = {self.details: gr.update(visible=draft.is_usable)} | self.stretch.keep_open(draft)
            return boxes | {self.advice: notes([str(error)], "problem")}

    def _bring(self, source: Any, voice: gr.Dropdown, progress: Progress, values: Values) -> Any:
        """Prepare what a source now holds, and choose it as the voice. If it is refused, an earlier clip stays."""
        old = self.draft.read(values)
        given = [str(path) for path in uploaded_paths(values[source])]
        is_recorded = source is self.recording
        own_clips = list(old.recipe.clips) if old.is_recorded == is_recorded else []
        if given == own_clips:
            return gr.skip()
        clips = own_clips
        updates: Updates = {}
        try:
            self._check_clips(list(map(Path, given)))
            readable, problems = _readable_clips(given, own_clips)
            if readable != own_clips or not old.is_usable:
                updates = self._show_new(readable, is_recorded, values, progress)
                if readable:
                    other = self.files if is_recorded else self.recording
                    updates |= {other: None, voice: gr.update(choices=Draft(is_usable=True).choices(), value=NEW_CLIP)}
            clips = readable
        except SwaraError as error:
            problems = ["Cancelled. Add the clip again to use it." if isinstance(error, Cancelled) else str(error)]
            if not (old.is_usable and (is_recorded or set(own_clips) <= set(given))):
                clips = given
                updates = self._show_none(Draft(Recipe(tuple(given)), is_recorded))
        if clips != given and not is_recorded:
            updates[self.files] = clips or None
        advice = updates.get(self.advice, _advice(old.recipe.made.prepared))
        return updates | {self.advice: notes(problems, "problem") + advice}

    def _show_new(self, clips: list[str], is_recorded: bool, values: Values, progress: Progress) -> Updates:
        """Show new clips. While any of the old ones is among them, what was typed and picked for those is kept."""
        if not clips:
            return self._show_none(Draft())
        old = self.draft.read(values)
        typed = old.typed_text(values[self.transcript]) if set(old.recipe.clips).intersection(clips) else None
        if typed and (added := [Path(clip) for clip in clips if clip not in old.recipe.clips]):
            typed = f"{typed} {_words_of(added, progress_span(progress, 0.0, _ADDED_SHARE))}".strip()
            progress = progress_span(progress, _ADDED_SHARE, 1.0)
        is_extended = old.is_usable and tuple(clips[: len(old.recipe.clips)]) == old.recipe.clips
        clean = values[self.cleaning.clean] or not is_extended
        recipe = Recipe(tuple(clips), _passage_in(values[self.read_in]) if is_recorded else None, typed, clean)
        whole = recipe.prepare(progress)
        draft = Draft(recipe, is_recorded, True, "", times_of(whole.stretch_s), whole.own_speech, whole.other_speech)
        updates: Updates = {self.cleaning.clean: clean}
        if is_extended and (stretch_s := self.stretch.picked(old, values)):
            draft = dataclasses.replace(draft, recipe=dataclasses.replace(recipe, stretch_s=stretch_s), times=("", ""))
        else:
            updates |= dict(zip(self.stretch.boxes, draft.times, strict=True))
        if old.recipe.clips:  # Consent is given for one speaker at a time. A tick before the first clip is for that.
            updates[self.consent] = False
        updates |= self._show(draft, values, progress)
        if not is_extended:
            updates[self.accent]["value"] = ""
        return updates

    def _show(self, draft: Draft, values: Values, progress: Progress) -> Updates:
        """Prepare a draft and show it. Its transcript goes in the box, unless the visitor's own is there."""
        recipe = draft.recipe
        prepared = recipe.prepare(progress)
        transcript = recipe.typed or prepared.reference.transcript or ""
        draft = dataclasses.replace(draft, transcript=transcript)
        panels = self.cleaning.show(recipe) | self.stretch.show(draft, prepared) | self.show_cloned(recipe)
        return (
            panels
            | self.draft.write(draft)
            | self._filler.fill(transcript, values)
            | {self.details: gr.update(visible=True), self.picture: clip_picture(prepared.reference.samples)}
        )

    def _show_none(self, draft: Draft) -> Updates:
        hidden = {widget: gr.update(visible=False) for widget in (self.details, self.stretch.card)}
        return hidden | self.draft.write(draft) | {self.advice: "", self.consent: False}


def _readable_clips(clips: list[str], known: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the clips that are audio, and why each other one is left out. If none is, they are all returned."""
    if not 1 < len(clips) <= MAX_CLIPS:
        return clips, []
    readable = []
    problems = []
    for clip in clips:
        try:
            if clip not in known:
                decode(Path(clip), max_duration_s=MAX_TOTAL_S)
            readable.append(clip)
        except SwaraError as error:
            problems.append(f"{error} It is left out.")
    return (readable, problems) if readable else (clips, [])


def _words_of(clips: Sequence[Path], progress: Progress) -> str:
    try:
        return prepare_reference(clips, None, None, progress).reference.transcript or ""
    except Cancelled:
        raise
    except SwaraError:  # Alone, they may be too short.
        return ""


def _advice(prepared: PreparedReference | None) -> str:
    """Return what is wrong with a clip, or that nothing is, as HTML."""
    if prepared is None or prepared.advice:
        return notes(prepared.advice if prepared else [])
    return notes([f"This clip is good to clone from: {prepared.reference.duration_s:.0f} s, clean and clear."], "good")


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
