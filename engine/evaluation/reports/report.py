"""A comparison as one HTML file that needs nothing else."""

import base64
import io
from html import escape
from pathlib import Path

import soundfile

from engine.evaluation.comparison import Comparison
from engine.evaluation.reports.tables import grid_table, scores_table, verdict_tables
from engine.storage.atomic import write_bytes

STYLESHEET = Path(__file__).with_name("comparison.css")

_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>:root {{ color-scheme: light dark; }}
body {{ max-width: 1200px; margin: auto; padding: 16px; font: 15px system-ui; }}
{style}</style></head>
<body><h1>{title}</h1>
<p>Made with Swara. All speech here is synthetic, except the reference and the real recordings.</p>
<h2>Blind listening</h2>{verdict}<h2>Scores</h2>{scores}<h2>What each system said</h2>{grid}</body></html>
"""


def write_report(comparison: Comparison, path: Path) -> None:
    """Write the verdicts, the scores and all the audio as one HTML file."""
    page = _PAGE.format(
        title=escape(comparison.title),
        style=STYLESHEET.read_text(encoding="utf-8"),
        verdict=verdict_tables(comparison),
        scores=scores_table(comparison),
        grid=grid_table(comparison, _data_url),
    )
    write_bytes(path, page.encode())


def _data_url(path: Path) -> str:
    """Return an address that holds a picture or a WAV file itself."""
    if path.suffix == ".png":
        return f"data:image/png;base64,{base64.b64encode(path.read_bytes()).decode()}"
    return f"data:audio/flac;base64,{base64.b64encode(_as_flac(path)).decode()}"


def _as_flac(wav_path: Path) -> bytes:
    """Recode a WAV file, with its comment. FLAC halves the size, and adds no fault to what is being judged."""
    file = io.BytesIO()
    with soundfile.SoundFile(wav_path) as wav, soundfile.SoundFile(file, "w", wav.samplerate, 1, format="FLAC") as flac:
        if wav.comment:
            flac.comment = wav.comment
        flac.write(wav.read(dtype="int16"))
    return file.getvalue()
