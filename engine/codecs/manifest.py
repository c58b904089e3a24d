"""The files that describe a folder of tokens."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from engine.codecs.journal import Entry, Journal
from engine.errors import SwaraError
from engine.storage.atomic import replacing, write_bytes
from engine.storage.versions import check_version

FORMAT_VERSION = 1
_SETTINGS, _MANIFEST, _SPEAKERS = "codec.json", "manifest.json", "speakers.json"
_KEPT = "FROM entries WHERE current AND cause = ''"


def token_path(key: str) -> str:
    digest = hashlib.sha256(key.encode()).hexdigest()
    return f"tokens/{digest[:2]}/{digest[2:24]}.npy"


def claim_folder(out: Path, settings: dict[str, Any]) -> None:
    """Work goes on in a folder only with the settings that it was started with."""
    path = out / _SETTINGS
    if not path.exists():
        if taken := next((name for name in (_MANIFEST, _SPEAKERS, "tokens") if (out / name).exists()), None):
            raise SwaraError(f"{out} already has a {taken} that Swara did not write. Choose another folder.")
        write_bytes(path, json.dumps({"format_version": FORMAT_VERSION, **settings}, indent=1).encode())
    try:
        stored = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise SwaraError(f"{path} is damaged. Choose another folder.") from error
    check_version(str(path), stored.get("format_version"), FORMAT_VERSION)
    for name in (name for name, value in settings.items() if stored.get(name) != value):
        raise SwaraError(
            f"{out} holds tokens made with {name} = {stored.get(name)!r}, and now it is {settings[name]!r}. "
            "Use the same settings, or another folder."
        )


def write_manifest(out: Path, journal: Journal, min_speaker_hours: float) -> tuple[int, int, float, Counter[str]]:
    """Return the numbers of clips and of speakers, the hours, and the skipped clips by cause."""
    with journal.merged() as merged:
        skipped = Counter(
            dict(merged.execute("SELECT cause, count(*) FROM entries WHERE current AND cause != '' GROUP BY 1"))
        )
        query = f"SELECT speaker, sum(duration_s) / 3600, count(*) {_KEPT} GROUP BY 1 ORDER BY 2 DESC, 1"
        speakers = merged.execute(query).fetchall()
        skipped += Counter({"speaker has too little": sum(n for _, hours, n in speakers if hours < min_speaker_hours)})
        speakers = [speaker for speaker in speakers if speaker[1] >= min_speaker_hours]
        numbers = {name: number for number, (name, _, _) in enumerate(speakers)}
        entries = map(
            Entry._make, merged.execute(f"SELECT {', '.join(Entry._fields)} {_KEPT} ORDER BY shard, position")
        )
        _write_list(out / _MANIFEST, (_listed(x, numbers[x.speaker]) for x in entries if x.speaker in numbers))
    listed = ({"speaker_id": name, "speaker_id_num": numbers[name], "hours": hours} for name, hours, _ in speakers)
    _write_list(out / _SPEAKERS, listed)
    return sum(n for _, _, n in speakers), len(speakers), sum(hours for _, hours, _ in speakers), skipped


def _listed(entry: Entry, speaker_number: int) -> dict[str, Any]:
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
    """One value is held at a time, since there may be millions."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write("[")
        for index, value in enumerate(values):
            file.write(("," if index else "") + "\n" + json.dumps(value, ensure_ascii=False))
        file.write("\n]\n")
