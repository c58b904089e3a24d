"""Real FFTs whose length is a power of two, on lists of numbers or of traced vectors.

A spectrum is the first and the last frequency, and then a real and an imaginary part for each other one.
"""

import math
from typing import Any


def _twiddle(frequency: int, length: int) -> tuple[float, float]:
    angle = 2 * math.pi * frequency / length
    return math.cos(angle), math.sin(angle)


def rfft(x: list[Any]) -> list[Any]:
    """Return the spectrum, by decimation in time."""
    if len(x) == 2:
        return [x[0] + x[1], x[0] - x[1]]
    length, half = len(x), len(x) // 2
    even, odd = rfft(x[::2]), rfft(x[1::2])
    y: list[Any] = [None] * length
    y[:2] = even[0] + odd[0], even[0] - odd[0]
    y[half : half + 2] = even[1], -odd[1]
    for k in range(2, half, 2):
        cos, sin = _twiddle(k // 2, length)
        real, imaginary = cos * odd[k] + sin * odd[k + 1], cos * odd[k + 1] - sin * odd[k]
        y[k : k + 2] = even[k] + real, even[k + 1] + imaginary
        y[length - k : length - k + 2] = even[k] - real, imaginary - even[k + 1]
    return y


def irfft(y: list[Any]) -> list[Any]:
    """Return the signal, times its length."""
    if len(y) == 2:
        return [y[0] + y[1], y[0] - y[1]]
    length, half = len(y), len(y) // 2
    even, odd = [y[0] + y[1], 2.0 * y[half]], [y[0] - y[1], -2.0 * y[half + 1]]
    for k in range(2, half, 2):
        cos, sin = _twiddle(k // 2, length)
        real, imaginary = y[k] - y[length - k], y[k + 1] + y[length - k + 1]
        even += y[k] + y[length - k], y[k + 1] - y[length - k + 1]
        odd += cos * real - sin * imaginary, cos * imaginary + sin * real
    return [sample for pair in zip(irfft(even), irfft(odd), strict=True) for sample in pair]
