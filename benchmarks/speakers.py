"""Splits each speaker of a dataset into a reference to enrol and clips to be judged against."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.audio.io.decode import decode
from engine.audio.spec import Samples, to_samples
from engine.text.languages.registry import get_language

# Settings are chosen on the other speakers of these datasets, and figures are reported on these.
REPORTING = (
    *("84", "1462", "1673", "1988", "174", "251", "652", "1272"),
    *("cv_05fd2a7f", "cv_0f018a99", "cv_46f23ae1", "cv_cb80d11c", "cv_da10f782", "cv_f398e532"),
)
MIN_REFERENCE_S = 10.0
MAX_REFERENCE_S = 15.0
MAX_HELD_OUT_CLIPS = 40
_CHAPTER = re.compile(r"\d+-(\d+)-\d+")  # LibriSpeech's speaker-chapter-utterance


@dataclass(frozen=True)
class Clip:
    path: Path
    text: str
    language: str
    gender: str


@dataclass(frozen=True)
class Speaker:
    name: str
    language: str
    gender: str
    reference: Samples
    transcript: str | None  # None when the reference had to be cut inside a clip.
    held_out_clips: tuple[Clip, ...]
    chapter: tuple[Clip, ...]  # The rest of the reference's chapter. It is empty if the dataset has no chapters.

    @property
    def held_out(self) -> tuple[Path, ...]:
        return tuple(clip.path for clip in self.held_out_clips)


def read_clips(folder: Path) -> dict[str, list[Clip]]:
    """Return each speaker's clips."""
    clips: dict[str, list[Clip]] = defaultdict(list)
    with (folder / "metadata.csv").open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE):
            clip = Clip(folder / row["audio_file"], row["text"], row["language"], row.get("gender") or "")
            clips[row["speaker"]].append(clip)
    return clips


def read_speakers(folder: Path, only: list[str] | None = None) -> Iterator[Speaker]:
    """Yield the speakers who have enough audio. Where a dataset has chapters, they must have several."""
    for name, own in read_clips(folder).items():
        language = own[-1].language
        gender = own[-1].gender
        if (only is not None and name not in only) or not get_language(language).sentences.evaluation:
            continue
        split = _split(own)
        if split:
            yield Speaker(name, language, gender, *split)


def _split(clips: list[Clip]) -> tuple[Samples, str | None, tuple[Clip, ...], tuple[Clip, ...]] | None:
    chapters: dict[str | None, list[Clip]] = defaultdict(list)
    for clip in clips:
        match = _CHAPTER.fullmatch(clip.path.stem)
        chapters[match[1] if match else None].append(clip)
    for chapter, candidates in chapters.items():
        used = []
        pieces = []
        for clip in candidates:
            used.append(clip)
            pieces.append(decode(clip.path).samples)
            if sum(map(len, pieces)) >= to_samples(MIN_REFERENCE_S):
                break
        joined = np.concatenate(pieces)
        reference = joined[: to_samples(MAX_REFERENCE_S)]
        held_out = [clip for clip in clips if clip not in (used if chapter is None else candidates)]
        if held_out and len(reference) >= to_samples(MIN_REFERENCE_S):
            transcript = " ".join(clip.text for clip in used) if len(reference) == len(joined) else None
            rest = candidates[len(used) :] if chapter else []
            return reference, transcript, tuple(held_out[:MAX_HELD_OUT_CLIPS]), tuple(rest)
    return None
