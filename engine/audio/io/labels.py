"""An audio file's metadata: its tags, its cover art and its chapter marks."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from engine.errors import SwaraError
from engine.storage.text_files import read_bytes

_MAX_COVER_BYTES = 50_000_000
_MAX_COVER_PIXELS = 3000
_WITH_COVER = ("mp3", "mp4", "flac")


@dataclass(frozen=True)
class ChapterMark:
    title: str
    start_s: float
    end_s: float


@dataclass(frozen=True)
class Labels:
    """Metadata to write. A format that cannot hold a part of it is written without that part."""

    tags: Mapping[str, str] = field(default_factory=dict)  # By FFmpeg's names.
    cover: bytes | None = field(default=None, repr=False)  # As `as_cover` gives it.
    chapters: tuple[ChapterMark, ...] = ()


NO_LABELS = Labels()


def read_cover(path: Path) -> bytes:
    """Read a picture, as `as_cover` gives it."""
    return as_cover(read_bytes(path, _MAX_COVER_BYTES), path.name)


def as_cover(data: bytes, name: str) -> bytes:
    """Return any picture as a JPEG that players can show. `name` is for the message."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(data), formats=["JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF"]) as opened:
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise SwaraError(f"The cover {name} is not a picture that can be read. Use JPEG, PNG or WebP.") from error
    picture.thumbnail((_MAX_COVER_PIXELS, _MAX_COVER_PIXELS))
    flat = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture).convert("RGB")
    jpeg = io.BytesIO()
    flat.save(jpeg, "JPEG", quality=90)
    return jpeg.getvalue()


def start_labelled(container: av.container.OutputContainer, labels: Labels) -> None:
    """Write the header of a container whose sound track has been added."""
    container.metadata.update(labels.tags)
    if labels.chapters:
        container.set_chapters([_as_ffmpeg_chapter(number, mark) for number, mark in enumerate(labels.chapters)])
    if labels.cover is None or container.format.name not in _WITH_COVER:
        container.start_encoding()
        return
    from PIL import Image

    stream: Any = container.add_stream("mjpeg")
    stream.width, stream.height = Image.open(io.BytesIO(labels.cover)).size
    stream.pix_fmt = "yuvj420p"
    stream.disposition = av.stream.Disposition.attached_pic
    stream.metadata["comment"] = "Cover (front)"
    packet = av.Packet(labels.cover)
    packet.stream = stream
    packet.pts = 0
    packet.dts = 0
    container.mux(packet)


def id3_comment(text: str) -> bytes:
    """Return an ID3 tag that holds only a comment."""
    from mutagen import id3

    tag = id3.ID3()
    tag.add(id3.COMM(encoding=id3.Encoding.UTF8, lang="eng", text=text))
    buffer = io.BytesIO()
    tag.save(buffer, padding=lambda _: 0)
    return buffer.getvalue()


def mend_id3_comment(path: Path) -> None:
    """Move an MP3's comment from the `TXXX` frame, where FFmpeg puts it, to `COMM`, which players show."""
    from mutagen import id3

    tag = id3.ID3(path, translate=False)
    if misplaced := tag.pop("TXXX:comment", None):
        tag.add(id3.COMM(encoding=misplaced.encoding, lang="eng", text=misplaced.text))
        tag.save(path, v2_version=tag.version[1], padding=lambda room: max(0, room.padding))


def _as_ffmpeg_chapter(number: int, mark: ChapterMark) -> Any:
    return {
        "id": number,
        "start": round(1000 * mark.start_s),
        "end": round(1000 * mark.end_s),
        "time_base": Fraction(1, 1000),
        "metadata": {"title": mark.title},
    }
