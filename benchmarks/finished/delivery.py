"""The delivery presets, measured by ffmpeg on the encoded files: `python -m benchmarks.finished.delivery DATASET`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.finished.ffmpeg import measure, probe
from benchmarks.speakers import REPORTING, read_clips, read_speakers
from engine.audio import watermark
from engine.audio.io.decode import decode
from engine.audio.io.encode import deliver_speech
from engine.audio.io.formats import AS_MADE, DELIVERIES, Delivery
from engine.audio.spec import SAMPLE_RATE, Samples, to_samples
from engine.evaluation.judges.panel import distill_mos
from engine.models.controls import Controls
from engine.models.voice import Reference
from engine.runtime.progress import ignore_progress
from engine.speech.synthesis import plan_take
from engine.voices.cloning import clone_voice
from engine.voices.library import load_voice

_FILES = [("acx", "mp3"), ("youtube", "mp3"), ("youtube", "m4a"), ("podcast", "mp3")]
_NUM_CLONES = 3
_NUM_SENTENCES = 3


def figures_of(samples: Samples, path: Path, delivery: Delivery) -> dict[str, float]:
    """Write speech as a delivery asks, and measure the file."""
    deliver_speech(path, lambda _: [samples], delivery, ignore_progress)
    loudness, peak = measure(path, "ebur128=peak=true", "I:", "Peak:")
    rms, floor = measure(path, "astats=length=0.5", "RMS level dB:", "RMS trough dB:")
    stream = probe(path)["streams"][0]
    decoded = decode(path).samples
    loud_s = np.flatnonzero(np.abs(decoded) > 0.003) / SAMPLE_RATE
    ends = (f"atrim=end={loud_s[0] - 0.1},astats", f"atrim=start={loud_s[-1] + 0.1},astats")
    tones = [measure(path, end, "RMS level dB:")[0] for end in ends] if delivery.room_tone_db else [floor]
    return {
        "kHz": int(stream["sample_rate"]) / 1000,
        "kbps": int(stream["bit_rate"]) / 1000,
        "LUFS": loudness,
        "true peak": peak,
        "RMS": rms,
        "room tone": max(tones),
        "lead, s": loud_s[0],
        "tail, s": len(decoded) / SAMPLE_RATE - loud_s[-1],
        "watermark": watermark.score(decoded),
        "Distill-MOS": distill_mos(decoded[to_samples(delivery.lead_s) :][: len(samples)]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    dataset = parser.parse_args().dataset
    speakers = list(read_speakers(dataset, list(REPORTING)))[:_NUM_CLONES]
    voices = [clone_voice(Reference(x.reference, x.transcript, x.language), x.name, None) for x in speakers]
    voices += [load_voice(name) for name in ("american-female", "british-male")]
    text = " ".join(own[0].text for own in list(read_clips(dataset).values())[:_NUM_SENTENCES])
    takes = [plan_take(text, voice, None, Controls()).samples() for voice in voices]
    with tempfile.TemporaryDirectory() as folder:
        plain = [figures_of(take, Path(folder, "a.wav"), AS_MADE)["Distill-MOS"] for take in takes]
        for name, suffix in _FILES:
            rows = [figures_of(take, Path(folder, f"a.{suffix}"), DELIVERIES[name]) for take in takes]
            for row, before in zip(rows, plain, strict=True):
                row["Distill-MOS"] -= before
            spans = (f"{key} {min(x[key] for x in rows):.2f} to {max(x[key] for x in rows):.2f}" for key in rows[0])
            print(f"{name}, {suffix}: {'; '.join(spans)}", flush=True)


if __name__ == "__main__":
    main()
