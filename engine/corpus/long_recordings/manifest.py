"""The list of long recordings: JSON Lines, with a recording and its aligned text on each line."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError, model_validator

from engine.corpus.layouts.folder import JSON_SUFFIXES
from engine.corpus.readers.lines import first_lines
from engine.corpus.readers.rows import BadRow, tidy_text
from engine.errors import SwaraError
from engine.storage.text_files import is_storable

MAX_LINE_CHARS = 50_000_000
_SLACK_S = 0.5  # A segment may end this long after its recording.
_SAMPLE_LINES = 20
_TELLING_KEY = re.compile(r'"(text_aligned|local_filepath)"\s*:')


class Segment(NamedTuple):
    """A stretch of a recording, and what is said in it."""

    start_s: float
    end_s: float
    text: str


class _AlignedText(BaseModel):
    """One entry of `text_aligned`: an object, or the list `[start, end, text]`."""

    start_s: FiniteFloat = Field(validation_alias=AliasChoices("start", "start_s"))
    end_s: FiniteFloat = Field(validation_alias=AliasChoices("end", "end_s"))
    text: str

    @model_validator(mode="before")
    @classmethod
    def _name_the_parts(cls, entry: Any) -> Any:
        return dict(zip(("start", "end", "text"), entry, strict=True)) if isinstance(entry, list) else entry


class ListedRecording(BaseModel):
    """One line of the list. The labels may be of any type, and the times are checked once the audio is known."""

    local_filepath: str
    duration_s: Any = None
    text_aligned: Any = None
    text: Any = None
    tags: Any = None
    speaker: Any = None
    language: Any = None
    gender: Any = None

    def listed_duration_s(self) -> float:
        """Return the length that the line gives, for a file that does not tell its own."""
        try:
            return TypeAdapter(FiniteFloat).validate_python(self.duration_s)
        except ValidationError:
            raise _not_a_time(self.duration_s) from None

    def labels(self) -> dict[str, str]:
        """Return the speaker, the language and the gender as text."""
        labels = {"speaker": self.speaker, "language": self.language, "gender": self.gender}
        return {field: str(value or "") for field, value in labels.items()}

    def joined_tags(self) -> str:
        tags = self.tags if isinstance(self.tags, list) else [self.tags or ""]
        return tidy_text(", ".join(map(str, tags)))

    def segments(self, duration_s: float) -> list[Segment]:
        """Return the segments that have text, in order. Without `text_aligned`, the whole recording is one."""
        aligned = self.text_aligned or [[0, duration_s, self.text or ""]]
        entries = aligned if isinstance(aligned, list) else [aligned]
        segments = [_parse_segment(entry, duration_s) for entry in entries]
        return sorted(segment for segment in segments if segment.text)


def parse_line(line: str) -> ListedRecording:
    """Parse one line of the list, or raise BadRow."""
    try:
        record = json.loads(line.strip().removesuffix(","))
    except (ValueError, RecursionError) as error:
        raise BadRow("The line is not valid JSON in UTF-8.") from error
    if not is_storable(json.dumps(record, ensure_ascii=False)):
        raise BadRow("The line is not valid JSON in UTF-8.")
    try:
        return ListedRecording.model_validate(record)
    except ValidationError:
        raise BadRow("The line has no local_filepath.") from None


def _parse_segment(entry: Any, duration_s: float) -> Segment:
    try:
        aligned = _AlignedText.model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["type"].startswith(("float", "finite")):
            raise _not_a_time(problem["input"]) from None
        shown = json.dumps(entry)[:60]
        raise BadRow(f"text_aligned has {shown}, where a start, an end and a text were expected.") from None
    if not 0 <= aligned.start_s <= aligned.end_s <= duration_s + _SLACK_S:
        raise BadRow(
            f"A segment runs from {aligned.start_s:g} s to {aligned.end_s:g} s, and the audio has {duration_s:.1f} s."
        )
    return Segment(aligned.start_s, min(aligned.end_s, duration_s), tidy_text(aligned.text))


def _not_a_time(value: Any) -> BadRow:
    return BadRow(f"{str(value)[:40]!r} is not a time in seconds.")


def manifests_of(given: str) -> list[Path]:
    """Return the lists of long recordings that a path names, if it names any."""
    if not given.strip():
        return []
    try:
        path = Path(given.strip().strip('"')).expanduser().absolute()
        files = sorted(path.glob("[!.]*.jsonl")) if path.is_dir() else [path]
        return [file for file in files if file.is_file() and _lists_recordings(file)]
    except (OSError, ValueError, RuntimeError, SwaraError):  # Whatever opens it as a dataset will say what is wrong.
        return []


def _lists_recordings(file: Path) -> bool:
    if file.suffix.lower() not in JSON_SUFFIXES:
        return False
    return any(_TELLING_KEY.search(line) for _, line in first_lines(file, _SAMPLE_LINES, MAX_LINE_CHARS))
