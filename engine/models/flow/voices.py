"""A flow voice: the mels of a reference, and the name of the checkpoint that speaks with them."""

from collections.abc import Sequence

import numpy as np

from engine.audio.analysis.mel import OWN_BANDS, VOCOS_BANDS, MelBands
from engine.checkpoints.checkpoint import Checkpoint
from engine.errors import SwaraError
from engine.models.flow import NAME
from engine.models.voice import BaseModel, Voice


def base_of(checkpoint: Checkpoint) -> BaseModel:
    return BaseModel(NAME, checkpoint.label, str(checkpoint.step), checkpoint.weights_hash)


def reference_mels(voice: Voice, allowed: Sequence[MelBands] = (OWN_BANDS, VOCOS_BANDS)) -> np.ndarray:
    """Return a flow voice's mels [frames, mels], or refuse a voice that has none or is damaged."""
    mels = voice.fitted.get("mels")
    if mels is None:
        raise SwaraError(
            f"{voice.base.repo} clones from a recording. Give it a reference clip, or a voice that has one."
        )
    if mels.ndim != 2 or mels.shape[1] not in [bands.num_mels for bands in allowed] or not len(mels):
        raise SwaraError(f"The voice {voice.name!r} is damaged (its mels have the shape {mels.shape}). Clone it again.")
    return mels.astype(np.float32)


def reference_pitch(voice: Voice) -> np.ndarray:
    """Return a flow voice's F0 in Hz and its voicing [frames, 2]. The first recipe uses none, and may store none."""
    shape = (len(reference_mels(voice)), 2)
    pitch = voice.fitted.get("pitch", np.zeros(shape))
    if pitch.shape != shape:
        raise SwaraError(f"The voice {voice.name!r} is damaged (its F0 has the shape {pitch.shape}). Clone it again.")
    return pitch.astype(np.float32)
