"""Works out from a table's first lines what its separator is, and which column holds what."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from engine.corpus.readers.lines import split_cells
from engine.corpus.readers.rows import fields_named, gender_of, language_code
from engine.errors import SwaraError

SEPARATORS = "|\t;,"
DEVANAGARI = re.compile("[\u0900-\u097f]")
_MAX_TITLE_LINES = 30
_NATIVE_HEADER = "audio_file|text|speaker|language"
_IDENTIFIER = re.compile(r"[\w.@-]+", re.ASCII)

Cells = list[str]


@dataclass(frozen=True)
class Columns:
    separator: str
    count: int
    positions: dict[str, list[int]]  # For each field, the columns to take it from: the first that is not blank.
    header_line: int = 0
    header: tuple[str, ...] = ()

    def fields(self, cells: Cells) -> dict[str, str]:
        fields = {}
        for field, positions in self.positions.items():
            for position in positions:
                if position < len(cells) and (value := cells[position].strip()):
                    fields[field] = value
                    break
        return fields


def find_header(sample: Sequence[tuple[int, str]]) -> Columns | None:
    for number, line in sample[:_MAX_TITLE_LINES]:
        for separator in SEPARATORS:
            names = split_cells(line, separator)
            while names and not names[-1].strip():
                names.pop()
            positions = fields_named(names)
            if "audio" in positions and len(positions) > 1:
                positions = {field: found if field == "text" else found[:1] for field, found in positions.items()}
                return Columns(separator, len(names), positions, number, tuple(name.strip() for name in names))
    return None


def find_columns(name: str, sample: Sequence[tuple[int, str]], names_audio: Callable[[str], bool]) -> Columns:
    columns = find_header(sample) or _guess(name, [line for _, line in sample], names_audio)
    if "text" not in columns.positions and len(columns.header) > len(columns.positions):
        raise SwaraError(f"{name} has no column called text (it has: {', '.join(columns.header)}). Rename it.")
    return columns


def _guess(name: str, lines: list[str], names_audio: Callable[[str], bool]) -> Columns:
    """With no header, short columns are peeled off each end of the rows, and what is left is the text."""
    separator, rows = _rows_with_audio(name, lines, names_audio)
    if separator != "|" or not any(DEVANAGARI.search(cell) for row in rows for cell in row):
        while all(len(row) > 1 and not row[-1] for row in rows):
            rows = [row[:-1] for row in rows]
    left: list[str] = []
    right: list[str] = []
    for peeled, index in ((left, 0), (right, -1)):
        while _mostly(len(row) > 1 for row in rows):
            field = _short_field([row[index] for row in rows if len(row) > 1], names_audio, [*left, *right])
            if field is None:
                break
            peeled.append(field)
            rows = [row[1:] if index == 0 else row[:-1] for row in rows if len(row) > 1]
    width = _text_width(rows, separator)
    one_word_texts = _mostly(" " not in row[0] and row[0].isascii() for row in rows)
    if "audio" not in left + right or width is None or ("speaker" in left + right and one_word_texts):
        raise SwaraError(
            f"{name} has no header, and it is not clear which column holds what. "
            f"Add a first line that names the columns, such as {_NATIVE_HEADER.replace('|', separator)!r}."
        )
    order = [*left, *["text"] * width, *reversed(right)]
    positions = {field: [index for index in reversed(range(len(order))) if order[index] == field] for field in order}
    positions.pop("blank", None)
    return Columns(separator, len(order), positions)


def _rows_with_audio(name: str, lines: list[str], names_audio: Callable[[str], bool]) -> tuple[str, list[Cells]]:
    tables = {}
    for separator in SEPARATORS:
        rows = ([cell.strip() for cell in split_cells(line, separator)] for line in lines)
        tables[separator] = [row for row in rows if len(row) > 1 and any(map(names_audio, row[:6] + row[-1:]))]
    separator = max(SEPARATORS, key=lambda separator: len(tables[separator]))
    if not tables[separator]:
        raise SwaraError(f"No line of {name} names an audio file and its text. Write rows as {_NATIVE_HEADER}.")
    return separator, tables[separator]


def _short_field(values: Cells, names_audio: Callable[[str], bool], taken: list[str]) -> str | None:
    given = [value for value in values if value]
    if not given:
        return "blank"
    short = _mostly(len(value.split()) <= 3 and not re.search("[,!?।]|[.]$", value) for value in given)
    tests = {
        "audio": _mostly(map(names_audio, values), 0.5),
        "gender": _mostly(map(gender_of, given)),
        "language": _mostly(len(language_code(value) or "") == 2 for value in given),
        "speaker": short
        and len(given) >= 0.8 * len(values)
        and not _mostly(re.fullmatch(r"\d+[.,]\d+", value) for value in given)
        and (len(set(given)) <= len(given) / 2 or _mostly(map(_IDENTIFIER.fullmatch, given))),
    }
    return next((field for field, fits in tests.items() if fits and field not in taken), None)


def _text_width(rows: list[Cells], separator: str) -> int | None:
    """Return 2 for LJSpeech's raw and normalised texts, 1 for a single text, and None if it is not clear."""
    pairs = [row for row in rows if len(row) == 2 and row[1]]
    if len(pairs) > len(rows) / 3 and _mostly((fuzz.ratio(*map(str.casefold, row)) > 45 for row in pairs), 0.6):
        alike = _mostly((fuzz.ratio(*row) > 85 for row in pairs), 0.3)
        if alike or not any(DEVANAGARI.search(row[0]) for row in pairs):
            return 2
    if Counter(map(len, rows))[1] >= len(rows) / 2:
        return 1
    has_dandas = separator == "|" and _mostly(all(DEVANAGARI.search(cell) for cell in row if cell) for row in rows)
    return 1 if has_dandas else None


def _mostly(answers: Iterable[object], share: float = 0.8) -> bool:
    counts = Counter(map(bool, answers))
    return counts[True] > 0 and counts[True] >= share * counts.total()
