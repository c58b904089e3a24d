"""Pauses, pace, endings and the accent guess: `python -m benchmarks.delivery DATASET --speakers NAME...`."""

import argparse
import csv
import re
import tempfile
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import engine
from benchmarks import delivery_texts as texts
from benchmarks.speakers import Speaker, read_speakers
from engine.audio.analysis.activity import find_speech
from engine.audio.analysis.measures import LEVEL_FRAME, frame_levels_db, speech_level_db
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import SAMPLE_RATE, Samples
from engine.models.controls import Controls
from engine.models.kokoro import styles
from engine.models.kokoro.cloning.accent import choose_accent
from engine.models.kokoro.model import KokoroModel
from engine.models.registry import load_model
from engine.models.voice import Reference, Voice
from engine.recognition.matching import transcribe_letters
from engine.speech.synthesis import plan_take
from engine.voices.cloning import accent_of
from engine.voices.library import load_voice

_FRAME_S = LEVEL_FRAME / SAMPLE_RATE
_SILENT_DB = 35.0  # Under the speech level.
_HISS_HZ = 3000.0
_ENDING_FRAMES = 6
_MIN_HISS_FRAMES = 3
_NUM_HELD_OUT = 5


def comma_silence_s(sentence: str, voice: Voice) -> float:
    """Return the longest silence between the middles of the two words beside a sentence's one comma."""
    (piece,) = plan_take(sentence, voice, None, Controls()).pieces()
    (place,) = (place for place, word in enumerate(piece.words) if word.text.endswith(","))
    before, after = piece.words[place : place + 2]
    is_silent = frame_levels_db(piece.samples) < speech_level_db(piece.samples) - _SILENT_DB
    near = is_silent[round(before.start_s / _FRAME_S) : round((after.start_s + after.end_s) / 2 / _FRAME_S)]
    runs = np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2)
    return float(np.diff(runs).max(initial=0)) * _FRAME_S


def ends_in_hiss(samples: Samples) -> bool:
    """Return whether several of the last sounding frames have most of their power where an "s" has it."""
    frames = np.pad(samples, (0, -len(samples) % LEVEL_FRAME)).reshape(-1, LEVEL_FRAME)
    sounding = frames[frame_levels_db(samples) >= speech_level_db(samples) - _SILENT_DB]
    power = np.abs(np.fft.rfft(sounding[-_ENDING_FRAMES:] * np.hanning(LEVEL_FRAME))) ** 2
    is_high = np.fft.rfftfreq(LEVEL_FRAME, 1 / SAMPLE_RATE) > _HISS_HZ
    return bool((power[:, is_high].sum(axis=1) > power[:, ~is_high].sum(axis=1)).sum() >= _MIN_HISS_FRAMES)


def wrong_endings(voice: Voice) -> list[str]:
    """Return the short phrases that end in a hiss that they lack, or in another sound by wav2vec2's spelling."""
    wrong = []
    for phrase, ending in texts.SHORT_PHRASES.items():
        samples = engine.speak(phrase, voice).samples
        letters = transcribe_letters(samples).letters.strip()
        has_hiss = phrase not in texts.ENDING_IN_NOISE and ends_in_hiss(samples)
        if has_hiss or not re.search(f"(?:{ending})$", letters):
            wrong.append(f"{phrase} ({letters}{', hiss' if has_hiss else ''})")
    return wrong


def spoken_s(samples: Samples) -> float:
    """Return the time from the start of the first word to the end of the last."""
    speech = find_speech(samples)
    return speech[-1][1] - speech[0][0]


def clone(speaker: Speaker) -> Voice:
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder) / f"{speaker.name}.wav"
        write_audio(path, [speaker.reference])
        return engine.clone(path, consent=True, text=speaker.transcript)


def report_lengths(dataset: Path, names: list[str] | None) -> list[Voice]:
    """Print each clone's accent, and its time over the speaker's for their held-out sentences. Return the clones."""
    with (dataset / "metadata.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE)
        transcripts = {dataset / row["audio_file"]: row["text"] for row in rows}
    clones = []
    for speaker in read_speakers(dataset, names):
        clones.append(clone(speaker))
        held_out = speaker.held_out[:_NUM_HELD_OUT]
        real_s = np.array([spoken_s(decode(path).samples) for path in held_out])
        cloned_s = np.array([spoken_s(engine.speak(transcripts[path], clones[-1]).samples) for path in held_out])
        each = " ".join(f"{ratio:.2f}" for ratio in cloned_s / real_s)
        print(f"{speaker.name}: length {cloned_s.sum() / real_s.sum():.3f} ({each}), {accent_of(clones[-1])}")
    return clones


def report_accents(paths: Sequence[Path]) -> None:
    """Print how the accent of each stock voice is guessed, from its own speech."""
    model = load_model()
    assert isinstance(model, KokoroModel)
    guesses: Counter[tuple[str | None, str]] = Counter()
    for path in paths:
        voice = styles.stock_voice(path)
        reference = Reference(engine.speak(texts.ACCENT_PASSAGE, voice).samples, texts.ACCENT_PASSAGE, "en")
        guesses[accent_of(voice), choose_accent(model.network, model.symbols, reference)] += 1
    for (accent, guess), count in guesses.items():
        print(f"{accent} stock voices guessed as {guess}: {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--speakers", nargs="+", help="those to clone; all by default")
    parser.add_argument("--stock_voices", nargs="+", type=Path, default=[], help=".bin files to guess the accent of")
    arguments = parser.parse_args()

    clones = report_lengths(arguments.dataset, arguments.speakers)
    voices = {name: load_voice(name) for name in ("american-female", "british-male")}
    voices |= {"the first clone": clones[0], "the last clone": clones[-1]}
    for name in ("american-female", "the last clone"):
        silences_s = [comma_silence_s(sentence, voices[name]) for sentence in texts.COMMA_SENTENCES]
        print(f"A comma in {name}: {np.mean(silences_s):.3f} s on average, and {min(silences_s):.2f} s at least")
    for name, voice in voices.items():
        wrong = wrong_endings(voice)
        print(f"Wrong endings in {name}: {len(wrong)} of {len(texts.SHORT_PHRASES)}", *wrong, sep="\n  ")
    report_accents(arguments.stock_voices)


if __name__ == "__main__":
    main()
