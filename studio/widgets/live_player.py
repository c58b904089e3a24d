"""Plays a take while it is being made. `studio/static/streaming.js` is the browser's half."""

import json
import shutil
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import gradio as gr
import soundfile

from engine.audio.finishing import from_pcm16
from engine.audio.io.encode import write_speech
from engine.audio.spec import Samples
from studio.widgets.players import speech_file
from studio.widgets.work import address_of, new_folder

_BAR = '<div class="live"><span>Playing</span><button type="button">Stop playing</button></div>'


class LivePlayer:
    def __init__(self) -> None:
        gr.HTML(_BAR, padding=False, elem_id="live")
        self.news = gr.Textbox(visible="hidden", label="Parts that are ready")
        self.folder = gr.State(None, delete_callback=_discard)
        self.news.change(None, self.news, js="(news) => window.swaraPlayParts(news)")

    def play(self, name: str, pieces: Iterable[Samples], earlier: Path | None) -> Generator[dict[Any, Any], None, str]:
        """Yield an update for each piece, and return the file that holds them all."""
        _discard(earlier)
        folder, parts = new_folder(), list[Path]()
        for piece in pieces:
            parts.append(folder / f"{len(parts)}.wav")
            write_speech(parts[-1], [piece])
            yield {self.news: json.dumps({"folder": address_of(folder), "count": len(parts)}), self.folder: folder}
        return speech_file(name, (from_pcm16(soundfile.read(part, dtype="int16")[0]) for part in parts))


def _discard(folder: Path | None) -> None:
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
