"""How like their speakers clones sound, and how natural: `python -m benchmarks.cloning DATASET [--refine]`.

Share is 0 for a stranger and 1 for the speaker, by CAM++. Gap is the speaker's own Resemblyzer score less the clone's.
The page's score is `shown`, and `pitch_r` and `duration_r` are correlations with the speaker's own readings.
"""

import argparse
import dataclasses
import itertools
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np

import engine
from benchmarks.backgrounds import fan, over
from benchmarks.judge import Likeness, cam_judge
from benchmarks.prosody import Readings
from benchmarks.speakers import REPORTING, Speaker, read_speakers
from benchmarks.timing import timed
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.corpus.dataset import register
from engine.corpus.metadata_file import NAME, write_metadata
from engine.evaluation.closeness import share_of
from engine.evaluation.judges.error_rates import character_error_rate, word_error_rate
from engine.evaluation.judges.panel import distill_mos
from engine.models.kokoro.cloning.enrolment import starting_speaker
from engine.models.voice import Reference, Voice, write_voice
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import ignore_progress
from engine.text.languages.registry import get_language
from engine.training.tasks.finetune.refining import refine_on_takes, refine_voice


@dataclass(frozen=True)
class Scores:
    share: float
    distill_mos: float
    gap: float
    wer: float
    cer: float
    shown: float
    pitch_r: float
    duration_r: float
    seconds: float  # To make the voice.


def clone(speaker: Speaker, transcript: str | None, noisy: bool = False) -> Voice:
    """Clone a speaker's reference, with a fan 10 dB under it if it is to be `noisy`."""
    samples = speaker.reference
    if noisy:
        samples = over(samples, fan(len(samples), np.random.default_rng(0)))
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "reference.wav"
        write_audio(clip, [samples])
        return engine.clone(clip, consent=True, text=transcript, language=speaker.language)


def refine(voice: Voice) -> Voice:
    assert voice.reference
    with tempfile.TemporaryDirectory() as folder:
        return refine_voice(voice.reference, voice.name, voice.consent, Path(folder), ignore_progress)


def train_on_chapter(voice: Voice, speaker: Speaker, minutes: float) -> Voice:
    """Train a voice as "Make it closer" does, with up to so many minutes of its chapter for the takes."""
    ends_s = np.cumsum([decode(clip.path).duration_s for clip in speaker.chapter])
    clips = speaker.chapter[: np.searchsorted(ends_s, 60 * minutes)]
    print(f"{speaker.name} has {ends_s[len(clips) - 1] / 60:.1f} minutes of takes", flush=True)
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SWARA_HOME=folder):
        dataset = register("takes")
        write_metadata(dataset.root / NAME, [(clip.path.name, clip.text, "", clip.language, "") for clip in clips])
        for clip in clips:
            shutil.copy(clip.path, dataset.root)
        return refine_on_takes(voice, dataset, Path(folder) / "runs", ignore_progress)


def starting_voice(voice: Voice) -> Voice:
    """Return the blend that a clone starts from, at the speaker's pitch."""
    assert voice.reference
    return dataclasses.replace(voice, fitted=starting_speaker(voice.reference).to_fitted())


def score(
    voice: Voice, language: str, likeness: Likeness, seconds: float = np.nan, readings: Readings | None = None
) -> Scores:
    """Have a voice say the language's fixed sentences, and judge them."""
    pitch_r, duration_r = readings.correlations(voice) if readings else (np.nan, np.nan)
    sentences = get_language(language).sentences.evaluation
    takes = [engine.speak(sentence, voice).samples for sentence in sentences]
    whisper = load_whisper(get_language(language).recognition.whisper)
    transcriptions = [whisper.transcribe(take, language).text for take in takes]
    return Scores(
        share=likeness.share(takes),
        distill_mos=float(np.mean([distill_mos(take) for take in takes])),
        gap=likeness.gap(takes),
        wer=word_error_rate(sentences, transcriptions, language),
        cer=character_error_rate(sentences, transcriptions, language),
        shown=share_of(takes, voice.reference, cam_judge()) if readings and voice.reference else np.nan,
        pitch_r=pitch_r,
        duration_r=duration_r,
        seconds=seconds,
    )


def print_heading() -> None:
    print(f"{'':24}" + "".join(f"{field.name:>12}" for field in dataclasses.fields(Scores)))


def print_scores(name: str, rows: Sequence[Scores]) -> None:
    """Print the mean of the rows."""
    means = np.mean([dataclasses.astuple(row) for row in rows], axis=0)
    print(f"{name:24}" + "".join(f"{value:12.3f}" for value in means), flush=True)


def score_speaker(speaker: Speaker, arguments: argparse.Namespace) -> dict[str, Scores]:
    """Make, score and print each of the voices that were asked for."""
    transcript = speaker.transcript if arguments.transcripts else None
    voices = {"instant": timed(clone, speaker, transcript, arguments.noisy)}
    instant = voices["instant"][1]
    if arguments.refine:
        voices["refined"] = timed(refine, instant)
    if arguments.takes and speaker.chapter:
        voices["on takes"] = timed(train_on_chapter, instant, speaker, arguments.takes)
    if arguments.starting:
        voices["starting"] = timed(starting_voice, instant)
    likeness = Likeness.to(speaker)
    readings = Readings.of(speaker.held_out_clips, instant)
    scores = {}
    for kind, (seconds, voice) in voices.items():
        scores[kind] = score(voice, speaker.language, likeness, seconds, readings)
        print_scores(f"{speaker.name} {kind}", [scores[kind]])
        if arguments.keep:
            write_voice(voice, arguments.keep / f"{speaker.name} {kind}.safetensors")
    return scores


def print_agreement(speakers: Sequence[Speaker], by_kind: dict[str, list[Scores]]) -> None:
    """Print how well the page's score follows the share, and what it gives other people's recordings."""
    for kind, rows in (by_kind | {"all": list(itertools.chain(*by_kind.values()))}).items():
        r = np.corrcoef([(row.shown, row.share) for row in rows], rowvar=False)[0, 1]
        print(f"Over {len(rows)} voices ({kind}), the page's score and the share correlate at {r:.2f}")
    strangers = [
        share_of([other.reference], Reference(speaker.reference, None, speaker.language), cam_judge())
        for speaker, other in itertools.permutations(speakers, 2)
    ]
    print(f"It gives a stranger {np.mean(strangers):.2f} on average, and at most {max(strangers):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--speakers", nargs="+", help="(default: the reporting speakers)")
    parser.add_argument("--tuning", action="store_true", help="take the other speakers, on whom settings are chosen")
    parser.add_argument("--transcripts", action="store_true", help="give the cloner the dataset's transcripts")
    parser.add_argument("--noisy", action="store_true", help="add a fan to each reference, 10 dB under the speech")
    parser.add_argument("--refine", action="store_true", help="also refine each clone, and score that")
    parser.add_argument("--takes", type=float, metavar="MINUTES", help="also train each clone on more of its chapter")
    parser.add_argument("--starting", action="store_true", help="also score the blend that each clone starts from")
    parser.add_argument("--keep", type=Path, help="a folder to write the voices to")
    arguments = parser.parse_args()

    speakers = list(read_speakers(arguments.dataset, arguments.speakers))
    if not arguments.speakers:
        speakers = [speaker for speaker in speakers if (speaker.name in REPORTING) != arguments.tuning]
    if not speakers:
        parser.error("no such speaker has 10 s to enrol and other clips to be judged against")
    print_heading()
    by_kind = defaultdict(list)
    for speaker in speakers:
        for kind, scores in score_speaker(speaker, arguments).items():
            by_kind[kind].append(scores)
    for kind, rows in by_kind.items():
        print_scores(f"mean of {len(rows)}, {kind}", rows)
    if len(speakers) > 2:
        print_agreement(speakers, {kind: rows for kind, rows in by_kind.items() if kind != "starting"})


if __name__ == "__main__":
    main()
