"""How well a voice follows an acted line: `python -m benchmarks.finished.acting DATASET`.

Four speakers are cloned, and each says lines of other speakers. Swara makes the transcripts itself.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from benchmarks.judge import cam_embed, cam_embed_speaker
from benchmarks.speakers import REPORTING, Speaker, read_clips, read_speakers
from engine.audio import watermark
from engine.audio.analysis.pitch import track_pitch
from engine.audio.io.decode import decode
from engine.audio.spec import Samples
from engine.evaluation.judges.error_rates import character_error_rate, word_error_rate
from engine.evaluation.judges.panel import distill_mos
from engine.models.voice import Reference
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.acting import act, read_performance, transcribe_performance
from engine.speech.chapters.planning import ReadingOptions
from engine.text.languages.registry import get_language
from engine.voices.cloning import clone_voice

_NUM_TARGETS = 4
_HOP = 240
_LINE_S = (2.5, 9.0)


def pitch_correlation(acted: Samples, said: Samples) -> float:
    """Return the correlation of the log pitch, over the frames that are voiced in both."""
    first = track_pitch(acted, _HOP)
    second = track_pitch(said, _HOP)
    voiced = first.voiced & second.voiced
    return float(np.corrcoef(np.log(first.hz[voiced]), np.log(second.hz[voiced]))[0, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--num_lines", type=int, default=20)
    parser.add_argument("--typed", action="store_true", help="give it the true transcripts")
    arguments = parser.parse_args()
    targets: list[Speaker] = list(read_speakers(arguments.dataset, list(REPORTING)))[::2][:_NUM_TARGETS]
    language = targets[0].language
    voices = [clone_voice(Reference(x.reference, x.transcript, language), x.name, None) for x in targets]
    embeddings = [cam_embed_speaker(decode(path).samples for path in target.held_out) for target in targets]
    whisper = load_whisper(get_language(language).recognition.whisper)

    actors = {name: own for name, own in read_clips(arguments.dataset).items() if name not in [x.name for x in targets]}
    rows: list[tuple[float, ...]] = []
    texts: list[tuple[str, str, str]] = []
    for own in itertools.islice(actors.values(), arguments.num_lines):
        clip = min(own, key=lambda clip: not _LINE_S[0] < decode(clip.path).duration_s < _LINE_S[1])
        performance = read_performance(clip.path)
        text = clip.text if arguments.typed else transcribe_performance(performance, language, ignore_progress)
        index = len(rows) % len(voices)
        said = act(performance, text, voices[index], ReadingOptions(language), ignore_progress).rendered.samples
        embedding = cam_embed(said)
        nearer = embedding @ embeddings[index] - embedding @ cam_embed_speaker(decode(x.path).samples for x in own)
        rows.append((pitch_correlation(performance, said), nearer, distill_mos(said), watermark.score(said)))
        heard = [whisper.transcribe(samples, language).text for samples in (said, performance)]
        texts.append((clip.text, heard[0], heard[1]))

    for name, values in zip(
        ("Pitch correlation", "Nearer by", "Distill-MOS", "Watermark"), np.array(rows).T, strict=True
    ):
        print(f"{name}: mean {values.mean():.2f}, least {values.min():.2f}, over {len(values)} lines")
    written, from_result, from_actors = map(list, zip(*texts, strict=True))
    for name, rate in (("Word", word_error_rate), ("Character", character_error_rate)):
        errors = [rate(written, heard, language) for heard in (from_result, from_actors)]
        print(f"{name} errors: {errors[0]:.1%}, and {errors[1]:.1%} in the actors' own recordings")


if __name__ == "__main__":
    main()
