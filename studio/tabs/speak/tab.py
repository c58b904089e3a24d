"""The Speak tab: a clip or a voice, a text, a button, and the result."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.jobs.voice_jobs import start_refining
from engine.models.voice import Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.results import keep_result
from engine.speech.synthesis import ChunkCache, plan_take
from engine.voices import library
from studio.tabs.speak.clip_panel import ClipPanel
from studio.tabs.speak.draft import NEW_CLIP
from studio.tabs.speak.model_choice import SpeakingModel, find_speaking_model, model_list, read_model_choice
from studio.tabs.speak.prompt_panel import PromptPanel
from studio.tabs.speak.results_panel import ResultsPanel
from studio.tabs.speak.text_panel import TextPanel, languages_hint
from studio.widgets.choices import current_voice_name, kept_or_first, update_choices, values_of, voice_choices
from studio.widgets.closeness import ClosenessMeter
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event, show_done
from studio.widgets.files import withdraw
from studio.widgets.kept import keep
from studio.widgets.markup import heading, notes
from studio.widgets.players import LivePlayer, shown_reference
from studio.widgets.refining_panel import RefiningPanel
from studio.widgets.safety.ticks import HOW_TO_REPLACE

_CLONING_SHARE = 0.7  # Of the progress bar, when a new clip is cloned before it speaks.


class SpeakTab:
    def __init__(self, page: gr.Blocks) -> None:
        self._cache = ChunkCache()
        with gr.Tab("Speak") as tab, gr.Row(elem_classes="speaking"):
            opening = [page.load, tab.select]
            with gr.Column(min_width=0):
                heading("Clone a voice", "Upload or record 5 to 30 seconds of speech.", step=1)
                self.clip = ClipPanel()
                self.voice = voice_list(voice_choices())
            with gr.Column(min_width=0):
                self._lay_out_speech(opening)
            with gr.Column(min_width=0):
                self.clip.lay_out_details()
                self.closeness = ClosenessMeter("closeness")
                self.prompts = PromptPanel()
                self.refining = RefiningPanel("refining", shows_any=True)
        self._connect(opening)

    def _lay_out_speech(self, opening: list[Any]) -> None:
        heading("Type what it should say", f"{languages_hint()}, of any length.", step=2)
        self.words = TextPanel()
        self.speak = gr.Button("Speak", variant="primary", elem_id="speak")
        self.speaking = SlowWork("speak", [self.speak])
        self.live = LivePlayer()
        self.results = ResultsPanel()
        self.words.lay_out_options()
        self.model = model_list(opening)

    def _connect(self, opening: list[Any]) -> None:
        clip = self.clip
        keep("speak", voice=self.voice, model=self.model)
        chosen = {self.voice, *clip.inputs}
        self.words.connect(opening, [self.voice, self.model], self._find_speaking_model)
        accents = [opening[0], self.model.change]
        on_event(accents, self._offer_accents, inputs=[self.model], outputs=[clip.accent], keep_last=True)
        self.results.connect(opening[0], self.words.text)

        self.speaking.buttons += [clip.save, self.results.download]
        clip.work.buttons.append(clip.save)
        clip.connect(self.voice, opening[0])
        clip.replace.connect_to_library()
        saved = clip.work.on(
            [clip.save.click, clip.name.submit],
            self._save,
            inputs={self.model, *clip.replace.inputs, *clip.inputs},
            outputs=[self.voice, clip.name, *clip.cloned_outputs],
        )
        training = self.prompts.connect(self.voice, opening[0], [saved])
        endings = self.refining.connect(self.voice, opening, saved, training)
        on_event(opening, self._list_voices, inputs=chosen, outputs=[self.voice])
        after_event([*endings, *clip.preparations], self._list_voices, inputs=chosen, outputs=[self.voice])
        wiring: dict[str, Any] = {"inputs": chosen, "outputs": [self.results.reference], "queue": "reference"}
        on_event([opening[0], self.voice.change], self._show_reference, keep_last=True, **wiring)
        after_event(clip.preparations, self._show_reference, **wiring)
        said = self.speaking.on(
            [self.speak.click],
            self._speak,
            inputs={self.model, self.live.ready, *chosen, *self.words.inputs, *self.results.inputs},
            outputs=[self.words.warnings, self.live.ready, *self.results.outputs, *clip.cloned_outputs],
        )
        cloned = [said, saved, *clip.preparations, *endings]
        self.closeness.connect(self._find_clone, [self.voice, *clip.inputs], opening, cloned)

    def _list_voices(self, values: Values) -> Any:
        chosen = values[self.voice]
        choices = [*self.clip.draft.read(values).choices(), *voice_choices()]
        wanted = current_voice_name(chosen) if chosen else None
        return update_choices(choices, kept_or_first(wanted, values_of(choices)), chosen)

    def _show_reference(self, values: Values) -> Any:
        reference: Reference | None = None
        with suppress(SwaraError):  # The notes say what is wrong with the voice.
            name = values[self.voice]
            reference = (self.clip.recipe(values) if name == NEW_CLIP else library.load_voice(name or "")).reference
            if name == NEW_CLIP:  # A transcript that is being typed has not been prepared.
                reference = reference or self.clip.draft.read(values).recipe.reference
        return shown_reference(reference)

    def _find_clone(self, values: Values) -> Voice | None:
        name = values[self.voice]
        return self.clip.recipe(values).made.voice if name == NEW_CLIP else library.load_voice(name or "")

    def _find_speaking_model(self, values: Values) -> SpeakingModel:
        name = values[self.voice]
        voice = library.load_voice(current_voice_name(name)) if name and name != NEW_CLIP else None
        return find_speaking_model(values[self.model], voice)

    def _offer_accents(self, model: str) -> Any:
        with suppress(SwaraError):  # The text's notes say what is wrong with the model.
            return gr.update(visible=bool(find_speaking_model(model, None).record.accents))
        return gr.skip()

    def _save(self, progress: Progress, values: Values) -> Updates:
        """Clone the new clip, keep it in the library, start refining it, and choose it as the voice."""
        replace = self.clip.replace.is_wanted(values)
        name = library.check_new_name(values[self.clip.name] or "", replace, HOW_TO_REPLACE)
        choice = read_model_choice(values[self.model])
        voice = self.clip.clone(values, choice, progress)
        library.save_voice(dataclasses.replace(voice, name=name), replace)
        is_refinable = choice.trained is None and choice.record_for(None).refinable  # Refining starts untrained.
        about_refining = _try_refining(name) if is_refinable else ""
        show_done(f"{name} is saved with your voices. {about_refining}")
        voices = gr.update(choices=[*self.clip.draft.read(values).choices(), *voice_choices()], value=name)
        return self.clip.show_cloned(self.clip.recipe(values)) | {self.voice: voices, self.clip.name: ""}

    def _speak(self, progress: Progress, values: Values) -> Iterator[Updates]:
        """Speak the text in the chosen voice. Each piece is played as soon as it is made."""
        self.words.save_pronunciations(values)
        text = values[self.words.text]
        language = values[self.words.language] or None
        choice = read_model_choice(values[self.model])
        if values[self.voice] == NEW_CLIP:
            controls = self.words.controls.read(values, choice.record_for(None))
            choice.check_text(text, language, progress)
            cloning_share = 0.0 if self.clip.is_cloned(values, choice) else _CLONING_SHARE
            voice = self.clip.clone(values, choice, progress_span(progress, 0.0, cloning_share))
            progress = progress_span(progress, cloning_share, 1.0)
            yield self.clip.show_cloned(self.clip.recipe(values))
        else:
            chosen_voice = library.load_voice(values[self.voice] or "")
            controls = self.words.controls.read(values, choice.record_for(chosen_voice))
            voice = choice.voice_for(chosen_voice, progress, fall_back=True) or chosen_voice

        take = plan_take(text, voice, language, controls, progress, quick_start=True, cache=self._cache)
        warnings = list(take.warnings)
        yield {self.words.warnings: notes(warnings)}

        def pieces() -> Iterator[Samples]:
            for piece in take.pieces(progress):
                warnings.extend(piece.warnings)
                yield piece.samples

        path = yield from self.live.play(f"swara-{voice.name}", pieces(), values)
        result = keep_result(Path(path), text, voice.name, controls)
        withdraw(path)
        yield self.results.show(result.key, values) | {self.words.warnings: notes(warnings)}


def voice_list(choices: list[tuple[str, str]]) -> gr.Dropdown:
    """Add the list of voices, under the clip."""
    about = "Your clip, or with no clip a ready voice."
    value = kept_or_first(library.default_voice_name(), values_of(choices))
    return gr.Dropdown(choices, value=value, label="Voice", info=about, filterable=False)


def _try_refining(name: str) -> str:
    """Start refining a voice, and return a sentence on that, or on why it cannot be."""
    try:
        start_refining(name)
    except SwaraError as error:
        return f"It is not refined: {error}"
    return "You can use it while it is being refined."
