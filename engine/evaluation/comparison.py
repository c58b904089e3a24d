"""A comparison: some systems, some prompts, and the grid of what each system made of each prompt."""

import dataclasses
import hashlib
import json
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from engine.audio.finishing import finish
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.errors import SwaraError
from engine.evaluation.evaluating import Evaluation
from engine.evaluation.material import Material, Prompt
from engine.evaluation.scores import Scores
from engine.evaluation.store import listening_store
from engine.evaluation.systems import System
from engine.models.controls import Controls
from engine.models.voice import BaseModel, Reference, Voice, read_voice, write_voice
from engine.storage.files import remove_file
from engine.storage.workspace import workspace_root
from engine.text.pronunciations import load_pronunciations

MAX_SYSTEMS, MAX_PROMPTS = 16, 30
MAX_TITLE_CHARS = 100


@dataclass(frozen=True)
class Line:
    """A row of the grid."""

    text: str
    language: str
    is_recorded: bool
    key: str  # A hash of all that a cell depends on, besides its system.


@dataclass(frozen=True)
class Comparison:
    id: int
    title: str
    systems: Sequence[System]
    lines: Sequence[Line]
    seed: int
    evaluation: Evaluation | None

    @property
    def folder(self) -> Path:
        return _folder() / str(self.id)

    @property
    def reference_audio(self) -> Path:
        return self.folder / "reference.wav"

    def recording(self, line: int) -> Path:
        return self.folder / f"recording-{line}.wav"

    def cell(self, system: int, line: int) -> Path:
        """Cells are shared between comparisons. A cell's picture lies beside it, as a PNG."""
        key = hashlib.sha256(f"{self.systems[system].fingerprint} {self.lines[line].key}".encode()).hexdigest()
        return _folder() / "cells" / f"{key[:32]}.wav"

    def cells(self) -> list[Path]:
        return [self.cell(system, line) for system in range(len(self.systems)) for line in range(len(self.lines))]

    def reference(self) -> Reference:
        reference = read_voice(self.folder / "reference.safetensors").reference
        assert reference
        return reference

    def material(self) -> Material:
        prompts = [
            Prompt(line.text, line.language, decode(self.recording(number)).samples if line.is_recorded else None)
            for number, line in enumerate(self.lines)
        ]
        return Material(prompts, self.reference(), [decode(path).samples for path in self.folder.glob("speaker-*.wav")])

    def problems(self) -> dict[tuple[int, int], str]:
        with listening_store() as store:
            rows = store.execute("SELECT system, prompt, message FROM problems WHERE comparison = ?", [self.id])
            return {(system, line): message for system, line, message in rows}

    def note_problem(self, system: int, line: int, message: str) -> None:
        with listening_store() as store:
            store.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?, ?)", [self.id, system, line, message])

    def keep_scores(self, evaluation: Evaluation) -> None:
        with listening_store() as store:
            store.execute(
                "UPDATE comparisons SET scores = ? WHERE id = ?", [json.dumps(dataclasses.asdict(evaluation)), self.id]
            )


def create_comparison(title: str, systems: Sequence[System], material: Material, seed: int) -> Comparison:
    Controls(seed=seed)
    title = " ".join(title.split()) or time.strftime("Comparison of %Y-%m-%d %H:%M")
    if len(title) > MAX_TITLE_CHARS:
        raise SwaraError(f"The title is {len(title):,} characters long. Use at most {MAX_TITLE_CHARS}.")
    if not 2 <= len(systems) <= MAX_SYSTEMS:
        raise SwaraError(f"A comparison takes 2 to {MAX_SYSTEMS} systems, the base included, and has {len(systems)}.")
    if not 1 <= len(material.prompts) <= MAX_PROMPTS:
        raise SwaraError(f"A comparison takes 1 to {MAX_PROMPTS} prompts, and has {len(material.prompts)}.")
    lines = [_line(prompt, material.reference, seed) for prompt in material.prompts]
    with listening_store() as store:
        stored = (json.dumps([dataclasses.asdict(part) for part in parts]) for parts in (systems, lines))
        added = store.execute("INSERT INTO comparisons VALUES (NULL, ?, ?, ?, ?, NULL)", [title, *stored, seed])
        comparison = Comparison(added.lastrowid or 0, title, systems, lines, seed, None)
        shutil.rmtree(comparison.folder, ignore_errors=True)  # One that was cut short may have had this number.
        holder = Voice("reference", BaseModel("", "", "", ""), {}, reference=material.reference)
        write_voice(holder, comparison.folder / "reference.safetensors")
        clips = {comparison.folder / f"speaker-{number}.wav": x for number, x in enumerate(material.speaker_clips)}
        clips |= {
            comparison.recording(n): p.recording for n, p in enumerate(material.prompts) if p.recording is not None
        }
        for path, samples in (clips | {comparison.reference_audio: material.reference.samples}).items():
            write_audio(path, [finish(samples)])
    return comparison


def list_comparisons() -> list[tuple[str, int]]:
    """Return titles and numbers, newest first."""
    with listening_store() as store:
        return [
            (title, number) for title, number in store.execute("SELECT title, id FROM comparisons ORDER BY id DESC")
        ]


def load_comparison(number: int | None) -> Comparison:
    with listening_store() as store:
        row = store.execute("SELECT * FROM comparisons WHERE id = ?", [number]).fetchone()
    if row is None:
        raise SwaraError("That comparison is not there. Choose another, or build one.")
    systems, lines = [System(**x) for x in json.loads(row["systems"])], [Line(**x) for x in json.loads(row["prompts"])]
    evaluation = None
    if scores := json.loads(row["scores"] or "null"):
        recordings = scores["recordings"] and Scores(**scores["recordings"])
        evaluation = Evaluation([Scores(**stored) for stored in scores["systems"]], recordings, scores["judges"])
    return Comparison(row["id"], row["title"], systems, lines, row["seed"], evaluation)


def delete_comparison(comparison: Comparison) -> None:
    """Its votes go too, and the cells that no other comparison shows."""
    with listening_store() as store:
        for table, column in (("comparisons", "id"), ("problems", "comparison"), ("votes", "comparison")):
            store.execute(f"DELETE FROM {table} WHERE {column} = ?", [comparison.id])
    shared = {cell for _, number in list_comparisons() for cell in load_comparison(number).cells()}
    for cell in set(comparison.cells()) - shared:
        remove_file(cell)
        remove_file(cell.with_suffix(".png"))
    shutil.rmtree(comparison.folder, ignore_errors=True)


def _line(prompt: Prompt, reference: Reference, seed: int) -> Line:
    about = json.dumps(
        [prompt.text, prompt.language, seed, reference.transcript, sorted(load_pronunciations().items())]
    )
    recording = b"" if prompt.recording is None else prompt.recording.tobytes()
    key = hashlib.sha256(about.encode() + reference.samples.tobytes() + recording).hexdigest()
    return Line(prompt.text, prompt.language, prompt.recording is not None, key)


def _folder() -> Path:
    return workspace_root() / "comparisons"
