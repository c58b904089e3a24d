"""Unpacks what datasets are shipped in, zip and Parquet, into a folder that nothing in them can escape."""

import json
import re
import shutil
import zipfile
import zlib
from pathlib import Path

from engine.corpus.importing.zip_names import member_name
from engine.corpus.readers.rows import fields_named
from engine.errors import SwaraError
from engine.runtime.progress import Progress
from engine.storage.atomic import replacing

MAX_UNPACKED_BYTES = 200 * 10**9
MAX_FILES = 5_000_000
_MAX_RATIO = 200  # Audio hardly compresses, so an archive that swells more than this is not a dataset.
_SMALL_BYTES = 500 * 10**6


def unpack_zip(path: Path, folder: Path, progress: Progress) -> None:
    """Files that are there whole already are skipped. Links are unpacked as plain files."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = {_parts(member, path.name): member for member in archive.infolist() if not member.is_dir()}
            members = {parts: member for parts, member in members.items() if parts and parts[0] != "__MACOSX"}
            if len({parts[0] for parts in members}) == 1 and all(len(parts) > 1 for parts in members):
                members = {parts[1:]: member for parts, member in members.items()}  # A zipped folder.
            missing = {
                target: member
                for parts, member in members.items()
                if not (target := folder.joinpath(*parts)).is_file() or target.stat().st_size != member.file_size
            }
            folder.mkdir(parents=True, exist_ok=True)
            _check_size(path, list(members.values()))
            check_room(path.name, sum(member.file_size for member in missing.values()), folder)
            for number, (target, member) in enumerate(missing.items()):
                progress(number / len(missing), f"Unpacking {path.name}")
                target.parent.mkdir(parents=True, exist_ok=True)
                # zipfile stops at the size that a member declares, so the check above holds.
                with archive.open(member) as packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as error:
        raise SwaraError(f"{path.name} is damaged, locked or not a zip ({error}). Zip the folder again.") from error
    except OSError as error:
        raise SwaraError(f"Cannot unpack {path.name}: {error.strerror or error}.") from error


def check_room(what: str, num_bytes: int, folder: Path) -> None:
    if num_bytes > (free := shutil.disk_usage(folder).free):
        raise SwaraError(f"{what} needs {num_bytes / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free.")


def _parts(member: zipfile.ZipInfo, archive_name: str) -> tuple[str, ...]:
    name = member_name(member)
    parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
    if ".." in parts or name.startswith(("/", "\\")) or any(re.match("[A-Za-z]:", part) for part in parts):
        raise SwaraError(f"{archive_name} holds {name!r}, which would be written outside the dataset. It was refused.")
    return parts


def _check_size(path: Path, members: list[zipfile.ZipInfo]) -> None:
    total = sum(member.file_size for member in members)
    limit = min(MAX_UNPACKED_BYTES, max(_SMALL_BYTES, _MAX_RATIO * path.stat().st_size))
    if total > limit or len(members) > MAX_FILES:
        raise SwaraError(
            f"{path.name} would unpack to {total / 1e9:.1f} GB in {len(members):,} files. The limit for it is "
            f"{limit / 1e9:.1f} GB and {MAX_FILES:,} files. Unpack it yourself, and import the folder."
        )


def unpack_parquet(path: Path, folder: Path, progress: Progress) -> None:
    """Write the audio of a Hub dataset's shard as files, with a `metadata.jsonl` that appears when all are there."""
    import pyarrow
    import pyarrow.parquet

    if (folder / "metadata.jsonl").exists():
        return
    try:
        shard = pyarrow.parquet.ParquetFile(path)
        audio = [f.name for f in shard.schema_arrow if pyarrow.types.is_struct(f.type) and "bytes" in f.type.names]
        if not audio:
            raise SwaraError(f"{path.name} has no audio column.")
        names = shard.schema_arrow.names
        kept = [names[i] for field, found in fields_named(names).items() if field != "audio" for i in found]
        labels = _class_labels(shard.schema_arrow.metadata or {})
        with replacing(folder / "metadata.jsonl") as partial, partial.open("w", encoding="utf-8") as manifest:
            records = (row for batch in shard.iter_batches(32, columns=[audio[0], *kept]) for row in batch.to_pylist())
            for number, record in enumerate(records):
                progress(number / shard.metadata.num_rows, f"Unpacking {path.name}")
                sound = record.pop(audio[0]) or {}
                suffix = re.search(r"\.\w{2,4}$", sound.get("path") or "")
                name = f"{number:07}{suffix[0] if suffix else '.wav'}"
                (folder / name).write_bytes(sound.get("bytes") or b"")
                record = {
                    key: labels.get(key, {}).get(value, value) if isinstance(value, int) else value
                    for key, value in record.items()
                }
                manifest.write(json.dumps({"audio_file": name, **record}, default=str) + "\n")
    except pyarrow.ArrowException as error:
        raise SwaraError(f"{path.name} is not a Parquet file that can be read ({error}).") from error


def _class_labels(metadata: dict[bytes, bytes]) -> dict[str, dict[int, str]]:
    """Hub datasets store a gender or language as a number, and its names in the schema."""
    features = json.loads(metadata.get(b"huggingface", b"{}")).get("info", {}).get("features", {})
    return {key: dict(enumerate(value["names"])) for key, value in features.items() if "names" in value}
