"""Fixtures that give recordings, write audio files and transcribe speech."""

import csv
import functools
import json
import warnings

import av
import numpy as np
import pytest
import soundfile

import engine
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, resample
from tests.made_speech import made_rows, write_dataset


@pytest.fixture(scope="session")
def rows(shared):
    """The rows of one of the sets of recordings, with each clip's full path."""

    def read(name):
        folder = shared / "speech" / name
        with (folder / "metadata.csv").open(encoding="utf-8", newline="") as file:
            table = csv.DictReader(file, delimiter="|", quoting=csv.QUOTE_NONE)
            return [row | {"path": folder / row["audio_file"]} for row in table]

    return read


@pytest.fixture(scope="session")
def made(common_folder):
    """The rows of one of the sets that Kokoro speaks."""
    return functools.partial(made_rows, common_folder / "made speech")


@pytest.fixture(scope="session")
def clip(made):
    """Five seconds of a woman reading about books, by Kokoro."""
    (row,) = made("reader")
    return row | {"samples": decode(row["path"]).samples}


@pytest.fixture(scope="session")
def cloned(clip):
    with warnings.catch_warnings(action="ignore"):
        return engine.clone(clip["path"], consent=True, text=clip["text"])


@pytest.fixture
def write_wav(tmp_path):
    """Saves 24 kHz samples, [samples] or [samples, channels], at another rate if one is given."""

    def write(samples, name="clip.wav", rate=SAMPLE_RATE, subtype="PCM_16", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, resample(np.asarray(samples, np.float32), SAMPLE_RATE, rate), rate, subtype, **options)
        return path

    return write


@pytest.fixture
def write_media(tmp_path):
    def write(samples, name, container, codec, video=False):
        with av.open(str(tmp_path / name), "w", format=container) as out:
            sound = out.add_stream(codec, rate=48_000, layout="mono")
            if video:
                picture = out.add_stream("mpeg4", rate=5, width=64, height=48)
                for _ in range(10):
                    out.mux(picture.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8), "rgb24")))
                out.mux(picture.encode())
            frame = av.AudioFrame.from_ndarray(resample(samples, SAMPLE_RATE, 48_000)[None], "flt", "mono")
            frame.rate, frame.pts = 48_000, 0
            out.mux([*sound.encode(frame), *sound.encode()])
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def hear():
    """What Whisper hears, in lower case with no punctuation."""
    from engine.evaluation.judges.error_rates import normalise
    from engine.recognition.whisper import load_whisper

    def transcribe(samples, language="en"):
        transcript = load_whisper("base" if language == "en" else "small").transcribe(samples, language)
        return normalise(transcript.text, language)

    return transcribe


@pytest.fixture(scope="session")
def one_speaker(made, tmp_path_factory):
    """A folder of eight short clips of a man, by Kokoro."""
    return write_dataset(tmp_path_factory.mktemp("data") / "मेरा data", made("man"))


@pytest.fixture(scope="session")
def long_list(shared, tmp_path_factory):
    """A list of one long recording, a LibriSpeech chapter, with its utterances as segments."""
    with (shared / "speech/long/1272-135031_joined.segments.tsv").open(encoding="utf-8") as file:
        table = list(csv.reader(file, delimiter="\t"))[1:]
    segments = [[float(row[0]), float(row[1]), row[-1]] for row in table]
    record = {"local_filepath": str(shared / "speech/long/audio/1272-135031_joined.flac"), "tags": ["read", "male"]}
    path = tmp_path_factory.mktemp("long") / "chapters.jsonl"
    path.write_text(json.dumps(record | {"duration_s": segments[-1][1], "text_aligned": segments}) + "\n")
    return path
