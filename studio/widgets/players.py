"""Audio players."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from typing import Any

import gradio as gr

from engine.drawing import ACCENT, INK
from engine.models.voice import Reference
from studio.widgets.files import address_of, audio_file


def player(label: str, elem_id: str, autoplay: bool = False, visible: bool = True) -> gr.Audio:
    """Add a player with a download button."""
    colours = gr.WaveformOptions(waveform_color=INK, waveform_progress_color=ACCENT)
    return gr.Audio(
        label=label,
        interactive=False,
        autoplay=autoplay,
        visible=visible,
        buttons=["download"],
        waveform_options=colours,
        elem_id=elem_id,
    )


def recorder(label: str, elem_id: str, sources: Any = None) -> gr.Audio:
    """Add a box that takes a recording from the microphone or from a file."""
    colours = gr.WaveformOptions(waveform_color=INK, waveform_progress_color=ACCENT)
    return gr.Audio(
        label=label,
        sources=sources or ["upload", "microphone"],
        type="filepath",
        editable=False,
        buttons=[],
        waveform_options=colours,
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


def reference_file(reference: Reference | None) -> str | None:
    """Return a file of a voice's recording for a player, or None if there is no recording."""
    if reference is None:
        return None
    return audio_file("reference", [reference.samples])


def emptied_and_hidden() -> Any:
    """Return the update that takes a player or a file off the page."""
    return gr.update(value=None, visible=False)
