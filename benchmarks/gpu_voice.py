"""Checks and times Kokoro on a GPU, beside the CPU: `python -m benchmarks.gpu_voice [--models FOLDER]`.

Every timed sentence and clip has a length that the process has not met. Nothing is downloaded: it takes Kokoro's and
wav2vec2's weights from the folder or the Hub's cache, and otherwise random ones. It exits 1 if a check fails.
"""

import argparse
import contextlib
import math
import multiprocessing
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from benchmarks.speed import PARAGRAPH
from benchmarks.timing import timed
from engine.audio.spec import SAMPLE_RATE
from engine.hub.catalogue import KOKORO, WAV2VEC2
from engine.models.controls import Controls
from engine.models.kokoro import model as kokoro_model
from engine.models.kokoro.network.decoder import TOKEN_HOP, Prosody
from engine.models.kokoro.network.network import KokoroNetwork
from engine.models.kokoro.rendering import MARK_TOKENS, SPACE_TOKEN, predict_prosodies, render, say_together
from engine.models.kokoro.speaker import Speaker
from engine.models.kokoro.styles import starting_voice
from engine.models.kokoro.utterances import to_utterances
from engine.models.kokoro.weights.loading import Pretrained
from engine.models.voice import Reference, Voice
from engine.recognition.loading import quieten_transformers
from engine.recognition.wav2vec2 import Wav2Vec2
from engine.runtime.device import choose_device
from engine.runtime.progress import ignore_progress
from engine.speech.synthesis import plan_take
from engine.training.tasks.finetune import objective
from engine.training.tasks.finetune.examples import Example, load_kokoro
from engine.training.tasks.finetune.objective import Adaptation, EncodedExample
from engine.training.tasks.finetune.refining import refine_voice
from engine.training.tasks.registry import FinetuneOptions
from engine.voices.cloning import clone_voice

Check = tuple[str, bool]
"""What was found, and whether that is right."""

_MAX_ERROR = 0.05  # Of the output's norm. fp16 keeps ten bits of each number.
_WORDS = PARAGRAPH.lower().replace(".", "").replace(",", "").split()
_FINETUNE_BATCH = 8
_MAX_DURATION = 50
_PACKAGE_ROW = "A sentence by the `kokoro` package's network, in ms"
# The package's config.json, which it would download.
_PACKAGE_CONFIG = {
    "vocab": {},
    "n_token": 178,
    "hidden_dim": 512,
    "style_dim": 128,
    "n_layer": 3,
    "max_dur": _MAX_DURATION,
    "dropout": 0.2,
    "text_encoder_kernel_size": 5,
    "n_mels": 80,
    "plbert": {"hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 2048, "num_hidden_layers": 12},
    "istftnet": {
        "upsample_kernel_sizes": [20, 12],
        "upsample_rates": [10, 6],
        "upsample_initial_channel": 512,
        "resblock_kernel_sizes": [3, 7, 11],
        "resblock_dilation_sizes": [[1, 3, 5]] * 3,
        "gen_istft_n_fft": 20,
        "gen_istft_hop_size": 5,
    },
}


def random_example(network: KokoroNetwork, num_tokens: int, seed: int) -> EncodedExample:
    """Return random tokens and noise, with a plausible prosody."""
    tokens = torch.randint(SPACE_TOKEN, 150, [num_tokens])
    durations = torch.randint(2, 5, [num_tokens])
    phase = torch.arange(2 * int(durations.sum())) / 20
    prosody = Prosody(durations, 160 + 30 * phase.sin(), 2 + phase.cos())
    samples = 0.1 * torch.randn(TOKEN_HOP * int(durations.sum()))
    example = Example(tokens, slice(0, num_tokens), prosody, samples, torch.ones(len(phase), dtype=torch.bool), 12_000)
    row = tokens[None].to(network.device)
    return EncodedExample(example, network.albert(row, None)[0], network.phoneme_encoder(row, None)[0], seed)


def _random_kokoro(progress: object = None, device: str = "cpu") -> Pretrained:
    """Return a Kokoro with random weights, which predicts a plausible pace and pitch."""
    torch.manual_seed(0)
    network = KokoroNetwork().requires_grad_(False).eval()
    network.prosody.duration_output.bias.fill_(math.log(3 / (_MAX_DURATION - 3)))  # Three frames a token.
    network.prosody.pitch.output.get_parameter("bias").fill_(150)
    symbols = {chr(code): SPACE_TOKEN + 1 + code % 140 for code in range(0x3000)} | MARK_TOKENS
    symbols |= {" ": SPACE_TOKEN, ".": 4}
    return Pretrained(network.to(device), symbols, "random")


def _write_random_wav2vec2(folder: Path) -> None:
    from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

    quieten_transformers()
    torch.manual_seed(0)
    Wav2Vec2ForCTC(Wav2Vec2Config()).save_pretrained(folder)


def _compare(name: str, found: Tensor, wanted: Tensor) -> Check:
    """Check a device's output against the CPU's. A result that is not a number fails."""
    error = float((found.cpu() - wanted).norm() / wanted.norm())
    return f"{name} differs from the CPU's by {error:.1e}", error < _MAX_ERROR


@contextlib.contextmanager
def _never_waiting(device: torch.device) -> Iterator[None]:
    """Make whatever waits for a CUDA device raise."""
    with contextlib.ExitStack() as stack:
        if device.type == "cuda":
            torch.cuda.set_sync_debug_mode("error")
            stack.callback(torch.cuda.set_sync_debug_mode, "default")
        yield


def check_voice_on(device: torch.device) -> Iterator[Check]:
    """Hold a batch on the device to one utterance at a time on the CPU, with random weights and without the kernel."""
    speaker = Speaker.from_voice(starting_voice("american-female"))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        _write_random_wav2vec2(Path(folder))
        found = _outputs(device, speaker, Path(folder), is_batched=True)
        with mock.patch.dict(os.environ, SWARA_DEVICE="cpu", SWARA_KERNEL="off"):
            wanted = _outputs(torch.device("cpu"), speaker, Path(folder), is_batched=False)
    for name, value in found.items():
        yield _compare(name, value, wanted[name])


def _outputs(device: torch.device, speaker: Speaker, wav2vec2_folder: Path, is_batched: bool) -> dict[str, Tensor]:
    network = _random_kokoro(device=str(device)).network
    wav2vec2 = Wav2Vec2(wav2vec2_folder)
    torch.manual_seed(0)
    batch = [random_example(network, num_tokens, seed) for seed, num_tokens in enumerate((40, 28))]
    precision = torch.float16 if device.type == "cuda" else torch.float32
    energies = []
    speech = []
    for part in [batch] if is_batched else [[item] for item in batch]:
        tokens = [item.example.utterance for item in part]
        energies += [prosody.energy for prosody in predict_prosodies(network, tokens, speaker)]
        spoken = say_together(network, tokens, [item.example.prosody for item in part], speaker, 0, precision)
        speech += [torch.from_numpy(own.samples) for own in spoken]

    with mock.patch.object(objective, "load_wav2vec2", lambda: wav2vec2):
        adaptation = Adaptation(network, speaker, FinetuneOptions(feature_loss=True), seed=0)
    adaptation.is_batched = is_batched
    adaptation(batch, 1)  # Constants are copied to the device once.
    with _never_waiting(device):
        losses = torch.stack(list(adaptation(batch, 1).values()))
        gradients = torch.autograd.grad(losses.sum(), list(adaptation.parameters()))
    return {
        "Kokoro's prosody": torch.cat(energies),
        "Kokoro's speech": torch.cat(speech),
        "wav2vec2's output": wav2vec2.features(batch[0].example.samples.numpy()),
        "The loss of fine-tuning": losses.detach(),
        "The gradient of fine-tuning": torch.cat([gradient.flatten() for gradient in gradients]),
    }


def _sentences(first_word: int) -> list[str]:
    """Return twelve sentences of 6 to 28 words."""
    return [" ".join(_WORDS[first_word + count :][:count]) + "." for count in range(6, 30, 2)]


def _median_ms(work: Callable[[Any], object], inputs: list[Any]) -> float:
    """Return the median time of the work, whose first run is not counted."""
    return 1000 * statistics.median([timed(work, value)[0] for value in inputs][1:])


def _speak(text: str, voice: Voice) -> Any:
    return plan_take(text, voice, "en", Controls()).samples()


def _time_package(network: KokoroNetwork, utterances: list[Tensor], speaker: Speaker, folder: Path) -> float:
    """Time the `kokoro` package as it comes, with cuDNN on. Its weights are random, and it is given our durations."""
    sys.modules["kokoro.pipeline"] = mock.Mock()  # Its G2P needs spaCy, and is not timed.
    try:
        from kokoro import KModel
    except ImportError:
        return math.nan
    device = network.device
    durations = {tokens: predict_prosodies(network, [tokens], speaker)[0].durations for tokens in utterances}
    torch.save({}, folder / "none.pth")
    model = KModel("hexgrad/Kokoro-82M", _PACKAGE_CONFIG, str(folder / "none.pth")).eval().to(device)
    torch.backends.cudnn.enabled = True
    torch.backends.cuda.enable_cudnn_sdp(True)

    def speak(tokens: Tensor) -> Tensor:
        logits = (durations[tokens][None, :, None] / _MAX_DURATION).logit(1e-6).expand(1, -1, _MAX_DURATION).to(device)
        with model.predictor.duration_proj.register_forward_hook(lambda *_: logits):
            return model.forward_with_tokens(tokens[None].to(device), speaker.styles_for([tokens], device))[0].cpu()

    return _median_ms(speak, utterances)


def _time_finetuning(network: KokoroNetwork, speaker: Speaker) -> float:
    """Return the median time of a forward and backward pass, in ms. The CPU's is scaled up from a batch of one."""
    adaptation = Adaptation(network, speaker, FinetuneOptions(feature_loss=True), seed=0)
    size = _FINETUNE_BATCH if adaptation.is_batched else 1
    batches = [[random_example(network, 50 + 3 * step + row, row) for row in range(size)] for step in range(6)]

    def step(batch: list[EncodedExample]) -> None:
        torch.stack(list(adaptation(batch, 1).values())).sum().backward()
        assert adaptation.style.grad is not None
        adaptation.style.grad.cpu()

    return _median_ms(step, batches) * _FINETUNE_BATCH / size


def _time_voice(environment: dict[str, str], is_random: bool, refining: dict[str, int]) -> dict[str, float]:
    """Time everything on the device that the environment names. It needs a process of its own."""
    os.environ.update(environment)
    folder = Path(environment["SWARA_HOME"])
    if is_random:
        mock.patch.object(kokoro_model, "load_pretrained", _random_kokoro).start()
    stock = starting_voice("british-male")
    figures = {"Loading, and a first sentence, in s": timed(_speak, "The lamp is lit.", stock)[0]}

    texts = [" ".join(_WORDS[start : start + 42]) + "." for start in range(0, 40, 10)]
    references = [Reference(_speak(text, stock), text, "en") for text in texts]
    clones = [timed(clone_voice, reference, "clone", None) for reference in references]
    voice = clones[0][1]
    clip_s = statistics.fmean(reference.duration_s for reference in references)
    figures[f"A first clone, of a clip of about {clip_s:.0f} s, in s"] = clones[0][0]
    figures["A later clone, in s"] = statistics.median(seconds for seconds, _ in clones[1:])

    kokoro = load_kokoro(ignore_progress)
    speaker = Speaker.from_voice(stock)
    utterances = [next(to_utterances(text, kokoro.symbols)) for text in _sentences(0)]
    figures["A sentence by the network, in ms"] = _median_ms(
        lambda utterance: render(kokoro.network, [utterance], speaker, Controls()), utterances
    )
    figures[_PACKAGE_ROW] = math.nan  # It is timed last, since it changes torch's settings.
    figures["A cloned, watermarked sentence, in ms"] = _median_ms(lambda text: _speak(text, voice), _sentences(1))
    seconds, samples = timed(_speak, " ".join(text.capitalize() for text in _sentences(2) + _sentences(3)), voice)
    figures["A second of a long text in that voice, in ms"] = 1000 * seconds * SAMPLE_RATE / len(samples)

    figures["Refining, in s"], _ = timed(
        refine_voice, references[0], "a", None, folder / "run", ignore_progress, **refining
    )
    figures[f"Fine-tuning's gradient for {_FINETUNE_BATCH} clips, in ms"] = _time_finetuning(kokoro.network, speaker)
    tokens = [utterance.tokens for utterance in utterances]
    return figures | {_PACKAGE_ROW: _time_package(kokoro.network, tokens, speaker, folder)}


def report_voice_speed(device: torch.device, models: Path | None = None, refine_steps: int = 0) -> None:
    """Print the times of speaking, cloning and refining on a device and on the CPU.

    `models` is a folder as for `$SWARA_MODELS`. `refine_steps` cuts refining short.
    """
    own = {"SWARA_MODELS": str(models.resolve() if models else KOKORO.own_folder.parent)}
    with mock.patch.dict(os.environ, own):
        is_random = not (KOKORO.find() and WAV2VEC2.find())
    refining = {"max_steps": refine_steps} if refine_steps else {}
    columns = {}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if is_random:
            own = {"SWARA_MODELS": scratch}
            _write_random_wav2vec2(Path(scratch, WAV2VEC2.name))
        for name in dict.fromkeys([str(device), "cpu"]):
            environment = own | {"SWARA_DEVICE": name, "SWARA_HOME": tempfile.mkdtemp(dir=scratch)}
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                columns[name] = pool.submit(_time_voice, environment, is_random, refining).result()
    heading = f"With {'random' if is_random else 'real'} weights, and {torch.get_num_threads()} CPU threads"
    print(f"{heading:56}" + "".join(f"{name:>10}" for name in columns))
    for row in zip(*(figures.items() for figures in columns.values()), strict=True):
        print(f"{row[0][0]:56}" + "".join(f"{value:10.2f}" for _, value in row), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="a folder of weights, as for SWARA_MODELS")
    parser.add_argument("--refine_steps", type=int, default=0, help="(default: those of real refining)")
    arguments = parser.parse_args()
    device = choose_device()
    num_failed = 0
    for finding, is_right in check_voice_on(device):
        print(f"{'ok' if is_right else 'FAILED':7}{finding}", flush=True)
        num_failed += not is_right
    report_voice_speed(device, arguments.models, arguments.refine_steps)
    return 1 if num_failed else 0


if __name__ == "__main__":
    sys.exit(main())
