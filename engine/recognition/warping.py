"""Dynamic time warping (DTW), which aligns two sequences of frames that say the same words."""

import numpy as np
from torch import Tensor
from torch.nn import functional

_STEPS = ((1, 1), (1, 0), (0, 1))  # In rows and columns: diagonal, down and across.
_STEP_PENALTY = 0.1  # A step that advances only one side costs this much more.


def cosine_similarities(first: Tensor, second: Tensor) -> Tensor:
    """Compare every pair of frames: [frames, width] and [other frames, width] -> [frames, other frames].

    Removing each recording's mean removes its voice and its room.
    """
    first = functional.normalize(first - first.mean(dim=0), dim=1)
    second = functional.normalize(second - second.mean(dim=0), dim=1)
    return first @ second.T


def warping_path(cost: np.ndarray) -> np.ndarray:
    """Return the cheapest monotonic path from corner to corner of `cost`, as (row, column) pairs: [steps, 2]."""
    num_rows, num_columns = cost.shape
    total = np.full((num_rows + 1, num_columns + 1), np.inf)
    total[0, 0] = 0
    for row in range(num_rows):
        from_above = cost[row] + np.minimum(total[row, :-1], total[row, 1:] + _STEP_PENALTY)
        # Steps along the row are a running minimum, once their accumulated cost is taken out.
        along = np.cumsum(cost[row] + _STEP_PENALTY, dtype=np.float64)
        total[row + 1, 1:] = along + np.minimum.accumulate(from_above - along)
    return _trace_back(total)


def _trace_back(total: np.ndarray) -> np.ndarray:
    """Follow the accumulated costs, which have one more row and column, back from the far corner."""
    row = total.shape[0] - 1
    column = total.shape[1] - 1
    path = []
    while row > 0 and column > 0:
        path.append((row - 1, column - 1))
        diagonal = total[row - 1, column - 1]
        above = total[row - 1, column] + _STEP_PENALTY
        left = total[row, column - 1] + _STEP_PENALTY
        row_step, column_step = _STEPS[np.argmin([diagonal, above, left])]
        row -= row_step
        column -= column_step
    return np.array(path[::-1])
