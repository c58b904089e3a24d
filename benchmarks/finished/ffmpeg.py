"""Measures an encoded file with the ffmpeg and ffprobe programs, which Swara itself does not use."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any


def probe(path: Path) -> dict[str, Any]:
    """Return ffprobe's streams, chapters and format."""
    command = ["ffprobe", "-v", "error", "-show_streams", "-show_chapters", "-show_format", "-of", "json", str(path)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def measure(path: Path, filters: str, *labels: str) -> list[float]:
    """Run a chain of filters, and return the last number that it prints after each label."""
    command = ["ffmpeg", "-nostdin", "-hide_banner", "-i", str(path), "-vn", "-af", filters, "-f", "null", "-"]
    log = subprocess.run(command, capture_output=True, check=True, encoding="utf-8", errors="replace").stderr
    return [float(re.findall(rf"{label}\s*(-?[\d.]+|-inf)", log)[-1]) for label in labels]
