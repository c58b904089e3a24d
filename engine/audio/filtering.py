"""FFmpeg's audio filters, run a piece at a time, and with them loudness (LUFS), RMS and time stretching.

A piece is [samples], or [samples, channels].
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import av
import numpy as np

from engine.audio.spec import SAMPLE_RATE, Samples

SILENT_DB = -70.0  # What `loudness_lufs` and `rms_db` give for silence.

_MIN_ATEMPO = 0.5  # That FFmpeg's filter takes in one pass.


def layout_of(piece: np.ndarray) -> str:
    """Return FFmpeg's name for a piece's channels."""
    return "mono" if piece.ndim == 1 else "stereo"


def to_frame(piece: np.ndarray, sample_rate: int, position: int) -> av.AudioFrame:
    """Wrap float or 16-bit samples as a frame that starts `position` samples into its stream."""
    sample_format = "s16" if piece.dtype == np.int16 else "flt"
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(piece).reshape(1, -1), sample_format, layout_of(piece))
    frame.rate = sample_rate
    frame.pts = position
    return frame


def _filtered_frames(pieces: Iterable[Samples], sample_rate: int, filters: Sequence[str]) -> Iterator[av.AudioFrame]:
    """Yield the output of a chain of filters, each of which is written `name=options`."""
    pieces = filter(len, pieces)
    first = next(pieces, None)
    if first is None:
        return
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_abuffer(format="flt", layout=layout_of(first), sample_rate=sample_rate)
    chain = [graph.add(*written.split("=", 1)) for written in [*filters, "aformat=flt"]]
    graph.link_nodes(source, *chain, graph.add("abuffersink")).configure()
    position = 0
    for piece in itertools.chain([first], pieces):
        graph.push(to_frame(piece.astype(np.float32, copy=False), sample_rate, position))
        position += len(piece)
        yield from _ready_frames(graph)
    graph.push(None)
    yield from _ready_frames(graph)


def filtered(pieces: Iterable[Samples], sample_rate: int, filters: Sequence[str]) -> Iterator[Samples]:
    """Yield the samples that a chain of filters gives."""
    for frame in _filtered_frames(pieces, sample_rate, filters):
        samples = np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, -1)
        yield samples[:, 0] if frame.layout.nb_channels == 1 else samples


def _ready_frames(graph: av.filter.Graph) -> Iterator[av.AudioFrame]:
    while True:
        try:
            frame = graph.pull()
        except (av.BlockingIOError, av.EOFError):
            return
        assert isinstance(frame, av.AudioFrame)
        yield frame


def in_blocks(pieces: Iterable[Samples], size: int) -> Iterator[Samples]:
    """Yield the same audio in blocks of `size` samples. The last may be shorter."""
    pending: list[Samples] = []
    num_pending = 0
    for piece in pieces:
        pending.append(piece)
        num_pending += len(piece)
        if num_pending >= size:
            joined = np.concatenate(pending)
            num_whole = num_pending // size
            yield from np.split(joined[: num_whole * size], num_whole)
            pending = [joined[num_whole * size :]]
            num_pending = len(pending[0])
    if num_pending:
        yield np.concatenate(pending)


def loudness_lufs(pieces: Iterable[Samples], sample_rate: int) -> float:
    """Return the integrated loudness of ITU-R BS.1770. Under 0.4 s of audio counts as silence."""
    loudness = SILENT_DB
    for frame in _filtered_frames(pieces, sample_rate, ["ebur128=metadata=1"]):
        loudness = float(frame.metadata.get("lavfi.r128.I", loudness))
    return loudness


def rms_db(pieces: Iterable[Samples]) -> float:
    """Return the level of all the samples, pauses included, in dB relative to full scale."""
    energy = 0.0
    num_samples = 0
    for piece in pieces:
        energy += float(np.square(piece, dtype=np.float64).sum())
        num_samples += piece.size
    if not energy:
        return SILENT_DB
    return max(SILENT_DB, 10 * math.log10(energy / num_samples))


def time_stretch(samples: Samples, tempo: float) -> Samples:
    """Time-stretch audio to `tempo` times its speed, and keep its pitch (WSOLA)."""
    if tempo < _MIN_ATEMPO:
        return time_stretch(time_stretch(samples, _MIN_ATEMPO), tempo / _MIN_ATEMPO)
    padded = np.pad(samples, (0, SAMPLE_RATE // 5))
    stretched = np.concatenate(list(filtered([padded], SAMPLE_RATE, [f"atempo={tempo}"])))
    return stretched[: round(len(samples) / tempo)]
