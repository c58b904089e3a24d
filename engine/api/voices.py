"""Cloning a voice, and moving voices into and out of the library."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from engine.api.calls import AnyPath, Audio, Readable, ShowProgress, as_list, entry_point, reporter, warn
from engine.errors import SwaraError
from engine.jobs.refinements import list_refinements
from engine.models.registry import licence_notice, open_checkpoint
from engine.models.voice import Reference, Voice
from engine.runtime.progress import Progress, progress_span
from engine.storage.files import temporary_folder
from engine.voices import library
from engine.voices.cloning import ModelChoice, check_accent, check_model_refines, choose_model, confirm_consent

AnyVoice = Voice | AnyPath
"""A voice, or its name, its file or its Hub name."""

_MAX_CHANNELS = 8


@entry_point
def clone(
    clips: Audio | Sequence[Audio],
    *,
    consent: bool = False,
    name: str | None = None,
    text: str | None = None,
    language: str | None = None,
    model: str | None = None,
    accent: str | None = None,
    clean: bool = True,
    refine: bool = False,
    replace: bool = False,
    checkpoint: AnyPath | None = None,
    progress: ShowProgress = True,
) -> Voice:
    """Clone the voice in `clips`, with the default model, another `model` or a run's `checkpoint`.

    `text` is what the clips say, and without it they are transcribed. With no `accent`, it is guessed. `clean` removes
    any noise and music, and `refine` trains on the clips for a closer likeness. With a `name`, the voice is also saved
    in the library, where `replace` moves a namesake to the bin. Advice about the clips comes as warnings.
    """
    confirmed = confirm_consent(consent, "Add --consent")
    if name is not None:
        name = library.check_new_name(name, replace, "add --replace")
    report = reporter(progress)
    choice = model_choice(model, checkpoint, report)
    if accent is not None:
        accent = check_accent(accent, choice.record_for(None))
    if refine:
        check_model_refines(choice.record_for(None))
        if checkpoint:
            raise SwaraError("Refining starts from the pretrained model. Leave out --refine or --checkpoint.")
    choice.fetch(report)
    share = 0.03 if refine else 0.3
    reference = reference_from(clips, text, language, progress_span(report, 0, share), clean)
    reference = dataclasses.replace(reference, accent=accent)
    if refine:
        from engine.training.tasks.finetune.refining import refine_voice

        with temporary_folder() as folder:
            voice = refine_voice(reference, name or "unsaved", confirmed, folder, progress_span(report, share, 1))
    else:
        voice = choice.clone(reference, name or "unsaved", confirmed, progress_span(report, share, 1))
    if name is not None:
        save_voice(voice, replace=replace)
    return voice


@entry_point
def load_voice(name: AnyPath) -> Voice:
    """Return a voice by its name in the library, its file or its Hub name. A file's ending may be left out."""
    file = Path(f"{os.fspath(name)}{library.SUFFIX}")
    is_listed = isinstance(name, str) and (library.saved_name(name) or name.lower() in library.built_in_voices())
    return find_voice(file if not is_listed and file.is_file() else name)


@entry_point
def save_voice(voice: Voice, name: str | None = None, *, replace: bool = False) -> Path:
    """Save a voice in the library, under `name` or its own, and return its file. `replace` bins a namesake."""
    name = library.check_new_name(voice.name if name is None else name, replace, "add --replace")
    path = library.save_voice(dataclasses.replace(voice, name=name), replace)
    if replace:
        list_refinements()  # This discards the refinement of the voice that was replaced.
    return path


@entry_point
def export_voice(name: str, out: AnyPath = ".", *, with_reference: bool = False) -> Path:
    """Write a library voice to a file, or into a folder, for sharing. Its recording is left out unless asked for."""
    return library.export_voice(name, Path(out), with_reference)


@entry_point
def import_voice(file: AnyPath, name: str | None = None) -> str:
    """Add a voice file to the library, and return its name: `name`, or its own with a number if that is taken."""
    return library.import_voice(Path(file), name)


@entry_point
def set_aliases(name: str, aliases: str | Sequence[str]) -> str:
    """Choose which of OpenAI's names, such as "alloy", a voice answers to in the speech API. Return its own name."""
    name = library.load_voice(name).name
    library.set_aliases(name, [alias.lower() for alias in as_list(aliases)])
    return name


def find_voice(voice: AnyVoice) -> Voice:
    if isinstance(voice, Voice):
        return voice
    return library.resolve_voice(voice if isinstance(voice, str) else Path(voice))


def optional_voice(voice: AnyVoice | None) -> Voice | None:
    return None if voice is None else find_voice(voice)


def model_choice(model: str | None, checkpoint: AnyPath | None, progress: Progress) -> ModelChoice:
    """Return the user's choice, and warn of the licence of what it will download. A model may be a Hub name."""
    if model and "/" in model and not checkpoint:
        model, checkpoint = None, model
    opened = open_checkpoint(Path(checkpoint), progress, lambda message: warn([message])) if checkpoint else None
    choice = choose_model(model, opened)
    warn(licence_notice(choice.record_for(None)))
    return choice


def reference_from(
    clips: Audio | Sequence[Audio], text: str | None, language: str | None, progress: Progress, clean: bool = True
) -> Reference:
    """Prepare clips for cloning, and warn of what would make them better."""
    from engine.voices.reference import prepare_reference

    with audio_files(clips) as paths:
        prepared = prepare_reference(paths, text, language, progress, clean)
    warn(prepared.advice)
    return prepared.reference


@contextmanager
def audio_files(clips: Audio | Sequence[Audio]) -> Iterator[list[Path]]:
    """Yield a path for each clip. Audio in memory goes to a temporary file, to be decoded and checked like any."""
    paths = []
    with ExitStack() as temporary:
        for number, clip in enumerate(as_list(clips), start=1):
            if isinstance(clip, str | os.PathLike):
                paths.append(Path(clip))
                continue
            file_name = getattr(clip, "name", None)
            label = Path(file_name).name if isinstance(file_name, str) and Path(file_name).is_file() else ""
            paths.append(temporary.enter_context(temporary_folder()) / (label or f"clip {number}"))
            if isinstance(clip, tuple):
                _write_samples(paths[-1], *clip)
            else:
                paths[-1].write_bytes(_read_whole(clip, paths[-1].name))
        yield paths


def _read_whole(file: Readable, label: str) -> bytes:
    try:
        if hasattr(file, "seek") and getattr(file, "seekable", bool)():
            file.seek(0)
        return memoryview(file.read()).tobytes()
    except (TypeError, ValueError) as error:  # It is closed, or is open for text or for writing.
        raise SwaraError(f"{label} cannot be read as bytes. Open it with the mode 'rb'.") from error


def _write_samples(path: Path, samples: Any, rate: float) -> None:
    """Write [samples], [samples, channels] or [channels, samples] as a WAV of floats, with integers scaled to ±1."""
    import soundfile

    if hasattr(samples, "detach"):  # A torch tensor. numpy has no bfloat16.
        samples = samples.detach().cpu()
        samples = samples.float() if samples.is_floating_point() else samples
    try:
        array = np.atleast_1d(np.squeeze(samples))
    except ValueError:  # Lists of unequal lengths.
        array = np.array([None])
    if array.dtype.kind not in "iuf" or array.ndim > 2 or (array.ndim == 2 and min(array.shape) > _MAX_CHANNELS):
        raise SwaraError(
            f"The samples of {path.name} are {array.dtype} in the shape {array.shape}. "
            f"They must be integers or floats, in 1 to {_MAX_CHANNELS} channels."
        )
    if not 4_000 <= rate <= 768_000 or rate != int(rate):
        raise SwaraError(f"The rate of {path.name} is {rate}. It must be a whole number from 4,000 to 768,000.")
    if array.dtype.kind != "f":
        # Python's integers become 64-bit ones, which no audio format has. They are taken for 16-bit samples.
        full_scale = 2.0 ** (15 if array.itemsize == 8 else 8 * array.itemsize - 1)
        array = array / full_scale - (array.dtype.kind == "u")
    frames = array.T if len(array) < array.shape[-1] else array
    soundfile.write(path, frames.astype(np.float32), int(rate), "FLOAT", format="WAV")
