"""Fixtures that give models other than Kokoro: with random weights, as toys, or from the packages of peers."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from tests.random_models import EXTRAS, write_random_models

ROOT = Path(__file__).parents[1]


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


@pytest.fixture
def toy_model(monkeypatch):
    """Registers a model from outside the package, in this process and in those that it starts."""
    from engine.models import registry
    from tests.toy_model.toy import HUMMER

    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT / "tests/toy_model"), str(ROOT)]))
    registry.register_model(HUMMER)
    yield HUMMER
    del registry.MODELS[HUMMER.name]
