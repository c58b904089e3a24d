"""Long speech that goes to files: texts, scripts and batches, and what `books` and `dubs` share with them.

Each sentence's take is kept on disk as it is made, so a call that was stopped goes on where it was when it is repeated.
In all of them, `check` transcribes every sentence and retakes any that lost words, and `delivery` and `loudness` finish
the files as in `Speech.save`. The arguments that end in `pause_s` take the place of the voice's own pauses.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from engine.api.calls import AnyPath, Audio, ShowProgress, entry_point, note, reporter, warn
from engine.api.voices import AnyVoice, find_voice, model_choice, optional_voice, reference_from
from engine.audio.io.formats import FORMATS, check_audio_path, choose_delivery
from engine.errors import SwaraError
from engine.jobs.scheduling import in_foreground
from engine.models.controls import Controls
from engine.models.voice import Voice, audio_player
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.joining import (
    check_subtitle_path,
    describe_doubts,
    write_chapter_audio,
)
from engine.speech.chapters.narration import narrate
from engine.speech.chapters.planning import Pauses, ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, read_turns, speakers_of
from engine.speech.chapters.unfinished import hidden_chapter
from engine.speech.file_kinds import kind_of_file, refuse_unread
from engine.storage.outputs import FolderJournal, check_outputs
from engine.storage.text_files import read_prose
from engine.storage.workspace import name_key
from engine.text.left_out import LeftOut, describe_left_out
from engine.text.prepare import MAX_TEXT_CHARS
from engine.text.quoting import counted
from engine.voices import library
from engine.voices.cloning import ModelChoice, confirm_consent

_OTHER_COMMANDS = {"book": "swara book", "dub": "swara dub", "act": "swara convert"}
_MAX_PLAYED_BYTES = 10_000_000  # A notebook holds its players' audio.


@dataclass(frozen=True, repr=False)
class Reading:
    """What was written. A notebook plays its first file, if that is small."""

    path: Path
    files: list[Path]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self.files), 'file')}, {self.path}>"

    def _repr_html_(self) -> str:
        player = ""
        for file in self.files[:1]:
            audio_format = FORMATS.get(file.suffix.lower()[1:])
            if audio_format and file.is_file() and file.stat().st_size <= _MAX_PLAYED_BYTES:
                player = audio_player(file.read_bytes(), audio_format.media_type)
        return f"<p>{escape(repr(self)[1:-1])}</p>{player}"


@dataclass(frozen=True, repr=False)
class Narration(Reading):
    voice: str
    duration_s: float


@dataclass(frozen=True, repr=False)
class Batch(Reading):
    num_kept: int  # Files that an earlier call had made.
    rejected: list[dict[str, Any]]  # The `line` and `reason` of each row that is left out.


@entry_point
def speak_to_file(
    text: AnyPath,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath,
    script: bool = False,
    cast: Mapping[str, AnyVoice] | None = None,
    subtitles: AnyPath | None = None,
    reference: Audio | None = None,
    consent: bool = False,
    reference_text: str | None = None,
    clean: bool = True,
    language: str | None = None,
    model: str | None = None,
    checkpoint: AnyPath | None = None,
    sentence_pause_s: float | None = None,
    paragraph_pause_s: float | None = None,
    check: bool = False,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
    **controls: Annotated[Any, Controls],
) -> Narration:
    """Speak a text of any length into the audio file `out`, and its `subtitles` into a `.srt` or `.vtt` file.

    A `str` is the text itself, and a `Path` is a text or Markdown file. A `script` has rows of `Name: line`, each said
    by the voice that `cast` gives that name, or else by the voice of that name. In place of `voice`, a `reference` clip
    is cloned as by `clone`. The other arguments are those of `speak`.
    """
    narrator = _Narrator(voice, reference, consent, reference_text, clean)
    pauses = Pauses(sentence_pause_s, paragraph_pause_s)
    finishing = choose_delivery(delivery, loudness)
    out = Path(out)
    subtitles = optional_path(subtitles)
    check_audio_path(out)
    if subtitles:
        check_subtitle_path(subtitles)
    check_outputs([out, subtitles], [None if isinstance(text, str) else Path(text), narrator.clip_path])
    text = text if isinstance(text, str) else _read_text_file(Path(text))
    turns = read_turns(text, is_script=script)
    report = reporter(progress)
    adjusted = Controls(**controls)
    choice = model_choice(model, checkpoint, report)
    if reference is not None:
        choice.check_text(text, language, report)

    voices = _script_cast(speakers_of(turns), cast or {})
    if checkpoint is None:  # A checkpoint speaks only the narrator's lines.
        voices = {name: choice.voice_for(chosen, report) for name, chosen in voices.items()}
    voices[NARRATOR] = narrator.voice_for(choice, report)
    plan, used = plan_chapter(turns, voices, ReadingOptions(language, adjusted, check, choice.model, pauses), report)
    warn(plan.warnings)
    with hidden_chapter(plan, used) as chapter, in_foreground():
        narrate(chapter, progress_span(report, 0.0, 0.97))
        duration_s = write_chapter_audio(chapter, out, subtitles, finishing, progress_span(report, 0.97, 1.0))
        doubts = describe_doubts(chapter)
    warn(doubts)
    return Narration(out, [out], used[0].name, duration_s)


@entry_point
def speak_batch(
    table: AnyPath,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath,
    reference: Audio | None = None,
    consent: bool = False,
    reference_text: str | None = None,
    clean: bool = True,
    language: str | None = None,
    model: str | None = None,
    checkpoint: AnyPath | None = None,
    sentence_pause_s: float | None = None,
    paragraph_pause_s: float | None = None,
    check: bool = False,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
    **controls: Annotated[Any, Controls],
) -> Batch:
    """Speak each row of a CSV, with the columns text, voice and file, into a file in the folder `out`.

    `voice` says the rows that name none. The other arguments are those of `speak_to_file`.
    """
    from engine.speech.batches.planning import plan_batch, row_path, run_batch
    from engine.speech.batches.table import MAX_TABLE_BYTES, read_table

    narrator = _Narrator(voice, reference, consent, reference_text, clean)
    pauses = Pauses(sentence_pause_s, paragraph_pause_s)
    finishing = choose_delivery(delivery, loudness)
    table, out = Path(table), Path(out)
    if out.is_file() or (out.suffix.lower()[1:] in FORMATS and not out.is_dir()):
        raise SwaraError(f"{out} is the name of a file, and several files are to be written. Give a folder.")
    text, damage = read_prose(table, MAX_TABLE_BYTES)
    warn(damage)
    rows = read_table(text, table.name)
    report = reporter(progress)
    adjusted = Controls(**controls)
    choice = model_choice(model, checkpoint, report)
    options = ReadingOptions(language, adjusted, check, choice.model, pauses)
    default_voice = narrator.voice_for(choice, report)

    def voice_named(name: str) -> Voice | None:
        return library.load_voice(name) if checkpoint else choice.voice_for(library.load_voice(name), report)

    (plan, used), bad_rows = plan_batch(rows, default_voice, voice_named, options, progress_span(report, 0.0, 0.01))
    warn(plan.warnings)
    paths = {section: row_path(section, out, "mp3" if delivery else "wav") for section in plan.sections}
    check_outputs(paths.values(), [table, narrator.clip_path])
    with hidden_chapter(plan, used) as chapter, in_foreground():
        made = run_batch(chapter, paths, FolderJournal(out, table), finishing, report)
        doubts = describe_doubts(chapter)
    warn(doubts)
    return Batch(out, made.files, made.num_kept, [{"line": row.line, "reason": row.reason} for row in bad_rows])


@dataclass(frozen=True)
class _Narrator:
    """Who says the lines that name no speaker: a voice, a clone of a clip that is not saved, or the default."""

    voice: AnyVoice | None
    clip: Audio | None
    consent: bool
    transcript: str | None
    clean: bool

    def __post_init__(self) -> None:
        if self.clip is None and (self.transcript or not self.clean):
            flag = "--reference_text" if self.clean else "--no_clean"
            raise SwaraError(f"{flag} is for the clip of --reference. Leave it out, or give a clip.")
        if self.clip is not None and self.voice is not None:
            raise SwaraError("Give --voice or --reference, and not both.")

    @property
    def clip_path(self) -> Path | None:
        return Path(self.clip) if isinstance(self.clip, str | PathLike) else None

    def voice_for(self, choice: ModelChoice, progress: Progress) -> Voice | None:
        if self.clip is None:
            return choice.voice_for(optional_voice(self.voice), progress)
        consent = confirm_consent(self.consent, "Add --consent")
        choice.fetch(progress)
        # The language that was given is that of the text, and the clip may be in another.
        reference = reference_from(self.clip, self.transcript, None, progress, self.clean)
        return choice.clone(reference, self.clip_path.stem if self.clip_path else "unsaved", consent, progress)


def optional_path(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path)


def _read_text_file(path: Path) -> str:
    """Read a text, and warn of any damage. A file of another kind is pointed to the command that reads it."""
    refuse_unread(path)
    kind = kind_of_file(path)
    if kind in _OTHER_COMMANDS and path.suffix.lower() not in (".html", ".htm"):
        raise SwaraError(f"{path.name} is not a plain text. Use `{_OTHER_COMMANDS[kind]}` for it.")
    text, damage = read_prose(path, max_bytes=4 * MAX_TEXT_CHARS)
    warn(damage)
    return text


def tell_left_out(pieces: Iterable[LeftOut]) -> list[LeftOut]:
    """Say what is left out, before anything is spoken, and return it."""
    left_out = list(pieces)
    if summary := describe_left_out(left_out):
        note(f"{summary} --list shows it, and --put_back speaks it.")
    return left_out


def match_cast(speakers: Sequence[str], cast: Mapping[str, AnyVoice], source: str) -> dict[str, AnyVoice]:
    """Return `cast` with each name as `source` spells it, or refuse a name that is not a speaker's."""
    by_key = {name_key(name): name for name in speakers if name}
    for name, voice in cast.items():
        if voice == "" or name_key(name) not in by_key:
            known = ", ".join(list(by_key.values())[:20]) or "none"
            raise SwaraError(f"--cast takes NAME=VOICE, for a name in {source} ({known}). {name!r} does not fit.")
    return {by_key[name_key(name)]: voice for name, voice in cast.items()}


def _script_cast(speakers: Sequence[str], cast: Mapping[str, AnyVoice]) -> dict[str, Voice | None]:
    """Return each named speaker's voice. A name that is not cast speaks in the voice of that name."""
    chosen = match_cast(speakers, cast, "the script")
    voices: dict[str, Voice | None] = {}
    for name in filter(None, speakers):
        try:
            voices[name] = find_voice(chosen.get(name, name))
        except SwaraError as error:
            raise SwaraError(f'{error} Give {name} a voice with --cast "{name}=VOICE".') from error
    return voices
