"""A book's names and rare words, each of which can be heard and respelled."""

from collections.abc import Iterable
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.models.controls import Controls
from engine.runtime.progress import Progress
from engine.speech.books.names import find_names
from engine.speech.synthesis import plan_take
from engine.text import pronunciations
from engine.voices.library import load_voice
from studio.widgets.events import Updates, on_event, show_done
from studio.widgets.files import speech_file
from studio.widgets.players import emptied_and_hidden, player
from studio.widgets.work import SlowWork


class NamesPanel:
    def __init__(self) -> None:
        with gr.Accordion("Names and rare words", open=False) as self.accordion:
            with gr.Row():
                self.word = gr.Dropdown([], label="Word", info="The most frequent first.", elem_id="book-name")
                self.respelling = gr.Textbox("", label="Say it as", info="Such as shivawn, for Siobhan.", max_lines=1)
            with gr.Row():
                self.play = gr.Button("Hear it", size="md", min_width=100)
                self.save = gr.Button("Save this pronunciation", size="md", min_width=200)
            self.work = SlowWork("name", [self.play])
            self.audio = player("The word", "name-player", autoplay=True, visible=False)
        self.outputs: list[Any] = [self.accordion, self.word, self.respelling, self.audio]
        on_event([self.word.change], self._choose, inputs=[self.word], outputs=[self.respelling, self.audio])
        self.saved = on_event([self.save.click, self.respelling.submit], _save, inputs=[self.word, self.respelling])

    def connect(self, narrator: gr.Dropdown) -> None:
        """Have words spoken in the voice that a list holds."""
        self.work.on([self.play.click], _hear, inputs=[self.word, self.respelling, narrator], outputs=[self.audio])

    def show(self, texts: Iterable[str]) -> Updates:
        """List the names of a book's chapters."""
        names = find_names(texts)
        choices = [(f"{name.written} ({name.count:,})", name.written) for name in names]
        return {
            self.accordion: gr.update(label=f"Names and rare words ({len(names):,})", visible=bool(names)),
            self.word: gr.update(choices=choices, value=names[0].written if names else None),
        }

    def _choose(self, word: str | None) -> Updates:
        return {self.respelling: pronunciations.respelling_of(word or "") or "", self.audio: emptied_and_hidden()}


def _hear(progress: Progress, word: str, respelling: str, voice: str | None) -> Any:
    """Speak a word as the box respells it, whether or not that is saved."""
    take = plan_take(f"{respelling.strip() or word}.", load_voice(voice) if voice else None, None, Controls(), progress)
    return gr.update(value=speech_file("word", [take.samples(progress)]), visible=True)


def _save(word: str, respelling: str) -> None:
    if respelling.strip():
        pronunciations.set_pronunciation(word, respelling)
        show_done(f"{word} is now said as {respelling.strip()}, in every text.")
    elif pronunciations.respelling_of(word):
        pronunciations.delete_pronunciation(word)
        show_done(f"{word} is no longer respelled.")
    else:
        raise SwaraError(f"Type how {word} is to be said.")
