"""Swara under its own name. It offers what `engine` offers, and docs/python.md describes that."""

from typing import TYPE_CHECKING, Any

import engine

if TYPE_CHECKING:
    from engine import *  # noqa: F403
else:
    __all__ = engine.__all__

    def __getattr__(name: str) -> Any:
        """Fetch a name from `engine` when it is first used, since that may import torch."""
        if name not in __all__:
            raise AttributeError(f"module 'swara' has no attribute {name!r}")
        return getattr(engine, name)

    def __dir__() -> list[str]:
        return __all__
