"""Swara's engine. The names in `__all__` are its public interface, and every submodule is internal."""

from typing import TYPE_CHECKING, Any

from engine.errors import SwaraError

if TYPE_CHECKING:
    from engine.api import clone, speak, stream

__all__ = ["SwaraError", "clone", "speak", "stream"]


def __getattr__(name: str) -> Any:
    """Import torch and the rest only when a name that needs them is used."""
    if name not in __all__:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    from engine import api

    return getattr(api, name)
