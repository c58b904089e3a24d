"""The part of the Chapters tab where one sentence is heard, and retaken or acted."""

from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.speech import acting
from engine.speech.chapters import narration
from engine.speech.chapters.corrections import wording_of
from engine.speech.chapters.store import Chapter
from studio.widgets.events import Updates, Values
from studio.widgets.files import speech_file
from studio.widgets.players import player, recorder
from studio.widgets.safety.edits import EditedBoxes
from studio.widgets.work import SlowWork

_MAX_LABEL_CHARS = 80


class SentencePanel:
    """A book's sentences are listed a chapter at a time. The tab connects the widgets."""

    def __init__(self) -> None:
        self.part = gr.Dropdown([], label="Part of the book", visible=False, filterable=False)
        self.sentence = gr.Dropdown([], label="Sentence", info="Type to search.", elem_id="sentence")
        self.take = player("This sentence", "sentence-player")
        about = "Respell a word here if it is said wrongly. The subtitle stays as it was written."
        self.wording = gr.Textbox("", label="What is said", info=about, lines=2, elem_id="wording")
        self.retake = gr.Button("Retake this sentence")
        self.read = gr.Button("Retake it without my performance", size="md", visible=False)
        with gr.Accordion("Act this sentence yourself", open=False):
            self.clip = recorder("Your performance", "retake-performance")
            self.act = gr.Button("Retake it as I acted it")
        self.work = SlowWork("retake", [self.retake, self.read, self.act])
        self.edits = EditedBoxes([self.wording])
        self.inputs: set[Any] = {self.part, self.sentence, *self.edits.inputs}
        self.outputs = [self.part, self.sentence, self.take, self.read, self.clip, *self.edits.outputs]

    def show(self, chapter: Chapter, number: int | None, values: Values) -> Updates:
        """List the sentences, with one chosen. With no `number`, that is the first that is in doubt."""
        plan = chapter.plan
        doubts = chapter.doubts()
        if number is None or not 0 <= number < len(plan.lines):
            number = next(iter(doubts), 0)
        parts = plan.sections if plan.kind == "book" else ()
        part = next((section for section in parts if number in section.numbers), None)
        listed = part.numbers if part else range(len(plan.lines))
        choices = [(_sentence_label(chapter, index, index in doubts), index) for index in listed]
        titles = [(section.title, section.first) for section in parts]
        return self.show_sentence(chapter, number, values) | {
            self.part: gr.update(choices=titles, value=part.first if part else None, visible=len(parts) > 1),
            self.sentence: gr.update(choices=choices, value=number),
        }

    def show_sentence(self, chapter: Chapter, number: int, values: Values) -> Updates:
        samples, notes = chapter.take(number)
        key = (chapter.folder.name, number)
        updates: Updates = {} if self.edits.shown_key(values) == key else {self.clip: None}
        updates[self.take] = speech_file(f"sentence-{number + 1}", [samples])
        updates[self.read] = gr.update(visible=notes.is_acted)
        return updates | self.edits.show(key, [wording_of(chapter, number)], values)

    def speak_again(self, chapter: Chapter, values: Values, progress: Progress, as_read: bool = False) -> None:
        narration.retake(chapter, values[self.sentence], values[self.wording], progress, as_read=as_read)
        self.edits.mark_saved(values)

    def speak_as_acted(self, chapter: Chapter, values: Values, progress: Progress) -> None:
        """Retake the sentence as the user performed it."""
        if not values[self.clip]:
            raise SwaraError("There is no recording yet. Act the sentence, or upload it.")
        performance = acting.read_performance(Path(values[self.clip]))
        narration.retake(chapter, values[self.sentence], values[self.wording], progress, performance)
        self.edits.mark_saved(values)


def _sentence_label(chapter: Chapter, number: int, is_in_doubt: bool) -> str:
    line = chapter.plan.lines[number]
    parts = [f"{number + 1}."]
    if is_in_doubt:
        parts.append("(check)")
    if line.speaker:
        parts.append(f"{line.speaker}:")
    parts.append(" ".join(line.chunk.written.split())[:_MAX_LABEL_CHARS])
    return " ".join(parts)
