"""Pictures of audio."""

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.audio.analysis.measures import frame_levels_db
from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.drawing import ACCENT, PHONE_INCHES, as_picture, tone_down

_QUIETEST_DB = -80
_MEL_RANGE = 8.0  # Nats below the loudest cell.
_NUM_PEAKS = 1200


def clip_picture(samples: Samples, energy: bool = False) -> str:
    """Return the waveform (or with `energy`, its level), mel spectrogram and pitch, as an image element."""
    duration_s = len(samples) / SAMPLE_RATE
    settings = MelSettings()
    mels = log_mel(torch.from_numpy(samples), settings).numpy().T
    pitch = track_pitch(samples, settings.hop)
    voiced_hz = np.where(pitch.voiced, pitch.hz, np.nan)

    def draw(width: float) -> Figure:
        figure = Figure(figsize=(width, 2.7))
        margins = {"left": 0.52 / width, "right": 0.98, "bottom": 0.08, "top": 0.98, "hspace": 0.1}
        top, middle, bottom = figure.subplots(3, sharex=True, height_ratios=[2.5, 4, 2.5], gridspec_kw=margins)
        if energy:
            _draw_energy(top, samples, duration_s)
        else:
            _draw_waveform(top, samples, duration_s)
        _draw_mel(middle, mels, duration_s)
        _draw_pitch(bottom, voiced_hz, duration_s)
        figure.align_ylabels()
        return figure

    first_plot = "Energy" if energy else "Waveform"
    return as_picture(draw(6.4), draw(PHONE_INCHES), f"{first_plot}, mel spectrogram and pitch")


def _draw_energy(axes: Axes, samples: Samples, duration_s: float) -> None:
    levels_db = frame_levels_db(samples).clip(min=_QUIETEST_DB)
    times_s = np.linspace(0, duration_s, len(levels_db))
    axes.fill_between(times_s, _QUIETEST_DB, levels_db, color=ACCENT, linewidth=0.3)
    axes.set(ylim=(_QUIETEST_DB, 0), yticks=[-60, -20])
    tone_down(axes, "Energy, dB")


def _draw_waveform(axes: Axes, samples: Samples, duration_s: float) -> None:
    padded = np.pad(samples, (0, -len(samples) % _NUM_PEAKS))
    peaks = np.abs(padded).reshape(_NUM_PEAKS, -1).max(axis=1)
    axes.fill_between(np.linspace(0, duration_s, _NUM_PEAKS), -peaks, peaks, color=ACCENT, linewidth=0.3)
    axes.set_yticks([])
    tone_down(axes, "Wave")


def _draw_mel(axes: Axes, cells: np.ndarray, duration_s: float) -> None:
    extent = (0, duration_s, 0, len(cells))
    axes.imshow(cells, "magma", origin="lower", aspect="auto", extent=extent, vmin=cells.max() - _MEL_RANGE)
    tone_down(axes, "Mel")
    axes.set_yticks([])


def _draw_pitch(axes: Axes, voiced_hz: np.ndarray, duration_s: float) -> None:
    axes.plot(np.linspace(0, duration_s, len(voiced_hz)), voiced_hz, color=ACCENT)
    tone_down(axes, "Pitch, Hz")
    axes.xaxis.set_major_formatter("{x:g} s")
