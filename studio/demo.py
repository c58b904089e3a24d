"""The public demo, which keeps a visitor's work for an hour, and shows it to nobody else.

A visitor's voices and takes lie under a random name that only their page knows, and no other handler is registered.
"""

import dataclasses
import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.decode import decode, survey
from engine.errors import SwaraError
from engine.evaluation.report import audio_element
from engine.models.registry import model_named
from engine.models.voice import Voice, read_voice, write_voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.synthesis import Take, plan_take
from engine.storage.atomic import write_bytes
from engine.storage.stored_json import read_json
from engine.storage.workspace import check_name, name_key
from engine.text.prepare import prepare_text
from engine.upkeep.sweeping import PAGE_FILES_LIFE_S, sweep_page_files
from engine.voices.cloning import ModelChoice
from engine.voices.serving import Served
from studio import visitors
from studio.tabs.speak.clip_panel import ClipPanel
from studio.tabs.speak.draft import NEW_CLIP, Draft, forget_clips
from studio.tabs.speak.model_choice import SpeakingModel
from studio.tabs.speak.tab import voice_list
from studio.tabs.speak.text_panel import TextPanel, languages_hint
from studio.widgets.choices import Choice, kept_or_first, update_choices, values_of
from studio.widgets.closeness import ClosenessMeter
from studio.widgets.events import (
    SlowWork,
    Updates,
    Values,
    after_event,
    forget_visitor,
    in_browser,
    on_event,
    put_browser_first,
    show_done,
)
from studio.widgets.files import address_of, current_visitor
from studio.widgets.kept import Note, keep
from studio.widgets.markup import heading, masthead, notes
from studio.widgets.players import LivePlayer, clip_picture, player, reference_file, shown_reference
from studio.widgets.safety.ticks import HOW_TO_REPLACE
from studio.zero_gpu import with_lent_gpu

_LIFE_S = PAGE_FILES_LIFE_S["demo"]
_SWEEP_EVERY_S = 60
_MAX_VISITORS = 200  # Who have saved or spoken something.
_MAX_VOICES = 5
_MAX_TEXT_CHARS = 1000
_MAX_SPOKEN_CHARS = 3 * _MAX_TEXT_CHARS
_MAX_QUOTED_CHARS = 90
_MAX_CLIPS = 5
_MAX_CLIPS_S = 300
_MAX_TAKES = 6
_TERMS = (
    "This is a demo. Your clips, voices and takes are private to this page, and go an hour after you last change "
    "them. Clone only a voice whose owner agrees."
)


@dataclass
class _Session:
    """What one visitor of the demo has made."""

    key: str = ""
    voices: dict[str, str | None] = field(default_factory=dict)  # The file of each one's recording, by its name.
    takes: list[tuple[str, str]] = field(default_factory=list)  # Each one's file and its HTML, the newest first.

    @classmethod
    def of(cls, key: str) -> "_Session":
        with suppress(SwaraError):
            return read_json(cls, cls(key).folder / "session.json", None)
        return cls(key)

    @property
    def folder(self) -> Path:
        if not re.fullmatch("[0-9a-f]{32}", self.key):
            raise SwaraError("The page has not finished loading. Try again.")
        return visitors.private_folder() / self.key

    def store(self) -> None:
        if not self.folder.exists() and len(list(self.folder.parent.iterdir())) >= _MAX_VISITORS:
            raise SwaraError("The demo is full. Try again later.")
        write_bytes(self.folder / "session.json", json.dumps(dataclasses.asdict(self)).encode())

    def keep_voice(self, voice: Voice) -> None:
        """Store a voice. Its recording is kept apart, as a file for the player."""
        self.voices[voice.name] = reference_file(voice.reference)
        self.store()
        write_voice(dataclasses.replace(voice, reference=None), self._voice_file(voice.name))

    def _voice_file(self, name: str) -> Path:
        return self.folder / f"{list(self.voices).index(name)}.safetensors"

    def saved_name(self, name: str | None) -> str | None:
        """Return the name of the visitor's voice that `name` stands for, in any letter case, if there is one."""
        return next((own for own in self.voices if name_key(own) == name_key(name or "")), None)

    def check_new_name(self, name: str, replace: bool, offered: Iterable[str]) -> str:
        """Return the name that a new voice would be kept under."""
        name = check_name(name, "voice")
        taken = self.saved_name(name)
        if name_key(name) in map(name_key, offered):
            raise SwaraError(f"{name!r} is the name of one of the demo's voices. Choose another name.")
        if taken and not replace:
            raise SwaraError(
                f"There is already a voice called {taken!r}. Choose another name, or {HOW_TO_REPLACE} to replace it."
            )
        if not taken and len(self.voices) >= _MAX_VOICES:
            raise SwaraError(f"The demo keeps {_MAX_VOICES} voices. To replace one of yours, give its name.")
        return taken or name

    def find_voice(self, name: str, offered: dict[str, Voice]) -> Voice:
        if name in self.voices:
            return read_voice(self._voice_file(name))
        if name not in offered:
            raise SwaraError("That voice has expired. Clone it again." if name else "Add a clip of a voice first.")
        return offered[name]


def _starting_voices() -> dict[str, Voice]:
    return {voice.name: voice.load() for voice in model_named(None).built_in_voices() if voice.origin == "starting"}


def build_demo(served: Served | None = None) -> gr.Blocks:
    """Build the demo's page. Unless it serves others, the default model clones, and its starting voices are offered."""
    with gr.Blocks(title="Swara", analytics_enabled=False) as page:
        gr.HTML(masthead() + notes([_TERMS]), padding=False)
        _Demo(page, served or Served())
        page.unload(forget_visitor)
        put_browser_first(page)
    return page


def sweep_demo_for_ever() -> None:
    while True:
        for _ in range(_LIFE_S // _SWEEP_EVERY_S):
            sweep_page_files()
            time.sleep(_SWEEP_EVERY_S)
        forget_clips()


class _Demo:
    def __init__(self, page: gr.Blocks, served: Served) -> None:
        self.served = served
        self.offered = _starting_voices() if served.is_default else served.voices
        self.key = Note(str, "")
        self._lay_out()
        self._connect(page)

    def _lay_out(self) -> None:
        with gr.Row(elem_classes="speaking"):
            with gr.Column(min_width=0):
                heading("Clone a voice", "Upload or record 5 to 30 seconds of speech.", step=1)
                self.clip = ClipPanel(_check_clips, lambda text: self.words.check_length(text))
                self.voice = voice_list(self._voice_choices(_Session(), Draft()))
            with gr.Column(min_width=0):
                limit = f"{_MAX_TEXT_CHARS:,} characters."
                hint = f"Up to {limit}" if self.served.cloner.trained else f"{languages_hint()}, up to {limit}"
                heading("Type what it should say", hint, step=2)
                self.words = TextPanel(demo_max_chars=_MAX_TEXT_CHARS)
                self.speak = gr.Button("Speak", variant="primary", elem_id="speak")
                self.speaking = SlowWork("speak", [self.speak])
                self.live = LivePlayer()
                with gr.Row():
                    self.result = player("Result", "result", visible=False)
                    self.reference = player("Reference", "reference", visible=False)
                self.words.lay_out_options()
            with gr.Column(min_width=0):
                self.clip.lay_out_details()
                self.closeness = ClosenessMeter("closeness", advises=False)  # The demo has no next step to offer.
        with gr.Column(visible=False) as self.compared:
            heading("Compare your takes", f"The last {_MAX_TAKES} stay here.", step=3)
            self.takes = gr.HTML(padding=False, elem_id="takes")

    def _connect(self, page: gr.Blocks) -> None:
        clip = self.clip
        key = self.key.box
        keep("visitor", key=key, voice=self.voice)
        random_hex = "[...crypto.getRandomValues(new Uint8Array(32))].map((x) => (x % 16).toString(16)).join('')"
        in_browser([page.load], f"(key) => JSON.stringify(JSON.parse(key) || {random_hex})", inputs=key, outputs=key)
        self.words.connect([page.load], [] if self.served.is_default else [self.voice], self._speaking_model)
        for work in (self.speaking, clip.work):
            work.buttons.append(clip.save)
        clip.connect(self.voice, page.load)
        chosen = {key, self.voice, clip.draft.box}
        on_event([page.load], self._list_voices, inputs=chosen, outputs=[self.voice])
        after_event(clip.preparations, self._list_voices, inputs=chosen, outputs=[self.voice])
        wiring: dict[str, Any] = {"inputs": chosen, "outputs": [self.reference], "queue": "reference"}
        on_event([page.load, self.voice.change], self._show_reference, keep_last=True, **wiring)
        after_event(clip.preparations, self._show_reference, **wiring)
        takes = [self.result, self.compared, self.takes]
        on_event([page.load], lambda values: self._show_takes(self._session(values)), inputs={key}, outputs=takes)
        clip.replace.connect(lambda values: self._session(values).saved_name(values[clip.name]), [key])
        clip.work.on(
            [clip.save.click, clip.name.submit],
            self._save,
            inputs={key, *clip.replace.inputs, *clip.inputs},
            outputs=[self.voice, clip.name, *clip.cloned_outputs],
        )
        said = self.speaking.on(
            [self.speak.click],
            self._speak,
            inputs={key, self.voice, self.live.ready, *clip.inputs, *self.words.inputs},
            outputs=[*takes, self.live.ready, *clip.cloned_outputs],
        )
        self.closeness.connect(self._find_clone, [self.voice, *clip.inputs], [page.load], [said, *clip.preparations])

    def _speaking_model(self, values: Values) -> SpeakingModel:
        cloner = self.served.cloner
        voice = self.offered.get(values.get(self.voice, ""), cloner.trained)
        return SpeakingModel(ModelChoice().record_for(voice), voice)

    def _voice_choices(self, session: _Session, draft: Draft) -> list[Choice]:
        own = [(name, name) for name in session.voices]
        offered = [(f"{name} (starting voice)" if self.served.is_default else name, name) for name in self.offered]
        return [*draft.choices(), *own, *offered]

    def _find_clone(self, values: Values) -> Voice | None:
        return self.clip.recipe(values).made.voice if values[self.voice] == NEW_CLIP else None

    def _session(self, values: Values) -> _Session:
        return _Session.of(self.key.read(values))

    def _list_voices(self, values: Values) -> Any:
        choices = self._voice_choices(self._session(values), self.clip.draft.read(values))
        return update_choices(choices, kept_or_first(values[self.voice], values_of(choices)), values[self.voice])

    def _show_reference(self, values: Values) -> Any:
        """Show the chosen voice's recording, unless it has none or that has expired."""
        if values[self.voice] == NEW_CLIP:
            recipe = self.clip.draft.read(values).recipe
            with suppress(SwaraError):
                return shown_reference(recipe.reference if recipe.paths else None)
        recording = self._session(values).voices.get(values[self.voice])
        is_there = recording is not None and Path(recording).exists()
        return gr.update(value=recording if is_there else None, visible=is_there)

    def _show_takes(self, session: _Session) -> Updates:
        takes = {path: html for path, html in session.takes if Path(path).exists()}
        return {
            self.result: gr.update(value=next(iter(takes), None), visible=bool(takes)),
            self.compared: gr.update(visible=bool(takes)),
            self.takes: f'<div class="takes compared">{"".join(takes.values())}</div>',
        }

    def _save(self, progress: Progress, values: Values) -> Updates:
        """Clone the new clip, and keep it in the session."""
        session = self._session(values)
        name = session.check_new_name(values[self.clip.name] or "", self.clip.replace.is_wanted(values), self.offered)
        session.keep_voice(dataclasses.replace(self.clip.clone(values, self.served.cloner, progress), name=name))
        show_done(f"{name} is kept for an hour.")
        return self.clip.show_cloned(self.clip.recipe(values)) | {
            self.voice: gr.update(choices=self._voice_choices(session, self.clip.draft.read(values)), value=name),
            self.clip.name: "",
        }

    def _speak(self, progress: Progress, values: Values) -> Iterator[Updates]:
        """Speak the text in the chosen voice, and add the take to those that are compared."""
        session = self._session(values)
        text = values[self.words.text]
        language = values[self.words.language] or None
        controls = self.words.controls.read(values, self._speaking_model(values).record)
        self.words.check_length(text)
        _check_spoken_length(text, language)
        if values[self.voice] == NEW_CLIP:
            voice = self.clip.clone(values, self.served.cloner, progress_span(progress, 0.0, 0.5))
            yield self.clip.show_cloned(self.clip.recipe(values))
        else:
            voice = session.find_voice(values[self.voice], self.offered)

        take = with_lent_gpu(plan_take(text, voice, language, controls, progress, quick_start=True))
        pieces = (piece.samples for piece in take.pieces(progress))
        path = yield from self.live.play("swara", pieces, values)
        session.takes = [(path, _describe_take(take, text, Path(path))), *session.takes][:_MAX_TAKES]
        with suppress(SwaraError):  # A demo that is full still plays it.
            session.store()
        yield self._show_takes(session)


def _check_clips(clips: list[Path]) -> None:
    """Refuse clips that are another visitor's, or more than the demo takes."""
    if not all(visitors.may_read(clip, current_visitor()) for clip in clips):
        raise SwaraError("That clip is not yours.")
    if len(clips) > _MAX_CLIPS or sum(map(_duration_s, clips)) > _MAX_CLIPS_S:
        raise SwaraError(f"The demo takes up to {_MAX_CLIPS} clips, and {_MAX_CLIPS_S // 60} minutes in all.")


def _duration_s(clip: Path) -> float:
    """Return a clip's duration. A browser's recording does not state it, and so is decoded."""
    stated_s = survey(clip)[0]
    return stated_s or decode(clip, 8000, _MAX_CLIPS_S).duration_s


def _check_spoken_length(text: str, language: str | None) -> None:
    """Refuse a text that grows too long when its numbers and signs are read out."""
    chunks = prepare_text(text, language).chunks
    if sum(len(chunk.spoken) for chunk in chunks) > _MAX_SPOKEN_CHARS:
        raise SwaraError(f"Read out, that is over the demo's {_MAX_SPOKEN_CHARS:,} characters. Make it shorter.")


def _describe_take(take: Take, text: str, path: Path) -> str:
    """Return a take's settings, text, player and picture, as HTML."""
    controls = take.controls
    about = f"{take.voice.name}: speed {controls.speed:g}, likeness {controls.strength:g}, seed {controls.seed}"
    audio = audio_element(address_of(path), about)
    picture = clip_picture(decode(path).samples)
    return f"<div><b>{escape(about)}</b><p>{escape(text[:_MAX_QUOTED_CHARS])}</p>{audio}{picture}</div>"
