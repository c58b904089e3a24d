"""Unpacks what datasets are shipped in, zip and Parquet, into a folder.

Path traversal (zip slip) and zip bombs are refused. A zip's names are decoded as the person who made it saw them.
"""

import json
import os
import re
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from engine.corpus.readers.rows import fields_named, is_audio_name
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.storage.atomic import replacing
from engine.text.languages.registry import LANGUAGES

_DEFAULT_CODE_PAGE = "cp437"
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
MAX_UNPACKED_BYTES = 200 * 10**9
_MAX_FILES = 5_000_000
_MAX_RATIO = 200  # Audio hardly compresses, so an archive that swells more than this is not a dataset.
_SMALL_BYTES = 500 * 10**6  # Up to here, any ratio is allowed.


def unpack_zip(path: Path, folder: Path, progress: Progress) -> None:
    """Unpack a zip, but for the files that are there whole already. Links are unpacked as plain files."""
    with _opened_zip(path, folder) as (archive, members):
        missing = {target: member for target, member in members.items() if not _is_unpacked(member, target)}
        folder.mkdir(parents=True, exist_ok=True)
        check_room(path.name, sum(member.file_size for member in missing.values()), folder)
        for number, (target, member) in enumerate(missing.items()):
            progress(number / len(missing), f"Unpacking {path.name}")
            target.parent.mkdir(parents=True, exist_ok=True)
            # zipfile stops at the size that a member declares, so the check of sizes holds.
            with archive.open(member) as packed, target.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)


def names_in_zip(path: Path) -> list[str]:
    """Return the names of a zip's files. One that could not be unpacked is refused, as far as its directory shows."""
    with _opened_zip(path, Path()) as (archive, members):
        for member in list(members.values())[:1]:
            archive.open(member).close()
        return [target.name for target in members]


@contextmanager
def _opened_zip(path: Path, folder: Path) -> Iterator[tuple[zipfile.ZipFile, dict[Path, zipfile.ZipInfo]]]:
    """Open a zip, and yield it with its members by where they go in `folder`. A failure in the block is explained."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = _members_by_target(archive, path.name, folder)
            _check_size(path, list(members.values()))
            yield archive, members
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise SwaraError(f"{path.name} is damaged, locked or not a zip ({error}). Zip the folder again.") from error
    except OSError as error:
        raise SwaraError(f"Cannot unpack {path.name}: {error.strerror or error}.") from error


def check_room(what: str, num_bytes: int, folder: Path) -> None:
    """Refuse `what` if the disk that holds `folder` has no room for it."""
    free = shutil.disk_usage(folder).free
    if num_bytes > free:
        raise SwaraError(f"{what} needs {num_bytes / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free.")


def _members_by_target(archive: zipfile.ZipFile, archive_name: str, folder: Path) -> dict[Path, zipfile.ZipInfo]:
    """Return where each file goes. If all are in one folder, as when a folder is zipped, that level is dropped."""
    members = {}
    code_page = _code_page_of(archive)
    for member in archive.infolist():
        parts = () if member.is_dir() else _parts(member_name(member, code_page), archive_name)
        if parts and parts[0] != "__MACOSX":
            members[parts] = member
    is_one_folder = len({parts[0] for parts in members}) == 1 and all(len(parts) > 1 for parts in members)
    first_kept = 1 if is_one_folder else 0
    return {folder.joinpath(*parts[first_kept:]): member for parts, member in members.items()}


def _is_unpacked(member: zipfile.ZipInfo, target: Path) -> bool:
    return target.is_file() and target.stat().st_size == member.file_size


def _parts(name: str, archive_name: str) -> tuple[str, ...]:
    """Split a member's path, and refuse one that leads out of the folder."""
    parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
    if ".." in parts or name.startswith(("/", "\\")) or any(re.match("[A-Za-z]:", part) for part in parts):
        raise SwaraError(f"{archive_name} holds {name!r}, which would be written outside the dataset. It was refused.")
    return parts


def _check_size(path: Path, members: list[zipfile.ZipInfo]) -> None:
    total = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, _MAX_RATIO * path.stat().st_size))
    if total > limit or len(members) > _MAX_FILES:
        raise SwaraError(
            f"{path.name} would unpack to {total / 1e9:.1f} GB in {len(members):,} files. The limit for it is "
            f"{limit / 1e9:.1f} GB and {_MAX_FILES:,} files. Unpack it yourself, and import the folder."
        )


def _code_page_of(archive: zipfile.ZipFile) -> str:
    """Return the encoding of the names that are not Unicode. A zip does not say, so a language's own is tried."""
    stored = [member.orig_filename.encode("cp437") for member in archive.infolist() if _is_legacy(member)]
    for language in LANGUAGES.values():
        if language.code_page:
            with suppress(UnicodeDecodeError):
                names = b"/".join(stored).decode(language.code_page)
                # An accented Latin letter may pair up with the next one, but then it stands alone in its word.
                if re.search(f"[{language.script.characters}]{{2}}|(?<![^/])[{language.script.characters}]\\.", names):
                    return language.code_page
    return _DEFAULT_CODE_PAGE


def _is_legacy(member: zipfile.ZipInfo) -> bool:
    return not member.flag_bits & _UTF8_FLAG and member_name(member) == member.orig_filename


def member_name(member: zipfile.ZipInfo, code_page: str = _DEFAULT_CODE_PAGE) -> str:
    """Return a member's name. It starts from the stored bytes, since `filename` differs between Pythons."""
    if member.flag_bits & _UTF8_FLAG:
        return member.filename
    stored = member.orig_filename.encode("cp437")
    with suppress(UnicodeDecodeError):  # Many programs write UTF-8 names without saying so.
        return (_unicode_path(member.extra, stored) or stored).decode().partition("\0")[0]
    return stored.decode(code_page, errors="replace").partition("\0")[0]


def _unicode_path(extra: bytes, stored_name: bytes) -> bytes | None:
    """Return the UTF-8 name that WinRAR and Info-ZIP put beside a name in the computer's own code page."""
    # The field holds a checksum of the stored name, so it is void once another program has renamed the member.
    expected = struct.pack("<BL", 1, zlib.crc32(stored_name))
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        field = extra[4 : 4 + size]
        if kind == _UNICODE_PATH_FIELD and field.startswith(expected):
            return field.removeprefix(expected)
        extra = extra[4 + size :]
    return None


def parquet_shards(path: Path, beside_audio: bool = False) -> list[Path]:
    """Return a Parquet file, or those under a folder. A folder with audio files has none, unless `beside_audio`."""
    shards = [path] if path.suffix.lower() == ".parquet" and path.is_file() else []
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        if not beside_audio and any(map(is_audio_name, names)):
            return []
        shards += [Path(folder, name) for name in names if name.endswith(".parquet") and not name.startswith(".")]
    return sorted(shards)


def unpack_parquet(path: Path, folder: Path, progress: Progress) -> None:
    """Write the audio of a Hub dataset's shard as files, with a `metadata.jsonl` that appears when all are there."""
    import pyarrow
    import pyarrow.parquet

    if (folder / "metadata.jsonl").exists():
        return
    try:
        shard = pyarrow.parquet.ParquetFile(path)
        with replacing(folder / "metadata.jsonl") as partial, partial.open("w", encoding="utf-8") as manifest:
            for number, (audio, record) in enumerate(_read_shard(shard, path.name)):
                progress(number / shard.metadata.num_rows, f"Unpacking {path.name}")
                suffix = re.search(r"\.\w{2,4}$", audio.get("path") or "")
                name = f"{number:07}{suffix[0] if suffix else '.wav'}"
                (folder / name).write_bytes(audio.get("bytes") or b"")
                manifest.write(json.dumps({"audio_file": name, **record}, default=str) + "\n")
    except pyarrow.ArrowException as error:
        raise SwaraError(f"{path.name} is not a Parquet file that can be read ({error}).") from error


def _read_shard(shard: Any, name: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each row's audio, as `bytes` and `path`, and those of its other columns that name a field."""
    from pyarrow.types import is_struct

    schema = shard.schema_arrow
    audio_columns = [column.name for column in schema if is_struct(column.type) and "bytes" in column.type.names]
    if not audio_columns:
        raise SwaraError(f"{name} has no audio column.")
    columns = [audio_columns[0]]
    for field, positions in fields_named(schema.names).items():
        if field != "audio":
            columns += [schema.names[position] for position in positions]
    class_labels = _class_labels(schema.metadata or {})
    for batch in shard.iter_batches(32, columns=columns):
        for record in batch.to_pylist():
            audio = record.pop(audio_columns[0]) or {}
            for key, labels in class_labels.items():
                if isinstance(record.get(key), int):
                    record[key] = labels.get(record[key], record[key])
            yield audio, record


def _class_labels(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Return the names of each column's classes. Hub datasets store a gender or a language as a number."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {key: dict(enumerate(value["names"])) for key, value in features.items() if "names" in value}
