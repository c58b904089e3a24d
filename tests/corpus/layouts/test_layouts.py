import json

import numpy as np
import pytest

from engine.cli.main import main
from engine.corpus.layouts.folder import Folder, Layout
from engine.corpus.layouts.registry import LAYOUTS, find_layout
from engine.corpus.readers.lines import numbered_lines


def recognise_play(folder):
    return [name for name in folder.files if name.endswith(".play")]


def read_play(locator, folder, name):
    """Read lines such as `ana says Good morning. (a.wav)`."""
    for number, line in numbered_lines(folder.path / name):
        speaker, _, rest = line.partition(" says ")
        text, _, audio = rest.removesuffix(")").rpartition(" (")
        yield locator.row(folder.source(name), number, {"audio": audio, "text": text, "speaker": speaker})


@pytest.fixture
def toy_layout(monkeypatch):
    layouts = (Layout("toy play", recognise_play, read_play), *LAYOUTS)
    monkeypatch.setattr("engine.corpus.layouts.registry.LAYOUTS", layouts)


def test_a_new_layout_is_read_by_the_command(toy_layout, write_wav, tmp_path, workspace, capsys):
    folder = tmp_path / "drama"
    (folder / "takes").mkdir(parents=True)
    write_wav(np.random.default_rng(0).uniform(-0.1, 0.1, 24_000)).rename(folder / "takes" / "a.wav")
    (folder / "act 1.play").write_text("ana says Good morning. (takes/a.wav)\nravi says Is it? (gone.wav)\n")
    (folder / "metadata.csv").write_text("audio_file|text\ntakes/a.wav|A built-in layout would read this.\n")

    assert main(["dataset", "check", str(folder), "--json"]) == 0
    checked = json.loads(capsys.readouterr().out)
    clips = [(clip["audio_file"], clip["text"], clip["speaker"]) for clip in checked["clips"]]
    assert clips == [("takes/a.wav", "Good morning.", "ana")]
    assert [(row["file"], row["line"]) for row in checked["rejected"]] == [("act 1.play", 2)]


def test_help_and_errors_name_a_new_layout(toy_layout, tmp_path, workspace, capsys):
    with pytest.raises(SystemExit):
        main(["dataset", "check", "--help"])
    assert "toy play" in " ".join(capsys.readouterr().out.split())

    (tmp_path / "empty").mkdir()
    assert main(["dataset", "check", str(tmp_path / "empty")]) == 2
    assert "toy play, LJSpeech" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"metadata.csv": "a|In 1850.|In eighteen fifty.\nb|As it is.|As it is.\n"}, "LJSpeech"),
        ({"metadata.csv": "LJ001-0001|As it is.|ana\nLJ001-0002|So it was.|ana\n"}, "any other table"),
        ({"metadata.csv": "audio_file|text\na.wav|As it is.\n"}, "metadata.csv with a header"),
        ({"validated.tsv": "client_id\tpath\tsentence\n"}, "Common Voice"),
        ({"84-12.trans.txt": "84-12-0001 GO\n"}, "LibriSpeech"),
        ({"84-12.trans.txt": "84-12-0001 GO\n", "mended.csv": "a.wav|Go.\n"}, "any other table"),
        ({"manifest.jsonl": '{"audio": "a.wav"}\n'}, "JSON Lines"),
        ({"a.wav": "", "a.txt": "As it is."}, "clips with or without text files"),
    ],
)
def test_each_layout_is_recognised_by_its_own_record(tmp_path, files, expected):
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    layout, _ = find_layout(Folder(tmp_path))
    assert layout.name == expected
