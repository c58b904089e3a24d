import shutil

import pytest

from engine.corpus.importing.sources import open_dataset
from engine.corpus.layouts.registry import read_dataset
from engine.corpus.readers.rows import Rejected, Row
from tests.made_speech import write_dataset


@pytest.fixture
def read(tmp_path):
    """Make the files in a folder named `मेरा data`, and return its rows and what was left out.

    Readers open no audio, so a name on its own stands for a clip.
    """

    def read_files(files, clips=("wavs/a.wav", "wavs/b.wav", "wavs/c.wav")):
        folder = tmp_path / "मेरा data"
        shutil.rmtree(folder, ignore_errors=True)
        for name, content in (dict.fromkeys(clips, b"sound") | files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = list(read_dataset(folder))
        rows = [(row.audio_file, row.text, row.speaker, row.language) for row in found if isinstance(row, Row)]
        return rows, [(row.line, row.reason) for row in found if isinstance(row, Rejected)]

    return read_files


@pytest.fixture
def corpus(made, tmp_path):
    """Write a folder of twelve clips by Kokoro: six of a woman, five of a man, and one in Hindi."""
    return write_dataset(tmp_path / "corpus", [*made("woman"), *made("man", 5), *made("hindi", 1)])


@pytest.fixture
def dataset(corpus, workspace):
    return open_dataset(str(corpus))
