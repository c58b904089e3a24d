"""A comparison: some systems, some prompts, and the grid of what each system made of each prompt."""

import dataclasses
import hashlib
import json
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from engine.audio.finishing import finish
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.errors import SwaraError
from engine.evaluation import store
from engine.evaluation.material import Material, Prompt
from engine.evaluation.scores import Evaluation
from engine.evaluation.systems import System
from engine.models.controls import Controls
from engine.models.voice import BaseModel, Reference, Voice, read_voice, write_voice
from engine.storage.bin import Binned, put_in_bin, take_from_bin
from engine.storage.files import remove_file
from engine.storage.integrity import is_whole
from engine.storage.stored_json import parse_json
from engine.text.pronunciations import load_pronunciations

_MAX_SYSTEMS = 16
MAX_PROMPTS = 30
_MAX_TITLE_CHARS = 100
_NOT_THERE = "That comparison is not there. Choose another, or build one."
_CELLS = "cells"
_REFERENCE_FILE = "reference.safetensors"


@dataclass(frozen=True)
class Line:
    """A row of the grid."""

    text: str
    language: str
    is_recorded: bool
    key: str  # A hash of all that a cell depends on, besides its system.


@dataclass(frozen=True)
class Comparison:
    """A stored comparison. Its methods take a system or a line by its index."""

    id: int
    title: str
    systems: Sequence[System]
    lines: Sequence[Line]
    seed: int
    evaluation: Evaluation | None

    @property
    def folder(self) -> Path:
        return store.comparisons_folder() / str(self.id)

    @property
    def reference_audio(self) -> Path:
        return self.folder / "reference.wav"

    def recording(self, line: int) -> Path:
        """Return the file of the speaker's own recording of a line, which may not exist."""
        return self.folder / f"recording-{line}.wav"

    def cell(self, system: int, line: int) -> Path:
        """Return a cell's audio file. Comparisons share cells, and a cell's picture lies beside it, as a PNG."""
        key = hashlib.sha256(f"{self.systems[system].fingerprint} {self.lines[line].key}".encode()).hexdigest()
        return store.comparisons_folder() / _CELLS / f"{key[:32]}.wav"

    def cells(self) -> list[Path]:
        """Return the file of every cell, whether it has been spoken or not."""
        return [self.cell(system, line) for system in range(len(self.systems)) for line in range(len(self.lines))]

    def cell_files(self) -> list[Path]:
        """Return the audio files and pictures that its cells have so far."""
        return [path for cell in self.cells() for path in (cell, cell.with_suffix(".png")) if path.exists()]

    def damaged_files(self) -> list[Path]:
        """Return its audio files and pictures that are there, but not whole."""
        own = [self.folder / _REFERENCE_FILE, *self.folder.glob("*.wav"), *self.folder.glob("*.png")]
        return [path for path in own + self.cell_files() if path.exists() and not is_whole(path)]

    def reference(self) -> Reference:
        reference = read_voice(self.folder / _REFERENCE_FILE).reference
        assert reference
        return reference

    def material(self) -> Material:
        """Read the prompts and recordings back from the comparison's folder."""
        prompts = []
        for index, line in enumerate(self.lines):
            recording = decode(self.recording(index)).samples if is_whole(self.recording(index)) else None
            prompts.append(Prompt(line.text, line.language, recording))
        speaker_clips = [decode(path).samples for path in self.folder.glob("speaker-*.wav") if is_whole(path)]
        reference = self.reference()
        return Material(prompts, reference, speaker_clips or [reference.samples])

    def problems(self) -> dict[tuple[int, int], str]:
        """Return why cells could not be spoken, by system and line."""
        with store.listening_store() as database:
            rows = database.execute("SELECT system, prompt, message FROM problems WHERE comparison = ?", [self.id])
            return {(system, line): message for system, line, message in rows}

    def note_problem(self, system: int, line: int, message: str) -> None:
        with store.changing(self.id) as database:
            database.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?)", [self.id, system, line, message])

    def keep_scores(self, evaluation: Evaluation) -> None:
        stored = json.dumps(dataclasses.asdict(evaluation))
        with store.changing(self.id) as database:
            database.execute("UPDATE comparisons SET scores = ? WHERE id = ?", [stored, self.id])


def create_comparison(title: str, systems: Sequence[System], material: Material, seed: int) -> Comparison:
    """Store a new comparison with its material. No cell is spoken yet."""
    Controls(seed=seed)  # Refuses a seed that is out of range.
    title = " ".join(title.split()) or time.strftime("Comparison of %Y-%m-%d %H:%M")
    if len(title) > _MAX_TITLE_CHARS:
        raise SwaraError(f"The title is {len(title):,} characters long. Use at most {_MAX_TITLE_CHARS}.")
    if not 2 <= len(systems) <= _MAX_SYSTEMS:
        raise SwaraError(f"A comparison takes 2 to {_MAX_SYSTEMS} systems, the base included, and has {len(systems)}.")
    if not 1 <= len(material.prompts) <= MAX_PROMPTS:
        raise SwaraError(f"A comparison takes 1 to {MAX_PROMPTS} prompts, and has {len(material.prompts)}.")
    lines = [_line_for(prompt, material.reference, seed) for prompt in material.prompts]
    stored_systems = json.dumps([dataclasses.asdict(system) for system in systems])
    stored_lines = json.dumps([dataclasses.asdict(line) for line in lines])
    with store.listening_store() as database:
        values = [title, stored_systems, stored_lines, seed]
        added = database.execute("INSERT INTO comparisons VALUES (NULL, ?, ?, ?, ?, NULL)", values)
        comparison = Comparison(added.lastrowid or 0, title, systems, lines, seed, None)
        _write_material(comparison, material)
        store.write_copy(database, comparison.id)
    return comparison


def list_comparisons() -> list[tuple[str, int]]:
    """Return titles and numbers, newest first."""
    with store.listening_store() as database:
        rows = database.execute("SELECT title, id FROM comparisons ORDER BY id DESC")
        return [(title, number) for title, number in rows]


def title_of(number: int) -> str:
    """Return the title of a comparison, which may be damaged."""
    title = next((title for title, listed in list_comparisons() if listed == number), None)
    if title is None:
        raise SwaraError(_NOT_THERE)
    return title


def load_comparison(number: int | None) -> Comparison:
    with store.listening_store() as database:
        row = database.execute("SELECT * FROM comparisons WHERE id = ?", [number]).fetchone()
    if row is None:
        raise SwaraError(_NOT_THERE)
    what = f"Comparison {number} in {store.store_path()}"
    remedy = "Build it again."
    systems = parse_json(list[System], row["systems"], what, None, remedy)
    lines = parse_json(list[Line], row["prompts"], what, None, remedy)
    evaluation = parse_json(Evaluation, row["scores"], what, None, remedy) if row["scores"] else None
    return Comparison(row["id"], row["title"], systems, lines, row["seed"], evaluation)


def delete_comparison(number: int) -> None:
    """Move a comparison, its votes and its cells to the bin. Cells that another comparison shows stay too."""
    title = title_of(number)
    folder = store.comparisons_folder() / str(number)
    cells = _cell_files([number])
    with store.listening_store() as database:
        store.write_copy(database, number)
        (folder / _CELLS).mkdir(exist_ok=True)
        for path in cells:
            shutil.copyfile(path, folder / _CELLS / path.name)
        database.execute("DELETE FROM comparisons WHERE id = ?", [number])
        database.execute("DELETE FROM problems WHERE comparison = ?", [number])
        database.execute("DELETE FROM votes WHERE comparison = ?", [number])
        put_in_bin("comparison", folder, title)
    for path in cells - _cell_files(other for _, other in list_comparisons()):
        remove_file(path)


def restore_comparison(binned: Binned) -> Comparison:
    """Take a comparison out of the bin, under a new number."""
    record = store.read_copy(binned.path)
    with store.listening_store() as database:
        number = store.add_record(database, record, None)
        folder = store.comparisons_folder() / str(number)
        shutil.copytree(binned.path / _CELLS, store.comparisons_folder() / _CELLS, dirs_exist_ok=True)
        take_from_bin(binned, folder)
    shutil.rmtree(folder / _CELLS, ignore_errors=True)
    return load_comparison(number)


def _cell_files(numbers: Iterable[int]) -> set[Path]:
    """Return the audio and pictures that there are of these comparisons' cells."""
    files: set[Path] = set()
    for number in numbers:
        with suppress(SwaraError):  # A damaged one names no cells.
            files.update(load_comparison(number).cell_files())
    return files


def _write_material(comparison: Comparison, material: Material) -> None:
    """Write the reference and the recordings into the comparison's folder, all at one loudness for listening."""
    shutil.rmtree(comparison.folder, ignore_errors=True)  # One that was cut short may have had this number.
    holder = Voice("reference", BaseModel("", "", "", ""), {}, reference=material.reference)
    write_voice(holder, comparison.folder / _REFERENCE_FILE)
    write_audio(comparison.reference_audio, [finish(material.reference.samples)])
    for index, samples in enumerate(material.speaker_clips):
        write_audio(comparison.folder / f"speaker-{index}.wav", [finish(samples)])
    for line, prompt in enumerate(material.prompts):
        if prompt.recording is not None:
            write_audio(comparison.recording(line), [finish(prompt.recording)])


def _line_for(prompt: Prompt, reference: Reference, seed: int) -> Line:
    pronunciations = sorted(load_pronunciations().items())
    settings = json.dumps([prompt.text, prompt.language, seed, reference.transcript, pronunciations])
    digest = hashlib.sha256(settings.encode())
    digest.update(reference.samples.tobytes())
    if prompt.recording is not None:
        digest.update(prompt.recording.tobytes())
    return Line(prompt.text, prompt.language, prompt.recording is not None, digest.hexdigest())
