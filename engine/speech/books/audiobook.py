"""Plans a book's reading, with dialogue told from narration, and writes it as one M4B or a file for each chapter."""

import dataclasses
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from engine.audio.io.formats import Delivery
from engine.audio.io.labels import ChapterMark, Labels
from engine.errors import SwaraError
from engine.models.voice import Voice
from engine.runtime.progress import Progress, progress_span
from engine.speech.books.headings import ends_sentence
from engine.speech.books.opening import Book
from engine.speech.chapters.joining import duration_of, write_lines
from engine.speech.chapters.planning import TURN_S, Planned, Planner, ReadingOptions, with_named_takes
from engine.speech.chapters.scripts import NARRATOR
from engine.speech.chapters.store import Chapter
from engine.storage.workspace import tidy_name
from engine.text.languages.registry import all_cues
from engine.text.segment.layout import find_unspoken_markup
from engine.text.tracked_text import TrackedText

# A quotation that is left open goes on in the next paragraph, which opens it again.
_DOUBLE_QUOTED = re.compile(r'[“«][^“”«»"]+(?:[”»"]|$)|(?<![\w=])"(?=\S)[^“”"]+(?:["”]|$)')
# An apostrophe looks the same, so a single quotation closes only after punctuation.
_SINGLE_QUOTED = re.compile(r"(?<![\w.,!?])[‘'](?=[^\s\d])(?:[^‘]){1,3000}?(?:[.,!?…—–।-][’'](?!\w)|(?<=[.!?।])$)")
_SPOKEN_END = re.compile(r"""[.,!?…—–।-]["”»’']?$""")
_TAGS = re.compile(r"<[^<>]{1,200}>")
_NUM_TAG_WORDS = 4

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
    pauses = options.pauses
    after_chapter_s = max(_AFTER_CHAPTER_S, pauses.paragraph_s or 0.0) if pauses.chapter_s is None else pauses.chapter_s
    for index, (number, chapter) in enumerate(included.items()):
        num_before = len(planner.lines)
        for text, speaker, gap_s in _turns(chapter.text, dialogue_voice is not None, pauses.sentence_s):
            progress(index / len(included), f"Preparing chapter {number}")
            planner.add_if_speakable(text, speaker, gap_s, f"Chapter {number}")
        if len(planner.lines) > num_before:
            planner.lines[-1] = dataclasses.replace(planner.lines[-1], pause_s=after_chapter_s)
        planner.end_section(chapter.title, file_name=names[number - 1])
    if not planner.lines:
        raise SwaraError("There is nothing to speak: the chosen chapters have no words that Swara can read.")
    return with_named_takes(*planner.finish(kind="book", title=book.title, author=book.author))


def file_names(book: Book) -> list[str]:
    """Return the name of each chapter's own file, without an ending. They sort in reading order."""
    num_digits = max(2, len(str(len(book.chapters))))
    return [f"{n:0{num_digits}} {tidy_name(x.title, 'Chapter')}" for n, x in enumerate(book.chapters, start=1)]


def _turns(text: str, has_dialogue: bool, sentence_s: float | None) -> Iterator[tuple[str, str, float | None]]:
    """Yield the parts of a chapter, each with its speaker, and the gap after it where that is not a paragraph's."""
    turn_s = TURN_S if sentence_s is None else sentence_s
    for piece in _pieces(text):
        if not has_dialogue:
            yield piece, NARRATOR, None
            continue
        for passage in split_dialogue(piece):
            gap_s = None if passage.ends_paragraph else _RUN_ON_S if passage.runs_on else turn_s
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


@dataclass(frozen=True)
class Passage:
    text: str
    is_quoted: bool
    runs_on: bool = False  # True if its sentence goes on in the next passage, as before "he said".
    ends_paragraph: bool = False


def split_dialogue(text: str) -> list[Passage]:
    """Return the passages of a text in order. Paragraphs of narration that follow each other are one passage."""
    num_double = len(_DOUBLE_QUOTED.findall(text))
    quotation = _SINGLE_QUOTED if len(re.findall(r"(?m)(?:^| )[‘'][^\W\d]", text)) > num_double else _DOUBLE_QUOTED
    passages = [x for paragraph in re.split(r"\n\s*\n", text) for x in _split_paragraph(paragraph.strip(), quotation)]
    joined: list[Passage] = []
    for is_quoted, group in itertools.groupby(passages, lambda passage: passage.is_quoted):
        run = list(group)
        texts = [passage.text + ("\n\n" if passage.ends_paragraph else " ") for passage in run]
        joined.append(Passage("".join(texts).strip(), is_quoted, run[-1].runs_on, run[-1].ends_paragraph))
    return joined


def _split_paragraph(paragraph: str, quotation: re.Pattern[str]) -> Iterator[Passage]:
    masked = _TAGS.sub(lambda mark: "_" * len(mark.group()), paragraph)  # An attribute's quotes are no speech.
    edges = [0]
    for match in quotation.finditer(masked):
        if _is_speech(match, masked):
            edges += match.span()
    parts: list[tuple[str, bool]] = []
    for index, (start, end) in enumerate(itertools.pairwise([*edges, len(paragraph)])):
        part = paragraph[start:end]
        if _has_words(part):
            parts.append((part, index % 2 == 1))
        elif parts:
            parts[-1] = (parts[-1][0] + part, parts[-1][1])
    for (part, is_quoted), following in itertools.zip_longest(parts, parts[1:]):
        if following is None:
            yield Passage(part.strip(), is_quoted, ends_paragraph=True)
        else:
            yield Passage(part.strip(), is_quoted, _runs_on(part.strip(), following[0].strip(), is_quoted))


def _has_words(part: str) -> bool:
    part = TrackedText.of(part).edited(find_unspoken_markup(part)).text
    return any(map(str.isalnum, re.sub(r"(?i)\[pause[^\]]*\]|<[^<>]*>", "", part)))


def _is_speech(match: re.Match[str], paragraph: str) -> bool:
    """Tell speech from a title or a word in quotes, which has no punctuation of its own or leading to it."""
    before = paragraph[: match.start()].rstrip()[-8:]
    is_led_to = not before or before[-1] in ",:—" or ends_sentence(before)
    has_own_end = _SPOKEN_END.search(match.group()) is not None
    if is_led_to:
        return has_own_end or paragraph[match.end() : match.end() + 1] in ("", ",", ".")
    return has_own_end and not match.group()[1].islower() and len(match.group().split()) > 1


def _runs_on(part: str, following: str, is_quoted: bool) -> bool:
    if not ends_sentence(part) or part.endswith(":"):
        return True
    if not is_quoted:
        return False
    first_words = [word.strip(".,;:!?।").lower() for word in following.split()[:_NUM_TAG_WORDS]]
    has_speech_verb = any(re.fullmatch(all_cues().dialogue_verbs, word) for word in first_words)
    is_question_or_cry = re.search(r"[.।]\W*$", part[-4:]) is None
    return following[0].islower() or following[0] in ",;—" or (has_speech_verb and is_question_or_cry)


def write_one_file(
    chapter: Chapter, path: Path, delivery: Delivery, progress: Progress, subtitles: Path | None = None
) -> float:
    """Write the whole book with a mark for each chapter, its tags and its cover. Return the length in seconds."""
    plan = chapter.plan
    marks: list[ChapterMark] = []
    end_s = delivery.lead_s
    for section in plan.sections:
        start_s = end_s if marks else 0.0
        end_s += duration_of(chapter, section.numbers)
        marks.append(ChapterMark(section.title, start_s, end_s + delivery.tail_s * (section is plan.sections[-1])))
    labels = _labels(chapter, tuple(marks), title=plan.title, media_type="2")  # 2 is Apple's number for an audiobook.
    return write_lines(chapter, range(len(plan.lines)), path, delivery, progress, labels, subtitles=subtitles)


def write_chapter_files(
    chapter: Chapter, folder: Path, audio_format: str, delivery: Delivery, progress: Progress, subtitles: str = ""
) -> dict[Path, float]:
    """Write a tagged file for each chapter, and return their lengths in seconds. Their names sort in reading order.

    With a format of `subtitles`, each has its own beside it.
    """
    plan = chapter.plan
    durations_s = {}
    for section in plan.sections:
        path = folder / f"{section.file_name}.{audio_format}"
        track = section.file_name.partition(" ")[0].lstrip("0")
        labels = _labels(chapter, title=section.title, track=track)
        span = progress_span(progress, section.first / len(plan.lines), section.stop / len(plan.lines))
        beside = path.with_suffix(f".{subtitles}") if subtitles else None
        durations_s[path] = write_lines(chapter, section.numbers, path, delivery, span, labels, subtitles=beside)
    return durations_s


def _labels(chapter: Chapter, marks: tuple[ChapterMark, ...] = (), **own_tags: str) -> Labels:
    """Return a file's labels: the book's tags and cover, with its own marks and tags."""
    plan = chapter.plan
    tags = {"album": plan.title, "artist": plan.author, "album_artist": plan.author, "genre": "Audiobook"}
    cover = chapter.cover_path.read_bytes() if chapter.cover_path.exists() else None
    return Labels({name: value for name, value in tags.items() if value} | own_tags, cover, marks)
