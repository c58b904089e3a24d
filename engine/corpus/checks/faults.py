"""The faults that a clip can have, judged from its measurements, and the measures of its transcript.

Checking changes nothing but the flags.
"""

import sqlite3
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from engine.errors import SwaraError
from engine.text.languages.registry import codes_with_rules
from engine.text.plain import bare_letters, spoken_form
from engine.text.prepare import prepare_text

_MIN_DURATION_S = 1.0
MAX_DURATION_S = 30.0
MIN_RECOGNISER_FIT = 0.4
_MIN_CLIPS_FOR_PACE = 5
_UNSPEAKABLE_CATEGORIES = ("So", "Co", "Cn", "Cc")  # Symbols, and private, unassigned and control characters.

_Row = sqlite3.Row | Mapping[str, Any]


@dataclass(frozen=True)
class Check:
    """One fault, and how to tell it."""

    name: str
    label: str
    severity: int
    condition: str  # SQL, over a row of `clips`.
    blocks: bool = False  # A clip with this fault is never trained on.


_PACE = "num_letters / speech_s"
_OWN_PACE = "(SELECT letters_per_s FROM paces WHERE (paces.speaker, paces.language) = (clips.speaker, clips.language))"
# A short clip's pace varies more, so the allowed ratio to the speaker's usual pace widens as clips get shorter.
_PACE_RATIO = "(1.16 + 0.6 / speech_s)"
# wav2vec2 was trained on English, so right transcripts in other languages fit its letters far less well.
_MIN_FIT = f"iif(heard_by IS NOT NULL, {MIN_RECOGNISER_FIT}, iif(language = 'en', 0.72, 0.38))"

# A person who has saved this very text for this very audio, while it was flagged, knows better than the recogniser.
_MISMATCH = (
    f"fit < {_MIN_FIT} AND NOT EXISTS (SELECT 1 FROM edits WHERE edits.audio_file = clips.audio_file "
    "AND field = 'reviewed' AND value = size || ' ' || text)"
)

# A check's position is its bit in the stored flags, so new ones go at the end.
CHECKS = (
    Check("no_transcript", "No transcript", 80, "text = '' OR num_letters = 0", blocks=True),
    Check("no_speech", "Silent, or no speech", 100, "speech_s = 0", blocks=True),
    Check("duplicate", "Copy of an earlier clip", 50, "copy_of < id", blocks=True),
    Check("mismatch", "Speech and transcript disagree", 90, _MISMATCH, blocks=True),
    Check(
        "speech_rate",
        "Too much or too little text for its length",
        60,
        f"speech_s > 0 AND num_letters > 0 AND ({_PACE} NOT BETWEEN 3 AND 28"
        f" OR {_PACE} / {_OWN_PACE} NOT BETWEEN 1 / {_PACE_RATIO} AND {_PACE_RATIO})",
    ),
    Check("clipping", "Clipped", 40, "clipped"),
    Check("noise", "Noisy", 30, "speech_s > 0 AND clearance_db < 15"),  # That column holds the SNR.
    Check("quiet", "Very quiet", 20, "speech_s > 0 AND level_db < -45"),
    Check("low_bandwidth", "Telephone bandwidth", 25, "speech_s > 0 AND bandwidth_hz < 5000"),
    Check("too_short", "Too short", 30, f"duration_s < {_MIN_DURATION_S}"),
    Check("too_long", "Too long: slice it", 20, f"duration_s > {MAX_DURATION_S}", blocks=True),
    Check("leading_silence", "Long silence at the start", 10, "lead_s > 1.5"),
    Check("trailing_silence", "Long silence at the end", 10, "trail_s > 1.5"),
    Check("inner_silence", "Mostly pauses", 10, "duration_s - lead_s - trail_s - speech_s > 1.5 + speech_s / 2"),
    Check("unknown_symbols", "Symbols that cannot be spoken", 35, "unknown_symbols != ''"),
    Check("machine_transcript", "Machine transcript, not reviewed", 1, "machine_made"),
)
BITS = {check.name: 1 << position for position, check in enumerate(CHECKS)}
BLOCKING = sum(BITS[check.name] for check in CHECKS if check.blocks)
FAULTS = sum(BITS.values()) - BITS["machine_transcript"]
USABLE = f"problem IS NULL AND NOT excluded AND flags & {BLOCKING} = 0"


def checks_in(flags: int) -> list[Check]:
    """Return the checks whose bits are set, the most severe first."""
    failed = [check for check in CHECKS if flags & BITS[check.name]]
    return sorted(failed, key=lambda check: -check.severity)


def raise_flags(index: sqlite3.Connection, where: str = "TRUE") -> None:
    """Judge the clips that `where` selects again."""
    flags = " + ".join(f"iif({check.condition}, {BITS[check.name]}, 0)" for check in CHECKS)
    severity = " + ".join(f"iif({check.condition}, {check.severity}, 0)" for check in CHECKS)
    severity += f" + iif({_MISMATCH}, round(50 * (1 - fit)), 0)"  # The worst match comes first.
    judged = f"(flags, severity) = ({flags}, {severity})"
    index.execute(f"UPDATE clips SET {judged} WHERE ({where}) AND (flags != {flags} OR fit IS NOT NULL)")


def compare_clips(index: sqlite3.Connection) -> None:
    """Work out what depends on other clips: each speaker's median speaking rate, and which clips are copies."""
    index.execute("DELETE FROM paces")
    index.execute(f"""
        INSERT INTO paces SELECT speaker, language, avg(pace) FROM (
            SELECT speaker, language, {_PACE} AS pace, count(*) OVER same AS total,
                row_number() OVER (same ORDER BY {_PACE}) AS position
            FROM clips WHERE speech_s > 0 AND num_letters > 0 WINDOW same AS (PARTITION BY speaker, language))
        WHERE total >= {_MIN_CLIPS_FOR_PACE} AND 2 * position BETWEEN total AND total + 2 GROUP BY speaker, language""")
    find_copies(index)


def find_copies(index: sqlite3.Connection, where: str = "TRUE") -> None:
    """Point the copies of a recording, among the clips that `where` selects, at the first that is not excluded."""
    index.execute(f"""
        UPDATE clips SET copy_of = copies.first_id FROM (
            SELECT id, iif(NOT excluded AND sum(NOT excluded) OVER same > 1,
                min(id) FILTER (WHERE NOT excluded) OVER same, NULL) AS first_id
            FROM clips WHERE fingerprint IS NOT NULL AND ({where}) WINDOW same AS (PARTITION BY fingerprint)
        ) AS copies WHERE copies.id = clips.id AND copy_of IS NOT copies.first_id""")


def measure_texts(index: sqlite3.Connection, rows: Iterable[_Row]) -> None:
    """Measure the transcripts of rows, and store the results."""
    # All are measured before any is stored, so that the index is locked only briefly.
    store_text_measures(index, [measure_transcript(row) for row in rows])


def measure_transcript(row: _Row) -> tuple[object, ...]:
    """Return what `store_text_measures` takes, for a row with `id`, `text`, `language`, `heard` and `heard_by`."""
    return *_measure_text(row["text"], row["language"]), _fit(row), row["id"], row["text"]


def store_text_measures(index: sqlite3.Connection, values: Iterable[tuple[object, ...]]) -> None:
    """Store the measures of transcripts, but for any that was edited meanwhile."""
    index.executemany(
        "UPDATE clips SET num_letters = ?, unknown_symbols = ?, fit = ? WHERE id = ? AND text = ?", values
    )


def recogniser_fit(transcription: str, text: str, language: str) -> float | None:
    """Return the share of letters that a `ctc` checkpoint and a transcript agree on."""
    try:
        written = bare_letters(spoken_form(text, language))
    except SwaraError:
        return None
    recognised = bare_letters(transcription)
    return Levenshtein.normalized_similarity(recognised.replace(" ", ""), written.replace(" ", ""))


def _measure_text(text: str, language: str) -> tuple[int, str]:
    """Return the number of letters in the spoken form, and the symbols that cannot be spoken."""
    if language not in codes_with_rules():
        symbols = [char for char in text if unicodedata.category(char) in _UNSPEAKABLE_CATEGORIES]
        return _count_letters(unicodedata.normalize("NFD", text)), " ".join(dict.fromkeys(symbols))
    try:
        prepared = prepare_text(text, language)
    except SwaraError:
        return 0, ""
    return sum(_count_letters(chunk.spoken) for chunk in prepared.chunks), " ".join(prepared.unspeakable)


def _fit(row: _Row) -> float | None:
    """Return how well a clip's text fits its transcription: `heard`, by the checkpoint `heard_by` or wav2vec2."""
    if row["heard_by"] and row["text"]:
        return recogniser_fit(row["heard"], row["text"], row["language"])
    if row["heard"] is None or not row["text"] or row["language"] not in codes_with_rules():
        return None
    from engine.recognition.matching import Transcription, match_transcript

    transcription = Transcription(row["heard"], np.zeros(0))
    return match_transcript(transcription, row["text"], row["language"], whole=True).fit


def _count_letters(text: str) -> int:
    return sum(unicodedata.category(char)[0] in "LMN" for char in text)
