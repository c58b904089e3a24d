"""Shows how close a clone is to its speaker, and the next step that would help most."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from html import escape
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.corpus.takes import recording_id
from engine.errors import SwaraError
from engine.evaluation.closeness import closeness_judge, next_step, score_voice, scored_reference
from engine.jobs.scheduling import in_foreground
from engine.models.registry import model_of
from engine.models.voice import Voice, fingerprint
from engine.runtime.model_thread import on_model_thread
from engine.runtime.progress import Progress, ignore_progress
from studio.widgets.events import SlowWork, Updates, Values, after_event, in_browser, on_event
from studio.widgets.markup import notes

_QUEUE = "closeness"
_shares: dict[tuple[str, str | None, str], float] = {}  # By the voice, its recording and the judge.


class ClosenessMeter:
    """Scores the chosen clone whenever it changes. A model that must have the device to itself waits for a press."""

    def __init__(self, elem_id: str, advises: bool = True) -> None:
        self._advises = advises
        self.meter = gr.HTML(padding=False, elem_id=elem_id, elem_classes="status")
        self.button = gr.Button("Score its closeness", size="md", visible=False)
        self.work = SlowWork(elem_id, [self.button])

    def connect(
        self,
        find: Callable[[Values], Voice | None],
        inputs: Sequence[Any],
        opening: Sequence[Any],
        changes: Sequence[Dependency],
    ) -> None:
        """Show the voice that `find` makes of the `inputs`, of which the first chooses it.

        It is shown afresh on the `opening` triggers, and after the events that may change it.
        """

        def show(values: Values) -> Updates:
            with suppress(SwaraError):  # Other widgets say what is wrong with the voice.
                if (voice := find(values)) and voice.reference:
                    return self._show(voice)
            return {self.meter: "", self.button: gr.update(visible=False)}

        def score(progress: Progress, values: Values) -> None:
            if voice := find(values):
                share_of(voice, progress)

        wiring: dict[str, Any] = {"inputs": set(inputs), "outputs": [self.meter, self.button]}
        in_browser([inputs[0].change], "() => ''", outputs=self.meter)
        on_event([inputs[0].change, *opening], show, keep_last=True, queue=_QUEUE, **wiring)
        scored = self.work.on([self.button.click], score, inputs=set(inputs), outputs=[])
        after_event([*changes, scored], show, queue=_QUEUE, **wiring)

    def _show(self, voice: Voice) -> Updates:
        is_known = (fingerprint(voice), recording_id(voice)) in {key[:2] for key in _shares}
        is_scored = is_known or model_of(voice.base).speaks_side_by_side
        score = why_not = ""
        try:
            score = meter(share_of(voice), "Closeness") if is_scored else ""
        except SwaraError as error:
            why_not = f"<details><summary>Its closeness cannot be scored.</summary>{notes([str(error)])}</details>"
        advice = f'<p class="note" role="status"><b>Next step.</b> {escape(next_step(voice))}</p>{why_not}'
        html = score + advice if self._advises else score
        return {self.meter: html, self.button: gr.update(visible=not is_scored)}


def share_of(voice: Voice, progress: Progress = ignore_progress) -> float:
    """Return a voice's score, which is worked out once."""
    scored_reference(voice)  # It refuses a voice before any download.
    judge = closeness_judge(progress)
    key = (fingerprint(voice), recording_id(voice), judge.name)
    if key not in _shares:
        with in_foreground():
            _shares[key] = on_model_thread(score_voice, voice, judge, progress).share
    return _shares[key]


def meter(share: float, label: str) -> str:
    """Return a bar from a stranger to the speaker, as HTML."""
    bar = f'<meter value="{share:.2f}" aria-label="{escape(label)}"></meter>'
    return (
        f'<div class="closeness"><p>{escape(label)}: <b>{share:.0%}</b></p>{bar}'
        "<small>A stranger</small><small>The speaker</small></div>"
    )
