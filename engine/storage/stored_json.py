"""Reads stored JSON into a dataclass or a pydantic model, and says in a sentence what is wrong with a damaged file.

Every stored format carries a version, and a newer one is refused by name.
"""

import functools
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from engine.errors import SwaraError
from engine.storage.files import retry_if_in_use

T = TypeVar("T")

# By the first word of the type of pydantic's error, as in `int_parsing`.
_EXPECTED = {
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "a table",
    "dataclass": "a table",
    "model": "a table",
}


class NewerFormat(SwaraError):
    """A newer Swara wrote the file. It is not damaged, and must be left as it is."""


def check_version(what: str, found: object, supported: int) -> None:
    """Refuse a stored format version that is invalid, or above `supported`."""
    if not isinstance(found, int) or isinstance(found, bool) or found < 1:
        raise SwaraError(f"{what} has no valid format version (found {found!r}). It is damaged, or not Swara's.")
    if found > supported:
        raise NewerFormat(f"{what} has format version {found}, and this Swara reads up to {supported}. Update Swara.")


def read_json(shape: type[T], path: Path, version: int | None, remedy: str = "") -> T:
    """Read a JSON file as `parse_json` does. A file that is missing or cannot be read is a SwaraError too."""
    try:
        data = retry_if_in_use(path.read_bytes)
    except OSError as error:
        raise SwaraError(f"Cannot read {path}: {error.strerror or error}. {remedy}".rstrip()) from error
    return parse_json(shape, data, str(path), version, remedy)


def parse_json(shape: type[T], data: str | bytes, what: str, version: int | None, remedy: str = "") -> T:
    """Parse JSON into `shape`. Errors begin with `what`, the file's name, and end with the sentence `remedy`.

    `version` is the newest `format_version` that can be read, or None for a format that has none. It is checked before
    the fields, which a newer Swara may have changed.
    """
    try:
        stored = json.loads(data)  # pydantic's own parser refuses the lone surrogates of undecodable file names.
    except (ValueError, RecursionError) as error:
        raise _damaged(what, "it is not valid JSON", remedy) from error
    if version is not None:
        check_version(what, stored.get("format_version") if isinstance(stored, dict) else None, version)
    return check_shape(shape, stored, what, remedy)


def check_shape(shape: type[T], stored: object, what: str, remedy: str = "") -> T:
    """Turn parsed JSON or TOML into `shape`. Keys that `shape` lacks are ignored, unless it forbids them."""
    try:
        return _validator(shape).validate_python(stored)  # type: ignore[arg-type]
    except ValidationError as error:
        raise _damaged(what, _describe(error.errors()[0]), remedy) from None


@functools.cache
def _validator(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _describe(problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"]) or "its content"
    if problem["type"] == "missing":
        return f"{key} is missing"
    if problem["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"it has the unknown key {key!r}"
    found = f"{key} is {problem['input']!r:.60}"
    expected = _EXPECTED.get(problem["type"].partition("_")[0])
    if expected and problem["type"].endswith(("_type", "_parsing", "_from_float", "_number")):
        return f"{found}, and must be {expected}"
    return f"{found}, which is not allowed"


def _damaged(what: str, cause: str, remedy: str) -> SwaraError:
    return SwaraError(f"{what} is damaged: {cause}. {remedy}".rstrip())
