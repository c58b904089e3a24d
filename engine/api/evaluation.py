"""Judging: voices and checkpoints against a dataset, a voice against its recording, a model, and the watermark."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from engine.api.calls import Audio, ShowProgress, as_list, entry_point, html_table, note, reporter, warn
from engine.api.datasets import AnyDataset, data_dir_of
from engine.api.training import Run, last_checkpoint
from engine.api.voices import AnyVoice, audio_files, find_voice, model_choice, reference_from
from engine.errors import Cancelled, SwaraError
from engine.evaluation import scores
from engine.evaluation.closeness import Score, closeness_judge, score_voice, scored_reference
from engine.models.voice import Voice, write_voice
from engine.runtime.progress import progress_span
from engine.storage.files import temporary_folder
from engine.voices import library
from engine.voices.cloning import confirm_consent

if TYPE_CHECKING:
    from engine.evaluation.evaluating import ModelCheck
    from engine.evaluation.systems import System

AnySystem = AnyVoice | Run
"""A voice, a checkpoint's folder, a run for its last checkpoint, or the name of a model that clones the speaker."""


@dataclass(frozen=True, repr=False)
class Evaluation(scores.Evaluation):
    """The scores of the `systems`, and the real `recordings`. Each has `name`, `values`, `intervals` and `alarms`."""

    num_prompts: int

    def __repr__(self) -> str:
        return f"<Evaluation of {', '.join(system.name for system in self.systems)}. {self._heading()}>"

    def __str__(self) -> str:
        """Lay the scores out as a block for each measure, with a row for each system."""
        width = max(len(row.name) for row in self._rows())
        lines = [self._heading()]
        for measure, label in scores.LABELS.items():
            lines.append(f"\n{label}. Judge: {self.judges[measure]}")
            for row in self._rows():
                lines.append(f"  {row.name:{width}}  {row.format_value(measure):>7}  {row.format_interval(measure)}")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        table = []
        for measure, label in scores.LABELS.items():
            cells = (f"{row.format_value(measure)} ({row.format_interval(measure)})" for row in self._rows())
            table.append([label, *(cell.removesuffix(" ()") for cell in cells), self.judges[measure]])
        table.append(["Alarms", *(" ".join(row.alarms) or "None" for row in self._rows()), ""])
        return html_table(self._heading(), table, ["", *(row.name for row in self._rows()), "Judge"])

    def _heading(self) -> str:
        return f"Held-out prompts: {self.num_prompts}. Intervals are 95%."

    def _rows(self) -> list[scores.Scores]:
        return [*self.systems, *filter(None, [self.recordings])]


@dataclass(frozen=True)
class Watermark:
    """It is true if the watermark was found."""

    watermarked: bool
    score: float  # About 1 with the watermark, and about 0 without.

    def __bool__(self) -> bool:
        return self.watermarked


@entry_point
def evaluate(
    systems: AnySystem | Sequence[AnySystem],
    dataset: AnyDataset,
    *,
    speaker: str | None = None,
    num_prompts: Annotated[int, Field(ge=1, le=200, description="a whole number from 1 to 200")] = 20,
    progress: ShowProgress = True,
) -> Evaluation:
    """Have each system say up to `num_prompts` of a speaker's held-out clips, and score it against the recordings.

    The default speaker is one whom a run holds out or has learned, or else the one with the most speech.
    """
    from engine.evaluation import evaluating
    from engine.jobs.comparison_jobs import material_for

    if not as_list(systems):
        raise SwaraError("systems is empty. Give a voice, a checkpoint or a run.")
    report = reporter(progress)
    data_dir = data_dir_of(dataset)
    with ExitStack() as held:
        named = [held.enter_context(as_system(system)) for system in as_list(systems)]
        material = material_for(named, data_dir, speaker or "", num_prompts, report, note)
        found = evaluating.evaluate(named, material, report)
    warn(f"{system.name}: {alarm}" for system in found.systems for alarm in system.alarms)
    return Evaluation(found.systems, found.recordings, found.judges, len(material.prompts))


@entry_point
def score(voice: AnyVoice, *, progress: ShowProgress = True) -> Score:
    """Judge how close a cloned voice is to its recording, from 0 for a stranger to 1, and name the best next step."""
    from engine.evaluation.judges.similarity import default_judge

    voice = find_voice(voice)
    scored_reference(voice)
    report = reporter(progress)
    try:
        judge = closeness_judge(progress_span(report, 0.0, 0.0))
    except Cancelled:
        raise
    except SwaraError as error:
        try:
            judge = default_judge(progress_span(report, 0.0, 0.0))
        except SwaraError:
            raise SwaraError(f"Scoring needs a speaker judge, and none can load. {error}") from error
        warn([f"{judge.name} gives this score, which is then only rough. {error}"])
    return score_voice(voice, judge, report)


@entry_point
def check_model(
    name: str,
    reference: Audio | None = None,
    *,
    consent: bool = False,
    text: str | None = None,
    language: str | None = None,
    progress: ShowProgress = True,
) -> "ModelCheck":
    """Check that a model works here: it clones `reference`, or a starting voice, and three sentences are judged.

    The result has `problems`, which is empty if it works, `scores`, `judges` and `real_time_factor`.
    """
    report = reporter(progress)
    choice = model_choice(name, None, report)
    if reference is not None:
        confirm_consent(consent, "Add --consent")
    elif text or language:
        raise SwaraError("--text and --language are for the clip of --reference. Leave them out, or give a clip.")
    choice.fetch(report)

    from engine.evaluation import evaluating

    preparing = progress_span(report, 0.0, 0.1)
    if reference is None:
        prepared = evaluating.sample_reference(preparing)
    else:
        prepared = reference_from(reference, text, language, preparing)
    return evaluating.check_model(choice.record_for(None), prepared, progress_span(report, 0.1, 1.0))


@entry_point
def detect_watermark(audio: Audio, *, progress: ShowProgress = True) -> Watermark:
    """Look for the watermark of synthetic speech. That none is found does not prove the audio real."""
    from engine.audio import watermark
    from engine.audio.io.decode import decode

    with audio_files(audio) as (path,):
        found = watermark.score(decode(path).samples, progress=reporter(progress))
    return Watermark(found >= watermark.THRESHOLD, found)


@contextmanager
def as_system(given: AnySystem) -> Iterator["System"]:
    """Yield the system that `given` stands for. A system names a file, so a voice in memory gets a temporary one."""
    from engine.evaluation.systems import name_system

    if isinstance(given, Voice):
        with temporary_folder() as folder:
            write_voice(given, folder / f"voice{library.SUFFIX}")
            yield name_system(str(folder / f"voice{library.SUFFIX}"))
    else:
        yield name_system(os.fspath(last_checkpoint(given) if isinstance(given, Run) else given), lambda x: warn([x]))
