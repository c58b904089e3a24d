"""What will be said of a text, a book or subtitles, and the pronunciation list that corrects it. No model loads."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.api.calls import AnyPath, ShowProgress, as_list, entry_point, reporter, warn
from engine.runtime.progress import Progress
from engine.text import pronunciations
from engine.text.languages.registry import get_language, language_of_words
from engine.text.left_out import LeftOut
from engine.text.prepare import Chunk, prepare_text

if TYPE_CHECKING:
    from engine.speech.books.opening import Book
    from engine.speech.dubbing.cues import Slot

_PUNCTUATION = ';:,.!?—…()“”"।॥'


@dataclass(frozen=True)
class SpokenWord:
    text: str
    phonemes: str
    language: str


class TextChunk:
    """A sentence, or part of a long one, as it is `written` and as it will be `spoken`."""

    def __init__(self, chunk: Chunk) -> None:
        self._chunk = chunk
        self.written = chunk.written
        self.spoken = chunk.spoken

    @property
    def words(self) -> list[SpokenWord]:
        """Each spoken word with its phonemes from G2P, without the punctuation beside it."""
        from engine.text.g2p import phonemize

        chunk = self._chunk
        words = []
        for word in phonemize(
            chunk.spoken, get_language(chunk.language).english_accent, chunk.language, chunk.directions
        ):
            language = language_of_words(word.text) or chunk.language
            words.append(SpokenWord(word.text.strip(_PUNCTUATION), word.phonemes.strip(_PUNCTUATION), language))
        return words

    def __repr__(self) -> str:
        return f"<TextChunk {self.spoken!r}>"


@dataclass(frozen=True)
class Cue:
    """What one speaker says in a subtitle."""

    start_s: float
    end_s: float
    speaker: str
    text: str
    left_out: Sequence[LeftOut]


@entry_point
def preview_text(text: str, language: str | None = None) -> list[TextChunk]:
    """Return how a text will be split and normalised for speaking."""
    prepared = prepare_text(text, language, pronunciations.load_pronunciations())
    warn(prepared.warnings)
    return list(map(TextChunk, prepared.chunks))


@entry_point
def open_book(
    file: AnyPath, *, chapters: str | None = None, put_back: str | Sequence[str] = (), progress: ShowProgress = True
) -> "Book":
    """Return a book as `read_book` would read it: its `title`, `author` and `chapters`, and what is `left_out`.

    A chapter has `title`, `text`, `num_words`, `left_out`, and whether it is `included`, or else the `reason`.
    """
    book = chosen_book(Path(file), chapters, put_back, reporter(progress))
    warn(book.warnings)
    return book


@entry_point
def list_book_names(
    file: AnyPath, *, chapters: str | None = None, put_back: str | Sequence[str] = (), progress: ShowProgress = True
) -> list[dict[str, Any]]:
    """Return a book's names and rare words, the most frequent first, each as `written`, `count` and `phonemes`."""
    from engine.speech.books.names import find_names, how_said

    book = open_book(file, chapters=chapters, put_back=put_back, progress=progress)
    names = find_names(chapter.text for chapter in book.chapters if chapter.included)
    return [{"written": name.written, "count": name.count, "phonemes": how_said(name.written)} for name in names]


@entry_point
def open_subtitles(file: AnyPath, *, put_back: str | Sequence[str] = ()) -> list[Cue]:
    """Return who says what in a `.srt` or `.vtt` file, as `dub` would speak it, and what is left out."""
    slots = subtitle_slots(Path(file), put_back)
    return [Cue(slot.start_s, slot.end_s, x.speaker, x.text, x.left_out) for slot in slots for x in slot.turns]


@entry_point
def list_pronunciations() -> dict[str, str]:
    """Return the pronunciation list: each written word or phrase, with its respelling."""
    return pronunciations.load_pronunciations()


@entry_point
def set_pronunciation(written: str, spoken: str) -> None:
    """Have a word or a phrase said as a respelling in Latin or Devanagari letters, by every voice."""
    pronunciations.set_pronunciation(written, spoken)


@entry_point
def delete_pronunciation(written: str) -> None:
    """Remove an entry from the pronunciation list."""
    pronunciations.delete_pronunciation(written)


def chosen_book(path: Path, chapters: str | None, put_back: str | Sequence[str], progress: Progress) -> "Book":
    from engine.speech.books import opening

    book = opening.put_back(opening.open_book(path, progress), as_list(put_back))
    return book if chapters is None else opening.choose_chapters(book, chapters)


def subtitle_slots(path: Path, put_back: str | Sequence[str]) -> list["Slot"]:
    from engine.speech.dubbing.cues import read_slots, read_subtitle_file

    text, damage = read_subtitle_file(path)
    warn(damage)
    return read_slots(text, path.name, as_list(put_back))
