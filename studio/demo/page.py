"""The public demo. A visitor's voices and takes live in that visitor's own state, and nothing else is registered."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.decode import decode
from engine.audio.io.seeking import survey
from engine.errors import SwaraError
from engine.evaluation.reports.tables import audio_element
from engine.models.controls import Controls
from engine.models.kokoro.styles import starting_styles, starting_voice
from engine.models.voice import Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.synthesis import plan_take
from engine.storage.workspace import check_name
from engine.text.prepare import prepare_text
from engine.voices.library import DEFAULT_VOICES
from studio.demo import visitors
from studio.tabs.speak.clip_panel import ClipPanel, Draft
from studio.tabs.speak.text_panel import TextPanel
from studio.widgets.live_player import LivePlayer
from studio.widgets.markup import MASTHEAD, heading, notes
from studio.widgets.players import audio_file, player
from studio.widgets.plots import clip_picture
from studio.widgets.work import SlowWork, address_of, current_visitor, forget_visitor, tell

MAX_TEXT_CHARS = 1000
_MAX_SPOKEN_CHARS = 3 * MAX_TEXT_CHARS
_MAX_CLIPS, _MAX_CLIPS_S = 5, 300
_MAX_VOICES, _MAX_TAKES = 5, 6
_NEW_CLIP = "/new"
_TERMS = (
    f"This is a demo. Your clips, voices and takes are private to this page, and go within {visitors.LIFE_S // 60} "
    "minutes. Clone only a voice whose owner agrees."
)


@dataclass
class Belongings:
    voices: dict[str, Voice] = field(default_factory=dict)
    takes: list[str] = field(default_factory=list)  # As HTML, the newest first.


def build_demo() -> gr.Blocks:
    with gr.Blocks(title="Swara", analytics_enabled=False) as page:
        gr.HTML(MASTHEAD + notes([_TERMS]), padding=False)
        _Demo(page)
        page.unload(forget_visitor)
    return page


class _Demo:
    def __init__(self, page: gr.Blocks) -> None:
        own = gr.State(Belongings(), time_to_live=visitors.LIFE_S)
        with gr.Row():
            with gr.Column(scale=5, min_width=300):
                heading("Choose a voice", "Pick one, or clone one from 5 to 30 seconds of speech.", step=1)
                choices = _choices(Belongings(), Draft())
                self.voice = gr.Dropdown(choices, value=DEFAULT_VOICES["en"], label="Voice", filterable=False)
                clip = self.clip = ClipPanel(visitors.LIFE_S)
            with gr.Column(scale=6, min_width=300):
                heading(
                    "Type what it should say", f"English, Hindi or both, up to {MAX_TEXT_CHARS:,} characters.", step=2
                )
                words = TextPanel(page, MAX_TEXT_CHARS)
                speak = gr.Button("Speak", variant="primary", elem_id="speak")
                speaking, self.live = SlowWork("speak", [speak, clip.save]), LivePlayer()
                with gr.Row():
                    self.result, self.reference = player("Result", "result"), player("Reference", "reference")
        heading("Compare your takes", f"The last {_MAX_TAKES} stay here.", step=3)
        self.takes = gr.HTML(padding=False, elem_id="takes")

        clip.work.buttons += speaking.buttons
        examined = [*clip.outputs, self.voice, self.reference]
        clip.work.on([clip.files.change], self._examine, [own, clip.files], examined)
        clip.work.on([clip.recording.stop_recording], self._examine, [own, clip.recording], examined)
        cloning = [own, clip.draft, clip.transcript, clip.consent]
        clip.work.on([clip.save.click, clip.name.submit], _save, [*cloning, clip.name], [self.voice])
        inputs = [*cloning, self.voice, words.text, words.language, self.live.folder, *words.controls]
        speaking.on([speak.click], self._speak, inputs, [self.result, self.takes, self.live.news, self.live.folder])

    def _examine(self, progress: Progress, own: Belongings, paths: list[str] | str | None) -> dict[Any, Any]:
        clips = list(map(Path, [paths] if isinstance(paths, str) else paths or ()))
        if not all(visitors.may_read(clip, current_visitor()) for clip in clips):
            raise SwaraError("That clip is not yours.")
        if len(clips) > _MAX_CLIPS or sum(map(_duration_s, clips)) > _MAX_CLIPS_S:
            raise SwaraError(f"The demo takes up to {_MAX_CLIPS} clips, and {_MAX_CLIPS_S // 60} minutes in all.")
        updates = self.clip.examine(progress, paths)
        draft: Draft = updates[self.clip.draft]
        return updates | {
            self.voice: gr.update(choices=(choices := _choices(own, draft)), value=choices[0][1]),
            self.reference: audio_file("reference", [draft.prepared.reference.samples]) if draft.prepared else None,
        }

    def _speak(
        self,
        progress: Progress,
        own: Belongings,
        draft: Draft,
        transcript: str,
        consent: bool,
        name: str,
        text: str,
        language: str,
        last_parts: Path | None,
        *settings: Any,
    ) -> Iterator[dict[Any, Any]]:
        controls = Controls(*settings)
        chunks = prepare_text(_within_limit(text), language or None).chunks
        if sum(len(chunk.spoken) for chunk in chunks) > _MAX_SPOKEN_CHARS:
            raise SwaraError(f"Read out, that is over the demo's {_MAX_SPOKEN_CHARS:,} characters. Make it shorter.")
        if name == _NEW_CLIP:
            voice = draft.cloned(_within_limit(transcript), consent, progress_span(progress, 0.0, 0.5))
        elif name in own.voices or name in starting_styles():
            voice = own.voices.get(name) or starting_voice(name)
        else:
            raise SwaraError("That voice has expired. Clone it again.")
        take = plan_take(text, voice, language or None, controls, progress, quick_start=True)
        path = Path((yield from self.live.play("swara", (x.samples for x in take.pieces(progress)), last_parts)))
        about = f"{voice.name}: speed {controls.speed:g}, likeness {controls.strength:g}, seed {controls.seed}"
        sound = audio_element(address_of(path), about) + clip_picture(decode(path).samples)
        own.takes = [f"<div><b>{escape(about)}</b><p>{escape(text[:90])}</p>{sound}</div>", *own.takes][:_MAX_TAKES]
        yield {self.result: str(path), self.takes: f'<div class="takes compared">{"".join(own.takes)}</div>'}


def _save(progress: Progress, own: Belongings, draft: Draft, transcript: str, consent: bool, name: str) -> Any:
    name = check_name(name, "voice")
    if name in starting_styles() or len(own.voices.keys() | {name}) > _MAX_VOICES:
        raise SwaraError(f"The demo keeps {_MAX_VOICES} voices, under names of your own. Use one of those names again.")
    voice = draft.cloned(_within_limit(transcript), consent, progress)
    own.voices[name] = dataclasses.replace(voice, name=name, reference=None)
    tell(f"{name} is kept while this page is open.")
    return gr.update(choices=_choices(own, draft), value=name)


def _duration_s(clip: Path) -> float:
    """A browser's recording does not say how long it is."""
    return survey(clip)[0] or decode(clip, 8000, _MAX_CLIPS_S).duration_s


def _within_limit(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise SwaraError(f"The text has {len(text):,} characters, and the demo takes {MAX_TEXT_CHARS:,}.")
    return text


def _choices(own: Belongings, draft: Draft) -> list[tuple[str, str]]:
    built_in = ((f"{name} (starting voice)", name) for name in starting_styles())
    return [*[("My new clip", _NEW_CLIP)] * bool(draft.prepared), *((name, name) for name in own.voices), *built_in]
