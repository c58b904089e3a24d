"""Plays a take while it is being made. `studio/static/streaming.js` is the browser's half."""

import json
import shutil
from collections.abc import Generator, Iterable
from pathlib import Path

import gradio as gr
import soundfile

from engine.audio.finishing import from_pcm16
from engine.audio.io.encode import write_speech
from engine.audio.spec import Samples
from studio.widgets.events import Updates
from studio.widgets.files import address_of, new_folder, speech_file

_BAR = '<div class="live"><span>Playing</span><button type="button">Stop playing</button></div>'


class LivePlayer:
    """Writes each piece of a take to a numbered file, and tells the browser how many files are ready."""

    def __init__(self) -> None:
        gr.HTML(_BAR, padding=False, elem_id="live")
        self.ready = gr.Textbox(visible="hidden", label="Parts that are ready")
        self.folder = gr.State(None, delete_callback=_discard)
        self.outputs = [self.ready, self.folder]
        self.ready.change(None, self.ready, js="(ready) => window.swaraPlayParts(ready)")

    def play(self, name: str, pieces: Iterable[Samples], last_folder: Path | None) -> Generator[Updates, None, str]:
        """Yield an update for each piece, and return the file that holds them all. The last take's parts go."""
        _discard(last_folder)
        folder = new_folder()
        parts: list[Path] = []
        for piece in pieces:
            part = folder / f"{len(parts)}.wav"
            write_speech(part, [piece])
            parts.append(part)
            ready = {"folder": address_of(folder), "count": len(parts)}
            yield {self.ready: json.dumps(ready), self.folder: folder}
        return speech_file(name, map(_read_part, parts))


def _read_part(path: Path) -> Samples:
    pcm, _ = soundfile.read(path, dtype="int16")
    return from_pcm16(pcm)


def _discard(folder: Path | None) -> None:
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
