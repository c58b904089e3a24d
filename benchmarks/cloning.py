"""How like their speakers clones sound: `python -m benchmarks.cloning DATASET [--stock_voices FOLDER]`."""

import argparse
import functools
import json
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np

import engine
from benchmarks.judge import embed, embed_speaker
from benchmarks.speakers import Speaker, read_speakers
from benchmarks.timing import timed
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import Samples, to_samples
from engine.evaluation.judges.error_rates import character_error_rate, word_error_rate
from engine.evaluation.judges.quality import dnsmos
from engine.models.kokoro import styles
from engine.models.voice import Voice
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import ignore_progress
from engine.text.languages.registry import get_language
from engine.training.tasks.finetune.refining import refine_voice

_OWN_S = 6.0


@dataclass(frozen=True)
class Scores:
    own: float
    best_stock: float
    ours: float
    gap: float
    wer: float
    cer: float
    overall: float
    p808: float
    enrol_s: float


def say_sentences(voice: Voice, language: str) -> list[Samples]:
    return [engine.speak(sentence, voice).samples for sentence in get_language(language).sentences.evaluation]


@functools.cache
def stock_embeddings(folder: Path, language: str) -> list[np.ndarray]:
    """Return [sentences, 256] for each stock voice of the language."""
    files = sorted(folder.glob("[ab][fm]_*.bin" if language == "en" else f"{language[0]}[fm]_*.bin"))
    return [np.array([embed(take) for take in say_sentences(styles.stock_voice(path), language)]) for path in files]


def clone(speaker: Speaker, give_transcript: bool) -> Voice:
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "reference.wav"
        write_audio(clip, [speaker.reference])
        return engine.clone(clip, consent=True, text=speaker.transcript if give_transcript else None)


def refine(voice: Voice, max_steps: int) -> Voice:
    assert voice.reference
    with tempfile.TemporaryDirectory() as folder:
        choices = {"max_steps": max_steps, "max_minutes": 0} if max_steps else {}
        return refine_voice(voice.reference, voice.name, voice.consent, Path(folder), ignore_progress, **choices)


def score(speaker: Speaker, voice: Voice, enrol_s: float, stock_folder: Path | None = None) -> Scores:
    language = speaker.language
    sentences = get_language(language).sentences.evaluation
    takes = say_sentences(voice, language)
    target = embed_speaker(decode(path).samples for path in speaker.held_out)
    own = float(embed(speaker.reference[: to_samples(_OWN_S)]) @ target)
    ours = float(np.mean([embed(take) @ target for take in takes]))
    stock = stock_embeddings(stock_folder, language) if stock_folder else []
    whisper = load_whisper(get_language(language).recognition.whisper)
    transcriptions = [whisper.transcribe(take, language).text for take in takes]
    qualities = [dnsmos(take) for take in takes]
    return Scores(
        own=own,
        best_stock=max((float(np.mean(embeddings @ target)) for embeddings in stock), default=np.nan),
        ours=ours,
        gap=own - ours,
        wer=word_error_rate(sentences, transcriptions, language),
        cer=character_error_rate(sentences, transcriptions, language),
        overall=float(np.mean([quality.overall for quality in qualities])),
        p808=float(np.mean([quality.p808 for quality in qualities])),
        enrol_s=enrol_s,
    )


def print_row(name: str, values: Sequence[float]) -> None:
    print(f"{name:14}" + "".join(f"{value:11.3f}" for value in values), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--speakers", nargs="+", help="(default: all who have enough audio)")
    parser.add_argument("--num_clips", type=int, help="enrol this many first clips, in place of 10 to 15 s")
    parser.add_argument("--transcripts", action="store_true", help="give the cloner the dataset's transcripts")
    parser.add_argument("--stock_voices", type=Path, help="a folder of Kokoro's voices, to find the best of them")
    parser.add_argument("--refine", action="store_true", help="score each clone, then refine it and score it again")
    parser.add_argument("--refine_steps", type=int, default=0, help="this many steps, however long they take")
    parser.add_argument("--out", type=Path, help="also write the scores as JSON")
    arguments = parser.parse_args()

    print(f"{'speaker':14}" + "".join(f"{field.name:>11}" for field in fields(Scores)))
    results = {}
    refined = {}
    for speaker in read_speakers(arguments.dataset, arguments.speakers, arguments.num_clips):
        started = time.perf_counter()
        voice = clone(speaker, arguments.transcripts)
        results[speaker.name] = asdict(score(speaker, voice, time.perf_counter() - started, arguments.stock_voices))
        print_row(speaker.name, list(results[speaker.name].values()))
        if arguments.refine:
            seconds, voice = timed(refine, voice, arguments.refine_steps)
            refined[f"{speaker.name} refined"] = row = asdict(score(speaker, voice, seconds, arguments.stock_voices))
            print_row("  refined", list(row.values()))
    if not results:
        parser.error("no speaker has 10 s to enrol and other clips to be judged against")
    print_row(f"mean of {len(results)}", np.mean([list(row.values()) for row in results.values()], axis=0))
    if refined:
        print_row("  refined", np.mean([list(row.values()) for row in refined.values()], axis=0))
    if arguments.out:
        arguments.out.write_text(json.dumps(results | refined, indent=1), encoding="utf-8")


if __name__ == "__main__":
    main()
