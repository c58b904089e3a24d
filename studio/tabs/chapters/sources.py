"""What a chapter can be made from (a text, script, table, subtitles or acted line), and what is left out of it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Protocol

import gradio as gr

from engine.audio.io.video import read_video
from engine.errors import SwaraError
from engine.jobs.chapter_jobs import store_chapter
from engine.models.voice import Voice
from engine.runtime.progress import Progress
from engine.speech.batches.planning import plan_batch
from engine.speech.batches.table import MAX_TABLE_BYTES, read_table
from engine.speech.chapters import acting
from engine.speech.chapters.joining import clock
from engine.speech.chapters.planning import ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, Turn, read_turns, speakers_of
from engine.speech.chapters.store import Chapter
from engine.speech.dubbing.cues import Slot, check_has_speech, left_out_of, read_slots, read_subtitle_file, speakers_in
from engine.speech.dubbing.dub import MAX_SPEED_UP, plan_dub
from engine.storage.text_files import read_prose
from engine.text.left_out import LeftOut, by_reason, count_words
from engine.text.prepare import MAX_TEXT_CHARS
from engine.text.quoting import counted
from engine.voices.library import load_voice
from studio.widgets.events import SlowWork, Updates, Values, on_event, show_advice
from studio.widgets.markup import facts, marks_help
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
        self.changes = [self.reasons.change, self.texts.change]

    def show(self, left_out: Sequence[LeftOut], kept: Values | None = None) -> Updates:
        """List what is left out. Choices in `kept` that still apply stay chosen."""
        groups = {reason: list(dict.fromkeys(texts)) for reason, texts in by_reason(left_out).items()}
        listing = "".join(_listed(reason, texts) for reason, texts in groups.items())
        texts = dict.fromkeys(text for own in groups.values() for text in own[:_MAX_LISTED])
        num_words = sum(count_words(piece.text) for piece in left_out)
        chosen = self.chosen(left_out, kept) if kept else []
        return {
            self.frame: gr.update(label=f"Left out: {counted(num_words, 'word')}", visible=bool(groups)),
            self.listing: listing,
            self.reasons: gr.update(choices=list(groups), value=[x for x in groups if x in chosen]),
            self.texts: gr.update(
                choices=[(x[:_MAX_CHOICE_CHARS], x) for x in texts], value=[x for x in texts if x in chosen]
            ),
        }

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
_TEXT_HINT = (
    "Paste a chapter. Or choose Script, and write rows such as:\n\nAsha: Are you ready?\n[pause 1.5]\nRavi: Yes."
)

_BATCH_HINT = (
    'Open or paste a CSV file:\n\ntext,voice,file\nWelcome back.,,welcome\n"Press 1, please.",british-male,menu'
)
_BATCH_NAME = "the table"

KEEP_SOUND_LABEL = "Keep the video's own sound, low"
_DUB_HINT = "Open or paste an SRT or WebVTT file:\n\n1\n00:00:01,000 --> 00:00:03,000\nAsha: Are you ready?"
_DUB_NAME = "the subtitles"
_MAX_SHOWN_SLOTS = 3000


@dataclass(frozen=True)
class Request:
    """What the form holds for every kind of chapter."""

    name: str
    cast: Mapping[str, Voice]
    options: ReadingOptions


class Source(Protocol):
    """What the form asks of each kind of input."""

    column: gr.Column  # It is shown while its kind is chosen.
    inputs: set[Any]
    outputs: list[Any]
    changes: list[Any]  # The triggers after which it may have other speakers.

    def open(self, path: Path, progress: Progress) -> Updates:
        """Show a file that the user has opened."""

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        """Return the speakers who need a voice, and any advice. A SwaraError says what is wrong."""

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        """Plan the chapter and store it."""


def _opened_text(text: str, warnings: Iterable[str]) -> str:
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
                label="Chapter", placeholder=_TEXT_HINT, lines=8, max_lines=14, elem_id="chapter-text"
            )
            marks_help()
        self.inputs: set[Any] = {self.text}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change]

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: _opened_text(*read_prose(path, 4 * MAX_TEXT_CHARS))}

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

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: _opened_text(*read_prose(path, MAX_TABLE_BYTES))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        bad_rows = read_table(values[self.text], _BATCH_NAME)[1] if values[self.text].strip() else []
        return [NARRATOR], [f"Line {row.line} will be left out. {row.reason}" for row in bad_rows]

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        table = read_table(values[self.text], _BATCH_NAME)
        planned, _ = plan_batch(table, request.cast[NARRATOR], load_voice, request.options, progress)
        return store_chapter(request.name, planned)


class DubSource:
    """Subtitles, with an optional video."""

    def __init__(self) -> None:
        with gr.Column(visible=False) as self.column:
            about = f"A long line is spoken up to {MAX_SPEED_UP:g} times as fast, and is never cut off."
            self.text = gr.Textbox(
                "", label="Cues", info=about, placeholder=_DUB_HINT, lines=8, max_lines=12, elem_id="cues"
            )
            with gr.Accordion("What will be said", open=False):
                self.spoken = gr.HTML(padding=False, elem_id="spoken-cues")
            self.left_out = LeftOutPanel("dub")
            self.video = gr.File(label="The video, if you want it dubbed", height=130, elem_id="dub-video")
            self.keep_sound = gr.Checkbox(label=KEEP_SOUND_LABEL, elem_id="keep-sound")
        self.inputs: set[Any] = {self.text, self.video, self.keep_sound, *self.left_out.inputs}
        self.outputs: list[Any] = [self.text]
        self.changes = [self.text.change, *self.left_out.changes]
        typed = {self.text, *self.left_out.inputs}
        on_event([self.text.change], self._show_left_out, inputs=typed, outputs=self.left_out.outputs, keep_last=True)
        on_event(self.changes, self._show_spoken, inputs=typed, outputs=[self.spoken], keep_last=True)

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.text: _opened_text(*read_subtitle_file(path))}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        if not values[self.text].strip():
            return [NARRATOR], []
        return speakers_in(self._slots(values)), []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        slots = self._slots(values)
        video = read_video(Path(values[self.video])) if values[self.video] else None
        planned = plan_dub(slots, request.cast, request.options, video.duration_s if video else 0.0, progress)
        return store_chapter(request.name, planned, video=video.path if video else None)

    def _slots(self, values: Values) -> list[Slot]:
        slots = read_slots(values[self.text], _DUB_NAME)
        if put_back := self.left_out.chosen(left_out_of(slots), values):
            slots = read_slots(values[self.text], _DUB_NAME, put_back)
        check_has_speech(slots, _DUB_NAME)
        return slots

    def _show_left_out(self, values: Values) -> Updates:
        with suppress(SwaraError):  # The form's notes say what is wrong.
            return self.left_out.show(left_out_of(read_slots(values[self.text], _DUB_NAME)), values)
        return self.left_out.show([])

    def _show_spoken(self, values: Values) -> str:
        said: dict[str, str] = {}
        with suppress(SwaraError):
            for slot in [slot for slot in self._slots(values) if not slot.is_silent][:_MAX_SHOWN_SLOTS]:
                turns = (f"{turn.speaker}: {turn.text}" if turn.speaker else turn.text for turn in slot.turns)
                start = clock(slot.start_s, ".")
                said[start] = " ".join([said.get(start, ""), *turns]).strip()
        return facts(said)


class ActSource:
    """A line that the user acts."""

    def __init__(self, language: gr.Radio) -> None:
        with gr.Column(visible=False) as self.column:
            self.clip = recorder("Act the line, or upload it", "performance")
            about = "The voice says these words with your timing, melody and stress. Correct them if need be."
            self.text = gr.Textbox("", label="The line's words", info=about, lines=2, elem_id="acted-words")
            work = SlowWork("transcribe")
        self.heard = gr.State("")  # The last transcript that was put in the box.
        self.inputs: set[Any] = {self.clip, self.text}
        self.outputs: list[Any] = [self.clip]
        self.changes: list[Any] = []
        inputs = [self.clip, self.text, self.heard, language]
        work.on([self.clip.change], self._transcribe, inputs=inputs, outputs=[self.text, self.heard])

    def open(self, path: Path, progress: Progress) -> Updates:
        return {self.clip: str(path)}

    def examine(self, values: Values) -> tuple[list[str], list[str]]:
        return [NARRATOR], []

    def store(self, request: Request, values: Values, progress: Progress) -> Chapter:
        if not values[self.clip]:
            raise SwaraError("There is no recording yet. Act the line, or upload it.")
        performance = acting.read_performance(Path(values[self.clip]))
        acted = acting.act(performance, values[self.text], request.cast[NARRATOR], request.options, progress)
        chapter = store_chapter(request.name, acting.plan_acted(acted, request.options))
        return acting.keep_acted(chapter, performance, acted)

    def _transcribe(self, progress: Progress, clip: str | None, typed: str, heard: str, language: str) -> Any:
        """Put a new recording's words in the box, unless the user has typed there."""
        if not clip or typed.split() not in ([], heard.split()):
            return gr.skip()
        text = acting.transcribe_performance(acting.read_performance(Path(clip)), language or None, progress)
        return text, text
