"""F5-TTS without its real weights: `python -m benchmarks.f5 lengths|echoes DATASET...`, or `memory|speed`.

`lengths` compares takes that are sized by sounds, and by bytes as F5-TTS's tools do, with real readings. `echoes` puts
the end of one real clip before another, and sees whether just that is cut. `memory` sizes a LoRA step of the full
network with an 8 GB card's batch, and `speed` speaks with it beside the `f5-tts` package. Those two use random weights.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.distributed._tools.mem_tracker import MemTracker

from benchmarks.speakers import Clip, read_clips
from benchmarks.tasks.f5_step import BASE, NUM_SYMBOLS, makers_model
from engine.audio.finishing import trim_silence
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.kernel.products import use_kernel
from engine.models.attention import Packing
from engine.models.f5.lora import add_lora
from engine.models.f5.network import F5Network
from engine.models.f5.prompt import Prompt
from engine.models.f5.sizes import NUM_MELS
from engine.models.voice import Reference
from engine.recognition.matching import align_words, echo_end_s
from engine.runtime.progress import ignore_progress
from engine.text.plain import spoken_form
from engine.training.tasks.f5.objective import F5Batch, F5Objective
from engine.training.tasks.registry import F5Options

_NUM_PAIRS = 60
_ECHO_WORDS = 3
_TOLERANCE_S = 0.25
_NUM_STATES = 3  # Of a trained weight: Adam's two moments, and the EMA.
_LONGEST_FRAMES = 2_816  # A clip of 30 s, which is more than the automatic batch of an 8 GB card.


def pairs_of(dataset: Path) -> Iterator[tuple[Clip, Samples, Clip, Samples]]:
    """Yield a speaker's clip and their next one, each with its audio, for the speakers in turn."""
    turns = itertools.zip_longest(*(itertools.pairwise(clips) for clips in read_clips(dataset).values()))
    for first, second in itertools.islice(filter(None, itertools.chain.from_iterable(turns)), _NUM_PAIRS):
        yield first, trim_silence(decode(first.path).samples), second, trim_silence(decode(second.path).samples)


def report_lengths(dataset: Path) -> str:
    errors = []
    for first, reference, second, reading in pairs_of(dataset):
        prompt = Prompt.of(Reference(reference, first.text, first.language), ignore_progress)
        by_sounds = prompt.length_s(spoken_form(second.text, second.language), second.language) * SAMPLE_RATE
        by_bytes = len(reference) * len(second.text.encode()) / len(first.text.encode())
        errors.append(np.abs(np.array([by_sounds, by_bytes]) / len(reading) - 1))
    by_sounds, by_bytes = np.mean(errors, axis=0)
    return f"{len(errors)} takes are off by {by_sounds:.1%} when sized by sounds, and {by_bytes:.1%} by bytes"


def report_echoes(dataset: Path) -> str:
    results = []
    for first, before, second, take in pairs_of(dataset):
        earlier, words = (spoken_form(clip.text, clip.language).split() for clip in (first, second))
        start_s = align_words(before, earlier, first.language)[-_ECHO_WORDS:][0][0]
        echo = before[max(0, to_samples(start_s - 0.05)) :]
        found_s = echo_end_s(np.concatenate([echo, take]), earlier, words, second.language)
        is_cut_wrongly = echo_end_s(take, earlier, words, second.language) > 0
        results.append((abs(found_s - len(echo) / SAMPLE_RATE) < _TOLERANCE_S, is_cut_wrongly))
    num_found, num_wrong = np.sum(results, axis=0)
    return f"{num_found} of {len(results)} echoes are cut, and {num_wrong} takes that have none"


def report_memory() -> str:
    """Add up the live tensors through a LoRA step in bf16. They are fake, since few CPUs compute quickly in that."""
    mask = torch.ones(1, _LONGEST_FRAMES, dtype=torch.bool)
    packing = Packing.of(mask)
    with FakeTensorMode(allow_non_fake_inputs=True), MemTracker() as tracker:
        network = F5Network(BASE, NUM_SYMBOLS)
        add_lora(network, F5Options.rank)
        mels = torch.randn(1, _LONGEST_FRAMES, NUM_MELS)
        tokens = torch.randint(NUM_SYMBOLS, mask.shape)
        batch = F5Batch(mels, tokens, mask, mask, mels, torch.rand(1), mask[:, 0], mask[:, 0], packing)
        with torch.autocast("cpu", torch.bfloat16):
            loss = F5Objective(network)(batch, 1)["flow"]
        loss.backward()
    trained_bytes = sum(value.nbytes for value in network.parameters() if value.requires_grad)
    peak = tracker.get_tracker_snapshot("peak")[torch.device("cpu")]["Total"] + _NUM_STATES * trained_bytes
    return f"The tensors of a LoRA step on 30 s peak at {peak / 2**30:.1f} GB"


@torch.no_grad()
def report_speed(num_steps: int = 2) -> str:
    """Time steps of the sampler for 4 s after a prompt of 6 s."""
    reference = torch.randn(560, NUM_MELS)
    noise = torch.randn(940, NUM_MELS)
    tokens = torch.randint(1, NUM_SYMBOLS, [150])
    ours = F5Network(BASE, NUM_SYMBOLS).requires_grad_(False).eval()
    use_kernel(ours.blocks)
    theirs = makers_model(BASE.depth)

    def step_s(speak: Callable[[int], object]) -> float:
        speak(1)  # The kernel packs the weights on first use.
        started = time.perf_counter()
        speak(num_steps)
        return (time.perf_counter() - started) / num_steps

    ours_s = step_s(lambda n: ours.sample(reference, tokens, noise, n, 3.0))
    theirs_s = step_s(lambda n: theirs.sample(reference[None], tokens[None], len(noise), steps=n, cfg_strength=2))
    return f"A step takes {ours_s:.1f} s, and the package's {theirs_s:.1f} s, which is {theirs_s / ours_s:.2f} times"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("lengths", "echoes", "memory", "speed"))
    parser.add_argument("datasets", type=Path, nargs="*")
    arguments = parser.parse_args()
    if arguments.measure in ("memory", "speed"):
        print(report_memory() if arguments.measure == "memory" else report_speed())
    for dataset in arguments.datasets:
        report = report_lengths if arguments.measure == "lengths" else report_echoes
        print(f"{dataset.name}: {report(dataset)}", flush=True)


if __name__ == "__main__":
    main()
