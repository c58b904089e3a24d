"""Plans the reading of a book's chosen chapters."""

import dataclasses
from collections.abc import Iterator

from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.books.dialogue import split_dialogue
from engine.speech.books.opening import Book
from engine.speech.chapters.planning import TURN_S, Planned, Planner, ReadingOptions, with_named_takes
from engine.speech.chapters.scripts import NARRATOR
from engine.storage.workspace import tidy_name

DIALOGUE = "Dialogue"  # Who speaks what is in quotation marks.
_RUN_ON_S = 0.02  # With the silence at the ends of two takes, this is a comma's pause.
_AFTER_CHAPTER_S = 1.5
_MAX_PIECE_CHARS = 50_000  # Of a chapter that is planned between two reports of progress.


def plan_book(
    book: Book, voice: Voice | None, dialogue_voice: Voice | None, options: ReadingOptions, progress: Progress
) -> Planned:
    """Plan a section for each chapter that is included. With a `dialogue_voice`, that says what is quoted."""
    included = {number: chapter for number, chapter in enumerate(book.chapters, start=1) if chapter.included}
    if not included:
        raise SwaraError("No chapter is chosen. Choose at least one to read.")
    planner = Planner({NARRATOR: voice, DIALOGUE: dialogue_voice}, options, progress)
    planner.warnings += book.warnings
    names = file_names(book)
    for index, (number, chapter) in enumerate(included.items()):
        num_before = len(planner.lines)
        for text, speaker, gap_s in _turns(chapter.text, dialogue_voice is not None):
            progress(index / len(included), f"Preparing chapter {number}")
            planner.add_if_speakable(text, speaker, gap_s, f"Chapter {number}")
        if len(planner.lines) > num_before:
            planner.lines[-1] = dataclasses.replace(planner.lines[-1], pause_s=_AFTER_CHAPTER_S)
        planner.end_section(chapter.title, file_name=names[number - 1])
    if not planner.lines:
        raise SwaraError("There is nothing to speak: the chosen chapters have no words that Swara can read.")
    plan, voices = planner.finish(kind="book", title=book.title, author=book.author)
    return with_named_takes(plan, voices), voices


def file_names(book: Book) -> list[str]:
    """Return the name of each chapter's own file, without an ending. They sort in reading order."""
    num_digits = max(2, len(str(len(book.chapters))))
    return [f"{n:0{num_digits}} {tidy_name(x.title, 'Chapter')}" for n, x in enumerate(book.chapters, start=1)]


def _turns(text: str, has_dialogue: bool) -> Iterator[tuple[str, str, float | None]]:
    """Yield the parts of a chapter, each with its speaker, and the gap after it where that is not a paragraph's."""
    for piece in _pieces(text):
        if not has_dialogue:
            yield piece, NARRATOR, None
            continue
        for passage in split_dialogue(piece):
            gap_s = None if passage.ends_paragraph else _RUN_ON_S if passage.runs_on else TURN_S
            yield passage.text, DIALOGUE if passage.is_quoted else NARRATOR, gap_s


def _pieces(text: str) -> Iterator[str]:
    """Cut a long text between paragraphs, or between lines or sentences where it has none."""
    while len(text) > _MAX_PIECE_CHARS:
        start = text[:_MAX_PIECE_CHARS]
        cuts = (start.rfind(ending) + len(ending) for ending in ("\n\n", ".\n", ". ", "। ", " "))
        cut = next((cut for cut in cuts if cut > _MAX_PIECE_CHARS // 10), _MAX_PIECE_CHARS)
        yield text[:cut]
        text = text[cut:]
    if text.strip():
        yield text
