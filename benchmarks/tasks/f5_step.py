"""The training step of F5-TTS's own package, which needs `f5-tts` and a GPU, and a random checkpoint for ours.

The measure flatters it: its mels are already on the GPU and all of one length, and it keeps no EMA.
"""

import importlib.util
import sys
import time
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

import torch

from engine.checkpoints.checkpoint import Manifest, write_checkpoint
from engine.models.f5.catalogue import TASK
from engine.models.f5.network import F5Network
from engine.models.f5.sizes import F5Sizes
from engine.models.f5.vocabulary import Vocabulary
from engine.models.f5.weights import PREFIX, F5Weights, describe
from engine.models.vocos import VOCOS_PREFIX, Vocos

BASE = F5Sizes(width=1024, depth=22, num_heads=16, expansion=2, text_width=512, text_depth=4, layout="v1")
NUM_SYMBOLS = 2545
FLOW_DEPTH = 13  # So many blocks have 204M parameters, like `flow-200m`.
_NUM_CLIPS = 40
_CLIP_FRAMES = 960  # Its recipe's batch is 38,400 frames on each GPU.
_CLIP_CHARS = 150
_FRAMES_PER_S = 24_000 / 256
_WARM_UP = 5


def write_random_checkpoint(sizes: F5Sizes, folder: Path) -> Path:
    """Write a checkpoint for `f5-finetune` to start from."""
    weights = F5Weights(sizes, Vocabulary(tuple(" .,")), F5Network(sizes, 3).state_dict(prefix=PREFIX))
    vocos = {"dim": 512, "intermediate_dim": 1536, "num_layers": 8}
    about = describe(weights) | {"languages": [], "vocos": vocos}
    tensors = {**weights.tensors, **Vocos(**vocos).state_dict(prefix=VOCOS_PREFIX)}
    return write_checkpoint(folder, Manifest(TASK, 0, None, about, {}), tensors, {}).folder


def makers_model(depth: int) -> Any:
    """Return the package's own base model, with so many blocks."""
    if not importlib.util.find_spec("wandb"):  # The package imports it, and only its trainer's logging uses it.
        sys.modules["wandb"] = importlib.util.module_from_spec(ModuleSpec("wandb", None))
    from f5_tts.model import CFM, DiT

    return CFM(
        DiT(dim=1024, depth=depth, heads=16, ff_mult=2, text_dim=512, conv_layers=4, text_num_embeds=NUM_SYMBOLS)
    )


def f5_audio_s_per_s(device: torch.device, depth: int, num_steps: int = 20) -> float:
    """Return the seconds of audio that it trains on in a second."""
    model = makers_model(depth).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    mels = torch.randn(_NUM_CLIPS, _CLIP_FRAMES, 100, device=device)
    text = torch.randint(NUM_SYMBOLS, [_NUM_CLIPS, _CLIP_CHARS], device=device)
    lengths = torch.full([_NUM_CLIPS], _CLIP_FRAMES, device=device)
    dtype = torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16

    def take_steps(count: int) -> float:
        started = time.perf_counter()
        for _ in range(count):
            with torch.autocast(device.type, dtype):
                loss, *_ = model(mels, text=text, lens=lengths)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            optimiser.zero_grad()
        torch.accelerator.synchronize()
        return time.perf_counter() - started

    was_on = torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(True)  # It runs as torch does by default, whatever Swara has turned off.
    with torch.backends.cudnn.flags(enabled=True):
        take_steps(_WARM_UP)
        seconds = take_steps(num_steps)
    torch.backends.cuda.enable_cudnn_sdp(was_on)
    return num_steps * _NUM_CLIPS * _CLIP_FRAMES / _FRAMES_PER_S / seconds
