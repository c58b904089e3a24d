"""Peak memory, and how it and time grow with the text: `python -m benchmarks.memory CLIP`."""

import argparse
import itertools
import multiprocessing
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import soundfile

import engine
from benchmarks.speed import PARAGRAPH
from benchmarks.timing import peak_memory_mb, timed
from engine.cli.main import main as swara
from engine.models.voice import write_voice
from engine.text.languages.en.language import ENGLISH
from engine.voices import library


def clone_and_speak(clip: Path, voice_file: Path) -> float:
    """Clone from all of the clip, speak a sentence as long as a chunk can be, and return the peak in MB."""
    voice = engine.clone(clip, consent=True)
    engine.speak(" ".join(ENGLISH.sentences.evaluation).replace(".", ",")[:249], voice)
    write_voice(voice, voice_file)
    return peak_memory_mb()


def speak_to_a_file(voice_file: Path, num_paragraphs: int) -> tuple[float, float, float]:
    """Run `swara speak`, which keeps no chunk. Return seconds of speech and of work, and the peak in MB."""
    voice = library.resolve_voice(voice_file)
    text = "\n\n".join(itertools.repeat(PARAGRAPH, num_paragraphs))
    engine.speak("Ready.", voice)

    def work() -> float:
        swara(
            ["speak", "--voice", str(voice_file), "--text", text, "--out", str(out := voice_file.with_suffix(".wav"))]
        )
        return soundfile.info(out).duration

    seconds, speech_s = timed(work)
    return speech_s, seconds, peak_memory_mb()


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path, help="English speech; 30 s or more gives the true peak of cloning")
    parser.add_argument("--paragraphs", type=int, nargs="*", default=[4, 40], help="each is about half a minute")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        voice_file = Path(folder) / "voice.safetensors"
        print(
            f"cloning and speaking: {in_new_process(clone_and_speak, arguments.clip, voice_file):,.0f} MB", flush=True
        )
        for count in arguments.paragraphs:
            speech_s, seconds, peak_mb = in_new_process(speak_to_a_file, voice_file, count)
            print(f"{speech_s / 60:.1f} minutes of speech: {seconds:.1f} s and {peak_mb:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
