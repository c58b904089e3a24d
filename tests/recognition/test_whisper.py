import io
import json

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file

from engine.audio.io.decode import decode
from engine.errors import SwaraError
from engine.hub.catalogue import WHISPER
from engine.recognition.whisper import load_whisper


@pytest.fixture(scope="module")
def older_files():
    """Whisper tiny as an older transformers saved a fine-tune: no tokenizer.json, safetensors or generation config."""
    folder = WHISPER["tiny"].fetch()
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    added = {token["content"]: token["id"] for token in tokenizer["added_tokens"] if 50_257 < token["id"] < 50_364}
    weights = io.BytesIO()
    torch.save({name: value.half() for name, value in load_file(folder / "model.safetensors").items()}, weights)
    return {
        "config.json": (folder / "config.json").read_bytes(),
        "preprocessor_config.json": (folder / "preprocessor_config.json").read_bytes(),
        "tokenizer_config.json": json.dumps({"tokenizer_class": "WhisperTokenizer"}).encode(),
        "vocab.json": json.dumps(tokenizer["model"]["vocab"]).encode(),
        "merges.txt": "\n".join(["#version: 0.2", *merges, ""]).encode(),
        "added_tokens.json": json.dumps(added).encode(),
        "pytorch_model.bin": weights.getvalue(),
    }


def test_a_community_whisper_in_older_files_loads_and_does_so_offline(older_files, clip, model_hub, monkeypatch):
    model_hub.files = older_files
    heard = load_whisper("someone/whisper-older").transcribe(clip["samples"])
    assert heard.language == "en" and heard.finished
    assert "books" in heard.text and "<|" not in heard.text
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert load_whisper("someone/whisper-older").transcribe(clip["samples"], "en") == heard


def test_a_folder_with_no_tokenizer_is_refused(older_files, tmp_path):
    for name in ("config.json", "preprocessor_config.json", "pytorch_model.bin"):
        (tmp_path / name).write_bytes(older_files[name])
    with pytest.raises(SwaraError, match="has no tokenizer"):
        load_whisper(str(tmp_path))


def test_a_token_that_the_model_suppresses_is_never_written(clip):
    whisper = load_whisper()
    samples = decode(clip["path"]).samples[:48_000]
    wanted = whisper.transcribe(samples, "en").text
    (bracket,) = whisper.tokenizer.encode("[", add_special_tokens=False)

    def favour_the_bracket(layer, inputs, logits):
        logits[..., bracket] = 1000

    with whisper.model.proj_out.register_forward_hook(favour_the_bracket):
        assert whisper.transcribe(samples, "en").text == wanted
