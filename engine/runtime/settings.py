"""Settings that are declared once, as dataclass fields. Flags, preset keys and form fields are made from them."""

import dataclasses
import difflib
import functools
import numbers
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, FiniteFloat, StrictBool, StrictStr, TypeAdapter, ValidationError

from engine.errors import SwaraError

_TYPE_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
_RANGE_ERRORS = ("greater_than_equal", "less_than_equal")


def setting(default: Any, about: str, low: float = 0, high: float = 2**31, choices: tuple[str, ...] = ()) -> Any:
    """Declare a field that a user may set. It has the type of its default, and `low` and `high` are allowed."""
    return dataclasses.field(default=default, metadata={"about": about, "low": low, "high": high, "choices": choices})


def offered(declared: Any) -> list[dataclasses.Field[Any]]:
    """Return the fields of a dataclass that a user may set."""
    return [field for field in dataclasses.fields(declared) if field.metadata]


def check_values(declared: Any, values: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Return `values` in their declared types, or refuse the first that is unknown or out of range."""
    known = {field.name: field for field in offered(declared)}
    for name in values:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"The keys are: {', '.join(known)}."
            raise SwaraError(f"{where} has the unknown key {name!r}. {advice}")
    return {name: _check_value(known[name], value) for name, value in values.items()}


def _check_value(field: dataclasses.Field[Any], value: Any) -> Any:
    try:
        return _validator(field).validate_python(value)
    except ValidationError as error:
        raise SwaraError(_describe_refusal(field, value, error.errors()[0]["type"])) from None


@functools.cache
def _validator(field: dataclasses.Field[Any]) -> TypeAdapter[Any]:
    if field.metadata["choices"]:
        one_of: Any = Literal[field.metadata["choices"]]
        return TypeAdapter(one_of)
    limits = Field(ge=field.metadata["low"], le=field.metadata["high"])
    annotations: dict[type, Any] = {
        int: Annotated[int, BeforeValidator(_python_number), limits],
        float: Annotated[FiniteFloat, BeforeValidator(_python_number), limits],
        bool: StrictBool,
        str: StrictStr,
    }
    return TypeAdapter(annotations[type(field.default)])


def _python_number(value: Any) -> int | float:
    """Turn numpy's numbers into Python's, and refuse the bools and text that pydantic would read as numbers."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError("not a number")
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def _describe_refusal(field: dataclasses.Field[Any], value: Any, error_type: str) -> str:
    limits = field.metadata
    if error_type in _RANGE_ERRORS:
        shown = f"{value:g}" if abs(value) < 10**100 else "too long a number"
        return f"{field.name} is {shown}. It must be from {limits['low']:g} to {limits['high']:,}."
    if limits["choices"]:
        return f"{field.name} is {value!r}. It must be one of: {', '.join(limits['choices'])}."
    return f"{field.name} is {value!r}. It must be {_TYPE_NAMES[type(field.default)]}."
