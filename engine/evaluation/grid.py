"""Fills a comparison's grid, and then scores it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from engine.audio.analysis.levelled_mel import SETTINGS, levelled_mel
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_speech
from engine.audio.spec import Samples
from engine.drawing import as_png
from engine.evaluation.comparison import Comparison
from engine.evaluation.evaluating import Evaluation, takes_of
from engine.evaluation.scores import Panel
from engine.runtime.progress import Progress, progress_span
from engine.storage.atomic import write_bytes

_PITCH_RANGE_HZ = (50, 500)


def render_cells(comparison: Comparison, progress: Progress) -> None:
    """Cells that are there already are kept. The base comes last, because a running run may prune a checkpoint."""
    material, count = comparison.material(), len(comparison.systems) * len(comparison.lines)
    for number, prompt in enumerate(material.prompts):
        if prompt.recording is not None:
            _draw(prompt.recording, comparison.recording(number))
    for index, system in sorted(enumerate(comparison.systems), key=lambda entry: entry[1].kind != "checkpoint"):
        wanted = [line for line in range(len(comparison.lines)) if not comparison.cell(index, line).exists()]
        share = sum(map(Path.exists, comparison.cells())) / count
        prompts, waiting = [material.prompts[line] for line in wanted], progress_span(progress, share, share)
        takes = takes_of(system, prompts, material.reference, comparison.seed, waiting)
        for done, line in enumerate(wanted):
            progress(share + done / count, f"Speaking prompt {line + 1} with {system.name}")
            if isinstance(take := next(takes), str):
                comparison.note_problem(index, line, take)
            else:
                _draw(take, comparison.cell(index, line))
                write_speech(comparison.cell(index, line), [take])


def score_cells(comparison: Comparison, progress: Progress) -> None:
    panel, problems = Panel(comparison.material(), progress_span(progress, 0.0, 0.0)), comparison.problems()
    count = len(comparison.systems) + 1

    def takes(system: int) -> Iterator[Samples | str]:
        for line in range(len(comparison.lines)):
            cell = comparison.cell(system, line)
            yield decode(cell).samples if cell.exists() else problems.get((system, line), "A take is missing.")

    scores = [
        panel.score(system.name, takes(index), progress_span(progress, index / count, (index + 1) / count))
        for index, system in enumerate(comparison.systems)
    ]
    recordings = panel.score_recordings(progress_span(progress, 1 - 1 / count, 1.0))
    comparison.keep_scores(Evaluation(scores, recordings, panel.judges))


def _draw(samples: Samples, audio: Path) -> None:
    """The mel, with the pitch over it. Both scales are the same in every cell."""
    figure = Figure(figsize=(2.6, 0.9))
    mel = figure.add_axes((0, 0, 1, 1))
    mel.imshow(
        levelled_mel(torch.from_numpy(samples)).T.numpy(), "magma", origin="lower", aspect="auto", vmin=-1.4, vmax=2.6
    )
    contour, pitch = mel.twinx(), track_pitch(samples, SETTINGS.hop)
    contour.plot(np.where(pitch.voiced, np.log(pitch.hz.clip(min=1)), np.nan), color="cyan", linewidth=1.2)
    contour.set_ylim(*np.log(_PITCH_RANGE_HZ))
    for axes in (mel, contour):
        axes.set_axis_off()
    write_bytes(audio.with_suffix(".png"), as_png(figure, dpi=130))
