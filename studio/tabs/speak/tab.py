"""The Speak tab: a voice, a text, and the result beside the reference."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from engine.models.controls import Controls
from engine.runtime.progress import Progress, progress_span
from engine.speech.cache import Recall
from engine.speech.synthesis import plan_take
from engine.text.prepare import prepare_text
from engine.voices import library
from engine.voices.trained import through_checkpoint
from studio.tabs.speak.clip_panel import ClipPanel, Draft
from studio.tabs.speak.model_choice import KOKORO, chosen_model, model_choices
from studio.tabs.speak.text_panel import TextPanel
from studio.widgets.live_player import LivePlayer
from studio.widgets.markup import heading
from studio.widgets.players import audio_file, player, voice_choices
from studio.widgets.work import QUICK, SlowWork, tell

_NEW_CLIP = "/new"  # No voice can have this name.


class SpeakTab:
    def __init__(self, page: gr.Blocks) -> None:
        with gr.Tab("Speak") as tab, gr.Row():
            with gr.Column(scale=5, min_width=340):
                heading("Choose a voice", "Pick one, or clone one from 5 to 30 seconds of speech.", step=1)
                first = library.DEFAULT_VOICES["en"]
                self.voice = gr.Dropdown(voice_choices(), value=first, label="Voice", filterable=False)
                about = "A checkpoint clones the chosen voice's recording. With none, it speaks as it was trained."
                self.model = gr.Dropdown(
                    [("Kokoro", KOKORO)], value=KOKORO, label="Model", info=about, filterable=False, visible=False
                )
                self.clip = ClipPanel()
            with gr.Column(scale=6, min_width=340):
                heading("Type what it should say", "English, Hindi or both, of any length.", step=2)
                words = TextPanel(page)
                speak = gr.Button("Speak", variant="primary", elem_id="speak")
                speaking = SlowWork("speak", [speak, self.clip.save])
                self.live, self.recall = LivePlayer(), Recall()
                with gr.Row():
                    self.result = player("Result", "result")
                    self.reference = player("Reference", "reference")
                self.download = gr.DownloadButton("Download WAV", visible=False, size="md")

        clip, work = self.clip, self.clip.work
        work.buttons += speaking.buttons
        examined = [*clip.outputs, self.voice, self.reference]
        work.on([clip.files.change], self._examine, [clip.files], examined)
        work.on([clip.recording.stop_recording], self._examine, [clip.recording], examined)
        cloning = [self.model, clip.draft, clip.transcript, clip.consent]
        work.on([clip.save.click, clip.name.submit], self._save, [clip.name, *cloning], [clip.advice, self.voice])
        inputs = [words.text, words.language, self.voice, *cloning, self.live.folder, *words.controls]
        outputs = [self.result, self.reference, self.download, clip.advice, self.live.news, self.live.folder]
        speaking.on([speak.click], self._speak, inputs, outputs)
        gr.on([page.load, tab.select], _voice_list, [self.voice, clip.draft], self.voice, **QUICK)
        gr.on([page.load, tab.select], _model_list, self.model, [self.model, words.flow_controls], **QUICK)

    def _examine(self, progress: Progress, paths: list[str] | str | None) -> dict[Any, Any]:
        updates = self.clip.examine(progress, paths)
        draft: Draft = updates[self.clip.draft]
        reference = audio_file("reference", [draft.prepared.reference.samples]) if draft.prepared else None
        return updates | {self.voice: _voice_list(_NEW_CLIP, draft), self.reference: reference}

    def _save(
        self, progress: Progress, name: str, model: str, draft: Draft, transcript: str, consent: bool
    ) -> tuple[str, Any]:
        name = library.check_new_name(name)
        voice = draft.cloned(transcript, consent, progress, chosen_model(model))
        library.save_voice(dataclasses.replace(voice, name=name))
        tell(f"{name} is saved with your voices.")
        return draft.advice(), _voice_list(name, draft)

    def _speak(
        self,
        progress: Progress,
        text: str,
        language: str,
        name: str,
        model: str,
        draft: Draft,
        transcript: str,
        consent: bool,
        last_parts: Path | None,
        *settings: Any,
    ) -> Iterator[dict[Any, Any]]:
        controls, trained = Controls(*settings), chosen_model(model)
        updates: dict[Any, Any] = {}
        if name == _NEW_CLIP:
            prepare_text(text, language or None)  # Refuses bad text before the wait for a clone.
            share = 0.0 if draft.voice else 0.7
            voice = draft.cloned(transcript, consent, progress_span(progress, 0.0, share), trained)
            progress = progress_span(progress, share, 1.0)
            updates[self.clip.advice] = draft.advice()
        else:
            voice = library.load_voice(name)
            if trained:
                voice = through_checkpoint(voice, trained, progress) if voice.reference else trained
        take = plan_take(text, voice, language or None, controls, progress, quick_start=True, recall=self.recall)
        pieces = (piece.samples for piece in take.pieces(progress))
        path = yield from self.live.play(f"swara-{voice.name}", pieces, last_parts)
        updates[self.reference] = voice.reference and audio_file("reference", [voice.reference.samples])
        yield updates | {self.result: path, self.download: gr.update(value=path, visible=True)}


def _model_list(wanted: str) -> tuple[Any, Any]:
    """Until a run has a checkpoint there is nothing to choose, and the page stays plain."""
    choices = model_choices()
    value, visible = wanted if wanted in dict(choices).values() else KOKORO, len(choices) > 1
    return gr.update(choices=choices, value=value, visible=visible), gr.update(visible=visible)


def _voice_list(wanted: str | None, draft: Draft) -> Any:
    choices = [*([("My new clip", _NEW_CLIP)] if draft.prepared else []), *voice_choices()]
    return gr.update(choices=choices, value=wanted if wanted in dict(choices).values() else choices[0][1])
