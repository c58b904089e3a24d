"""A whole speech model from outside the package. It hums each word at the pitch of the reference."""

import numpy as np

from engine.audio.spec import SAMPLE_RATE
from engine.errors import SwaraError
from engine.models.protocol import Rendered, TimedWord
from engine.models.record import BuiltInVoice, ModelRecord
from engine.models.voice import BaseModel, Voice

WORD_S = 0.4
BASE = BaseModel("hummer", "toys/hummer", "1", "")


class Hummer:
    base = BASE
    languages = ("en",)
    max_chunk_chars = 200
    batch_size = 1

    def enrol(self, reference, progress, start=None):
        spectrum = np.abs(np.fft.rfft(reference.samples))
        frequencies_hz = np.fft.rfftfreq(len(reference.samples), 1 / SAMPLE_RATE)
        in_range = (frequencies_hz > 80) & (frequencies_hz < 400)
        return {"pitch_hz": np.array(frequencies_hz[np.argmax(spectrum * in_range)], np.float32)}

    def render(self, chunks, voice, controls):
        word_s = WORD_S / controls.speed
        times_s = np.arange(round(word_s * SAMPLE_RATE)) / SAMPLE_RATE
        hum = 0.3 * np.sin(2 * np.pi * voice.fitted["pitch_hz"] * times_s) * np.hanning(len(times_s))
        rendered = []
        for chunk in chunks:
            words = chunk.spoken.split()
            timed = [TimedWord(word, index * word_s, (index + 1) * word_s) for index, word in enumerate(words)]
            rendered.append(Rendered(np.tile(hum, len(words)).astype(np.float32), tuple(timed)))
        return rendered


def check_voice(voice):
    if "pitch_hz" not in voice.fitted:
        raise SwaraError(f"The voice {voice.name!r} has no pitch.")


def low_hum():
    return Voice("low-hum", BASE, {"pitch_hz": np.array(110, np.float32)})


HUMMER = ModelRecord(
    name="hummer",
    title="The Hummer",
    about="It hums each word.",
    licence="CC0-1.0",
    languages=Hummer.languages,
    controls=("speed",),
    load=lambda checkpoint, progress: Hummer(),
    check_voice=check_voice,
    built_in_voices=lambda: [BuiltInVoice("low-hum", "starting", low_hum)],
    default_voices={"en": "low-hum"},
)
