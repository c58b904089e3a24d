"""What a script calls. `engine` offers these names, and they keep working in later releases."""

import dataclasses
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np

from engine.audio.io.encode import write_speech
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.jobs.scheduling import each_in_foreground, in_foreground
from engine.models.controls import Controls
from engine.models.voice import Voice
from engine.speech.synthesis import ChunkCache, Take, plan_take
from engine.voices import library
from engine.voices.cloning import check_accent, choose_model, confirm_consent
from engine.voices.reference import prepare_reference

AnyPath = str | PathLike[str]

_cache = ChunkCache()


@dataclass(frozen=True, eq=False)
class Speech:
    samples: Samples = field(repr=False)
    sample_rate: int

    def save(self, path: AnyPath) -> None:
        """Write a WAV, FLAC, MP3, M4A or Opus file, by the name's ending."""
        write_speech(Path(path), [self.samples], self.sample_rate)


def clone(
    clips: AnyPath | Sequence[AnyPath],
    *,
    consent: bool = False,
    name: str | None = None,
    text: str | None = None,
    language: str | None = None,
    model: str | None = None,
    accent: str | None = None,
    clean: bool = True,
) -> Voice:
    """Clone the voice in `clips`, with the named `model` or the default.

    With a `name`, the voice is also saved. With no `accent`, it is guessed. With `clean`, noise and music are
    removed from clips that have any. Advice about the clips comes as warnings.
    """
    record = confirm_consent(consent, "Pass consent=True")
    choice = choose_model(model)
    if accent is not None:
        accent = check_accent(accent, choice.record_for(None))
    if name is not None:
        name = library.check_new_name(name)
    choice.fetch()
    paths = [Path(clips)] if isinstance(clips, str | PathLike) else [Path(clip) for clip in clips]
    prepared = prepare_reference(paths, text, language, clean=clean)
    _warn(prepared.advice)
    voice = choice.clone(dataclasses.replace(prepared.reference, accent=accent), name or "unsaved", record)
    if name is not None:
        library.save_voice(voice)
    return voice


def speak(
    text: str,
    voice: Voice | AnyPath | None = None,
    *,
    language: str | None = None,
    speed: float = Controls.speed,
    strength: float = Controls.strength,
    seed: int = Controls.seed,
) -> Speech:
    """Speak `text` in a voice, given as itself, its name or its file. What cannot be spoken comes as warnings."""
    take = _plan(text, voice, language, Controls(speed, strength, seed), quick_start=False)
    _warn(take.warnings)
    joined = bytearray()  # It grows in place, where a list of pieces and their join would be two copies.
    with in_foreground():
        for piece in take.pieces():
            _warn(piece.warnings)
            joined += piece.samples.data
    return Speech(np.frombuffer(joined, np.float32), SAMPLE_RATE)


def stream(
    text: str,
    voice: Voice | AnyPath | None = None,
    *,
    language: str | None = None,
    speed: float = Controls.speed,
    strength: float = Controls.strength,
    seed: int = Controls.seed,
) -> Iterator[Speech]:
    """Speak `text` in parts to be played end to end. The first is short, and each is made when it is asked for."""
    take = _plan(text, voice, language, Controls(speed, strength, seed), quick_start=True)
    _warn(take.warnings)
    return _parts_of(take)


def _parts_of(take: Take) -> Iterator[Speech]:
    for piece in each_in_foreground(take.pieces()):
        _warn(piece.warnings)
        yield Speech(piece.samples, SAMPLE_RATE)


def _plan(
    text: str, voice: Voice | AnyPath | None, language: str | None, controls: Controls, quick_start: bool
) -> Take:
    if voice is not None and not isinstance(voice, Voice):
        voice = library.resolve_voice(voice if isinstance(voice, str) else Path(voice))
    return plan_take(text, voice, language, controls, quick_start=quick_start, cache=_cache)


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
