"""Pictures of audio."""

import numpy as np
import torch
from matplotlib.figure import Figure

from engine.audio.analysis.measures import frame_levels_db
from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.drawing import ACCENT, as_image, tone_down

_QUIETEST_DB = -80
_MEL_RANGE = 8.0  # Nats below the loudest cell.


def clip_picture(samples: Samples, energy: bool = False) -> str:
    """Return the waveform (or with `energy`, its level), mel spectrogram and pitch, as an image element."""
    settings, duration_s = MelSettings(), len(samples) / SAMPLE_RATE
    figure = Figure(figsize=(6.4, 2.7), layout="constrained")
    wave, mel, contour = figure.subplots(3, sharex=True, height_ratios=[2, 4, 2.5])

    if energy:
        levels = frame_levels_db(samples).clip(min=_QUIETEST_DB)
        wave.fill_between(np.linspace(0, duration_s, len(levels)), _QUIETEST_DB, levels, color=ACCENT, linewidth=0.3)
        wave.set(ylim=(_QUIETEST_DB, 0), yticks=[-60, -20])
    else:
        peaks = np.abs(np.pad(samples, (0, -len(samples) % 1200))).reshape(1200, -1).max(axis=1)
        wave.fill_between(np.linspace(0, duration_s, len(peaks)), -peaks, peaks, color=ACCENT, linewidth=0.3)
        wave.set_yticks([])
    cells = log_mel(torch.from_numpy(samples), settings).numpy().T
    extent = (0, duration_s, 0, settings.num_mels)
    mel.imshow(cells, "magma", origin="lower", aspect="auto", extent=extent, vmin=cells.max() - _MEL_RANGE)
    pitch = track_pitch(samples, settings.hop)
    contour.plot(np.linspace(0, duration_s, len(pitch.hz)), np.where(pitch.voiced, pitch.hz, np.nan), color=ACCENT)

    for axes, label in ((wave, "Energy, dB" if energy else "Wave"), (mel, "Mel"), (contour, "Pitch, Hz")):
        tone_down(axes, label)
    mel.set_yticks([])
    contour.xaxis.set_major_formatter("{x:g} s")
    figure.align_ylabels()
    return as_image(figure, f"{'Energy' if energy else 'Waveform'}, mel spectrogram and pitch")
