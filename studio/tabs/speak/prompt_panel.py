"""The card behind Make it closer: a speaker reads prompts one at a time, and one button trains on the takes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.corpus.takes import CheckedTake, check_take, keep_take, list_takes, recording_id, takes_dataset, usable_s
from engine.errors import SwaraError
from engine.jobs.voice_jobs import MIN_TAKES_S, start_training_on_takes
from engine.models.registry import model_of
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.text.prompts import ADVISED_MINUTES, Prompt, choose_prompts, languages_with_prompts
from engine.voices import library
from studio.widgets.choices import current_voice_name, native_names
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event, show_done
from studio.widgets.files import audio_file, checked_upload, offered_copy
from studio.widgets.kept import Note, keep
from studio.widgets.markup import notes
from studio.widgets.players import format_time, labelled_players, recorder


@dataclass(frozen=True)
class _Place:
    """Whose prompts are open, and which is shown. The browser holds it, so a take is of the sentence that was seen."""

    name: str
    recording: str | None  # Tells the voice from a namesake.
    language: str
    number: int

    def voice(self) -> Voice:
        voice = library.load_voice(self.name)
        if recording_id(voice) != self.recording:
            raise SwaraError(f"{self.name} has been replaced by another voice. Press Close, and Make it closer again.")
        return voice

    def prompt(self) -> Prompt:
        prompts = choose_prompts(self.language)
        return prompts[self.number % len(prompts)]


class PromptPanel:
    def __init__(self) -> None:
        self.open = gr.Button("Make it closer", size="md", visible=False, elem_id="closer")
        self.place: Note[_Place | None] = Note(_Place | None, None)
        self.doubtful = Note(str, "")  # The file of a take that failed a check, and that the user may keep anyway.
        with gr.Column(visible=False, elem_id="prompts", elem_classes="card") as self.box:
            self.status = gr.HTML(padding=False)
            self.language = gr.Radio(native_names(languages_with_prompts()), label="Read in", container=False)
            self.sentence = gr.HTML(padding=False, elem_id="prompt")
            self.recording = recorder("Your take", "take", ["microphone"])
            self.work = SlowWork("take")
            self.verdict = gr.HTML(padding=False, elem_id="take-verdict", elem_classes="status")
            self.keep = gr.Button("Keep it anyway", size="md", visible=False)
            with gr.Row():
                self.back = _button("Previous", "repeatable")
                self.skip = _button("Next", "repeatable")
                self.close = _button("Close")
            self.train = gr.Button("Train on these takes", variant="primary", size="md")
        self.work.buttons += [self.keep, self.back, self.skip]
        shown = [self.box, self.status, self.language, self.sentence, self.recording, self.verdict]
        self.outputs = [self.open, self.place.box, self.doubtful.box, self.keep, self.train, *shown]

    def connect(self, voice: gr.Dropdown, loaded: Any, changes: Sequence[Dependency]) -> Dependency:
        """Follow the chosen `voice`, and return the event that starts training. A reload opens what was open."""
        wiring: dict[str, Any] = {"inputs": {voice, self.place.box, self.language}, "outputs": self.outputs}

        def offer(values: Values) -> Updates:
            return self._offer(values[voice], self._place_in(values))

        on_event([loaded, voice.change, self.place.box.change], offer, keep_last=True, **wiring)
        after_event(changes, offer, **wiring)
        on_event([self.open.click], lambda values: self._open(values[voice]), **wiring)
        on_event([self.language.input], self._change_language, keep_last=True, **wiring)
        on_event([self.back.click], lambda values: self._move(values, -1), **wiring)
        on_event([self.skip.click], lambda values: self._move(values, 1), **wiring)
        on_event([self.close.click], self._closed, outputs=self.outputs)
        takes = {self.place.box, self.recording}
        self.work.on([self.recording.stop_recording], self._check, inputs=takes, outputs=self.outputs)
        doubted = {self.place.box, self.doubtful.box}
        self.work.on([self.keep.click], self._keep_anyway, inputs=doubted, outputs=self.outputs)

        keep("prompts", place=self.place)
        on_event([loaded], self._reopen, inputs={self.place.box}, outputs=self.outputs)
        return on_event([self.train.click], self._train, inputs={self.place.box}, outputs=self.outputs)

    def _place_in(self, values: Values) -> _Place | None:
        place = self.place.read(values)
        return place and replace(place, name=current_voice_name(place.name))

    def _open_place(self, values: Values) -> _Place:
        place = self._place_in(values)
        if place is None:
            raise SwaraError("The prompts have been closed. Press Make it closer.")
        return place

    def _offer(self, name: str | None, place: _Place | None) -> Updates:
        """Show the button for a voice that can be trained, unless its prompts are open."""
        with suppress(SwaraError):
            if name and library.saved_name(name) and not (place and place.name == name):
                voice = library.load_voice(name)
                read_s = usable_s(takes_dataset(voice))
                label = f"Make it closer ({format_time(round(read_s))} read so far)" if read_s else "Make it closer"
                is_trainable = voice.reference is not None and model_of(voice.base).refinable
                return {self.open: gr.update(value=label, visible=is_trainable)}
        return {self.open: gr.update(visible=False)}

    def _open(self, name: str) -> Updates:
        voice = library.load_voice(name)
        takes = list_takes(takes_dataset(voice))
        language = takes[-1].prompt.language if takes else getattr(voice.reference, "language", "")
        known = languages_with_prompts()
        language = language if language in known else known[0]
        return self._show_unread(_Place(voice.name, recording_id(voice), language, 0))

    def _reopen(self, values: Values) -> Updates:
        with suppress(SwaraError):  # Nothing was open, or its voice has gone.
            return self._show(self._open_place(values))
        return self._closed()

    def _closed(self) -> Updates:
        return {self.box: gr.update(visible=False)} | self.place.write(None)

    def _change_language(self, values: Values) -> Updates:
        return self._show_unread(replace(self._open_place(values), language=values[self.language], number=0))

    def _move(self, values: Values, step: int) -> Updates:
        place = self._open_place(values)
        return self._show(replace(place, number=place.number + step))

    def _check(self, progress: Progress, values: Values) -> Updates:
        """Check the take that was just recorded. A good one is kept, and the next sentence is shown."""
        place = self._open_place(values)
        if not values[self.recording]:
            return self._show(place)
        progress(0.0, "Checking the take")
        try:
            take = check_take(Path(values[self.recording]), place.prompt())
        except SwaraError as error:
            return self._show(place) | {self.verdict: notes([str(error)], "problem")}
        if not take.problems:
            return self._keep(place, take, progress)
        player = labelled_players({"This take": audio_file("take", [take.samples])})
        verdict = notes(take.problems, "problem") + player
        offer = self.doubtful.write(values[self.recording]) | {self.keep: gr.update(visible=True)}
        return self._show(place) | offer | {self.verdict: verdict}

    def _keep_anyway(self, progress: Progress, values: Values) -> Updates:
        place = self._open_place(values)
        if recording := self.doubtful.read(values):
            return self._keep(place, check_take(checked_upload(recording), place.prompt()), progress)
        return self._show(place)

    def _keep(self, place: _Place, take: CheckedTake, progress: Progress) -> Updates:
        keep_take(place.voice(), take, progress)
        if take.was_cleaned:
            verdict = notes(["That take is kept, with its noise taken out. A quieter room gives a closer voice."])
        else:
            verdict = notes(["That take is kept."], "good")
        return self._show_unread(place) | {self.verdict: verdict}

    def _train(self, values: Values) -> Updates:
        name = self._open_place(values).voice().name
        start_training_on_takes(name)
        show_done(f"{name} is being trained on its takes. You can use it meanwhile.")
        return self._closed()

    def _show_unread(self, place: _Place) -> Updates:
        """Show the first prompt that has no take, from `place` on. If all have one, stay there."""
        prompts = choose_prompts(place.language)
        read = {take.prompt for take in list_takes(takes_dataset(place.voice()))}
        numbers = (number % len(prompts) for number in range(place.number, place.number + len(prompts)))
        number = next((number for number in numbers if prompts[number] not in read), place.number)
        return self._show(replace(place, number=number))

    def _show(self, place: _Place) -> Updates:
        dataset = takes_dataset(place.voice())
        prompts = choose_prompts(place.language)
        number = place.number % len(prompts)
        prompt = prompts[number]
        kept = next((take for take in list_takes(dataset) if take.prompt == prompt), None)
        sentence = (
            f"<small>Sentence {number + 1} of {len(prompts)}{'. Record it again to replace its take.' * bool(kept)}"
            f'</small><p class="to-read" lang="{prompt.language}">{escape(prompt.text)}</p>'
        )
        read_s = usable_s(dataset)
        updates = self.place.write(replace(place, number=number)) | self.doubtful.write("")
        return updates | {
            self.box: gr.update(visible=True),
            self.status: _describe(place.name, read_s),
            self.language: place.language,
            self.sentence: sentence + (labelled_players({"Kept take": offered_copy(kept.path)}) if kept else ""),
            self.recording: None,
            self.verdict: "",
            self.keep: gr.update(visible=False),
            self.train: gr.update(interactive=read_s >= MIN_TAKES_S),
        }


def _describe(name: str, read_s: float) -> str:
    advised_s = 60 * ADVISED_MINUTES
    if read_s < MIN_TAKES_S:
        hint = f"Read each sentence in your usual voice. Training needs {format_time(MIN_TAKES_S)} or more."
    elif read_s < advised_s:
        hint = "You can train now, or stop and come back. More speech gives a closer voice."
    else:
        hint = "That is plenty to train on."
    read = f"{format_time(round(read_s))} of {format_time(advised_s)} read. {hint}"
    bar = f'<progress value="{min(1, read_s / advised_s):.3f}"></progress>'
    return f'<h3>Make {escape(name)} closer</h3><div class="job" role="status">{read}{bar}</div>'


def _button(label: str, elem_classes: str | None = None) -> gr.Button:
    return gr.Button(label, size="md", min_width=80, elem_classes=elem_classes)
