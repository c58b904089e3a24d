"""Shows a voice being refined, and then offers the choice between it as it is and as it was refined."""

import functools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import SwaraError
from engine.jobs import refinements
from engine.jobs.refinements import Refinement
from engine.jobs.voice_jobs import resume_refining
from engine.models.voice import Voice, read_voice
from engine.storage.integrity import is_whole
from studio.widgets.closeness import meter, share_of
from studio.widgets.events import Updates, Values, after_event, on_event, show_done
from studio.widgets.files import offered_copy
from studio.widgets.job_panel import describe_job
from studio.widgets.kept import Note
from studio.widgets.markup import notes
from studio.widgets.players import labelled_players, reference_file

_QUEUE = "refining"  # So that a tick of the timer never shows what a button has just changed.


@dataclass(frozen=True)
class _Shown:
    """The refinement that the panel shows, and that its buttons act on."""

    key: str
    is_ready: bool


class RefiningPanel:
    """Shows the refinement of the chosen voice. With `shows_any`, it shows another's if that voice has none."""

    def __init__(self, elem_id: str, shows_any: bool) -> None:
        self._shows_any = shows_any
        self.shown: Note[_Shown | None] = Note(_Shown | None, None)
        self.timer = gr.Timer(1.0, active=False)
        with gr.Column(visible=False, elem_id=elem_id, elem_classes="card") as self.box:
            self.status = gr.HTML(padding=False)
            self.players = gr.HTML(padding=False, visible=False)
            with gr.Row():
                self.stop = _button("Stop")
                self.resume = _button("Resume", "primary")
                self.discard = _button("Discard")
                self.keep_refined = _button("Keep refined", "primary")
                self.keep_before = _button("Keep as it was")
                self.keep_both = _button("Keep both")
        self.others = gr.HTML(padding=False, elem_id=f"{elem_id}-others", elem_classes="status")
        self._choosing = [self.keep_refined, self.keep_before, self.keep_both]
        buttons = [self.stop, self.resume, self.discard, *self._choosing]
        self.outputs = [self.shown.box, self.timer, self.box, self.status, self.players, self.others, *buttons]

    def connect(self, voice: Any, opening: Sequence[Any], *started: Dependency) -> list[Dependency]:
        """Follow the widget that chooses the `voice`, and return the events that end a refinement.

        The panel is also shown afresh on the `opening` triggers, and once an event of `started` has begun a refinement.
        """

        def show(values: Values) -> Updates:
            return self._show(values[voice], self.shown.read(values))

        wiring: dict[str, Any] = {"inputs": {voice, self.shown.box}, "outputs": self.outputs, "queue": _QUEUE}
        on_event([voice.change, *opening], show, keep_last=True, **wiring)
        on_event([self.timer.tick], show, **wiring)
        after_event(started, show, **wiring)

        def on_click(button: gr.Button, action: Callable[[str], None]) -> Dependency:
            acted = on_event([button.click], functools.partial(self._act, action), inputs={self.shown.box})
            after_event([acted], show, **wiring)
            return acted

        on_click(self.stop, lambda key: refinements.job_of(key).stop())
        on_click(self.resume, resume_refining)
        return [
            on_click(self.discard, refinements.discard),
            on_click(self.keep_refined, _keep_refined),
            on_click(self.keep_before, _keep_before),
            on_click(self.keep_both, _keep_both),
        ]

    def _act(self, action: Callable[[str], None], values: Values) -> None:
        """Do something to the refinement that is shown, unless another page has ended it."""
        shown = self.shown.read(values)
        if shown and any(found.key == shown.key for found in refinements.list_refinements()):
            action(shown.key)

    def _show(self, name: str | None, shown: _Shown | None) -> Updates:
        listed = refinements.list_refinements()
        current = self._pick(listed, name, shown)
        updates: Updates = {
            self.timer: gr.update(active=any(found.state.is_active for found in listed)),
            self.box: gr.update(visible=current is not None),
            self.others: notes(_describe_other(found) for found in listed if found is not current),
        }
        if current is None:
            return updates | self.shown.write(None) | {self.players: gr.update(value="", visible=False)}
        now_shown = _Shown(current.key, current.is_ready)
        if now_shown != shown:  # Players that are sent again would stop playing.
            players = _players(current) if current.is_ready else ""
            updates[self.players] = gr.update(value=players, visible=current.is_ready)
        is_halted = not current.is_ready and not current.state.is_active
        updates |= {button: gr.update(visible=current.is_ready) for button in self._choosing}
        updates |= self.shown.write(now_shown)
        return updates | {
            self.status: _describe(current),
            self.stop: gr.update(visible=current.state.is_active),
            self.resume: gr.update(visible=is_halted),
            self.discard: gr.update(visible=is_halted),
        }

    def _pick(self, listed: list[Refinement], name: str | None, shown: _Shown | None) -> Refinement | None:
        """Return the chosen voice's refinement, or else the one that is shown, or else the one that matters most."""
        own = next((found for found in listed if found.name == name), None)
        if own or not self._shows_any:
            return own
        shown_key = shown.key if shown else None
        return min(listed, key=lambda x: (x.key != shown_key, not x.is_ready, not x.state.is_active), default=None)


def _button(label: str, variant: Any = "secondary") -> gr.Button:
    return gr.Button(label, variant=variant, size="md", min_width=100)


def _describe(refinement: Refinement) -> str:
    name = escape(refinement.name)
    if refinement.is_ready:
        return f'<h3>{name} is refined</h3><p role="status">Listen, and choose which to keep under that name.</p>'
    on_what = " on its takes" if refinements.is_on_takes(refinement.key) else ""
    return f"<h3>Refining {name}{on_what}</h3>{describe_job(refinement.state)}"


def _describe_other(refinement: Refinement) -> str:
    name = refinement.name
    sentences = {
        "queued": f"{name} is waiting to be refined.",
        "running": f"{name} is being refined.",
        "finished": f"{name} is refined. Choose that voice to listen.",
        "stopped": f"Refining {name} is stopped. Choose that voice to resume.",
        "failed": f"Refining {name} failed. Choose that voice to see why.",
    }
    return sentences[refinement.state.status]


def _players(refinement: Refinement) -> str:
    """Return the players of the recording, and of the same sentence before and after refining."""
    folder = refinement.job.folder
    try:
        for name in (refinements.BEFORE_AUDIO, refinements.REFINED_AUDIO):
            if not is_whole(folder / name):
                raise SwaraError(f"{name} is damaged")
        voice = refinements.voice_of(refinement.key)
        files = {
            "Recording": reference_file(voice.reference if voice else None),
            "Before refining": offered_copy(folder / refinements.BEFORE_AUDIO),
            "Refined": offered_copy(folder / refinements.REFINED_AUDIO),
        }
    except (OSError, SwaraError) as error:
        return notes([f"The previews cannot be played: {error}. Keep both, to hear each speak."], "problem")
    return labelled_players(files) + _meters(voice, folder / refinements.REFINED_VOICE)


def _meters(voice: Voice | None, refined_file: Path) -> str:
    """Return how close the voice is before and after refining, as HTML, or nothing if it cannot be scored."""
    with suppress(SwaraError):
        if voice:
            return meter(share_of(voice), "Before refining") + meter(share_of(read_voice(refined_file)), "Refined")
    return ""


def _keep_refined(key: str) -> None:
    show_done(f"{refinements.keep_refined(key)} is now the refined voice.")


def _keep_before(key: str) -> None:
    refinements.discard(key)
    show_done("The voice stays as it was.")


def _keep_both(key: str) -> None:
    show_done(f"The refined voice is saved as {refinements.keep_refined(key, beside=True)}.")
