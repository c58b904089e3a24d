"""The part of the Books and dubs tab where one sentence is heard, retaken, acted, or put back to an earlier take."""

import functools
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.events import Dependency

from engine.errors import SwaraError
from engine.jobs.chapter_jobs import check_idle
from engine.runtime.progress import Progress
from engine.speech.chapters import acting, history, narration
from engine.speech.chapters.corrections import wording_of
from engine.speech.chapters.store import Chapter, chapter_folder, read_chapter
from engine.storage.integrity import value_checksum
from studio.widgets.choices import kept_or_first, update_choices, values_of
from studio.widgets.events import SlowWork, Updates, Values, in_browser, on_event
from studio.widgets.files import speech_file
from studio.widgets.kept import EditedBoxes, Key, Note
from studio.widgets.players import labelled_players, player, recorder

_MAX_LABEL_CHARS = 80


class SentencePanel:
    """A book's sentences are listed a chapter at a time. An act is on the sentence whose words are in the box."""

    def __init__(self) -> None:
        self.part = gr.Dropdown([], label="Chapter", visible=False, filterable=False)
        self.sentence = gr.Dropdown([], label="Sentence", info="Type to search.", elem_id="sentence")
        self.take = player("This sentence", "sentence-player")
        about = "Respell a word here if it is said wrongly. The subtitle stays as it was written."
        self.wording = gr.Textbox("", label="What is said", info=about, lines=2, elem_id="wording")
        self.retake = gr.Button("Retake this sentence")
        self.read = gr.Button("Retake it without my performance", size="md", visible=False)
        with gr.Column(visible=False, elem_id="earlier-takes", elem_classes="card") as self.history:
            self.earlier = gr.Dropdown([], label="Earlier takes", filterable=False)
            self.earlier_take = gr.HTML(padding=False)
            self.go_back = gr.Button("Go back to this take", size="md")
        with gr.Accordion("Act this sentence yourself", open=False):
            self.clip = recorder("Your performance", "retake-performance")
            self.act = gr.Button("Retake it as I acted it")
        self.work = SlowWork("retake", [self.retake, self.read, self.act, self.go_back])

    def add_notes(self) -> None:
        """Add what the panel remembers. It must lie where the page is never hidden."""
        self.edits = EditedBoxes("wording", [self.wording])
        self._played = Note(str, "")  # Stands for the take in the player, which is left playing while that stays.
        self.inputs: set[Any] = {self.part, self.sentence, self.earlier, self._played.box, *self.edits.inputs}
        earlier = [self.history, self.earlier, self.earlier_take]
        self.outputs = [
            self.part,
            self.sentence,
            self.take,
            self.read,
            *earlier,
            self._played.box,
            self.edits.shown.box,
        ]

    def connect(self, reading: gr.Dropdown) -> list[Dependency]:
        """Connect the acts, and return them. The tab shows the chosen sentence afterwards."""
        in_browser([reading.change, self.sentence.change], "() => null", outputs=self.clip)
        saved = [self.edits.saved.box]
        inputs = self.edits.inputs
        as_read = functools.partial(self._retake, as_read=True)
        return [
            self.work.on([self.retake.click], self._retake, inputs=inputs, outputs=saved),
            self.work.on([self.read.click], as_read, inputs=inputs, outputs=saved),
            self.work.on([self.act.click], self._retake, inputs={self.clip, *inputs}, outputs=saved),
            on_event([self.go_back.click], self._go_back, inputs={self.earlier, *inputs}),
        ]

    def show_list(self, chapter: Chapter, marks: dict[int, str], number: int, values: Values) -> Updates:
        """List the sentences round the one that is to be chosen, and show that."""
        plan = chapter.plan
        parts = plan.sections if plan.kind == "book" else ()
        part = next((section for section in parts if number in section.numbers), None)
        listed = part.numbers if part else range(len(plan.lines))
        choices = [(_label(chapter, index, marks.get(index)), index) for index in listed]
        titles = [(section.title, section.first) for section in parts]
        return self.show(chapter, number, values) | {
            self.part: update_choices(titles, part.first if part else None, values[self.part], visible=len(parts) > 1),
            self.sentence: update_choices(choices, number, values[self.sentence]),
        }

    def chosen_number(self, chapter: Chapter, marked: Collection[int], is_listed: bool, values: Values) -> int:
        """Return the sentence that the list holds, if it `is_listed` for this reading, or else one to start at."""
        key = self.edits.shown_key(values)
        number = values[self.sentence] if is_listed else key[1] if key and key[0] == chapter.folder.name else None
        return number or 0 if number in range(len(chapter.plan.lines)) else min(marked, default=0)

    def show(self, chapter: Chapter, number: int, values: Values) -> Updates:
        samples, notes = chapter.take(number)
        updates = self.edits.show(_key_of(chapter, number), [wording_of(chapter, number)], values)
        updates[self.read] = gr.update(visible=notes.is_acted)
        played = value_checksum([chapter.folder.name, number, notes], 16)
        if played != self._played.read(values):
            updates |= self._played.write(played) | {self.take: speech_file(f"sentence-{number + 1}", [samples])}
        return updates | self._show_earlier(history.earlier_takes(chapter, number), values[self.earlier])

    def _show_earlier(self, takes: list[history.EarlierTake], chosen: str | None) -> Updates:
        choices = [(_earlier_label(take), take.key) for take in takes]
        key = kept_or_first(chosen, values_of(choices))
        file = None
        with suppress(SwaraError):  # Going back to a damaged take says so.
            file = next((speech_file("earlier", [take.read()[0]]) for take in takes if take.key == key), None)
        return {
            self.history: gr.update(visible=bool(takes)),
            self.earlier: update_choices(choices, key, chosen),
            self.earlier_take: labelled_players({"Earlier take": file}),
        }

    def _target(self, values: Values) -> tuple[Chapter, int]:
        """Return the sentence whose words are in the box, unless its reading is busy or has been replaced."""
        key = self.edits.shown_key(values)
        name, number, _ = key or (None, 0, "")
        check_idle(name)
        chapter = read_chapter(chapter_folder(name))
        if number >= len(chapter.plan.lines) or key != _key_of(chapter, number):
            raise SwaraError(f"{name} has changed since this sentence was shown. Choose the sentence again.")
        return chapter, number

    def _retake(self, progress: Progress, values: Values, as_read: bool = False) -> Updates:
        """Retake the sentence. It follows the user's performance if that is among the `values`."""
        chapter, number = self._target(values)
        performance = None
        if self.clip in values:
            if not values[self.clip]:
                raise SwaraError("There is no recording yet. Act the sentence, or upload it.")
            performance = acting.read_performance(Path(values[self.clip]))
        narration.retake(chapter, number, values[self.wording], progress, performance, as_read)
        return self.edits.mark_saved(values)

    def _go_back(self, values: Values) -> None:
        history.go_back(*self._target(values), values[self.earlier])


def _key_of(chapter: Chapter, number: int) -> Key:
    return chapter.folder.name, number, value_checksum(chapter.plan.lines[number].chunk.written, 8)


def _label(chapter: Chapter, number: int, mark: str | None) -> str:
    line = chapter.plan.lines[number]
    speaker = f" {line.speaker}:" if line.speaker else ""
    text = " ".join(line.chunk.written.split())[:_MAX_LABEL_CHARS]
    return f"{number + 1}.{f' ({mark})' if mark else ''}{speaker} {text}"


def _earlier_label(take: history.EarlierTake) -> str:
    until = time.strftime("%d %b %H:%M:%S", time.localtime(take.replaced_at))
    return f"Until {until}: {take.line.chunk.spoken[:_MAX_LABEL_CHARS]}"
