"""Whether a marked word stands out, measured on the audio: `python -m benchmarks.reading.emphasis [--voice NAME]`."""

import argparse
from dataclasses import dataclass

import numpy as np

import engine
from engine.audio.analysis.pitch import track_pitch
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.evaluation.judges.error_rates import word_error_rate
from engine.evaluation.judges.panel import distill_mos
from engine.recognition.matching import align_words
from engine.recognition.whisper import load_whisper

SENTENCES = (
    "I *never* said that she took the money.",
    "That was a *really* long way to walk.",
    "We asked for the *blue* one, and got the red.",
    "You *must* call me when you get there.",
    "It was *her* idea from the start.",
    "The train leaves *tomorrow* morning at nine.",
    "He is *not* going to like this.",
    "They sold *every* ticket in an hour.",
    "*Nobody* knew where the key had gone.",
    "This is the *last* time that I will ask.",
    "She was *very* pleased with the garden.",
    "Please close the *window* before you leave.",
    "I thought that *you* had locked the door.",
    "The answer was *right* there on the page.",
    "We can *still* catch the early bus.",
    "It took them *three* years to finish.",
    "My *brother* painted the whole house.",
    "The soup is *much* too hot to eat.",
    "They *did* warn us about the road.",
    "I want it done *today* if you can.",
)
_PITCH_HOP = 240
# The least differences that count.
_LONGER = 1.05
_HIGHER_SEMITONES = 0.5
_LOUDER_DB = 1.0


@dataclass(frozen=True)
class Prominence:
    duration_s: float
    semitones: float
    level_db: float


def prominence(samples: Samples, words: list[str], place: int) -> Prominence:
    """Measure one word. It lasts until the next one starts, by wav2vec2's alignment."""
    spans = align_words(samples, words, "en")
    start = to_samples(spans[place][0])
    end = to_samples(spans[place + 1][0])
    pitch = track_pitch(samples, _PITCH_HOP)
    frames = slice(start // _PITCH_HOP, end // _PITCH_HOP)
    voiced_hz = pitch.hz[frames][pitch.voiced[frames]]
    semitones = 12 * np.log2(np.median(voiced_hz)) if len(voiced_hz) else np.nan
    return Prominence((end - start) / SAMPLE_RATE, semitones, 10 * np.log10(np.mean(samples[start:end] ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voice", help="(default: the starting voice)")
    voice = parser.parse_args().voice
    plain_texts = [sentence.replace("*", "") for sentence in SENTENCES]
    plain = [engine.speak(text, voice).samples for text in plain_texts]
    marked = [engine.speak(sentence, voice).samples for sentence in SENTENCES]

    changes = []
    for sentence, text, *takes in zip(SENTENCES, plain_texts, plain, marked, strict=True):
        place = sentence.partition("*")[0].count(" ")
        usual, stressed = (prominence(take, text.split(), place) for take in takes)
        changes.append(
            (
                stressed.duration_s / usual.duration_s,
                stressed.semitones - usual.semitones,
                stressed.level_db - usual.level_db,
            )
        )
    longer, higher, louder = np.array(changes).T
    stands_out = (longer >= _LONGER) & ((higher >= _HIGHER_SEMITONES) | (louder >= _LOUDER_DB))
    print(f"Longer, and higher or louder: {stands_out.sum()} of {len(SENTENCES)}")
    print(f"Medians: {np.median(longer):.2f} times, {np.nanmedian(higher):+.1f} semitones, {np.median(louder):+.1f} dB")
    whisper = load_whisper("base")
    for name, takes in (("Without the mark", plain), ("With it", marked)):
        errors = word_error_rate(plain_texts, [whisper.transcribe(take, "en").text for take in takes], "en")
        print(f"{name}: {errors:.1%} word errors, Distill-MOS {np.mean(list(map(distill_mos, takes))):.2f}")


if __name__ == "__main__":
    main()
