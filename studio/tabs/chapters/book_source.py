"""A book in the Chapters tab: its chapters to tick and edit, its cover, and its names."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import gradio as gr

from engine.audio.io.labels import read_cover
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.models.controls import Controls
from engine.runtime.progress import Progress, rough_duration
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
from studio.widgets.events import SlowWork, Updates, Values, on_event, show_done
from studio.widgets.files import new_folder, speech_file
from studio.widgets.markup import notes
from studio.widgets.players import emptied_and_hidden, player
from studio.widgets.safety.edits import browser_note

_WORDS_PER_S = 2.6
_NO_BOOK = "Open an EPUB, DOCX, PDF, HTML, Markdown or text file."


class _NamesPanel:
    """A book's names and rare words, each of which can be heard and respelled."""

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
        self.saved = on_event(
            [self.save.click, self.respelling.submit], _save_respelling, inputs=[self.word, self.respelling]
        )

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


def _save_respelling(word: str, respelling: str) -> None:
    if respelling.strip():
        pronunciations.set_pronunciation(word, respelling)
        show_done(f"{word} is now said as {respelling.strip()}, in every text.")
    elif pronunciations.respelling_of(word):
        pronunciations.delete_pronunciation(word)
        show_done(f"{word} is no longer respelled.")
    else:
        raise SwaraError(f"Type how {word} is to be said.")


class BookSource:
    """The box holds one chapter's text. It goes back into the book whenever the book is used."""

    def __init__(self) -> None:
        self.book = gr.State(None)
        self.edited = browser_note()  # The place of the chapter whose text is in the box.
        with gr.Column(visible=False) as self.column:
            self.empty = gr.HTML(notes([_NO_BOOK]), padding=False)
            with gr.Column(visible=False) as self.details:
                self._lay_out_book()
        self.inputs: set[Any] = {self.book, self.edited, self.title, self.author, self.cover, self.ticked, self.text}
        self.inputs |= {self.has_dialogue, *self.left_out.inputs}
        self.outputs: list[Any] = [*self.inputs, self.empty, self.details, self.choice, *self.names.outputs]
        self.outputs += [self.left_out.frame, self.left_out.listing]
        self.changes = [self.has_dialogue.change, self.ticked.change, *self.left_out.changes]
        on_event(
            [self.choice.change],
            self._edit,
            inputs={self.choice, *self.inputs},
            outputs=[self.book, self.edited, self.text],
            queue="book",
            keep_last=True,
        )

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
        return self.show(open_book(path, progress))

    def show(self, book: Book) -> Updates:
        """Show a book that has been opened."""
        cover = None
        if book.cover:
            cover = new_folder() / "cover.jpg"
            cover.write_bytes(book.cover)
        titles = [(f"{place + 1}. {chapter.title}", place) for place, chapter in enumerate(book.chapters)]
        sized = [(f"{title} ({_describe_chapter(book.chapters[place])})", place) for title, place in titles]
        included = [place for place, chapter in enumerate(book.chapters) if chapter.included]
        panels = self.names.show(book.chapters[place].text for place in included) | self.left_out.show(book.left_out)
        return panels | {
            self.book: book,
            self.edited: "0",
            self.empty: gr.update(visible=False),
            self.details: gr.update(visible=True),
            self.title: book.title,
            self.author: book.author,
            self.cover: str(cover) if cover else None,
            self.ticked: gr.update(choices=sized, value=included),
            self.choice: gr.update(choices=titles, value=0),
            self.text: book.chapters[0].text,
        }

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        speakers = [NARRATOR, DIALOGUE] if values[self.has_dialogue] else [NARRATOR]
        book: Book | None = values[self.book]
        if book is None:
            return speakers, []
        book = put_back(book, self.left_out.chosen(book.left_out, values))
        ticked = [chapter for place, chapter in enumerate(book.chapters) if place in values[self.ticked]]
        num_words = sum(chapter.num_words for chapter in ticked)
        length = f"{counted(len(ticked), 'chapter')} and {counted(num_words, 'word')}"
        return speakers, [*book.warnings, f"{length}: {rough_duration(num_words / _WORDS_PER_S)} of speech."]

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        book = self._with_edit(values)
        book = put_back(book, self.left_out.chosen(book.left_out, values))
        ticked = set(values[self.ticked])
        chapters = tuple(dataclasses.replace(x, included=place in ticked) for place, x in enumerate(book.chapters))
        cover = read_cover(Path(values[self.cover])) if values[self.cover] else None
        book = Book(values[self.title].strip() or book.title, values[self.author].strip(), chapters, cover)
        planned = plan_book(book, request.cast[NARRATOR], request.cast.get(DIALOGUE), request.options, progress)
        return store_chapter(request.name, planned, cover)

    def _edit(self, values: Values) -> Updates:
        """Put another chapter's text in the box."""
        book = self._with_edit(values)
        place = values[self.choice]
        if str(place) == values[self.edited]:  # Opening the book chose it.
            return {self.book: book}
        return {self.book: book, self.edited: str(place), self.text: book.chapters[place].text}

    def _with_edit(self, values: Values) -> Book:
        book: Book | None = values[self.book]
        if book is None:
            raise SwaraError(f"There is no book yet. {_NO_BOOK}")
        chapters = list(book.chapters)
        place = int(values[self.edited])
        chapters[place] = chapters[place].edited(values[self.text])
        return dataclasses.replace(book, chapters=tuple(chapters))


def _describe_chapter(chapter: BookChapter) -> str:
    return ", ".join(filter(None, [counted(chapter.num_words, "word"), chapter.reason]))
