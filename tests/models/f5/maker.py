"""Runs F5-TTS's own package, in an environment where Swara is not imported.

`save FOLDER CLIP TEXTS` writes a random checkpoint in each layout, with what the package computes with it.
`speak FOLDER CLIP TEXT` loads an export as the package's command does, and writes the mels that it samples.
"""

import json
import shutil
import sys
import types
from importlib.machinery import ModuleSpec
from importlib.resources import files
from pathlib import Path
from unittest import mock

import soundfile
import torch
from safetensors.torch import load_file, save_file

sys.modules["wandb"] = types.ModuleType("wandb")  # Only its trainer's logging needs this.
sys.modules["wandb"].__spec__ = ModuleSpec("wandb", None)

from ema_pytorch import EMA  # noqa: E402
from f5_tts.infer.utils_infer import load_model  # noqa: E402
from f5_tts.model import CFM, DiT  # noqa: E402
from f5_tts.model.utils import convert_char_to_pinyin, list_str_to_idx  # noqa: E402
from omegaconf import OmegaConf  # noqa: E402

SIZES = {"dim": 128, "depth": 3, "heads": 2, "ff_mult": 2, "text_dim": 32, "conv_layers": 2}
LAYOUTS = {"v1": {}, "v0": {"text_mask_padding": False, "pe_attn_head": 1}}
DEVANAGARI = [chr(code) for code in range(0x900, 0x980)]
EXTRA_FRAMES = 70
SEED = 5


def save_random(folder, layout):
    """Save as its trainer does: v1 pruned to safetensors, and v0 whole, with the mel buffers that old ones carry."""
    folder.mkdir()
    shutil.copy(files("f5_tts") / "infer/examples/vocab.txt", folder)
    with (folder / "vocab.txt").open("a", encoding="utf-8") as file:
        file.writelines(f"{symbol}\n" for symbol in DEVANAGARI)
    num_symbols = (folder / "vocab.txt").read_bytes().count(b"\n")
    torch.manual_seed(0)
    model = CFM(DiT(**SIZES, **LAYOUTS[layout], text_num_embeds=num_symbols))
    for value in model.parameters():
        value.data += 0.05 * torch.randn_like(value)
        assert value.all()
    state = EMA(model, include_online_model=False).state_dict()
    if layout == "v1":
        save_file(state, path := folder / "model.safetensors")
        return path
    state["ema_model.mel_spec.mel_stft.mel_scale.fb"] = torch.ones(513, 100)
    state["ema_model.mel_spec.mel_stft.spectrogram.window"] = torch.ones(1024)
    raw = {name: torch.zeros_like(value) for name, value in model.state_dict().items()}
    torch.save({"ema_model_state_dict": state, "model_state_dict": raw, "update": 9}, path := folder / "model_last.pt")
    return path


def training_pass(model, mels, text, audio_dropout, text_dropout):
    """Return the loss of one clip, with its random draws and its velocity."""
    model.audio_drop_prob, model.cond_drop_prob = audio_dropout, text_dropout
    noise = torch.randn_like(mels)
    seen = {}
    hook = model.transformer.register_forward_pre_hook(lambda _, __, named: seen.update(named), with_kwargs=True)
    with hook, mock.patch.object(torch, "randn_like", lambda _: noise):
        loss, known, velocity = model(mels, text=convert_char_to_pinyin([text]))
    drawn = {"mels": mels, "noise": noise, "time": seen["time"], "span": (known == 0).all(dim=2)}
    drawn |= {"tokens": seen["text"], "velocity": velocity}
    dropped = {"drops_audio": seen["drop_audio_cond"], "drops_text": seen["drop_text"]}
    return {name: value[0] for name, value in drawn.items()} | dropped | {"loss": loss}


def sampled(model, samples, text):
    num_frames = samples.shape[1] // 256 + 1
    settings = {"steps": 32, "cfg_strength": 2.0, "sway_sampling_coef": -1.0, "seed": SEED}
    mels, _ = model.sample(samples, convert_char_to_pinyin([text]), num_frames + EXTRA_FRAMES, **settings)
    return mels[0, num_frames:]


def save(folder, samples, texts_file):
    texts = json.loads(Path(texts_file).read_bytes())
    for layout, arch in LAYOUTS.items():
        path = save_random(folder / layout, layout)
        model = load_model(DiT, SIZES | arch, str(path), vocab_file=str(path.with_name("vocab.txt")), device="cpu")
        model.eval()
        mels = model.mel_spec(samples).mT
        cases = [(mels, texts[0], 0, 0), (mels[:, :150], texts[1], 1, 0), (mels[:, 40:233], texts[2], 0, 1)]
        found = {
            "tokens": [list_str_to_idx(convert_char_to_pinyin([text]), model.vocab_char_map)[0] for text in texts],
            "mels": mels[0],
            "passes": [training_pass(model, *case) for case in cases],
            "sampled": sampled(model, samples, texts[0]),
        }
        torch.save(found, folder / f"{layout}.found")


def speak(folder, samples, text):
    config = OmegaConf.load(folder / "config.yaml").model
    weights, vocabulary = str(folder / "model.safetensors"), str(folder / "vocab.txt")
    model = load_model(DiT, config.arch, weights, config.mel_spec.mel_spec_type, vocabulary, device="cpu")
    EMA(model, include_online_model=False).load_state_dict(load_file(weights))  # Its trainer starts from it so.
    torch.save(sampled(model, samples, text), folder / "sampled.found")


if __name__ == "__main__":
    command, folder, clip, last = sys.argv[1:]
    samples = torch.from_numpy(soundfile.read(clip, dtype="float32")[0])[None]
    with torch.no_grad():
        {"save": save, "speak": speak}[command](Path(folder), samples, last)
