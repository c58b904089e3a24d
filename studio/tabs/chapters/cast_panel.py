"""A list of voices for each speaker of a text."""

import json
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.speech.books.planning import DIALOGUE
from engine.speech.chapters.scripts import NARRATOR
from engine.storage.workspace import name_key
from engine.voices.library import load_voice
from studio.widgets.choices import current_voice_name, values_of, voice_choices
from studio.widgets.events import Updates, Values
from studio.widgets.safety.edits import browser_note

MAX_SPEAKERS = 24
_ROLES = {NARRATOR: "the narrator", DIALOGUE: "the dialogue"}


class CastPanel:
    """A speaker keeps their voice while they are out of the text, and when that voice is renamed."""

    def __init__(self) -> None:
        with gr.Row(elem_id="cast"):
            self.lists = [gr.Dropdown([], visible=False, filterable=False, min_width=280) for _ in range(MAX_SPEAKERS)]
        self.speakers = browser_note()  # The names that the lists stand for, in order.
        self.remembered = gr.State({})  # The voice of everyone who has had one, by `name_key`.
        self.inputs: set[Any] = {self.speakers, self.remembered, *self.lists}
        self.outputs = list(self.inputs)

    def show(self, speakers: list[str] | None, values: Values) -> Updates:
        """Show a list for each speaker, or for those who have one now if `speakers` is None."""
        if speakers is None:
            speakers = json.loads(values[self.speakers]) or [NARRATOR]
        choices = voice_choices()
        voices = values_of(choices)
        cast = {key: current_voice_name(voice) for key, voice in self._chosen(values).items()}
        by_key = {name_key(voice): voice for voice in voices}
        for key in map(name_key, speakers):
            if key not in cast:
                taken = [cast.get(name_key(speaker)) for speaker in speakers]
                cast[key] = by_key.get(key) or next((voice for voice in voices if voice not in taken), voices[0])
        updates: Updates = {self.speakers: json.dumps(speakers), self.remembered: cast}
        for speaker, voice_list in zip(speakers, self.lists, strict=False):
            voice = cast[name_key(speaker)]
            label = f"Voice of {_ROLES.get(speaker, speaker)}"
            # A voice that is gone leaves its list empty, so that nobody else takes the part unasked.
            updates[voice_list] = gr.update(
                choices=choices, value=voice if voice in voices else None, visible=True, label=label
            )
        for voice_list in self.lists[len(speakers) :]:
            updates[voice_list] = gr.update(value=None, visible=False)
        return updates

    def read(self, speakers: list[str], values: Values) -> dict[str, Voice]:
        """Return each speaker's voice."""
        chosen = self._chosen(values)
        loaded: dict[str, Voice] = {}
        cast = {}
        for speaker in speakers:
            if name_key(speaker) not in chosen:
                raise SwaraError(f"Choose a voice for {_ROLES.get(speaker, speaker)}.")
            name = current_voice_name(chosen[name_key(speaker)])
            loaded[name] = loaded.get(name) or load_voice(name)
            cast[speaker] = loaded[name]
        return cast

    def _chosen(self, values: Values) -> dict[str, str]:
        shown = zip(json.loads(values[self.speakers]) or [], self.lists, strict=False)
        return values[self.remembered] | {name_key(name): values[widget] for name, widget in shown if values[widget]}
