"""A run's `metrics.jsonl`. Each line has `step`; training lines have `loss`, and validation lines `val_loss`."""

import contextlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from engine.storage.atomic import write_bytes

Record = dict[str, float]


@dataclass(frozen=True)
class Metrics:
    path: Path

    def add(self, record: Record) -> None:
        """Append a record. A full disk costs a point on a curve here, and it is the next save that reports it."""
        with contextlib.suppress(OSError), self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def is_cut(self) -> bool:
        """Return whether the file is empty though steps were saved, or ends in the middle of a line."""
        try:
            with self.path.open("rb") as file:
                if not file.seek(0, os.SEEK_END):
                    return any(self.path.parent.glob("checkpoints/step_*"))
                file.seek(-1, os.SEEK_END)
                return file.read() != b"\n"
        except FileNotFoundError:
            return False

    def last_step(self) -> int:
        return max((int(record["step"]) for record in self.read(last_bytes=10_000)), default=0)

    def read(self, last_bytes: int = 0) -> list[Record]:
        """Return all records, or those in the file's `last_bytes`. A line that a kill cut short is passed over."""
        try:
            with self.path.open("rb") as file:
                if last_bytes:
                    file.seek(max(0, self.path.stat().st_size - last_bytes))
                lines = file.readlines()
        except FileNotFoundError:
            return []
        records = []
        for line in lines:
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if isinstance(record, dict) and isinstance(record.get("step"), int):
                records.append(record)
        return records

    def rewind(self, step: int) -> None:
        """Forget the steps after `step`, which are about to be taken again."""
        kept = (json.dumps(record) + "\n" for record in self.read() if record["step"] <= step)
        write_bytes(self.path, "".join(kept).encode())
