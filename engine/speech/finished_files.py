"""The finished files that a chapter of any kind keeps for the page."""

import dataclasses
import json
import zipfile
from pathlib import Path

from engine.audio.io.formats import BOOK_FORMAT, FILE_FORMATS, Delivery, choose_delivery
from engine.audio.io.video import VIDEO_FORMATS, read_video
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.speech.batches.planning import row_path, write_row
from engine.speech.books.audiobook import write_chapter_files, write_one_file
from engine.speech.chapters.joining import SUBTITLE_FORMATS, write_chapter_audio, write_report
from engine.speech.chapters.output import MANIFEST, FinishedFiles, Output, read_finished
from engine.speech.chapters.store import Chapter
from engine.speech.dubbing.dub import write_dub, write_dubbed_video
from engine.storage.atomic import creating_folder

VIDEO = "video"  # The format of a dub that stands for its own video's.


def formats_for(chapter: Chapter, delivery: str = "") -> tuple[str, ...]:
    """Return the formats that a chapter can be written in for a delivery, the usual one first."""
    audio = ("mp3", *(name for name in FILE_FORMATS if name != "mp3"))
    if only := choose_delivery(delivery).only_format:
        return (only,)
    if chapter.plan.kind == "book":
        return (BOOK_FORMAT, *audio)
    return (VIDEO, *audio) if chapter.video_path else audio


def finished_files(chapter: Chapter) -> FinishedFiles | None:
    """Return what was made of the chapter as it is now, or None if that is yet to be made, or is damaged."""
    return read_finished(chapter.files_folder)


def make_files(chapter: Chapter, output: Output, progress: Progress) -> None:
    """Write the finished files into the chapter's folder, in place of any earlier ones."""
    if output.format not in formats_for(chapter) or output.subtitle_format not in SUBTITLE_FORMATS:
        raise SwaraError(f"This {chapter.noun} cannot be written as {output.format}. Choose another format.")
    chapter.discard_files()
    try:
        with creating_folder(chapter.files_folder) as folder:
            files = _write(chapter, folder, output, choose_delivery(output.delivery), progress)
            if chapter.plan.check:
                files.append(folder / "report.csv")
                write_report(chapter, files[-1])
            made = FinishedFiles(output, {path.name: path.stat().st_size for path in files})
            (folder / MANIFEST).write_text(json.dumps(dataclasses.asdict(made)), encoding="ascii")
    except OSError as error:
        raise SwaraError(f"Cannot write into {chapter.folder}: {error.strerror}. Check the free space.") from error


def _write(chapter: Chapter, folder: Path, output: Output, delivery: Delivery, progress: Progress) -> list[Path]:
    name = chapter.folder.name
    kind = chapter.plan.kind
    path = folder / f"{name}.{output.format}"
    subtitles = folder / f"{name}.{output.subtitle_format}"
    if kind == "text":
        write_chapter_audio(chapter, path, subtitles, delivery, progress)
    elif output.format == VIDEO and chapter.video_path:
        suffix = chapter.video_path.suffix if chapter.video_path.suffix[1:] in VIDEO_FORMATS else ".mkv"
        path = folder / f"{name}{suffix}"
        video = read_video(chapter.video_path)
        write_dubbed_video(chapter, video, output.keep_sound, chapter.music_path, path, delivery, progress)
    elif kind == "dub":
        write_dub(chapter, chapter.music_path, path, delivery, progress)
    elif output.format == BOOK_FORMAT:
        write_one_file(chapter, path, delivery, progress, subtitles if output.with_subtitles else None)
    else:
        path = folder / f"{name}.zip"
        _move_into_zip(_write_sections(chapter, folder / "parts", output, delivery, progress), path)
    return [path, subtitles] if subtitles.exists() else [path]


def _write_sections(
    chapter: Chapter, folder: Path, output: Output, delivery: Delivery, progress: Progress
) -> list[Path]:
    if chapter.plan.kind == "book":
        subtitles = output.subtitle_format if output.with_subtitles else ""
        paths = list(write_chapter_files(chapter, folder, output.format, delivery, progress, subtitles))
        return paths + [path.with_suffix(f".{subtitles}") for path in paths if subtitles]
    paths = []
    for index, section in enumerate(chapter.plan.sections):
        paths.append(row_path(section, folder, output.format))
        progress(index / len(chapter.plan.sections), f"Writing {paths[-1].name}")
        write_row(chapter, section, paths[-1], delivery)
    return paths


def _move_into_zip(files: list[Path], path: Path) -> None:
    """Pack the files of one folder, and delete them and it."""
    with zipfile.ZipFile(path, "w") as archive:
        for file in files:
            archive.write(file, file.name)
            file.unlink()
    files[0].parent.rmdir()
