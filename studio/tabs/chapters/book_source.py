"""A book in the Books and dubs tab: its chapters to tick and edit, its cover, and its names."""

import dataclasses
import functools
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.labels import read_cover
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.models.controls import Controls
from engine.runtime.progress import Progress, ignore_progress, rough_duration
from engine.speech.books.audiobook import DIALOGUE, plan_book
from engine.speech.books.chapter import BookChapter
from engine.speech.books.names import find_names
from engine.speech.books.opening import Book, open_book, put_back
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from engine.speech.synthesis import plan_take
from engine.text import pronunciations
from engine.text.quoting import counted
from engine.voices.library import load_voice
from studio.tabs.chapters.sources import LeftOutPanel, Request
from studio.widgets.choices import kept_or_first, update_choices, values_of
from studio.widgets.events import SlowWork, Updates, Values, after_event, on_event, show_done
from studio.widgets.files import checked_upload, new_folder, speech_file
from studio.widgets.kept import EditedBoxes, Note, keep
from studio.widgets.markup import notes
from studio.widgets.players import emptied_and_hidden, player

_WORDS_PER_S = 2.6
_NO_BOOK = "Open an EPUB, DOCX, PDF, HTML, Markdown or text file."


class _NamesPanel:
    """A book's names and rare words, each of which can be heard and respelled."""

    def __init__(self) -> None:
        with gr.Accordion("Names and rare words", open=False) as self.accordion:
            with gr.Row():
                self.word = gr.Dropdown([], label="Word", info="The most frequent first.", elem_id="book-name")
                self.respelling = gr.Textbox("", label="Say it as", info="Such as shivawn, for Siobhan.", max_lines=1)
            self.play = gr.Button("Hear it", size="md", min_width=100)
            self.work = SlowWork("name", [self.play])
            self.audio = player("The word", "name-player", autoplay=True, visible=False)
        self.outputs: list[Any] = [self.accordion, self.word]

    def connect(self, narrator: gr.Dropdown) -> None:
        """Have words spoken in the voice that a list holds. A respelling is saved when its box is left."""
        self.edits = edits = EditedBoxes("respelling", [self.respelling])
        self.work.on([self.play.click], _hear, inputs=[self.word, self.respelling, narrator], outputs=[self.audio])
        leaving = [self.respelling.blur, self.respelling.submit]
        self.saved = on_event(leaving, self.save, inputs=edits.inputs, outputs=[edits.saved.box], keep_last=True)
        wiring: dict[str, Any] = {"inputs": {self.word, *edits.inputs}, "outputs": [edits.shown.box], "queue": "names"}
        on_event([self.accordion.expand, self.word.change], self._show_word, keep_last=True, **wiring)
        after_event([self.saved], self._show_word, **wiring)
        on_event([self.word.change], emptied_and_hidden, outputs=[self.audio])

    def show(self, texts: Iterable[str], chosen: str | None) -> Updates:
        """List the names of a book's chapters."""
        choices = [(f"{name.written} ({name.count:,})", name.written) for name in find_names(texts)]
        return {
            self.accordion: gr.update(label=f"Names and rare words ({len(choices):,})", visible=bool(choices)),
            self.word: update_choices(choices, kept_or_first(chosen, values_of(choices)), chosen),
        }

    def save(self, values: Values) -> Updates:
        """Put what has been typed for the word that is shown into the pronunciation list."""
        shown = self.edits.shown.read(values)
        if shown and shown[1] != self.edits.typed(values):
            _save_respelling(shown[0][0], values[self.respelling].strip())
        return self.edits.mark_saved(values)

    def _show_word(self, values: Values) -> Any:
        word = values[self.word] or ""
        return self.edits.show((word, 0, ""), [pronunciations.respelling_of(word) or ""], values) or gr.skip()


def _hear(progress: Progress, word: str, respelling: str, voice: str | None) -> Any:
    """Speak a word as the box respells it, whether or not that is saved."""
    take = plan_take(f"{respelling.strip() or word}.", load_voice(voice) if voice else None, None, Controls(), progress)
    return gr.update(value=speech_file("word", [take.samples(progress)]), label=word, visible=True)


def _save_respelling(word: str, respelling: str) -> None:
    if respelling == (pronunciations.respelling_of(word) or ""):
        return
    if respelling:
        pronunciations.set_pronunciation(word, respelling)
        show_done(f"{word} is now said as {respelling}, in every text.")
    else:
        pronunciations.delete_pronunciation(word)
        show_done(f"{word} is no longer respelled.")


class BookSource:
    """The page holds the path of the book's file, and the text of each chapter that has been edited."""

    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            self.empty = gr.HTML(notes([_NO_BOOK]), padding=False)
            with gr.Column(visible=False) as self.details:
                self._lay_out_book()
        self.changes = [self.has_dialogue.change, self.ticked.change, *self.left_out.changes]

    def connect(self, tab: gr.Tab) -> None:
        self._file = Note(str, "")
        self.edits = EditedBoxes("book-text", [self.text])
        fields = {
            name: getattr(self, name) for name in ("title", "author", "cover", "ticked", "choice", "has_dialogue")
        }
        keep("book", file=self._file, word=self.names.word, **fields, **self.left_out.kept)
        self.inputs: set[Any] = {self._file.box, *fields.values(), *self.edits.inputs, *self.left_out.inputs}
        self.inputs |= {self.names.word, *self.names.edits.inputs}
        self.outputs: list[Any] = [self._file.box, *fields.values(), *self.left_out.outputs]
        shown = [self.empty, self.details, self.ticked, self.choice, *self.names.outputs, *self.left_out.outputs]
        wiring: dict[str, Any] = {"inputs": self.inputs, "queue": "book", "keep_last": True}
        opening = [tab.select, self._file.box.change]
        on_event([*opening, self.text.blur], self._show, outputs=shown, **wiring)
        choosing = [*opening, self.choice.change, self.edits.shown.box.change]
        on_event(choosing, self._show_text, outputs=[self.edits.shown.box], **wiring)

    def _lay_out_book(self) -> None:
        with gr.Row():
            self.cover = gr.Image(
                label="Cover",
                type="filepath",
                image_mode=None,
                sources=["upload"],
                buttons=[],
                height=170,
                min_width=130,
            )
            with gr.Column(scale=2, min_width=170):
                self.title = gr.Textbox("", label="Book title", max_lines=1)
                self.author = gr.Textbox("", label="Author", max_lines=1)
        self.ticked = gr.CheckboxGroup([], label="Chapters to read", show_select_all=True, elem_id="book-chapters")
        with gr.Accordion("Read or edit a chapter", open=False), gr.Group():
            self.choice = gr.Dropdown([], label="Chapter to edit", filterable=False)
            self.text = gr.Textbox("", label="Its text", lines=8, max_lines=14, elem_id="book-text")
        self.left_out = LeftOutPanel("book")
        self.names = _NamesPanel()
        self.has_dialogue = gr.Checkbox(label="Give quoted speech a voice of its own", container=False)

    def open(self, path: Path, progress: Progress) -> Updates:
        book = read_book(path, progress)
        cover = None
        if book.cover:
            cover = new_folder() / "cover.jpg"
            cover.write_bytes(book.cover)
        included = [place for place, chapter in enumerate(book.chapters) if chapter.included]
        updates = self._file.write(str(path)) | self.left_out.show(book.left_out)
        return updates | {
            self.title: book.title,
            self.author: book.author,
            self.cover: str(cover) if cover else None,
            self.ticked: gr.update(choices=_sized_titles(book), value=included),
            self.choice: gr.update(choices=_titles(book), value=0),
        }

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        speakers = [NARRATOR, DIALOGUE] if values[self.has_dialogue] else [NARRATOR]
        if not self._file.read(values):
            return speakers, []
        book = self._as_chosen(values)
        ticked = [chapter for chapter in book.chapters if chapter.included]
        num_words = sum(chapter.num_words for chapter in ticked)
        length = f"{counted(len(ticked), 'chapter')} and {counted(num_words, 'word')}"
        return speakers, [*book.warnings, f"{length}: {rough_duration(num_words / _WORDS_PER_S)} of speech."]

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        self.names.save(values)  # The press may have come straight from that box.
        book = self._as_chosen(values)
        cover = read_cover(checked_upload(values[self.cover])) if values[self.cover] else None
        book = Book(values[self.title].strip() or book.title, values[self.author].strip(), book.chapters, cover)
        planned = plan_book(book, request.cast[NARRATOR], request.cast.get(DIALOGUE), request.options, progress)
        return store_chapter(request.name, planned, cover)

    def _as_opened(self, values: Values) -> Book:
        if not self._file.read(values):
            raise SwaraError(f"There is no book yet. {_NO_BOOK}")
        if values[self.cover]:
            with suppress(SwaraError):
                checked_upload(values[self.cover])
        return read_book(checked_upload(self._file.read(values)))

    def _as_edited(self, values: Values) -> Book:
        book = self._as_opened(values)
        chapters = list(book.chapters)
        for (file, place, _), (text,) in self.edits.edited(values).items():
            if file == self._file.read(values):
                chapters[place] = chapters[place].edited(text)
        return dataclasses.replace(book, chapters=tuple(chapters))

    def _as_chosen(self, values: Values) -> Book:
        """Return the book as it is to be read: edited, with what is put back, and with its ticks."""
        book = self._as_edited(values)
        book = put_back(book, self.left_out.chosen(book.left_out, values))
        ticked = set(values[self.ticked])
        chapters = (dataclasses.replace(x, included=place in ticked) for place, x in enumerate(book.chapters))
        return dataclasses.replace(book, chapters=tuple(chapters))

    def _show(self, values: Values) -> Updates:
        """Show the book's chapters, its names and what is left out."""
        try:
            book = self._as_edited(values)
        except SwaraError:  # There is none, or the form's notes say what is wrong.
            return {self.empty: gr.update(visible=True), self.details: gr.update(visible=False)}
        names = self.names.show((x.text for x in book.chapters if x.included), values[self.names.word])
        updates = names | self.left_out.show(book.left_out, values)
        return updates | {
            self.empty: gr.update(visible=False),
            self.details: gr.update(visible=True),
            self.ticked: gr.update(choices=_sized_titles(book)),
            self.choice: gr.update(choices=_titles(book)),
        }

    def _show_text(self, values: Values) -> Any:
        with suppress(SwaraError, IndexError):
            place = values[self.choice] or 0
            text = self._as_opened(values).chapters[place].text
            return self.edits.show((self._file.read(values), place, ""), [text], values) or gr.skip()
        return gr.skip()


def read_book(upload: Path, progress: Progress = ignore_progress) -> Book:
    """Open an uploaded book. The last few are cached, since an upload never changes."""
    cached = _cache_of(upload)
    if not cached:
        cached.append(open_book(upload, progress))
    return cached[0]


@functools.lru_cache(maxsize=3)
def _cache_of(upload: Path) -> list[Book]:
    return []


def _titles(book: Book) -> list[tuple[str, int]]:
    return [(f"{place + 1}. {chapter.title}", place) for place, chapter in enumerate(book.chapters)]


def _sized_titles(book: Book) -> list[tuple[str, int]]:
    return [(f"{title} ({_describe_chapter(book.chapters[place])})", place) for title, place in _titles(book)]


def _describe_chapter(chapter: BookChapter) -> str:
    return ", ".join(filter(None, [counted(chapter.num_words, "word"), chapter.reason]))
