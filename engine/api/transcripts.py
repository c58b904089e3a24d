"""Writing down what a recording or a video says."""

from pathlib import Path
from typing import Any

from engine.api.calls import AnyPath, ShowProgress, entry_point, reporter, warn
from engine.errors import SwaraError
from engine.jobs.scheduling import in_foreground
from engine.speech.chapters.joining import SUBTITLE_FORMATS, write_subtitles
from engine.storage.atomic import write_bytes
from engine.storage.outputs import check_outputs
from engine.text.languages.registry import parse_language


@entry_point
def transcribe(
    file: AnyPath,
    *,
    out: AnyPath | None = None,
    language: str | None = None,
    whisper: str | None = None,
    progress: ShowProgress = True,
) -> list[dict[str, Any]]:
    """Return the sentences of a recording or a video, each as `start_s`, `end_s` and `text`.

    With `out`, they are also written as subtitles for `dub`, to a `.srt` or `.vtt` file, or a line each to a `.txt`.
    `whisper` is a size, a folder or a Hub name, in place of the model that suits the language.
    """
    from engine.speech.dubbing.transcribing import transcribe_recording

    file, out = Path(file), None if out is None else Path(out)
    if out and (out.is_dir() or out.suffix.lower()[1:] not in (*SUBTITLE_FORMATS, "txt")):
        raise SwaraError(f"Cannot write a transcript to {out.name}: the name must end in .srt, .vtt or .txt.")
    check_outputs([out], [file])
    with in_foreground():
        made = transcribe_recording(file, parse_language(language, with_plain=True), whisper, reporter(progress))
    warn(made.warnings)
    if out and out.suffix.lower() == ".txt":
        write_bytes(out, "".join(f"{sentence.text}\n" for sentence in made.sentences).encode())
    elif out:
        write_subtitles(out, made.sentences)
    return [{"start_s": x.start_s, "end_s": x.end_s, "text": x.text} for x in made.sentences]
