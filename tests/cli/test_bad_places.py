"""A full disk, an impossible name or number, and a damaged cache end in one sentence, or in none."""

import sys

import pytest

from engine.audio.io.formats import FILE_FORMATS

# Writes past the limit then fail as they do on a full disk.
LIMITED = (
    "import resource, sys; from engine.cli.main import main; "
    "resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2); sys.exit(main(sys.argv[2:]))"
)
ENCODING = """
import resource, sys, numpy, pathlib
from engine.audio.io.encode import write_speech
from engine.errors import SwaraError
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
for name in sys.argv[2:]:
    try:
        write_speech(pathlib.Path(sys.argv[1], f"a.{name}"), [numpy.random.rand(24000).astype("f4")] * 9)
    except SwaraError as error:
        print(error)
"""


def assert_one_sentence(done):
    assert done.returncode == 2 and "Traceback" not in done.stderr, done.stderr
    assert done.stderr.splitlines()[-1].startswith("swara: ")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a process's file sizes")
def test_a_disk_that_fills_is_one_sentence_and_the_work_goes_on_later(python, command, one_speaker, tmp_path):
    checking = ("dataset", "check", one_speaker)
    speaking = ("speak", "--text", "The shop opens at nine. We can wait.", "--out", tmp_path / "out" / "a.wav")
    for arguments, max_bytes in ((checking, 20_000), (speaking, 100_000)):
        assert_one_sentence(python("-c", LIMITED, max_bytes, *arguments))
        assert not list(tmp_path.rglob("*.partial"))
    assert len(command(*checking)["clips"]) == 8 and len(command("dataset", "list")) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a process's file sizes")
def test_a_disk_that_fills_under_the_encoder_is_one_sentence_in_every_format(python, tmp_path):
    done = python("-c", ENCODING, tmp_path / "a %d: b?", *FILE_FORMATS)
    assert done.stderr == "" and done.stdout.count("Cannot write") == len(FILE_FORMATS)
    assert list((tmp_path / "a %d: b?").iterdir()) == []


def test_an_impossible_name_or_number_is_one_sentence(command, tmp_path):
    for arguments in (("speak", "--text", "Hi."), ("voices", "export", "british-male")):
        assert "too long" in command(*arguments, "--out", tmp_path / f"{'a' * 300}.wav")
    assert "max_steps is too long a number" in command("train", "--run", "a", "--max_steps", "9" * 400)


@pytest.mark.parametrize("path", [r"D:\recordings\new", r"C:\Users\me"])
def test_backslashes_in_a_preset_are_explained(command, tmp_path, path):
    (tmp_path / "mine.toml").write_text(f'task = "finetune"\ndata_dir = "{path}"\n')
    assert "backslash" in command("train", "--run", "a", "--preset", tmp_path / "mine.toml")
