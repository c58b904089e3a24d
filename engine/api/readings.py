"""Long speech that goes to files: texts and scripts, batches, audiobooks and dubs.

Each sentence's take is kept on disk as it is made, so a call that was stopped goes on where it was when it is repeated.
In all of them, `check` transcribes every sentence and retakes any that lost words, and `delivery` and `loudness` finish
the files as in `Speech.save`. The arguments that end in `pause_s` take the place of the voice's own pauses.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from engine.api.calls import AnyPath, Audio, ShowProgress, entry_point, note, reporter, warn
from engine.api.text import chosen_book, subtitle_slots
from engine.api.voices import AnyVoice, find_voice, model_choice, optional_voice, reference_from
from engine.audio.io.formats import FORMATS, check_audio_path, choose_delivery
from engine.audio.io.labels import read_cover
from engine.errors import SwaraError
from engine.jobs.scheduling import in_foreground
from engine.models.controls import Controls
from engine.models.voice import Voice, audio_player
from engine.runtime.progress import Progress, progress_span
from engine.speech.chapters.joining import (
    SUBTITLE_FORMATS,
    check_subtitle_path,
    describe_doubts,
    write_chapter_audio,
    write_report,
)
from engine.speech.chapters.narration import narrate
from engine.speech.chapters.planning import Pauses, ReadingOptions, plan_chapter
from engine.speech.chapters.scripts import NARRATOR, read_turns, speakers_of
from engine.speech.chapters.unfinished import hidden_chapter
from engine.speech.file_kinds import kind_of_file, refuse_unread
from engine.storage.holds import holding
from engine.storage.outputs import FolderJournal, check_outputs
from engine.storage.text_files import read_prose
from engine.storage.workspace import name_key
from engine.text.left_out import LeftOut, describe_left_out
from engine.text.prepare import MAX_TEXT_CHARS
from engine.text.quoting import counted
from engine.voices import library
from engine.voices.cloning import ModelChoice, confirm_consent

if TYPE_CHECKING:
    from engine.audio.io.video import Video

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


@dataclass(frozen=True, repr=False)
class Audiobook(Reading):
    duration_s: float
    num_sentences: int
    num_spoken: int  # By this call.
    report: Path | None  # A CSV of every sentence's check, if one was asked for.
    left_out: list[LeftOut]
    chapter: str  # The name under which its takes are kept for corrections.
    summary: str


@dataclass(frozen=True, repr=False)
class Dub(Reading):
    duration_s: float
    too_long: list[dict[str, Any]]  # The `start_s`, `text` and `over_s` of each line that outlasts its cue.
    left_out: list[LeftOut]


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
    subtitles = _optional_path(subtitles)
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


@entry_point
def read_book(
    file: AnyPath,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath,
    dialogue_voice: AnyVoice | None = None,
    cover: AnyPath | None = None,
    chapters: str | None = None,
    put_back: str | Sequence[str] = (),
    language: str | None = None,
    speed: float = Controls.speed,
    sentence_pause_s: float | None = None,
    paragraph_pause_s: float | None = None,
    chapter_pause_s: float | None = None,
    subtitles: AnyPath | None = None,
    check: bool = False,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
) -> Audiobook:
    """Read an EPUB, DOCX, PDF, Markdown, HTML or text file into a `.m4b` file, or a folder of an MP3 for each chapter.

    `chapters` chooses them, as in "1-3,7". `put_back` speaks what would be left out: "all", a reason or a text.
    `dialogue_voice` says what is in quotation marks. Reading a book again speaks only what has changed.
    `subtitles` is a `.srt` or `.vtt` file, or else "srt" or "vtt" for one beside each audio file.
    """
    from engine.jobs.chapter_jobs import speak_here, store_book
    from engine.speech.books.audiobook import file_names, plan_book, write_chapter_files, write_one_file

    file, out, cover = Path(file), Path(out), _optional_path(cover)
    pauses = Pauses(sentence_pause_s, paragraph_pause_s, chapter_pause_s)
    report = reporter(progress)
    book = chosen_book(file, chapters, put_back, progress_span(report, 0, 0.01))
    is_one_file = out.is_file() or (len(out.suffix) in (4, 5) and out.suffix[1].isalpha() and not out.is_dir())
    if is_one_file:
        check_audio_path(out)
    csv = (out.with_suffix(".report.csv") if is_one_file else out / "report.csv") if check else None
    all_parts = [out / f"{name}.mp3" for name in file_names(book)]
    parts = [] if is_one_file else [path for path, x in zip(all_parts, book.chapters, strict=True) if x.included]
    subtitle_format = str(subtitles) if str(subtitles) in SUBTITLE_FORMATS else ""
    if subtitle_format:
        cue_files = [path.with_suffix(f".{subtitle_format}") for path in ([out] if is_one_file else parts)]
    elif subtitles and not is_one_file:
        raise SwaraError("A folder has subtitles beside each chapter's file. Give --subtitles srt, or vtt.")
    else:
        cue_files = [Path(subtitles)] if subtitles else []
    for path in cue_files:
        check_subtitle_path(path)
    check_outputs([out, csv, *parts, *cue_files], [file, cover])
    finishing = choose_delivery(delivery, loudness)
    if cover:
        book = dataclasses.replace(book, cover=read_cover(cover))
    voices = optional_voice(voice), optional_voice(dialogue_voice)
    options = ReadingOptions(language, Controls(speed=speed), check, pauses=pauses)
    chapter = store_book(file, plan_book(book, *voices, options, progress_span(report, 0, 0.01)), book.cover)
    warn(chapter.plan.warnings)
    left_out = _tell_left_out(piece for x in book.chapters if x.included for piece in x.left_out)

    num_spoken = len(chapter.missing())
    with holding(chapter.folder, f"`swara book`, which is writing {out.name}"):
        summary = speak_here(chapter, report)
        writing = progress_span(report, 0.93, 1.0)
        if is_one_file:
            durations_s = {out: write_one_file(chapter, out, finishing, writing, *cue_files)}
        else:
            journal = FolderJournal(out, file)
            for path in parts + cue_files:
                journal.claim(path)
            durations_s = write_chapter_files(chapter, out, "mp3", finishing, writing, subtitle_format)
            journal.remove_others(f"{name}.{end}" for name in file_names(book) for end in ("mp3", *SUBTITLE_FORMATS))
        warn(describe_doubts(chapter))
        if csv:
            write_report(chapter, csv)
    files, duration_s, num_sentences = list(durations_s), sum(durations_s.values()), len(chapter.plan.lines)
    return Audiobook(out, files, duration_s, num_sentences, num_spoken, csv, left_out, chapter.folder.name, summary)


@entry_point
def dub(
    file: AnyPath,
    voice: AnyVoice | None = None,
    *,
    out: AnyPath,
    cast: Mapping[str, AnyVoice] | None = None,
    video: AnyPath | None = None,
    keep_sound: bool = False,
    music: AnyPath | None = None,
    put_back: str | Sequence[str] = (),
    language: str | None = None,
    speed: float = Controls.speed,
    check: bool = False,
    delivery: str | None = None,
    loudness: float | None = None,
    progress: ShowProgress = True,
) -> Dub:
    """Speak the subtitles of a `.srt` or `.vtt` file, each in its own time slot, into `out`.

    A speaker has the voice that `cast` gives, or else the voice of that name, or else `voice`. With a `video`, `out`
    is a copy of its picture with the dub as its sound, and `keep_sound` keeps its own sound, lowered under speech.
    `music` is laid under the dub, and repeated or cut to its length.
    """
    from engine.jobs.chapter_jobs import speak_chapter
    from engine.speech.dubbing.cues import check_has_speech, left_out_of, speakers_in
    from engine.speech.dubbing.dub import overruns, plan_dub, write_dub, write_dubbed_video
    from engine.speech.dubbing.mixing import check_music

    file, out, music = Path(file), Path(out), _optional_path(music)
    slots = subtitle_slots(file, put_back)
    check_has_speech(slots, file.name)
    finishing = choose_delivery(delivery, loudness)
    check_outputs([out], [file, _optional_path(video), music])
    picture = _checked_video(_optional_path(video), out, keep_sound)
    voices = _dub_cast(speakers_in(slots), cast or {}, voice)
    left_out = _tell_left_out(left_out_of(slots))

    report = reporter(progress)
    if music:
        check_music(music, progress_span(report, 0, 0))
    options = ReadingOptions(language, Controls(speed=speed), check)
    video_s = picture.duration_s if picture else 0.0
    plan, used = plan_dub(slots, voices, options, video_s, progress_span(report, 0, 0.01))
    warn(plan.warnings)
    with hidden_chapter(plan, used) as chapter:
        speak_chapter(chapter, progress_span(report, 0.01, 0.95))
        writing = progress_span(report, 0.95, 1.0)
        if picture:
            duration_s = write_dubbed_video(chapter, picture, keep_sound, music, out, finishing, writing)
        else:
            duration_s = write_dub(chapter, music, out, finishing, writing)
        late = overruns(chapter)
        doubts = [*(x.describe() for x in late), *describe_doubts(chapter)]
    warn(doubts)
    too_long = [{"start_s": x.section.start_s, "text": x.text, "over_s": round(x.over_s, 2)} for x in late]
    return Dub(out, [out], duration_s, too_long, left_out)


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


def _optional_path(path: AnyPath | None) -> Path | None:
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


def _tell_left_out(pieces: Iterable[LeftOut]) -> list[LeftOut]:
    """Say what is left out, before anything is spoken, and return it."""
    left_out = list(pieces)
    if summary := describe_left_out(left_out):
        note(f"{summary} --list shows it, and --put_back speaks it.")
    return left_out


def _checked_video(path: Path | None, out: Path, keep_sound: bool) -> "Video | None":
    """Refuse an `out` that a dub cannot be written as, and return the video if there is one."""
    from engine.audio.io.video import VIDEO_FORMATS, check_video_path, read_video

    if path:
        video = read_video(path)
        check_video_path(out, video)
        return video
    if keep_sound or out.suffix.lower()[1:] in VIDEO_FORMATS:
        raise SwaraError("That needs a video. Give it with --video, or write only audio, such as dub.wav.")
    check_audio_path(out)
    return None


def _match_cast(speakers: Sequence[str], cast: Mapping[str, AnyVoice], source: str) -> dict[str, AnyVoice]:
    """Return `cast` with each name as `source` spells it, or refuse a name that is not a speaker's."""
    by_key = {name_key(name): name for name in speakers if name}
    for name, voice in cast.items():
        if voice == "" or name_key(name) not in by_key:
            known = ", ".join(list(by_key.values())[:20]) or "none"
            raise SwaraError(f"--cast takes NAME=VOICE, for a name in {source} ({known}). {name!r} does not fit.")
    return {by_key[name_key(name)]: voice for name, voice in cast.items()}


def _script_cast(speakers: Sequence[str], cast: Mapping[str, AnyVoice]) -> dict[str, Voice | None]:
    """Return each named speaker's voice. A name that is not cast speaks in the voice of that name."""
    chosen = _match_cast(speakers, cast, "the script")
    voices: dict[str, Voice | None] = {}
    for name in filter(None, speakers):
        try:
            voices[name] = find_voice(chosen.get(name, name))
        except SwaraError as error:
            raise SwaraError(f'{error} Give {name} a voice with --cast "{name}=VOICE".') from error
    return voices


def _dub_cast(speakers: Sequence[str], cast: Mapping[str, AnyVoice], voice: AnyVoice | None) -> dict[str, Voice | None]:
    """Return each speaker's voice, and warn if any is left with the narrator's."""
    known = {name_key(entry.name) for entry in library.list_voices()}
    chosen = {name: name for name in speakers if name_key(name) in known} | _match_cast(speakers, cast, "the cues")
    narrator = optional_voice(voice)
    voices = {name: find_voice(chosen[name]) if name in chosen else narrator for name in speakers}
    if uncast := ", ".join([name for name in speakers if name and name not in chosen][:20]):
        advice = "Give each a voice with --cast NAME=VOICE."
        warn([f"These are taken for speakers, and are not read out: {uncast}. {advice}"])
    return voices
