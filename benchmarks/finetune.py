"""A `finetune` run's best checkpoint against the speaker and an instant clone: `python -m benchmarks.finetune RUN`."""

import argparse
from collections.abc import Sequence

import numpy as np

import engine
from engine.audio.decode import decode
from engine.audio.spec import Samples
from engine.corpus.queries import read_clip
from engine.evaluation.error_rates import word_error_rate
from engine.evaluation.quality import dnsmos
from engine.evaluation.similarity import embed, embed_speaker
from engine.models.voice import Consent
from engine.progress import ignore_progress
from engine.recognition.whisper import load_whisper
from engine.training.data import open_data
from engine.training.runs import load_run
from engine.voices.cloning import clone_voice
from engine.voices.trained import trained_voice

_NUM_CENTROID_CLIPS = 40


def report(name: str, takes: Sequence[Samples], texts: Sequence[str], centroid: np.ndarray) -> None:
    similarity = np.mean([embed(take) @ centroid for take in takes])
    wer = word_error_rate(texts, [load_whisper("base").transcribe(take, "en").text for take in takes], "en")
    overall = dnsmos(np.concatenate(takes[:5])).overall
    print(f"{name:24} similarity {similarity:.3f}  word errors {wer:.1%}  DNSMOS {overall:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--num_clips", type=int, default=20, help="held-out clips to say")
    arguments = parser.parse_args()
    run = load_run(arguments.run)
    best, (dataset, selection) = run.checkpoints.best(), open_data(run.config(), ignore_progress, print)
    if best is None:
        parser.error("the run has no validated checkpoint")
    # The clips that chose the best step come first in this order, and those that were trained on likewise.
    held_out, others = (
        [read_clip(dataset, clip_id) for clip_id in np.sort(clips, order="draw")["id"][-count:].tolist()]
        for clips, count in ((selection.validation, arguments.num_clips), (selection.train, _NUM_CENTROID_CLIPS))
    )
    centroid = embed_speaker(decode(dataset.root / clip["audio_file"]).samples for clip in others)
    texts, trained = [clip["text"] for clip in held_out], trained_voice(best)
    assert trained.reference
    for voice in (trained, clone_voice(trained.reference, "instant clone", Consent.now())):
        report(voice.name, [engine.speak(text, voice).samples for text in texts], texts, centroid)
    report("recordings", [decode(dataset.root / clip["audio_file"]).samples for clip in held_out], texts, centroid)


if __name__ == "__main__":
    main()
