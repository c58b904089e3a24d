"""Word errors of a flow or vocoder run on held-out sentences: `python -m benchmarks.tasks.flow RUN`."""

import argparse
from collections.abc import Callable, Sequence

import torch

from engine.audio.analysis.mel import levelled_mel
from engine.audio.finishing import finish
from engine.audio.io.decode import decode
from engine.audio.spec import Samples
from engine.checkpoints.checkpoint import MODEL, Checkpoint
from engine.corpus.queries import read_clip
from engine.evaluation.judges.error_rates import word_error_rate
from engine.models.controls import Controls
from engine.models.registry import checkpoint_voice
from engine.models.vocoder import griffin_lim, load_neural
from engine.models.voice import Reference
from engine.recognition.whisper import load_whisper
from engine.runtime.progress import ignore_progress
from engine.speech.synthesis import plan_take
from engine.training.data import open_data
from engine.training.runs.folder import load_run
from engine.training.tasks.registry import speaks
from engine.voices.cloning import clone_voice

NUM_SENTENCES = 30


def newest_checkpoint(run_name: str) -> Checkpoint:
    return load_run(run_name).checkpoints.readable()[-1]


def say(checkpoint: Checkpoint, reference: Samples, text: str) -> Samples:
    """Speak English text with a checkpoint, in the voice of a reference."""
    voice = clone_voice(Reference(reference, None, "en"), "trial", None, start=checkpoint_voice(checkpoint))
    return plan_take(text, voice, "en", Controls()).samples()


def word_errors(texts: Sequence[str], takes: Sequence[Samples]) -> float:
    """Return the word error rate of the takes, as Whisper base transcribes them."""
    return word_error_rate(texts, [load_whisper("base").transcribe(take, "en").text for take in takes], "en")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--num_sentences", type=int, default=NUM_SENTENCES)
    parser.add_argument("--baselines", action="store_true", help="also score the recordings, and Griffin-Lim's copies")
    arguments = parser.parse_args()
    checkpoint = newest_checkpoint(arguments.run)
    dataset, selection = open_data(load_run(arguments.run).config(), ignore_progress, print)
    # The first few in the order of the files judge the vocoder during training.
    clips = [read_clip(dataset, clip_id) for clip_id in selection.validation["id"][-arguments.num_sentences :].tolist()]
    texts = [clip["text"] for clip in clips]
    recordings = [decode(dataset.root / clip["audio_file"]).samples for clip in clips]

    def copies(vocode: Callable[[torch.Tensor, torch.Generator], torch.Tensor]) -> list[Samples]:
        return [finish(vocode(levelled_mel(torch.from_numpy(x)), torch.Generator()).numpy()) for x in recordings]

    systems = {}
    if speaks(checkpoint):  # The reference is the held-out clip before, so never the sentence itself.
        systems[checkpoint.label] = [say(checkpoint, recordings[n - 1], text) for n, text in enumerate(texts)]
    if checkpoint.manifest.model.get("vocoder"):
        neural = load_neural(checkpoint.manifest.model, checkpoint.tensors(MODEL), torch.device("cpu"))
        systems["copies by the neural vocoder"] = copies(neural)
    if arguments.baselines:
        systems |= {"copies by Griffin-Lim": copies(griffin_lim), "recordings": recordings}
    for name, takes in systems.items():
        print(f"{name}: {word_errors(texts, takes):.1%} word errors in {len(texts)} held-out sentences", flush=True)


if __name__ == "__main__":
    main()
