"""Fills a comparison's grid with each system's speech and its mel spectrogram, and then scores it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from engine.audio.analysis.mel import SETTINGS, levelled_mel
from engine.audio.analysis.pitch import track_pitch
from engine.audio.finishing import finish
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio, write_speech
from engine.audio.spec import Samples
from engine.drawing import as_png
from engine.evaluation.comparison import Comparison
from engine.evaluation.evaluating import speak_prompts
from engine.evaluation.judges.panel import Panel, TakeOrProblem
from engine.evaluation.material import Material
from engine.runtime.progress import Progress, progress_span
from engine.storage.atomic import write_bytes
from engine.storage.files import remove_file

_PITCH_RANGE_HZ = (50, 500)


def render_cells(comparison: Comparison, progress: Progress) -> None:
    """Speak and draw the cells that are missing. Checkpoints come first, because a running run may prune one."""
    material = comparison.material()
    _discard_damaged(comparison, material)
    for line, prompt in enumerate(material.prompts):
        if prompt.recording is not None:
            _draw_beside(comparison.recording(line), prompt.recording)
    systems = comparison.systems
    for index in sorted(range(len(systems)), key=lambda index: systems[index].kind != "checkpoint"):
        _render_column(comparison, index, material, progress)


def score_cells(comparison: Comparison, progress: Progress) -> None:
    """Score each system's cells and the real recordings, and store the scores with the comparison."""
    panel = Panel(comparison.material(), progress_span(progress, 0.0, 0.0))
    names = [system.name for system in comparison.systems]
    comparison.keep_scores(panel.evaluate(names, lambda index, _: _read_column(comparison, index), progress))


def _discard_damaged(comparison: Comparison, material: Material) -> None:
    """Delete what is damaged, and make again what needs no model. A damaged recording is lost."""
    for path in comparison.damaged_files():
        remove_file(path)
    if not comparison.reference_audio.exists():
        write_audio(comparison.reference_audio, [finish(material.reference.samples)])
    for cell in comparison.cells():
        if cell.exists() and not cell.with_suffix(".png").exists():
            _draw_beside(cell, decode(cell).samples)


def _render_column(comparison: Comparison, index: int, material: Material, progress: Progress) -> None:
    """Speak the prompts that one system has yet to say, and note those that it cannot."""
    system = comparison.systems[index]
    cells = comparison.cells()
    fraction_done = sum(cell.exists() for cell in cells) / len(cells)
    missing = [line for line in range(len(comparison.lines)) if not comparison.cell(index, line).exists()]
    prompts = [material.prompts[line] for line in missing]
    loading = progress_span(progress, fraction_done, fraction_done)
    takes = speak_prompts(system, prompts, material.reference, comparison.seed, loading)
    for num_spoken, line in enumerate(missing):
        progress(fraction_done + num_spoken / len(cells), f"Speaking prompt {line + 1} with {system.name}")
        take = next(takes)
        if isinstance(take, str):
            comparison.note_problem(index, line, take)
        else:
            _draw_beside(comparison.cell(index, line), take)
            write_speech(comparison.cell(index, line), [take])


def _read_column(comparison: Comparison, index: int) -> Iterator[TakeOrProblem]:
    """Yield one system's audio for each prompt, or why it has none."""
    problems = comparison.problems()
    for line in range(len(comparison.lines)):
        cell = comparison.cell(index, line)
        yield decode(cell).samples if cell.exists() else problems.get((index, line), "A take is missing.")


def _draw_beside(audio_path: Path, samples: Samples) -> None:
    """Draw the mel, with the pitch over it, as a PNG beside the audio. Both scales are the same in every cell."""
    figure = Figure(figsize=(2.6, 0.9))
    mel_axes = figure.add_axes((0, 0, 1, 1))
    mels = levelled_mel(torch.from_numpy(samples)).T.numpy()
    mel_axes.imshow(mels, "magma", origin="lower", aspect="auto", vmin=-1.4, vmax=2.6)
    mel_axes.set_axis_off()

    pitch = track_pitch(samples, SETTINGS.hop)
    log_hz = np.where(pitch.voiced, np.log(pitch.hz.clip(min=1)), np.nan)
    pitch_axes = mel_axes.twinx()
    pitch_axes.plot(log_hz, color="cyan", linewidth=1.2)
    pitch_axes.set_ylim(*np.log(_PITCH_RANGE_HZ))
    pitch_axes.set_axis_off()
    write_bytes(audio_path.with_suffix(".png"), as_png(figure, dpi=130))
