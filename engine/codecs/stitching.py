"""XCodec2 was trained on 6 s. Longer audio is encoded in overlapping windows, and their tokens are joined."""

from collections.abc import Sequence

import numpy as np

RATE = 16_000
HOP = 320
WINDOW = 96_000  # 6 s
STRIDE = 92_800  # 5.8 s
_MIN_TAIL = 48_000
_DROPPED = (WINDOW - STRIDE) // HOP // 2  # Tokens on each side of an inner boundary.


def count_tokens(num_samples: int) -> int:
    """Return the number of tokens for so many samples. The last may cover fewer than `HOP`."""
    return -(-num_samples // HOP)


def plan_windows(num_samples: int) -> list[slice]:
    """Return the windows of a clip, in samples. A tail under 3 s joins the window before it."""
    starts = [0]
    while starts[-1] + WINDOW < num_samples and num_samples - starts[-1] - STRIDE >= _MIN_TAIL:
        starts.append(starts[-1] + STRIDE)
    full = [slice(start, start + WINDOW) for start in starts[:-1]]
    return [*full, slice(starts[-1], num_samples)]


def stitch(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join the windows' tokens, each [..., tokens]."""
    kept = []
    for number, part in enumerate(parts):
        start = _DROPPED if number > 0 else 0
        end = -_DROPPED if number < len(parts) - 1 else None
        kept.append(part[..., start:end])
    return np.concatenate(kept, axis=-1)
