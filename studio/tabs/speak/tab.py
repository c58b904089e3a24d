"""The Speak tab: a voice, a text, and the result beside the reference, with its download."""

import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr
import soundfile

from engine.audio.finishing import from_pcm16
from engine.audio.io.encode import deliver_speech
from engine.audio.io.formats import FILE_FORMATS, choose_delivery
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.errors import SwaraError
from engine.jobs.voice_jobs import start_refining
from engine.models.voice import Voice
from engine.runtime.progress import Progress, ignore_progress, progress_span
from engine.speech.synthesis import ChunkCache, plan_take
from engine.voices import library
from studio.tabs.speak.clip_panel import ClipPanel
from studio.tabs.speak.draft import NEW_CLIP, Draft
from studio.tabs.speak.model_choice import SpeakingModel, find_speaking_model, model_list, read_model_choice
from studio.tabs.speak.prompt_panel import PromptPanel
from studio.tabs.speak.text_panel import TextPanel, languages_hint
from studio.widgets.choices import current_voice_name, kept_or_first, values_of, voice_choices
from studio.widgets.closeness import ClosenessMeter
from studio.widgets.events import SlowWork, Updates, Values, after_event, in_browser, on_event, show_done
from studio.widgets.fields import delivery_list
from studio.widgets.files import new_folder
from studio.widgets.markup import heading, notes
from studio.widgets.players import LivePlayer, player, reference_file
from studio.widgets.refining_panel import RefiningPanel
from studio.widgets.safety.edits import HOW_TO_REPLACE

_CLONING_SHARE = 0.7  # Of the progress bar, when a new clip is cloned before it speaks.


class _DownloadPanel:
    """Offers the result in a format, mastered for a platform.

    It is shown only while there is a result, and its button only while its file is of the two choices.
    """

    def __init__(self) -> None:
        self.result = gr.State(None)
        with gr.Row(visible=False, elem_id="download") as self.row:
            formats = [(name.upper(), name) for name in FILE_FORMATS]
            self.format = gr.Dropdown(formats, label="Download as", filterable=False, min_width=120)
            self.delivery = delivery_list("With the loudness for")
            self.button = gr.DownloadButton("Download WAV", size="md", min_width=150)
        self.inputs: set[Any] = {self.result, self.format, self.delivery}
        self.outputs = [self.result, self.row, self.button]
        choosing = [self.format.change, self.delivery.change]
        in_browser(choosing, "() => ({__type__: 'update', interactive: false})", outputs=self.button)
        on_event(choosing, self._convert, inputs=self.inputs, outputs=self.outputs, keep_last=True)

    def hide(self) -> Updates:
        return {self.result: None, self.row: gr.update(visible=False), self.button: gr.update(value=None)}

    def show(self, result: str, values: Values) -> Updates:
        """Offer the WAV file `result`, as the two lists ask for it."""
        name = values[self.format]
        path = Path(result)
        if name != "wav" or values[self.delivery]:

            def source(progress: Progress) -> Iterator[Samples]:
                return map(from_pcm16, soundfile.blocks(result, 10 * SAMPLE_RATE, dtype="int16"))

            path = new_folder() / f"{path.stem}.{name}"
            deliver_speech(path, source, choose_delivery(values[self.delivery]), ignore_progress)
        button = gr.update(value=str(path), label=f"Download {name.upper()}", interactive=True)
        return {self.result: result, self.row: gr.update(visible=True), self.button: button}

    def _convert(self, values: Values) -> Updates:
        return self.show(values[self.result], values) if values[self.result] else self.hide()


class SpeakTab:
    def __init__(self, page: gr.Blocks) -> None:
        self._cache = ChunkCache()
        with gr.Tab("Speak") as tab, gr.Row():
            opening = [page.load, tab.select]
            with gr.Column(scale=5, min_width=340):
                self._lay_out_voice(opening)
            with gr.Column(scale=6, min_width=340):
                self._lay_out_speech()
        self._connect(opening)

    def _lay_out_voice(self, opening: list[Any]) -> None:
        heading("Choose a voice", "Pick one, or clone one from 5 to 30 seconds of speech.", step=1)
        self.voice = gr.Dropdown(voice_choices(), value=library.default_voice_name(), label="Voice", filterable=False)
        self.model = model_list(opening)
        self.closeness = ClosenessMeter("closeness")
        self.prompts = PromptPanel()
        self.refining = RefiningPanel("refining", shows_any=True)
        self.clip = ClipPanel()

    def _lay_out_speech(self) -> None:
        heading("Type what it should say", f"{languages_hint()}, of any length.", step=2)
        self.words = TextPanel()
        self.speak = gr.Button("Speak", variant="primary", elem_id="speak")
        self.speaking = SlowWork("speak", [self.speak, self.clip.save])
        self.live = LivePlayer()
        with gr.Row():
            self.result = player("Result", "result")
            self.reference = player("Reference", "reference")
        self.download = _DownloadPanel()

    def _connect(self, opening: list[Any]) -> None:
        clip = self.clip
        chosen = [self.voice, clip.draft]
        on_event(opening, _refresh_voice_list, inputs=chosen, outputs=[self.voice])
        self.words.connect(opening, [self.voice, self.model], self._find_speaking_model)
        on_event([self.model.change], self._offer_accents, inputs=[self.model], outputs=[clip.accent], keep_last=True)

        clip.work.buttons += self.speaking.buttons
        clip.connect(self.reference)
        clip.connect_sources(self._show_draft, {self.voice}, [self.voice, self.reference])
        on_event([self.voice.change], _reference_of, inputs=chosen, outputs=[self.reference], keep_last=True)
        clip.replace.connect_to_library()
        saved = clip.work.on(
            [clip.save.click, clip.name.submit],
            self._save,
            inputs={self.model, *clip.replace.inputs, *clip.inputs},
            outputs=[self.voice, clip.name, *clip.cloned_outputs],
        )
        training = self.prompts.connect(self.voice, opening[0], [saved])
        endings = self.refining.connect(self.voice, opening, saved, training)
        after_event(endings, _refresh_voice_list, inputs=chosen, outputs=[self.voice])
        spoken = [self.result, self.reference, self.words.warnings, *self.download.outputs]
        said = self.speaking.on(
            [self.speak.click],
            self._speak,
            inputs={self.voice, self.model, self.live.folder, *clip.inputs, *self.words.inputs, *self.download.inputs},
            outputs=[*spoken, *clip.cloned_outputs, *self.live.outputs],
        )
        self.closeness.connect(self._find_clone, chosen, opening, [said, saved, *clip.preparations, *endings])

    def _find_clone(self, values: Values) -> Voice | None:
        name = values[self.voice]
        return values[self.clip.draft].voice if name == NEW_CLIP else library.load_voice(name or "")

    def _find_speaking_model(self, values: Values) -> SpeakingModel:
        name = values[self.voice]
        voice = None if name == NEW_CLIP else library.load_voice(name)
        return find_speaking_model(values[self.model], voice)

    def _offer_accents(self, model: str) -> Any:
        return gr.update(visible=bool(find_speaking_model(model, None).record.accents))

    def _show_draft(self, values: Values, draft: Draft) -> Updates:
        """Choose a new clip as the voice. If the clip has gone, any other voice that was chosen stays."""
        if draft.prepared is None:
            return {self.voice: _refresh_voice_list(values[self.voice], draft)}
        return {self.voice: _refresh_voice_list(NEW_CLIP, draft), self.reference: reference_file(draft.reference)}

    def _save(self, progress: Progress, values: Values) -> Updates:
        """Clone the new clip, keep it in the library, start refining it, and choose it as the voice."""
        replace = self.clip.replace.is_wanted(values)
        name = library.check_new_name(values[self.clip.name], replace, HOW_TO_REPLACE)
        choice = read_model_choice(values[self.model])
        voice = self.clip.clone(values, choice, progress)
        library.save_voice(dataclasses.replace(voice, name=name), replace)
        is_refinable = choice.trained is None and choice.record_for(None).refinable  # Refining starts untrained.
        about_refining = _try_refining(name) if is_refinable else ""
        show_done(f"{name} is saved with your voices. {about_refining}")
        draft: Draft = values[self.clip.draft]
        return self.clip.show_cloned(draft) | {self.voice: _refresh_voice_list(name, draft), self.clip.name: ""}

    def _speak(self, progress: Progress, values: Values) -> Iterator[Updates]:
        """Speak the text in the chosen voice. Each piece is played as soon as it is made."""
        yield self.download.hide() | {self.result: None}  # They are of the last text.
        text = values[self.words.text]
        language = values[self.words.language] or None
        choice = read_model_choice(values[self.model])
        draft: Draft = values[self.clip.draft]
        if values[self.voice] == NEW_CLIP:
            controls = self.words.controls.read(values, choice.record_for(None))
            choice.check_text(text, language, progress)
            cloning_share = 0.0 if self.clip.is_cloned(values, choice) else _CLONING_SHARE
            voice = self.clip.clone(values, choice, progress_span(progress, 0.0, cloning_share))
            progress = progress_span(progress, cloning_share, 1.0)
            yield self.clip.show_cloned(draft)
        else:
            chosen_voice = library.load_voice(values[self.voice])
            controls = self.words.controls.read(values, choice.record_for(chosen_voice))
            voice = choice.voice_for(chosen_voice, progress, fall_back=True) or chosen_voice

        take = plan_take(text, voice, language, controls, progress, quick_start=True, cache=self._cache)
        warnings = list(take.warnings)
        yield {self.words.warnings: notes(warnings)}

        def pieces() -> Iterator[Samples]:
            for piece in take.pieces(progress):
                warnings.extend(piece.warnings)
                yield piece.samples

        path = yield from self.live.play(f"swara-{voice.name}", pieces(), values[self.live.folder])
        yield self.download.show(path, values) | {
            self.words.warnings: notes(warnings),
            self.result: path,
            self.reference: reference_file(voice.reference),
        }


def _try_refining(name: str) -> str:
    """Start refining a voice, and return a sentence on that, or on why it cannot be."""
    try:
        start_refining(name)
    except SwaraError as error:
        return f"It is not refined: {error}"
    return "You can use it while it is being refined."


def _reference_of(name: str | None, draft: Draft) -> str | None:
    """Return the chosen voice's recording, if it has one."""
    if name == NEW_CLIP:
        return reference_file(draft.reference)
    with suppress(SwaraError):  # The text's notes say what is wrong with the voice.
        return reference_file(library.load_voice(name or "").reference)
    return None


def _refresh_voice_list(wanted: str | None, draft: Draft) -> Any:
    wanted = current_voice_name(wanted) if wanted else None
    choices = [*draft.choices(), *voice_choices()]
    return gr.update(choices=choices, value=kept_or_first(wanted, values_of(choices)))
