"""XCodec2 was trained on 6 s. Longer audio is encoded in overlapping windows, and their tokens are joined."""

from collections.abc import Sequence

import numpy as np

RATE, HOP = 16_000, 320
WINDOW, STRIDE = 96_000, 92_800  # 6 s and 5.8 s
_MIN_TAIL = 48_000
_DROPPED = (WINDOW - STRIDE) // HOP // 2  # Tokens on each side of an inner boundary.


def count_tokens(num_samples: int) -> int:
    return -(-num_samples // HOP)


def plan_windows(num_samples: int) -> list[slice]:
    starts = [0]
    while starts[-1] + WINDOW < num_samples and num_samples - starts[-1] - STRIDE >= _MIN_TAIL:
        starts.append(starts[-1] + STRIDE)
    return [*(slice(start, start + WINDOW) for start in starts[:-1]), slice(starts[-1], num_samples)]


def stitch(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Join the windows' tokens, each [..., tokens]."""
    last = len(parts) - 1
    kept = (x[..., _DROPPED if n else 0 : -_DROPPED if n < last else None] for n, x in enumerate(parts))
    return np.concatenate(list(kept), axis=-1)
