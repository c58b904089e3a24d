"""Muxes a new sound track into a video. Its picture is copied, packet for packet, and not encoded again."""

import io
import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np

from engine.audio.filtering import filtered, in_blocks, layout_of, to_frame
from engine.audio.finishing import to_pcm16
from engine.audio.io.decode import open_container, open_track, opened
from engine.audio.io.encode import file_url
from engine.audio.spec import Samples
from engine.errors import SwaraError
from engine.storage.atomic import replacing
from engine.storage.outputs import SYNTHETIC_TAG

VIDEO_RATE = 48_000
# The container and the sound's codec, by the name's ending.
VIDEO_FORMATS = {
    "mp4": ("mp4", "aac"),
    "m4v": ("mp4", "aac"),
    "mov": ("mov", "aac"),
    "mkv": ("matroska", "aac"),
    "webm": ("webm", "libopus"),
}
_BIT_RATE = 192_000
_APPLE_HEVC = "hvc1"  # FFmpeg would label it otherwise, and Apple's players would then refuse it.


@dataclass(frozen=True)
class Video:
    path: Path
    duration_s: float  # 0 if the file does not say.
    has_sound: bool


def read_video(path: Path) -> Video:
    """Return what a video's header says. A file with no picture is refused."""
    with _open_video(path) as (container, picture):
        duration_s = float((picture.duration or 0) * picture.time_base) or (container.duration or 0) / av.time_base
        return Video(path, duration_s, bool(container.streams.audio))


def check_video_path(out: Path, video: Video) -> None:
    """Refuse a name whose format cannot hold the video's picture as it is."""
    name = out.suffix.lower().removeprefix(".")
    if name not in VIDEO_FORMATS or out.is_dir():
        raise SwaraError(f"Cannot write a video to {out.name}: the name must end in .mp4, .mov, .mkv or .webm.")
    with _open_video(video.path) as (_, picture):
        try:
            with av.open(io.BytesIO(), "w", VIDEO_FORMATS[name][0]) as trial:
                trial.add_stream_from_template(picture, opaque=True)
                trial.start_encoding()
        except (av.FFmpegError, ValueError) as error:
            codec = picture.codec_context.name
            raise SwaraError(
                f"A .{name} file cannot hold the {codec} picture of {video.path.name}. Use .mkv."
            ) from error


def sound_of(path: Path) -> Iterator[Samples]:
    """Yield the sound of a video or a recording from the file's start, as [samples, 2] at `VIDEO_RATE`."""
    yield np.zeros((round(sound_delay_s(path) * VIDEO_RATE), 2), np.float32)
    with opened(path) as file, open_track(file, path.name) as track:
        layout = "mono" if track.stream.layout.nb_channels == 1 else "stereo"  # FFmpeg would make mono 3 dB quieter.
        frames = (np.broadcast_to(samples, (len(samples), 2)) for _, samples in track.frames(layout))
        yield from filtered(frames, track.rate, [f"aresample={VIDEO_RATE}"])


def sound_delay_s(path: Path) -> float:
    """Return how long after the start of a file its sound starts."""
    with opened(path) as file, open_track(file, path.name) as track:
        return max(0.0, track.sample_at(track.stream.start_time) / track.rate - _start_s(track.container))


def has_picture(path: Path) -> bool:
    try:
        read_video(path)
    except SwaraError:
        return False
    return True


def write_video(out: Path, video: Video, sound: Iterable[Samples], bit_rate: int | None) -> float:
    """Write the video's picture with `sound`, which is at `VIDEO_RATE`. Return the sound's length in seconds."""
    container_name, codec = VIDEO_FORMATS[out.suffix.lower().removeprefix(".")]
    blocks = in_blocks(sound, VIDEO_RATE // 2)
    first = next(blocks)
    options = {"movflags": "+faststart"} if container_name in ("mp4", "mov") else {}
    with (
        _open_video(video.path) as (source, picture),
        replacing(out) as partial,
        av.open(file_url(partial), "w", container_name, options=options) as target,
    ):
        copy = target.add_stream_from_template(picture, opaque=True)
        if picture.codec_context.codec_tag == _APPLE_HEVC and container_name in ("mp4", "mov"):
            copy.codec_context.codec_tag = _APPLE_HEVC
        track: Any = target.add_stream(codec, rate=VIDEO_RATE, layout=layout_of(first))
        track.bit_rate = bit_rate or _BIT_RATE
        target.metadata["comment"] = SYNTHETIC_TAG
        packets = _packets_from_zero(source, picture)
        waiting = next(packets, None)
        position = 0
        for block in itertools.chain([first], blocks):
            target.mux(track.encode(to_frame(to_pcm16(block), VIDEO_RATE, position)))
            position += len(block)
            # The two tracks are written in step, or the muxer would hold one of them in memory.
            while waiting is not None and _time_s(waiting) <= position / VIDEO_RATE:
                waiting.stream = copy
                target.mux(waiting)
                waiting = next(packets, None)
        target.mux(track.encode())
        for packet in itertools.chain([] if waiting is None else [waiting], packets):
            packet.stream = copy
            target.mux(packet)
    return position / VIDEO_RATE


@contextmanager
def _open_video(path: Path) -> Iterator[tuple[av.container.InputContainer, Any]]:
    """Open a file, and yield it with its picture's stream. A cover is no picture."""
    with opened(path) as file:
        try:
            with open_container(file, path.name) as container:
                is_cover = av.stream.Disposition.attached_pic
                pictures = [stream for stream in container.streams.video if not stream.disposition & is_cover]
                if not pictures or pictures[0].codec_context is None:
                    raise SwaraError(f"{path.name} has no picture. Give a video, or leave it out.")
                yield container, pictures[0]
        except av.FFmpegError as error:
            raise SwaraError(f"The picture of {path.name} cannot be read or copied: {error.strerror}.") from error


def _start_s(container: av.container.InputContainer) -> float:
    """Return the timestamp that players show as zero. A broadcast's is far from it."""
    return max(0, container.start_time or 0) / av.time_base


def _packets_from_zero(container: av.container.InputContainer, picture: Any) -> Iterator[av.Packet]:
    offset = round(_start_s(container) / picture.time_base)
    for packet in container.demux(picture):
        if not packet.size:
            continue
        if packet.pts is not None:
            packet.pts -= offset
        if packet.dts is not None:
            packet.dts -= offset
        yield packet


def _time_s(packet: av.Packet) -> float:
    return float((packet.dts or 0) * (packet.time_base or 0))
