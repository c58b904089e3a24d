import inspect
import operator
import re
import shutil
import tomllib
from pathlib import Path

import pytest
import soundfile

import engine
from engine.models.voice import BaseModel, Voice
from engine.version import VERSION

ROOT = Path(__file__).parents[1]
# Scripts depend on these. A star comes before the arguments that are given only by name.
SPEAKING = "text voice * language speed strength seed model checkpoint progress controls"
PAUSES = "sentence_pause_s paragraph_pause_s"
BOOK_PAUSES = f"{PAUSES} chapter_pause_s"
SAVING = "check delivery loudness progress"
TO_FILES = f"reference consent reference_text clean language model checkpoint {PAUSES} {SAVING} controls"
READING = "put_back language speed"
REQUIRED = {"step": 1, "kind": "voice", "voice": Voice("a", BaseModel("", "", "", ""), {})}  # Any other takes a string.
SIGNATURES = {
    "clone": "clips * consent name text language model accent clean refine replace checkpoint progress",
    "load_voice": "name",
    "save_voice": "voice name * replace",
    "export_voice": "name out * with_reference",
    "import_voice": "file name",
    "set_aliases": "name aliases",
    "score": "voice * progress",
    "Voice.save": "self path",
    "speak": SPEAKING,
    "stream": SPEAKING,
    "convert": "clip voice * out text language delivery loudness progress",
    "Speech.save": "self path format * delivery loudness",
    "preview_text": "text language",
    "list_prompts": "language * minutes",
    "list_pronunciations": "",
    "set_pronunciation": "written spoken",
    "delete_pronunciation": "written",
    "detect_watermark": "audio * progress",
    "speak_to_file": f"text voice * out script cast subtitles {TO_FILES}",
    "speak_batch": f"table voice * out {TO_FILES}",
    "read_book": f"file voice * out dialogue_voice cover chapters {READING} {BOOK_PAUSES} subtitles {SAVING}",
    "dub": f"file voice * out cast video keep_sound music {READING} {SAVING}",
    "transcribe": "file * out language whisper progress",
    "open_book": "file * chapters put_back progress",
    "list_book_names": "file * chapters put_back progress",
    "open_subtitles": "file * put_back",
    "open_dataset": "source * progress",
    "Dataset": "source",
    "Dataset.check": "self * listen recogniser progress",
    "Dataset.export": "self out * progress",
    "slice_recordings": "recordings * out language speaker model progress",
    "tokenize": "dataset * out progress settings",
    "benchmark_loader": "dataset * encoders codec model seconds progress settings",
    "train": "dataset * name preset wait in_process progress settings",
    "plan_training": "dataset * name preset progress settings",
    "Dataset.prepare": "self preset * progress settings",
    "Run": "name",
    "Run.wait": "self * progress",
    "Run.stop": "self * progress",
    "Run.pin": "self step pinned",
    "pull_run": "name hf_repo * step progress",
    "Run.export": "self out checkpoint",
    "Run.voice": "self checkpoint * consent",
    "evaluate": "systems dataset * speaker num_prompts progress",
    "publish": "source hf_repo * space public licence with_reference consent dataset progress",
    "rename": "kind name new_name",
    "delete": "kind name",
    "restore": "name kind",
    "empty_bin": "name kind",
    "check_model": "name reference * consent text language progress",
    **dict.fromkeys(
        ["doctor", *(f"list_{x}" for x in ("voices", "datasets", "runs", "chapters", "bin", "models"))], ""
    ),
}


def arguments_of(name):
    parameters = inspect.signature(operator.attrgetter(name)(engine)).parameters.values()
    by_place = [x.name for x in parameters if x.kind is x.POSITIONAL_OR_KEYWORD]
    by_name = [x.name for x in parameters if x.kind is not x.POSITIONAL_OR_KEYWORD]
    return " ".join([*by_place, "*", *by_name] if by_name else by_place)


def test_the_engine_offers_these_names_and_arguments():
    assert set(engine.__all__) == {name.partition(".")[0] for name in SIGNATURES} | {"SwaraError", "__version__"}
    assert {name: arguments_of(name) for name in SIGNATURES} == SIGNATURES
    assert engine.__version__ == VERSION


def test_the_package_is_typed_and_the_manual_knows_every_name():
    assert (ROOT / "engine/py.typed").is_file() and (ROOT / "swara/py.typed").is_file()
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in engine.__all__ if not re.search(rf"`(swara\.)?{name}\b", manual)] == []
    assert [name for name in SIGNATURES if not operator.attrgetter(name)(engine).__doc__] == []


@pytest.mark.parametrize("name", [name for name in SIGNATURES if name != "Voice.save"])
def test_every_argument_refuses_a_thing_of_no_known_type_by_name(name):
    function = operator.attrgetter(name)(engine)
    parameters = inspect.signature(function).parameters.values()
    for parameter in (x for x in parameters if x.kind is not x.VAR_KEYWORD and x.name != "self"):
        required = {x.name: REQUIRED.get(x.name, "a") for x in parameters if x.default is x.empty}
        required = {key: value for key, value in required.items() if key not in ("controls", "settings")}
        with pytest.raises(engine.SwaraError, match=f"^{parameter.name} is <object.* It must be "):
            function(**required | {parameter.name: object()})
    with pytest.raises(engine.SwaraError, match="has no argument 'nonsense'"):
        function(nonsense=1)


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
    assert not imported & {"torch", "gradio", "transformers", "av"}


def test_importing_is_instant_and_listing_needs_no_torch(python, full):
    script = """
import sys, swara
assert not {"numpy", "pydantic"} & set(sys.modules)
for name in ("voices", "datasets", "runs", "chapters", "bin", "models", "pronunciations"):
    getattr(swara, f"list_{name}")()
swara.load_voice, swara.Voice, swara.Dataset, swara.Run, swara.preview_text("Hi.")
assert "torch" not in sys.modules
"""
    done = python("-c", script)
    assert done.returncode == 0, done.stderr


def test_cloning_needs_consent(clip):
    with pytest.raises(engine.SwaraError, match="Add consent=True"):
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
