"""Lines up two recordings of the same words, by dynamic time warping."""

import numpy as np
from torch import Tensor
from torch.nn import functional


def cosine_similarities(first: Tensor, second: Tensor) -> Tensor:
    """[frames, D] and [other frames, D] -> [frames, other frames]. Removing each mean removes voice and room."""
    first, second = (functional.normalize(x - x.mean(dim=0), dim=1) for x in (first, second))
    return first @ second.T


def warping_path(cost: np.ndarray, step_penalty: float = 0.1) -> np.ndarray:
    """Return the cheapest monotonic path from corner to corner of `cost`, as (row, column) pairs: [steps, 2].

    A step that advances only one side costs `step_penalty` more.
    """
    num_rows, num_columns = cost.shape
    total = np.full((num_rows + 1, num_columns + 1), np.inf)
    total[0, 0] = 0
    for row in range(num_rows):
        from_above = cost[row] + np.minimum(total[row, :-1], total[row, 1:] + step_penalty)
        # Steps along the row are a running minimum, once their accumulated cost is taken out.
        along = np.cumsum(cost[row] + step_penalty, dtype=np.float64)
        total[row + 1, 1:] = along + np.minimum.accumulate(from_above - along)
    row, column, path = num_rows, num_columns, []
    while row > 0 and column > 0:
        path.append((row - 1, column - 1))
        ways = total[row - 1, column - 1], total[row - 1, column] + step_penalty, total[row, column - 1] + step_penalty
        way = int(np.argmin(ways))
        row, column = row - (way != 2), column - (way != 1)
    return np.array(path[::-1])
