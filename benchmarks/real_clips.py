"""What noise, music and a second person cost a clone: `python -m benchmarks.real_clips DATASET [--others DATASET]`.

First it counts the clips that draw the warning about a second person. Then it prints each instant clone's share (0 is
a stranger and 1 the speaker, by CAM++) and Distill-MOS, and how much of the clean clip's share is kept.
"""

import argparse
import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import engine
from benchmarks.backgrounds import fan, music, over
from benchmarks.judge import Likeness
from benchmarks.speakers import MIN_REFERENCE_S, REPORTING, Speaker, read_speakers
from engine.audio.analysis.activity import find_speech
from engine.audio.analysis.measures import at_level, high_pass
from engine.audio.io.decode import decode
from engine.audio.io.encode import write_audio
from engine.audio.spec import Samples, to_samples
from engine.evaluation.judges.panel import distill_mos
from engine.models.voice import Consent
from engine.text.languages.registry import get_language
from engine.voices.cloning import clone_voice
from engine.voices.diarisation import find_other_speakers, split_speech
from engine.voices.reference import PreparedReference, prepare_reference

LAYOUTS = ("start", "end", "middle", "turns")
CONDITIONS = ("clean", "fan", "music", "second")
_LEVEL_DB = -28.0


def cut(samples: Samples, shares: list[float]) -> list[Samples]:
    """Cut speech at the quiet moments nearest to these shares of its length."""
    pieces = split_speech(samples, find_speech(samples))
    gaps = np.array([to_samples((first[1] + second[0]) / 2) for first, second in itertools.pairwise(pieces)])
    return np.split(samples, [gaps[np.abs(gaps - share * len(samples)).argmin()] for share in shares])


def with_second_person(speaker: Speaker, other: Speaker, layout: str) -> Samples:
    """Return a clip of which `other` says about a third, as loudly."""
    main = at_level(speaker.reference, _LEVEL_DB)
    share = len(main) / 2 / len(other.reference)
    guest = cut(at_level(other.reference, _LEVEL_DB), [share / 2, share])[:2]
    host = cut(main, [1 / 3, 2 / 3])
    orders = {
        "start": [*guest, *host],
        "end": [*host, *guest],
        "middle": [host[0], *guest, *host[1:]],
        "turns": [host[0], guest[0], host[1], guest[1], host[2]],
    }
    return np.concatenate(orders[layout])


def partner(speaker: Speaker, speakers: list[Speaker], same_gender: bool, turn: int) -> Speaker:
    """Choose another speaker, of the same gender or not if there is one."""
    others = [other for other in speakers if other is not speaker]
    fitting = [other for other in others if (other.gender == speaker.gender) == same_gender] or others
    return fitting[turn % len(fitting)]


def clean_clips(speaker: Speaker) -> Iterator[Samples]:
    """Yield the reference, and the held-out clips joined to at least 10 s, a chapter at a time."""
    yield speaker.reference
    for _, paths in itertools.groupby(speaker.held_out, key=lambda path: path.stem.split("-")[1:-1]):
        pieces = []
        for path in paths:
            pieces.append(at_level(decode(path).samples, _LEVEL_DB))
            if sum(map(len, pieces)) >= to_samples(MIN_REFERENCE_S):
                yield np.concatenate(pieces)
                pieces = []


def warns(samples: Samples) -> bool:
    levelled = at_level(high_pass(samples), _LEVEL_DB)
    return bool(find_other_speakers(levelled, find_speech(levelled)))


def print_warnings(title: str, speakers: list[Speaker]) -> None:
    alone = [warns(clip) for speaker in speakers for clip in clean_clips(speaker)]
    print(f"{title}: warned of a second person in {sum(alone)} of {len(alone)} clips of one person", flush=True)
    for same_gender in (True, False):
        found = []
        for number, speaker in enumerate(speakers):
            other = partner(speaker, speakers, same_gender, number + 1)
            if (other.gender == speaker.gender) == same_gender:
                found.append(warns(with_second_person(speaker, other, LAYOUTS[(number + 2) % len(LAYOUTS)])))
        print(f"  and in {sum(found)} of {len(found)} with one of the {'same' if same_gender else 'other'} gender")


def prepare(samples: Samples, speaker: Speaker, clean: bool) -> PreparedReference:
    with tempfile.TemporaryDirectory() as folder:
        clip = Path(folder) / "clip.wav"
        write_audio(clip, [at_level(samples, _LEVEL_DB)])
        return prepare_reference([clip], speaker.transcript, speaker.language, clean=clean)


def score_speaker(number: int, speakers: list[Speaker], num_sentences: int, clean: bool) -> np.ndarray:
    """Print and return the share and Distill-MOS in each condition: [conditions, 2]."""
    speaker = speakers[number]
    speech = speaker.reference
    likeness = Likeness.to(speaker)
    rng = np.random.default_rng(number)
    other = partner(speaker, speakers, number // len(LAYOUTS) % 2 == number % 2, number)
    two_people = with_second_person(speaker, other, LAYOUTS[number % len(LAYOUTS)])
    sentences = get_language(speaker.language).sentences.evaluation[:num_sentences]
    scores = []
    line = f"{speaker.name:12}"
    for samples in (speech, over(speech, fan(len(speech), rng)), over(speech, music(len(speech), rng)), two_people):
        prepared = prepare(samples, speaker, clean)
        voice = clone_voice(prepared.reference, speaker.name, Consent.now())
        takes = [engine.speak(sentence, voice).samples for sentence in sentences]
        scores.append((likeness.share(takes), np.mean([distill_mos(take) for take in takes])))
        marks = {
            "c": prepared.original is not None,
            "w": prepared.has_other_speaker,
            "t": prepared.reference.transcript,
        }
        line += f"{scores[-1][0]:7.2f}{scores[-1][1]:5.2f} {''.join(mark for mark in marks if marks[mark]):3}"
    print(line, flush=True)
    return np.array(scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--speakers", nargs="+", default=list(REPORTING), help="(default: the reporting speakers)")
    parser.add_argument("--others", type=Path, help="another dataset in which to count warnings")
    parser.add_argument("--num_sentences", type=int, default=2, help="that each clone says; with 0, none is made")
    parser.add_argument("--no_clean", action="store_true", help="leave the noise and music in")
    arguments = parser.parse_args()

    speakers = list(read_speakers(arguments.dataset, arguments.speakers))
    print_warnings(arguments.dataset.name, speakers)
    if arguments.others:
        print_warnings(arguments.others.name, list(read_speakers(arguments.others)))
    if not arguments.num_sentences:
        return
    print("Share and Distill-MOS. c: cleaned, w: warned of a second person, t: with a transcript")
    print(f"{'speaker':12}" + "".join(f"{condition:>12}    " for condition in CONDITIONS))
    numbers = range(len(speakers))
    means = np.mean([score_speaker(n, speakers, arguments.num_sentences, not arguments.no_clean) for n in numbers], 0)
    print(f"{'mean':12}" + "".join(f"{share:7.2f}{quality:5.2f}    " for share, quality in means))
    print(f"{'share kept':12}" + "".join(f"{share / means[0, 0]:7.2f}{'':9}" for share, _ in means))


if __name__ == "__main__":
    main()
