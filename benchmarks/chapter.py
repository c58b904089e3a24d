"""Word errors and subtitle times of a 2,000-word chapter: `python -m benchmarks.chapter DATASET`.

The text is the dataset's first transcripts. Each cue's audio is cut out by its times and transcribed, and
silero-vad says where speech really starts and ends.
"""

import argparse
import itertools
import re
import tempfile
from pathlib import Path

import numpy as np

from engine.audio.analysis.activity import find_speech
from engine.audio.io.decode import decode
from engine.audio.spec import to_samples
from engine.cli.main import main as swara
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import kept_clips
from engine.evaluation.judges.error_rates import word_error_rate
from engine.recognition.whisper import load_whisper

_NUM_WORDS = 2000


def read_cues(path: Path) -> list[tuple[float, float, str]]:
    def seconds(clock: str) -> float:
        return float(np.dot(list(map(float, clock.replace(",", ".").split(":"))), [3600, 60, 1]))

    found = re.findall(r"(\S+) --> (\S+)\n((?:.+\n)+)", path.read_text(encoding="utf-8"))
    return [(seconds(start), seconds(end), " ".join(text.split())) for start, end, text in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    sentences = [clip["text"] for clip in kept_clips(open_dataset(parser.parse_args().dataset, measure=False))]
    sentences = sentences[: int(np.cumsum([len(x.split()) for x in sentences]).searchsorted(_NUM_WORDS)) + 1]
    with tempfile.TemporaryDirectory() as folder:
        text, audio, subtitles = (Path(folder, f"chapter.{suffix}") for suffix in ("md", "mp3", "srt"))
        text.write_text("\n\n".join(" ".join(sentences[n : n + 5]) for n in range(0, len(sentences), 5)), "utf-8")
        swara(["speak", "--text_file", str(text), "--out", str(audio), "--subtitles", str(subtitles)])
        samples = decode(audio).samples
        cues = read_cues(subtitles)
    written = [text for _, _, text in cues]
    cuts = (samples[max(0, to_samples(start - 0.05)) : to_samples(end + 0.05)] for start, end, _ in cues)
    heard = [load_whisper("base").transcribe(cut, "en").text for cut in cuts]
    missing = sum(word_error_rate([a], [b], "en") > 0.6 for a, b in zip(written, heard, strict=True))
    print(f"The cues hold the text: {' '.join(written).split() == ' '.join(sentences).split()}")
    print(f"{word_error_rate(written, heard, 'en'):.1%} word errors in {len(cues)} cues, and {missing} mostly wrong")
    starts, ends = np.array(find_speech(samples)).T
    pauses = [(one[1], other[0]) for one, other in itertools.pairwise(cues) if other[0] - one[1] > 0.2]
    offsets = [np.abs(times - at).min() for pause in pauses for times, at in zip((ends, starts), pause, strict=True)]
    print(f"{len(offsets)} edges at pauses are {np.mean(offsets):.3f} s from the speech, at most {max(offsets):.3f}")


if __name__ == "__main__":
    main()
