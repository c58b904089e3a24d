"""The public demo, which keeps nothing of a visitor's.

A visitor's voices and takes live in that visitor's own session state, and no other handler is registered.
"""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import gradio as gr

from engine.audio.io.decode import decode, survey
from engine.errors import SwaraError
from engine.evaluation.report import audio_element
from engine.models.record import BuiltInVoice
from engine.models.registry import model_named
from engine.models.voice import Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.synthesis import Take, plan_take
from engine.storage.workspace import check_name, name_key
from engine.text.prepare import prepare_text
from engine.voices.cloning import ModelChoice
from engine.voices.library import default_voice_name
from studio import visitors
from studio.tabs.speak.clip_panel import ClipPanel
from studio.tabs.speak.draft import NEW_CLIP, Draft
from studio.tabs.speak.model_choice import SpeakingModel
from studio.tabs.speak.text_panel import TextPanel, languages_hint
from studio.widgets.choices import Choice, kept_or_first, values_of
from studio.widgets.events import SlowWork, Updates, Values, forget_visitor, on_event, show_done
from studio.widgets.files import address_of, current_visitor
from studio.widgets.markup import heading, masthead, notes
from studio.widgets.players import LivePlayer, clip_picture, player, reference_file
from studio.widgets.safety.edits import HOW_TO_REPLACE

_MAX_VOICES = 5

_MAX_TEXT_CHARS = 1000
_MAX_SPOKEN_CHARS = 3 * _MAX_TEXT_CHARS
_MAX_QUOTED_CHARS = 90
_MAX_CLIPS = 5
_MAX_CLIPS_S = 300
_MAX_TAKES = 6
_TERMS = (
    f"This is a demo. Your clips, voices and takes are private to this page, and go within {visitors.LIFE_S // 60} "
    "minutes. Clone only a voice whose owner agrees."
)


@dataclass
class _Session:
    """What one visitor of the demo has made."""

    voices: dict[str, Voice] = field(default_factory=dict)
    recordings: dict[str, str | None] = field(default_factory=dict)  # Each voice's, as a file.
    takes: list[str] = field(default_factory=list)  # As HTML, the newest first.

    def saved_name(self, name: str | None) -> str | None:
        """Return the name of the visitor's voice that `name` stands for, in any letter case, if there is one."""
        return next((own for own in self.voices if name_key(own) == name_key(name or "")), None)

    def check_new_name(self, name: str, replace: bool) -> str:
        """Return the name that a new voice would be kept under."""
        name = check_name(name, "voice")
        taken = self.saved_name(name)
        if name_key(name) in _starting_voices():
            raise SwaraError(f"{name!r} is the name of a starting voice. Choose another name.")
        if taken and not replace:
            raise SwaraError(
                f"There is already a voice called {taken!r}. Choose another name, or {HOW_TO_REPLACE} to replace it."
            )
        if not taken and len(self.voices) >= _MAX_VOICES:
            raise SwaraError(f"The demo keeps {_MAX_VOICES} voices. To replace one of yours, give its name.")
        return taken or name

    def find_voice(self, name: str) -> Voice:
        if name in self.voices:
            return self.voices[name]
        starting = _starting_voices()
        if name not in starting:
            raise SwaraError("That voice has expired. Clone it again.")
        return starting[name].load()


def _starting_voices() -> dict[str, BuiltInVoice]:
    return {voice.name: voice for voice in model_named(None).built_in_voices() if voice.origin == "starting"}


def build_demo() -> gr.Blocks:
    """Build the demo's page. Only the default model clones and speaks there."""
    with gr.Blocks(title="Swara", analytics_enabled=False) as page:
        gr.HTML(masthead() + notes([_TERMS]), padding=False)
        _Demo(page)
        page.unload(forget_visitor)
    return page


class _Demo:
    def __init__(self, page: gr.Blocks) -> None:
        self.model = model_named(None)
        self.session = gr.State(_Session(), time_to_live=visitors.LIFE_S)
        self._lay_out()
        self._connect(page)

    def _lay_out(self) -> None:
        with gr.Row():
            with gr.Column(scale=5, min_width=300):
                heading("Choose a voice", "Pick one, or clone one from 5 to 30 seconds of speech.", step=1)
                choices = _voice_choices(_Session(), Draft())
                self.voice = gr.Dropdown(choices, value=default_voice_name(), label="Voice", filterable=False)
                self.clip = ClipPanel(visitors.LIFE_S)
            with gr.Column(scale=6, min_width=300):
                heading("Type what it should say", f"{languages_hint()}, up to {_MAX_TEXT_CHARS:,} characters.", step=2)
                self.words = TextPanel(demo_max_chars=_MAX_TEXT_CHARS)
                self.speak = gr.Button("Speak", variant="primary", elem_id="speak")
                self.speaking = SlowWork("speak", [self.speak, self.clip.save])
                self.live = LivePlayer()
                with gr.Row():
                    self.result = player("Result", "result")
                    self.reference = player("Reference", "reference")
        heading("Compare your takes", f"The last {_MAX_TAKES} stay here.", step=3)
        self.takes = gr.HTML(padding=False, elem_id="takes")

    def _connect(self, page: gr.Blocks) -> None:
        clip = self.clip
        self.words.connect([page.load], [], lambda values: SpeakingModel(self.model))
        clip.work.buttons += self.speaking.buttons
        clip.connect(self.reference, self.words.check_length)
        clip.connect_sources(self._show_draft, {self.session, self.voice}, [self.voice, self.reference], _check_clips)
        chosen = [self.session, self.voice, clip.draft]
        on_event([self.voice.change], _reference_of, inputs=chosen, outputs=[self.reference], keep_last=True)
        clip.replace.connect(lambda values: values[self.session].saved_name(values[clip.name]), [self.session])
        clip.work.on(
            [clip.save.click, clip.name.submit],
            self._save,
            inputs={self.session, *clip.replace.inputs, *clip.inputs},
            outputs=[self.voice, clip.name, *clip.cloned_outputs],
        )
        self.speaking.on(
            [self.speak.click],
            self._speak,
            inputs={self.session, self.voice, self.live.folder, *clip.inputs, *self.words.inputs},
            outputs=[self.result, self.takes, *clip.cloned_outputs, *self.live.outputs],
        )

    def _show_draft(self, values: Values, draft: Draft) -> Updates:
        """Choose a new clip as the voice. If the clip has gone, any other voice that was chosen stays."""
        choices = _voice_choices(values[self.session], draft)
        if draft.prepared is None:
            return {self.voice: gr.update(choices=choices, value=kept_or_first(values[self.voice], values_of(choices)))}
        return {self.voice: gr.update(choices=choices, value=NEW_CLIP), self.reference: reference_file(draft.reference)}

    def _save(self, progress: Progress, values: Values) -> Updates:
        """Clone the new clip, and keep it in the session. Its recording is kept as a file, to spare memory."""
        session: _Session = values[self.session]
        name = session.check_new_name(values[self.clip.name], self.clip.replace.is_wanted(values))
        voice = self._clone(values, progress)
        session.voices[name] = dataclasses.replace(voice, name=name, reference=None)
        session.recordings[name] = reference_file(voice.reference)
        show_done(f"{name} is kept while this page is open.")
        draft: Draft = values[self.clip.draft]
        return self.clip.show_cloned(draft) | {
            self.voice: gr.update(choices=_voice_choices(session, draft), value=name),
            self.clip.name: "",
        }

    def _speak(self, progress: Progress, values: Values) -> Iterator[Updates]:
        """Speak the text in the chosen voice, and add the take to those that are compared."""
        yield {self.result: None}  # It is of the last text.
        session: _Session = values[self.session]
        text = values[self.words.text]
        language = values[self.words.language] or None
        controls = self.words.controls.read(values, self.model)
        self.words.check_length(text)
        _check_spoken_length(text, language)
        if values[self.voice] == NEW_CLIP:
            voice = self._clone(values, progress_span(progress, 0.0, 0.5))
            yield self.clip.show_cloned(values[self.clip.draft])
        else:
            voice = session.find_voice(values[self.voice])

        take = plan_take(text, voice, language, controls, progress, quick_start=True)
        pieces = (piece.samples for piece in take.pieces(progress))
        path = yield from self.live.play("swara", pieces, values[self.live.folder])
        session.takes.insert(0, _describe_take(take, text, Path(path)))
        del session.takes[_MAX_TAKES:]
        takes = "".join(session.takes)
        yield {self.result: path, self.takes: f'<div class="takes compared">{takes}</div>'}

    def _clone(self, values: Values, progress: Progress) -> Voice:
        self.words.check_length(values[self.clip.transcript])
        return self.clip.clone(values, ModelChoice(), progress)


def _voice_choices(session: _Session, draft: Draft) -> list[Choice]:
    own = [(name, name) for name in session.voices]
    starting = [(f"{name} (starting voice)", name) for name in _starting_voices()]
    return [*draft.choices(), *own, *starting]


def _reference_of(session: _Session, name: str, draft: Draft) -> str | None:
    """Return the chosen voice's recording, unless it has none or that has expired."""
    if name == NEW_CLIP:
        return reference_file(draft.reference)
    recording = session.recordings.get(name)
    return recording if recording and Path(recording).exists() else None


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
