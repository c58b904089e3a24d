"""What a reading can be made from: a text, a script, a table or an acted line. Books and dubs have their own files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Protocol

import gradio as gr

from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.batches.planning import plan_batch
from engine.speech.batches.table import MAX_TABLE_BYTES, read_table
from engine.speech.chapters import acting
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, Turn, read_turns, speakers_of
from engine.speech.chapters.store import Chapter
from engine.storage.text_files import read_prose
from engine.text.left_out import LeftOut, by_reason, count_words
from engine.text.prepare import MAX_TEXT_CHARS
from engine.text.quoting import counted
from engine.voices.library import load_voice
from studio.widgets.choices import update_choices
from studio.widgets.events import SlowWork, Updates, Values, show_advice
from studio.widgets.files import checked_upload
from studio.widgets.kept import Filler, Note, keep
from studio.widgets.markup import marks_help
from studio.widgets.players import recorder

_MAX_LISTED = 1000  # Different texts of one reason. The shell's --list has all.
_MAX_CHOICE_CHARS = 90


class LeftOutPanel:
    """It is hidden while nothing is left out."""

    def __init__(self, name: str) -> None:
        with gr.Accordion("Left out", open=False, visible=False, elem_id=f"{name}-left-out") as self.frame:
            self.listing = gr.HTML(padding=False, elem_classes="left-out")
            self.reasons = gr.CheckboxGroup([], label="Put back all of a kind")
            self.texts = gr.Dropdown(
                [], value=[], label="Put back single pieces", multiselect=True, allow_custom_value=True
            )
        self.inputs: set[Any] = {self.reasons, self.texts}
        self.outputs: list[Any] = [self.frame, self.listing, self.reasons, self.texts]
        self.kept = {"reasons": self.reasons, "texts": self.texts}
        self.changes = [self.reasons.change, self.texts.change]

    def hide(self) -> Updates:
        return {self.frame: gr.update(visible=False)}

    def show(self, left_out: Sequence[LeftOut], values: Values | None = None) -> Updates:
        """List what is left out. What is chosen in `values` stays chosen, where it still applies."""
        groups = {reason: list(dict.fromkeys(texts)) for reason, texts in by_reason(left_out).items()}
        listing = "".join(_listed(reason, texts) for reason, texts in groups.items())
        texts = dict.fromkeys(text for own in groups.values() for text in own[:_MAX_LISTED])
        num_words = sum(count_words(piece.text) for piece in left_out)
        chosen = self.chosen(left_out, values) if values else []
        updates: Updates = {
            self.frame: gr.update(label=f"Left out: {counted(num_words, 'word')}", visible=bool(groups)),
            self.listing: listing,
        }
        for widget, offered in ((self.reasons, groups), (self.texts, texts)):
            before = values[widget] if values else None
            choices = [(x[:_MAX_CHOICE_CHARS], x) for x in offered]
            updates[widget] = update_choices(choices, [x for x in before or () if x in chosen], before)
        return updates

    def chosen(self, left_out: Sequence[LeftOut], values: Values) -> list[str]:
        """Return what the user has put back, as far as it is among `left_out`."""
        known = {part for piece in left_out for part in (piece.reason, piece.text)}
        return [wanted for wanted in (*values[self.reasons], *(values[self.texts] or ())) if wanted in known]


def _listed(reason: str, texts: list[str]) -> str:
    items = [*map(escape, texts[:_MAX_LISTED])]
    if len(texts) > _MAX_LISTED:
        items.append(f"and {len(texts) - _MAX_LISTED:,} more, which --list --json shows in the shell")
    rows = "".join(f"<li>{item}</li>" for item in items)
    summary = f"<summary>{escape(reason)} ({len(texts):,})</summary>"
    return f"<details{' open' * (len(texts) <= 5)}>{summary}<ul>{rows}</ul></details>"


SCRIPT = "script"
_TEXT_HINT = "Paste a text. Or choose Script, and write rows such as:\n\nAsha: Are you ready?\n[pause 1.5]\nRavi: Yes."

_BATCH_HINT = (
    'Open or paste a CSV file:\n\ntext,voice,file\nWelcome back.,,welcome\n"Press 1, please.",british-male,menu'
)
_BATCH_NAME = "the table"

KEEP_SOUND_LABEL = "Keep the video's own sound, lowered under speech"


@dataclass(frozen=True)
class Request:
    """What the form holds for every kind of reading."""

    name: str
    cast: Mapping[str, Voice]
    options: ReadingOptions


class Source(Protocol):
    """What the form asks of each kind of input."""

    column: gr.Column  # It is shown while its kind is chosen.
    inputs: set[Any]
    outputs: list[Any]
    changes: list[Any]  # The triggers after which it may have other speakers.

    def connect(self, tab: gr.Tab) -> None:
        """Keep its widgets, and bring them up to date when the tab is opened."""

    def open(self, path: Path, progress: Progress) -> Updates:
        """Show a file that the user has opened."""

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        """Return the speakers who need a voice, and any advice. A SwaraError says what is wrong."""

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        """Plan the chapter and store it."""


def opened_text(text: str, warnings: Iterable[str]) -> str:
    """Return a file's text for its box, and show any warning of damage in the file."""
    for warning in warnings:
        show_advice(warning)
    return text


class TextSource:
    """A text or a script. One box serves both, so that a text can become a script without being pasted again."""

    def __init__(self, kind: gr.Radio) -> None:
        self._kind = kind
        with gr.Column() as self.column:
            self.text = gr.Textbox(
                "", label="Text to read", placeholder=_TEXT_HINT, lines=8, max_lines=14, elem_id="chapter-text"
            )
            marks_help()
        self.inputs: set[Any] = {self.text}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change]

    def connect(self, tab: gr.Tab) -> None:
        keep("long-text", text=self.text)

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: opened_text(*read_prose(path, 4 * MAX_TEXT_CHARS))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        return speakers_of(self._turns(values)) if values[self.text].strip() else [NARRATOR], []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        return store_chapter(request.name, plan_chapter(self._turns(values), request.cast, request.options, progress))

    def _turns(self, values: Values) -> list[Turn]:
        return read_turns(values[self.text], is_script=values[self._kind] == SCRIPT)


class BatchSource:
    """A table of texts, each of which becomes a file."""

    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            about = "A row with no voice has the narrator's, and one with no file name is numbered."
            self.text = gr.Textbox(
                "", label="Rows", info=about, placeholder=_BATCH_HINT, lines=8, max_lines=14, elem_id="rows"
            )
        self.inputs: set[Any] = {self.text}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change]

    def connect(self, tab: gr.Tab) -> None:
        keep("batch", text=self.text)

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: opened_text(*read_prose(path, MAX_TABLE_BYTES))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        bad_rows = read_table(values[self.text], _BATCH_NAME)[1] if values[self.text].strip() else []
        return [NARRATOR], [f"Line {row.line} will be left out. {row.reason}" for row in bad_rows]

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        table = read_table(values[self.text], _BATCH_NAME)
        planned, _ = plan_batch(table, request.cast[NARRATOR], load_voice, request.options, progress)
        return store_chapter(request.name, planned)


class ActSource:
    """A line that the user acts."""

    def __init__(self, language: gr.Radio) -> None:
        with gr.Column(visible=False) as self.column:
            self.clip = recorder("Act the line, or upload it", "performance")
            about = "The voice says these words with your timing, melody and stress. Correct them if need be."
            self.text = gr.Textbox("", label="The line's words", info=about, lines=2, elem_id="acted-words")
            self.work = SlowWork("transcribe")
        self._language = language
        self.inputs: set[Any] = {self.clip, self.text}
        self.outputs: list[Any] = [self.clip]
        self.changes: list[Any] = []

    def connect(self, tab: gr.Tab) -> None:
        # The recording that the words in the box are of, or else the words that the last one left there.
        self._last: Note[tuple[str | None, str]] = Note(tuple[str | None, str], (None, ""))
        self._filler = Filler(self.text)
        keep("act", clip=self.clip, text=self.text, last=self._last)
        inputs = {self.clip, self.text, self._last.box, self._language}
        self.work.on([self.clip.change], self._transcribe, inputs=inputs, outputs=[self._filler.output, self._last.box])

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.clip: str(path)}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        return [NARRATOR], []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        if not values[self.clip]:
            raise SwaraError("There is no recording yet. Act the line, or upload it.")
        performance = acting.read_performance(checked_upload(values[self.clip]))
        acted = acting.act(performance, values[self.text], request.cast[NARRATOR], request.options, progress)
        chapter = store_chapter(request.name, acting.plan_acted(acted, request.options))
        return acting.keep_acted(chapter, performance, acted)

    def _transcribe(self, progress: Progress, values: Values) -> Any:
        """Put a new recording's words in the box, unless the user typed them for it, or it says the same line again."""
        clip, typed = values[self.clip], values[self.text]
        last_clip, left = self._last.read(values)
        if clip == last_clip:
            return gr.skip()
        if not clip:
            return self._last.write((None, typed))
        performance = acting.read_performance(Path(clip))
        language = values[self._language] or None
        is_left_over = last_clip is not None or typed == left
        if typed.strip() and (not is_left_over or acting.says(performance, typed, language, progress)):
            return self._last.write((clip, ""))
        text = acting.transcribe_performance(performance, language, progress)
        return self._last.write((clip, "")) | self._filler.fill(text, values)
