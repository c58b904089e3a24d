"""Changes the pace of finished audio, and keeps its pitch."""

import av
import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples

_SLOWEST = 0.5  # That FFmpeg's filter takes in one pass.


def at_tempo(samples: Samples, tempo: float) -> Samples:
    """Return the audio `tempo` times as fast."""
    if tempo < _SLOWEST:
        return at_tempo(at_tempo(samples, _SLOWEST), tempo / _SLOWEST)
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", layout="mono", sample_rate=SAMPLE_RATE)
    graph.link_nodes(source, graph.add("atempo", str(tempo)), graph.add("abuffersink")).configure()
    padded = np.pad(samples, (0, SAMPLE_RATE // 5))
    frame = av.AudioFrame.from_ndarray(padded[None], "flt", "mono")
    frame.rate = SAMPLE_RATE
    frame.pts = 0
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(parts, dtype=np.float32)[: round(len(samples) / tempo)]
