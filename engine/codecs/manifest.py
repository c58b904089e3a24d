"""The files that describe a folder of tokens."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from engine.codecs.journal import Entry, Journal
from engine.errors import SwaraError
from engine.storage.atomic import replacing, write_bytes
from engine.storage.stored_json import read_json

FORMAT_VERSION = 1
_SETTINGS = "codec.json"
_MANIFEST = "manifest.json"
_SPEAKERS = "speakers.json"
_KEPT = "FROM entries WHERE current AND cause = ''"


class Speaker(NamedTuple):
    """How much of a folder of tokens is one speaker's."""

    name: str
    hours: float
    num_clips: int


def token_path(key: str) -> str:
    """Return where a clip's tokens are kept, from the output folder."""
    digest = hashlib.sha256(key.encode()).hexdigest()
    return f"tokens/{digest[:2]}/{digest[2:24]}.npy"


def claim_folder(out: Path, settings: dict[str, Any]) -> None:
    """Store the settings in a new folder, or check that they are the ones that the folder was started with."""
    path = out / _SETTINGS
    if not path.exists():
        for name in (_MANIFEST, _SPEAKERS, "tokens"):
            if (out / name).exists():
                raise SwaraError(f"{out} already has a {name} that Swara did not write. Choose another folder.")
        write_bytes(path, json.dumps({"format_version": FORMAT_VERSION, **settings}, indent=1).encode())
    stored = read_json(dict[str, Any], path, FORMAT_VERSION, "Choose another folder.")
    for name, value in settings.items():
        if stored.get(name) != value:
            raise SwaraError(
                f"{out} holds tokens made with {name} = {stored.get(name)!r}, and now it is {value!r}. "
                "Use the same settings, or another folder."
            )


def write_manifest(out: Path, journal: Journal, min_speaker_hours: float) -> tuple[list[Speaker], Counter[str]]:
    """Write the lists of clips and of speakers. Return the speakers that are kept, and the skipped clips by cause."""
    with journal.merged() as merged:
        causes = merged.execute("SELECT cause, count(*) FROM entries WHERE current AND cause != '' GROUP BY 1")
        skipped = Counter(dict(causes))
        speakers = []
        query = f"SELECT speaker, sum(duration_s) / 3600, count(*) {_KEPT} GROUP BY 1 ORDER BY 2 DESC, 1"
        for speaker in map(Speaker._make, merged.execute(query)):
            if speaker.hours >= min_speaker_hours:
                speakers.append(speaker)
            else:
                skipped["speaker has too little"] += speaker.num_clips
        numbers = {speaker.name: number for number, speaker in enumerate(speakers)}
        rows = merged.execute(f"SELECT {', '.join(Entry._fields)} {_KEPT} ORDER BY shard, position")
        entries = (entry for entry in map(Entry._make, rows) if entry.speaker in numbers)
        _write_list(out / _MANIFEST, (_describe_clip(entry, numbers[entry.speaker]) for entry in entries))
    _write_list(out / _SPEAKERS, (_describe_speaker(speaker, numbers[speaker.name]) for speaker in speakers))
    return speakers, skipped


def _describe_speaker(speaker: Speaker, number: int) -> dict[str, Any]:
    return {"speaker_id": speaker.name, "speaker_id_num": number, "hours": speaker.hours}


def _describe_clip(entry: Entry, speaker_number: int) -> dict[str, Any]:
    return {
        "token_path": token_path(entry.key),
        "text": entry.text,
        "speaker_id": entry.speaker,
        "speaker_id_num": speaker_number,
        "duration": round(entry.duration_s, 4),
        "n_tokens": entry.num_tokens,
        "n_rvq": entry.num_codebooks,
        "language": entry.language,
    }


def _write_list(path: Path, values: Iterable[dict[str, Any]]) -> None:
    """Write a JSON list one value at a time, since there may be millions."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write("[")
        for index, value in enumerate(values):
            file.write(",\n" if index else "\n")
            file.write(json.dumps(value, ensure_ascii=False))
        file.write("\n]\n")
