"""Which column of a table holds what: as its header says, or else as guessed from its first rows."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from engine.corpus.readers.lines import NumberedLine, split_cells
from engine.corpus.readers.rows import fields_named, gender_of, language_code
from engine.errors import SwaraError

_SEPARATORS = "|\t;,"
DEVANAGARI = re.compile("[\u0900-\u097f]")  # People type its full stop, the danda, as a bar.
MAX_TITLE_LINES = 30  # A header may be this far down.
_NATIVE_HEADER = "audio_file|text|speaker|language"
_IDENTIFIER = re.compile(r"[\w.@-]+", re.ASCII)
_BLANK = "blank"  # Stands for a field in a column that holds nothing.

Cells = list[str]
NamesAudio = Callable[[str], bool]  # Whether a cell names an audio file.


@dataclass(frozen=True)
class Columns:
    """The shape of a table."""

    separator: str
    count: int
    positions: dict[str, list[int]]  # For each field, the columns to take it from: the first that is not blank.
    header_line: int = 0
    header: tuple[str, ...] = ()

    def fields(self, cells: Cells) -> dict[str, str]:
        """Return the fields of a row that are not blank."""
        fields = {}
        for field, positions in self.positions.items():
            for position in positions:
                value = cells[position].strip() if position < len(cells) else ""
                if value:
                    fields[field] = value
                    break
        return fields


def find_header(sample: Sequence[NumberedLine]) -> Columns | None:
    """Find the first line that names a column of audio and at least one other field."""
    for number, line in sample[:MAX_TITLE_LINES]:
        for separator in _SEPARATORS:
            names = [name.strip() for name in split_cells(line, separator)]
            while names and not names[-1]:
                names.pop()
            positions = fields_named(names)
            if "audio" in positions and len(positions) > 1:
                # Only the text falls back on another column, as a blank normalised text does on the raw one.
                positions = {field: found if field == "text" else found[:1] for field, found in positions.items()}
                return Columns(separator, len(names), positions, number, tuple(names))
    return None


def guess_columns(name: str, lines: list[str], names_audio: NamesAudio) -> Columns:
    """Guess the separator and the columns of the table `name`, which has no header.

    Short columns are taken off each end of the rows, and what is left is the text.
    """
    separator, rows = _rows_with_audio(name, lines, names_audio)
    may_end_in_danda = separator == "|" and any(DEVANAGARI.search("".join(row)) for row in rows)
    if not may_end_in_danda:
        while all(len(row) > 1 and not row[-1] for row in rows):
            rows = [row[:-1] for row in rows]
    num_lengths = int(_mostly(len(row) > 2 and row[-1] in (str(len(row[-2]) + x) for x in (0, 1)) for row in rows))
    rows = [row[: len(row) - num_lengths] for row in rows]  # Mimic Recording Studio ends a row with its text's length.
    left, rows = _peel(rows, names_audio, taken=[])
    right, mirrored = _peel([row[::-1] for row in rows], names_audio, taken=left)
    rows = [row[::-1] for row in mirrored]

    num_texts = _count_text_columns(rows, separator)
    short_fields = left + right
    text_could_be_speaker = "speaker" in short_fields and _mostly(" " not in x[0] and x[0].isascii() for x in rows)
    if "audio" not in short_fields or num_texts is None or text_could_be_speaker:
        raise SwaraError(
            f"{name} has no header, and it is not clear which column holds what. "
            f"Add a first line that names the columns, such as {_NATIVE_HEADER.replace('|', separator)!r}."
        )
    order = left + ["text"] * num_texts + right[::-1] + [_BLANK] * num_lengths
    positions: dict[str, list[int]] = {}
    for position, field in enumerate(order):
        if field != _BLANK:
            positions.setdefault(field, []).insert(0, position)  # Of two texts, the later is the normalised one.
    return Columns(separator, len(order), positions)


def _rows_with_audio(name: str, lines: list[str], names_audio: NamesAudio) -> tuple[str, list[Cells]]:
    """Return the separator that gives the most rows with an audio file, and those rows."""
    tables: dict[str, list[Cells]] = {separator: [] for separator in _SEPARATORS}
    for separator, rows in tables.items():
        for line in lines:
            row = [cell.strip() for cell in split_cells(line, separator)]
            if len(row) > 1 and any(names_audio(cell) for cell in row[:6] + row[-1:]):
                rows.append(row)
    separator = max(_SEPARATORS, key=lambda separator: len(tables[separator]))
    if not tables[separator]:
        raise SwaraError(f"No line of {name} names an audio file and its text. Write rows as {_NATIVE_HEADER}.")
    return separator, tables[separator]


def _peel(rows: list[Cells], names_audio: NamesAudio, taken: list[str]) -> tuple[list[str], list[Cells]]:
    """Take short columns off the start of the rows. Return their fields, and the rest of the rows."""
    fields: list[str] = []
    while _mostly(len(row) > 1 for row in rows):
        longer = [row for row in rows if len(row) > 1]
        field = _short_field([row[0] for row in longer], names_audio, taken + fields)
        if field is None:
            break
        fields.append(field)
        rows = [row[1:] for row in longer]
    return fields, rows


def _short_field(values: Cells, names_audio: NamesAudio, taken: list[str]) -> str | None:
    """Return the field, among those not taken, that a column's values look like."""
    given = [value for value in values if value]
    if not given:
        return _BLANK
    if "audio" not in taken and _mostly((names_audio(value) for value in values), share=0.5):
        return "audio"
    if "gender" not in taken and _mostly(gender_of(value) for value in given):
        return "gender"
    if "language" not in taken and _mostly(len(language_code(value) or "") == 2 for value in given):
        return "language"
    if "speaker" not in taken and len(given) >= 0.8 * len(values) and _look_like_speakers(given):
        return "speaker"
    return None


def _look_like_speakers(values: Cells) -> bool:
    are_short = _mostly(len(value.split()) <= 3 and not re.search("[,!?।]|[.]$", value) for value in values)
    are_decimals = _mostly(re.fullmatch(r"\d+[.,]\d+", value) for value in values)
    repeat = len(set(values)) <= len(values) / 2
    are_identifiers = _mostly(_IDENTIFIER.fullmatch(value) for value in values)
    return are_short and not are_decimals and (repeat or are_identifiers)


def _count_text_columns(rows: list[Cells], separator: str) -> int | None:
    """Return 2 for a raw text beside its normalised form, 1 for a single text, and None if it is not clear."""
    pairs = [row for row in rows if len(row) == 2 and row[1]]
    if len(pairs) > len(rows) / 3 and _are_two_forms_of_one_text(pairs):
        return 2
    if sum(len(row) == 1 for row in rows) >= len(rows) / 2:
        return 1
    if separator == "|" and _mostly(all(DEVANAGARI.search(cell) for cell in row if cell) for row in rows):
        return 1  # The bars are dandas.
    return None


def _are_two_forms_of_one_text(pairs: list[Cells]) -> bool:
    if not _mostly((fuzz.ratio(raw.casefold(), normalised.casefold()) > 45 for raw, normalised in pairs), share=0.6):
        return False
    if not any(DEVANAGARI.search(raw) for raw, _ in pairs):
        return True
    # Two sentences on either side of a danda can be that alike too.
    return _mostly((fuzz.ratio(raw, normalised) > 85 for raw, normalised in pairs), share=0.3)


def _mostly(answers: Iterable[object], share: float = 0.8) -> bool:
    truths = [bool(answer) for answer in answers]
    return any(truths) and sum(truths) >= share * len(truths)
