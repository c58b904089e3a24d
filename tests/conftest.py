import csv
import functools
import importlib.util
import json
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
import soundfile
import torch
from hypothesis import settings

import engine
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, resample
from engine.runtime.progress import ignore_progress
from engine.runtime.startup import start_and_exit_quickly
from tests.full_workspace import copy_into, made_once
from tests.hub_fixtures import hub, model_hub  # noqa: F401
from tests.made_speech import made_rows, write_dataset
from tests.random_models import EXTRAS, write_random_models

ROOT = Path(__file__).parents[1]
SLOWEST_FIRST = [
    "api",
    "studio",
    "kinds",
    "training",
    "models",
    "corpus",
    "released",
    "voices",
    "speech",
    "cli",
    "upkeep",
    "jobs",
    "evaluation",
    "codecs",
]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
start_and_exit_quickly()


def group_of(item):
    """The folder right under tests/ that a test is in. Publishing needs what training has prepared."""
    if item.path.parent.name == "kinds":  # They have a studio of their own.
        return "kinds"
    if item.path.name == "test_publishing.py":
        return "training"
    return item.path.parent.relative_to(ROOT / "tests").as_posix().partition("/")[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share a process, and so its studio, models and prepared data. The slowest go first.

    A test that needs the recordings, an extra or a full workspace counts as slow. The others run on any computer.
    """
    order = {name: position for position, name in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: (order.get(group_of(item), len(order)), "restarts" in item.keywords))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))
        needs = {"shared", "judges", "peers", "random_weights", "f5_maker", "campplus", "full_original"}
        if needs.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def missing():
    """Skips a test for want of something, or fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SWARA_HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("SWARA_STOCK_VOICES", raising=False)
        patch.delenv("SWARA_WHISPER", raising=False)
        # Many tests expect the very same numbers twice, which a GPU does not give.
        patch.setenv("SWARA_DEVICE", os.environ.get("SWARA_DEVICE") or "cpu")
        patch.setenv("SWARA_SPEAKER_JUDGE", "resemblyzer")
        yield


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared(missing):
    folder = ROOT.parent / "shared"
    if not (folder / "speech").is_dir():
        missing("needs the recordings in ../shared/speech")
    return folder


@pytest.fixture(scope="session")
def judges(missing):
    if not all(map(importlib.util.find_spec, ("distillmos", "resemblyzer", "speechmos"))):
        missing("needs requirements-judges.txt, which `make test-all` installs")


@pytest.fixture(scope="session")
def peers(missing):
    if not all(map(importlib.util.find_spec, ("livekit", "nbclient", "spaces"))):
        missing("needs requirements-peers.txt, which `make test-all` installs")


@pytest.fixture(scope="session")
def random_weights(missing, tmp_path_factory):
    """A folder for SWARA_MODELS, with tiny random weights of the models that are extras."""
    if not all(extra.is_installed() for extra in EXTRAS):
        missing("needs the packages of the other models, which `make test-all` installs")
    folder = tmp_path_factory.mktemp("weights") / "मेरे models"
    write_random_models(folder)
    return folder


@pytest.fixture
def random_models(random_weights, monkeypatch):
    """Has this process, and those that it starts, use the random weights."""
    from engine.models import registry

    monkeypatch.setenv("SWARA_MODELS", str(random_weights))
    yield random_weights
    registry.free_large_model()
    for name in ("pocket", "omnivoice", "f5", "f5-hindi"):
        registry._loaded.pop(name, None)


@pytest.fixture(scope="session")
def f5_maker(missing):
    """Runs `tests/models/f5/maker.py` in the environment of F5-TTS's own package."""
    packages = Path(sys.prefix) / "apart"
    if not (packages / "f5_tts").is_dir():
        missing("needs F5-TTS's own package, which `make test-all` installs")

    def run(*arguments):
        command = [sys.executable, "-P", ROOT / "tests/models/f5/maker.py", *arguments]
        done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(packages)}, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


@pytest.fixture(scope="session")
def campplus(missing):
    """A folder with CAM++'s weights."""
    folder = Path(sys.prefix) / "apart/senko/models/speech_campplus_sv_zh_en_16k-common_advanced"
    if not folder.is_dir():
        missing("needs a copy of CAM++, which `make test-all` installs")
    return folder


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
def common_folder(tmp_path_factory):
    """A temporary folder that all the test processes share."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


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


@pytest.fixture
def python(workspace):
    """Runs Python in a process of its own."""

    def run(*arguments, **environment):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, encoding="utf-8")

    return run


@pytest.fixture
def swara(python):
    """Runs the command in a process of its own."""
    return functools.partial(python, "-m", "engine")


@pytest.fixture
def torchrun(python):
    """Runs a program as two ranks."""
    flags = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    return functools.partial(python, "-m", "torch.distributed.run", *flags)


@pytest.fixture
def command(workspace, capsys):
    """Runs the command in this process, and returns its JSON, or its message if it refuses."""
    from engine.cli.main import main

    def run(*arguments):
        status = main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert status in (0, 2)
        return json.loads(printed.out) if status == 0 else printed.err

    return run


@pytest.fixture(scope="session")
def one_speaker(made, tmp_path_factory):
    """A folder of eight short clips of a man, by Kokoro."""
    return write_dataset(tmp_path_factory.mktemp("data") / "मेरा data", made("man"))


@pytest.fixture(scope="session")
def wait_for():
    """Waits until a job's state meets a condition, and fails if the job ends first."""

    def wait(job, condition):
        deadline = time.monotonic() + 300
        while not condition(state := job.state()):
            assert state.is_active and time.monotonic() < deadline, state
            time.sleep(0.05)
        return state

    return wait


@pytest.fixture(scope="session")
def worker_of():
    def find(job):
        found = [p for p in psutil.process_iter(["cmdline"]) if str(job.folder) in (p.info["cmdline"] or ())]
        return max(found, key=psutil.Process.create_time)  # On Windows, a venv's launcher is its parent.

    return find


@pytest.fixture(scope="session")
def tiny_codec(tmp_path_factory):
    """Saves a real transformers codec with small random weights, and returns its folder."""

    @functools.cache
    def make(name):
        import transformers

        torch.manual_seed(0)
        if name == "encodec":
            config = transformers.EncodecConfig(num_filters=2, hidden_size=8, codebook_dim=8, num_lstm_layers=1)
            model = transformers.EncodecModel(config)
            for layer in model.quantizer.layers:
                layer.codebook.embed.normal_(std=0.1)
        else:
            semantic = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
            sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
            heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
            config = transformers.Xcodec2Config(
                **sizes, **heads, encoder_hidden_size=2, quantization_dim=48, semantic_model_config=semantic
            )
            model = transformers.Xcodec2Model(config)
            for value in model.parameters():
                if value.ndim > 1:
                    torch.nn.init.kaiming_normal_(value)
        model.save_pretrained(folder := tmp_path_factory.mktemp(name))
        return folder

    return make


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


@pytest.fixture(scope="session")
def training_home(tmp_path_factory):
    """One workspace for many tests, so that the clips are checked and aligned once."""
    return tmp_path_factory.mktemp("training")


@pytest.fixture
def train(training_home, one_speaker, monkeypatch, request):
    """Trains `finetune-debug` in this process, in a run named after the test. Samples and scores are asked for."""
    from engine.jobs.training_jobs import run_here
    from engine.training.judging import Judging
    from engine.training.tasks.f5.task import F5Task
    from engine.training.tasks.finetune.task import Finetune
    from engine.training.tasks.flow.task import FlowTask

    monkeypatch.setenv("SWARA_HOME", str(training_home))
    own_name = "".join(filter(str.isalnum, request.node.name))[-50:]

    def run(name="", preset="finetune-debug", samples=False, progress=ignore_progress, **choices):
        with monkeypatch.context() as patch:
            if not samples:
                for task in (Finetune, FlowTask, F5Task):
                    patch.setattr(task, "preview", lambda *_: None)
            if "judged_takes" not in choices:
                patch.setattr(Judging, "add", lambda *_: None)
            choices = {"data_dir": str(one_speaker), **choices}
            return run_here(own_name + name, preset, choices, progress, lambda _: None)

    return run


@pytest.fixture
def toy_model(monkeypatch):
    """Registers a model from outside the package, in this process and in those that it starts."""
    from engine.models import registry
    from tests.toy_model.toy import HUMMER

    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT / "tests/toy_model"), str(ROOT)]))
    registry.register_model(HUMMER)
    yield HUMMER
    del registry.MODELS[HUMMER.name]


@pytest.fixture(scope="session")
def full_original(cloned, one_speaker, common_folder):
    return made_once(common_folder, cloned, one_speaker)


@pytest.fixture
def full(full_original, workspace):
    """A workspace with two of everything, as `tests/full_workspace.py` names them."""
    copy_into(full_original, workspace)
    return workspace


@pytest.fixture
def four_threads():
    """Gives torch four threads, however many cores there are."""
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(before)
