import inspect
import re
import shutil
import tomllib
from pathlib import Path

import pytest
import soundfile

import engine
from engine.version import VERSION

ROOT = Path(__file__).parents[1]


def test_the_engine_offers_these_names_and_arguments():
    assert engine.__all__ == ["SwaraError", "clone", "speak", "stream"]
    cloning = ["clips", "consent", "name", "text", "language", "model", "accent", "clean"]
    assert list(inspect.signature(engine.clone).parameters) == cloning
    assert list(inspect.signature(engine.speak).parameters) == [
        "text",
        "voice",
        "language",
        "speed",
        "strength",
        "seed",
    ]
    assert inspect.signature(engine.stream).parameters == inspect.signature(engine.speak).parameters


def test_swara_offers_the_very_same_names():
    import swara

    assert swara.__all__ == engine.__all__
    assert all(getattr(swara, name) is getattr(engine, name) for name in engine.__all__)
    assert not hasattr(swara, "api")


def test_the_version_is_printed(python):
    done = python("-m", "swara", "--version")
    assert (done.returncode, done.stdout) == (0, f"swara {VERSION}\n")


@pytest.mark.parametrize("arguments", [["--help"], ["runs", "list"]])
def test_quick_commands_load_no_heavy_library(swara, arguments):
    done = swara(*arguments, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "engine.cli.main" in imported
    assert not imported & {"torch", "gradio", "transformers"}


def test_cloning_needs_consent(clip):
    with pytest.raises(engine.SwaraError, match="consent"):
        engine.clone(clip["path"])


@pytest.mark.filterwarnings("ignore:There is only")
def test_the_readme_example_runs(clip, workspace, tmp_path, monkeypatch):
    (example,) = re.findall("```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)
    shutil.copy(clip["path"], tmp_path / "me.m4a")
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert soundfile.info(tmp_path / "hello.wav").duration > 1


def test_every_kind_of_data_file_goes_into_the_wheel():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["tool"]["setuptools"]
    patterns = [*setup["package-data"]["*"], "*.py", "*.pyc", ".*"]
    files = [path for folder in setup["package-dir"].values() for path in (ROOT / folder).rglob("*.*")]
    assert [path for path in files if not any(map(path.match, patterns))] == []
