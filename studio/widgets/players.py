"""Audio players and recorders, plots of a clip (waveform, mel spectrogram and F0), streaming, and downloads."""

import json
from collections.abc import Generator, Hashable, Iterable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr
import numpy as np
import soundfile
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.audio.analysis.measures import frame_levels_db
from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.analysis.pitch import track_pitch
from engine.audio.finishing import from_pcm16
from engine.audio.io.encode import write_speech
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.drawing import ACCENT, INK, PHONE_INCHES, as_picture, style_axes
from engine.models.voice import Reference
from studio.widgets.events import Updates, Values
from studio.widgets.files import address_of, audio_file, current_request, new_folder, speech_file, withdraw
from studio.widgets.markup import notes

_QUIETEST_DB = -80
_MEL_RANGE = 8.0  # Nats below the loudest cell.
_NUM_PEAKS = 1200

_WAVEFORM = gr.WaveformOptions(waveform_color=INK, waveform_progress_color=ACCENT)
_INSECURE = (
    "A browser gives the microphone only to HTTPS and to localhost, and this page came over plain HTTP. "
    "Record with this device's own recorder, and upload the file."
)
_LIVE_BAR = '<div class="live"><span>Playing</span><button type="button">Stop playing</button></div>'


def player(label: str, elem_id: str, autoplay: bool = False, visible: bool = True) -> gr.Audio:
    """Add a player with a download button."""
    return gr.Audio(
        label=label,
        interactive=False,
        autoplay=autoplay,
        visible=visible,
        buttons=["download"],
        waveform_options=_WAVEFORM,
        elem_id=elem_id,
    )


def recorder(label: str, elem_id: str, sources: Any = None) -> gr.Audio:
    """Add a box that takes a recording from the microphone or from a file."""
    gr.HTML(notes([_INSECURE]), padding=False, elem_classes="if-insecure")
    return gr.Audio(
        label=label,
        sources=sources or ["upload", "microphone"],
        type="filepath",
        editable=False,
        buttons=[],
        elem_classes="recorder",
        waveform_options=_WAVEFORM,
        elem_id=elem_id,
    )


def media_element(path: Path, is_video: bool) -> str:
    """Return the browser's own player, as HTML. Gradio's decodes all of a file, which a whole book is too long for."""
    tag = "video" if is_video else "audio"
    return f'<{tag} class="media" controls preload="metadata" src="{escape(address_of(path))}"></{tag}>'


def labelled_players(files: Mapping[str, str | Path | None]) -> str:
    """Return a small player for each file that there is, beside its label, as HTML. One plays at a time."""
    rows = []
    for label, path in files.items():
        if path:
            source = escape(address_of(Path(path)))
            audio = f'<audio controls preload="metadata" aria-label="{escape(label)}" src="{source}"></audio>'
            rows.append(f"<span>{escape(label)}</span>{audio}")
    return f'<div class="players">{"".join(rows)}</div>'


def format_time(time_s: float) -> str:
    """Write a time as a player does, with tenths of a second if it has any: "1:05" or "1:05.5"."""
    minutes, tenths = divmod(round(10 * time_s), 600)
    return f"{minutes}:{tenths / 10:04.1f}".removesuffix(".0")


def reference_file(reference: Reference | None) -> str | None:
    """Return a file of a voice's recording for a player, or None if there is no recording."""
    return audio_file("reference", [reference.samples]) if reference else None


def shown_reference(reference: Reference | None) -> Any:
    """Return the update of a player that shows only while there is a recording."""
    return gr.update(value=reference_file(reference), visible=reference is not None)


def emptied_and_hidden() -> Any:
    """Return the update that takes a player or a file off the page."""
    return gr.update(value=None, visible=False)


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
    style_axes(axes, "Energy, dB")


def _draw_waveform(axes: Axes, samples: Samples, duration_s: float) -> None:
    padded = np.pad(samples, (0, -len(samples) % _NUM_PEAKS))
    peaks = np.abs(padded).reshape(_NUM_PEAKS, -1).max(axis=1)
    axes.fill_between(np.linspace(0, duration_s, _NUM_PEAKS), -peaks, peaks, color=ACCENT, linewidth=0.3)
    axes.set_yticks([])
    style_axes(axes, "Wave")


def _draw_mel(axes: Axes, cells: np.ndarray, duration_s: float) -> None:
    extent = (0, duration_s, 0, len(cells))
    axes.imshow(cells, "magma", origin="lower", aspect="auto", extent=extent, vmin=cells.max() - _MEL_RANGE)
    style_axes(axes, "Mel")
    axes.set_yticks([])


def _draw_pitch(axes: Axes, voiced_hz: np.ndarray, duration_s: float) -> None:
    axes.plot(np.linspace(0, duration_s, len(voiced_hz)), voiced_hz, color=ACCENT)
    style_axes(axes, "Pitch, Hz")
    axes.xaxis.set_major_formatter("{x:g} s")


class LivePlayer:
    """Plays a take while it is being made. `studio/static/streaming.js` is the browser's half.

    It writes each piece to a numbered file, and tells the browser how many files are ready.
    """

    def __init__(self) -> None:
        gr.HTML(_LIVE_BAR, padding=False, elem_id="live")
        self.ready = gr.Textbox(visible="hidden", label="Parts that are ready")
        self.ready.change(None, self.ready, js="(ready) => window.swaraPlayParts(ready)")

    def play(self, name: str, pieces: Iterable[Samples], values: Values) -> Generator[Updates, None, str]:
        """Yield an update for each piece, and return the file that holds them all. The last take's parts go."""
        withdraw(json.loads(values[self.ready] or "{}").get("first"))
        folder = new_folder()
        parts: list[Path] = []
        for piece in pieces:
            part = folder / f"{len(parts)}.wav"
            write_speech(part, [piece])
            parts.append(part)
            ready = {"folder": address_of(folder), "count": len(parts), "first": str(parts[0])}
            yield {self.ready: json.dumps(ready)}
        return speech_file(name, (from_pcm16(soundfile.read(part, dtype="int16")[0]) for part in parts))


class Offer:
    """An export's link. Its methods return the update of `file`, and delete what a link served before."""

    def __init__(self, label: str, elem_id: str) -> None:
        self._label = label
        self.file = gr.File(label=label, visible=False, interactive=False, elem_id=elem_id)
        self._offered: dict[str | None, tuple[Path, Hashable]] = {}  # A file and its subject, for each open page.

    def show(self, path: Path, subject: Hashable = None, label: str | None = None) -> Any:
        """Offer a file from `new_folder`, which is an export of `subject`."""
        self.withdraw()
        self._offered[_session_id()] = (path, subject)
        return gr.update(value=str(path), label=label or self._label, visible=True)

    def withdraw(self, changed: Hashable = None) -> Any:
        """Take back this page's file, and every page's export of a subject that has `changed`."""
        for page, (path, subject) in list(self._offered.items()):
            if page == _session_id() or (changed is not None and subject == changed):
                withdraw(path)
                self._offered.pop(page, None)
        return emptied_and_hidden()


def _session_id() -> str | None:
    request = current_request()
    return request.session_hash if request else None
