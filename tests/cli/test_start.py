import pytest
import torch

from engine.models.kokoro.network.adapter import new_adapter
from engine.models.registry import load_model
from engine.models.voice import Voice, write_voice

UNUSED = {"transformers", "scipy", "gradio", "onnx", "onnxruntime", "sympy", "torch._dynamo", "huggingface_hub.hf_api"}


@pytest.mark.slow
def test_speaking_imports_no_large_library_that_it_does_not_use(python, cloned, tmp_path):
    changes = new_adapter(load_model().network, 2, torch.Generator().manual_seed(0))
    fitted = dict(cloned.fitted) | {f"change.{name}": value.half().numpy() for name, value in changes.items()}
    write_voice(Voice("refined", cloned.base, fitted, cloned.consent), tmp_path / "refined.safetensors")
    flags = ["--voice", tmp_path / "refined.safetensors", "--text", "It is 5 pm. नमस्ते।", "--out", tmp_path / "a.wav"]
    done = python("-X", "importtime", "-m", "engine", "speak", *flags)
    assert done.returncode == 0, done.stderr[-500:]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "torch" in imported and not imported & UNUSED
