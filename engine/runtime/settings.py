"""Settings that are declared once, as dataclass fields. Flags, preset keys and form fields are made from them."""

import dataclasses
import difflib
import math
from collections.abc import Mapping
from typing import Any

from engine.errors import SwaraError

_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def setting(default: Any, about: str, low: float = 0, high: float = 2**31, choices: tuple[str, ...] = ()) -> Any:
    return dataclasses.field(default=default, metadata={"about": about, "low": low, "high": high, "choices": choices})


def offered(declared: Any) -> list[dataclasses.Field[Any]]:
    """Return the fields of a dataclass that a user may set."""
    return [field for field in dataclasses.fields(declared) if field.metadata]


def check_values(declared: Any, values: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Return `values` in their declared types, or refuse the first that is unknown or out of range."""
    known = {field.name: field for field in offered(declared)}
    for name in values.keys() - known.keys():
        close = difflib.get_close_matches(name, known, n=1)
        advice = f"Did you mean {close[0]!r}?" if close else f"The keys are: {', '.join(known)}."
        raise SwaraError(f"{where} has the unknown key {name!r}. {advice}")
    return {name: _check(known[name], value) for name, value in values.items()}


def _check(field: dataclasses.Field[Any], value: Any) -> Any:
    kind, low, high, choices = type(field.default), *(field.metadata[key] for key in ("low", "high", "choices"))
    is_number = type(value) in (int, float) and math.isfinite(value)
    if is_number and (kind is float or (kind is int and value == int(value))):
        value = kind(value)
    if type(value) is not kind or (kind is float and not is_number):
        raise SwaraError(f"{field.name} is {value!r}. It must be {_KINDS[kind]}.")
    if kind in (int, float) and not low <= value <= high:
        raise SwaraError(f"{field.name} is {value:g}. It must be from {low:g} to {high:,}.")
    if choices and value not in choices:
        raise SwaraError(f"{field.name} is {value!r}. It must be one of: {', '.join(choices)}.")
    return value
