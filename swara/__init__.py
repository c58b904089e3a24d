"""Swara under its own name. It offers what `engine` offers."""

from typing import TYPE_CHECKING, Any

import engine
from engine import SwaraError

if TYPE_CHECKING:
    from engine import clone, speak, stream

__all__ = ["SwaraError", "clone", "speak", "stream"]


def __getattr__(name: str) -> Any:
    """Fetch a name from `engine` when it is first used, since that imports torch."""
    if name not in __all__:
        raise AttributeError(f"module 'swara' has no attribute {name!r}")
    return getattr(engine, name)
