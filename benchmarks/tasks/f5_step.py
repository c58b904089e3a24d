"""The training step of F5-TTS's own package, cut to the size of `flow-200m`. It needs `f5-tts`, and a GPU.

The measure flatters it: its mels are already on the GPU and all of one length, and it keeps no EMA.
"""

import time

import torch

_DEPTH = 13  # Of its 22 blocks. That leaves 204M parameters.
_NUM_CLIPS = 40
_CLIP_FRAMES = 960  # Its recipe's batch is 38,400 frames on each GPU.
_CLIP_CHARS = 150
_FRAMES_PER_S = 24_000 / 256
_WARM_UP = 5


def f5_audio_s_per_s(device: torch.device, num_steps: int = 20) -> float:
    """Return the seconds of audio that it trains on in a second."""
    from f5_tts.model import CFM, DiT

    backbone = DiT(dim=1024, depth=_DEPTH, heads=16, ff_mult=2, text_dim=512, conv_layers=4, text_num_embeds=2545)
    model = CFM(backbone).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
    mels = torch.randn(_NUM_CLIPS, _CLIP_FRAMES, 100, device=device)
    text = torch.randint(2545, [_NUM_CLIPS, _CLIP_CHARS], device=device)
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
