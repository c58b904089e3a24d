"""Audio and voices as the page's widgets take them."""

from collections.abc import Iterable

import gradio as gr

from engine.audio.io.encode import write_audio, write_speech
from engine.audio.spec import Samples
from engine.drawing import ACCENT, INK
from engine.voices.library import list_voices
from studio.widgets.work import new_folder


def player(label: str, elem_id: str, autoplay: bool = False) -> gr.Audio:
    colours = gr.WaveformOptions(waveform_color=INK, waveform_progress_color=ACCENT)
    return gr.Audio(
        label=label,
        interactive=False,
        autoplay=autoplay,
        buttons=["download"],
        waveform_options=colours,
        elem_id=elem_id,
    )


def audio_file(name: str, pieces: Iterable[Samples]) -> str:
    """Players are given files, because Gradio would change the level of samples."""
    path = new_folder() / f"{name}.wav"
    write_audio(path, pieces)
    return str(path)


def speech_file(name: str, pieces: Iterable[Samples]) -> str:
    path = new_folder() / f"{name}.wav"
    write_speech(path, pieces)
    return str(path)


def voice_choices() -> list[tuple[str, str]]:
    return [
        (entry.name if entry.origin == "saved" else f"{entry.name} ({entry.origin} voice)", entry.name)
        for entry in list_voices()
    ]
