"""What all public functions share: the check of their arguments, and where their progress and warnings go."""

import difflib
import functools
import inspect
import re
import reprlib
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from os import PathLike
from typing import Annotated, Any, Literal, ParamSpec, Protocol, TypeVar, Union, get_args, get_origin, runtime_checkable

from pydantic import ConfigDict, TypeAdapter, ValidationError

from engine.errors import Cancelled, SwaraError, file_error
from engine.runtime.progress import Progress, ProgressBar, ignore_progress
from engine.runtime.settings import offered
from engine.text.quoting import in_series

P = ParamSpec("P")
T = TypeVar("T")


@runtime_checkable
class Readable(Protocol):
    def read(self) -> bytes: ...


@runtime_checkable
class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


AnyPath = str | PathLike[str]
Audio = AnyPath | Readable | tuple[Any, float]
"""An audio or video file, by its path or open, or `(samples, rate)` with a numpy array or a torch tensor."""
ShowProgress = bool | Progress
"""True for a progress bar, False for none, or a callback that takes the fraction done and a message."""

_TYPE_NAMES: dict[Any, str] = {
    str: "a string",
    int: "a whole number",
    float: "a number",
    types.NoneType: "None",
    PathLike: "a path",
    Readable: "a file object",
    Writable: "a file object",
    tuple: "(samples, rate)",
    Sequence: "a list of those",
    Iterable: "an iterable of strings",
    Mapping: "a dict of names and voices",
    Callable: "a function",
}
# The flags that have another name in Python.
_SPELLINGS = {"data_dir": "`dataset`", "no_clean": "clean=False", "list": "`open_book` or `open_subtitles`"}


class Frontend(Protocol):
    """Where a call's progress and messages go: to a script, or to the shell's console."""

    def progress(self, fraction: float, message: str) -> None: ...

    def note(self, message: str) -> None: ...

    def warn(self, message: str) -> None: ...


_frontend: ContextVar[Frontend | None] = ContextVar("frontend", default=None)


@contextmanager
def reporting_to(frontend: Frontend) -> Iterator[None]:
    """Send the progress and messages of the calls in this block to `frontend`."""
    token = _frontend.set(frontend)
    try:
        yield
    finally:
        _frontend.reset(token)


def reporter(progress: ShowProgress) -> Progress:
    """Return the callback that a `progress` argument asks for."""
    if callable(progress):
        return progress
    frontend = _frontend.get()
    return frontend.progress if progress and frontend else ignore_progress


def note(message: str) -> None:
    """Show a line beside the progress, such as one of a run's log."""
    if frontend := _frontend.get():
        frontend.note(message)


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        (_frontend.get() or _Script({})).warn(message)


class _Script:
    """The frontend of one call from Python: a progress bar, Python's warnings, and arguments in place of flags."""

    def __init__(self, parameters: Mapping[str, inspect.Parameter], has_bar: bool = False) -> None:
        self._parameters = parameters
        self.bar = ProgressBar()
        self.bar.is_visible &= has_bar

    def progress(self, fraction: float, message: str) -> None:
        self.bar(fraction, message)

    def note(self, message: str) -> None:
        self.bar.write(self.reworded(message))

    def warn(self, message: str) -> None:
        frame = inspect.currentframe()
        level = 1
        while frame and frame.f_globals.get("__name__", "").startswith("engine."):  # Point at the caller's line.
            frame = frame.f_back
            level += 1
        warnings.warn(self.reworded(message), stacklevel=level)

    def reworded(self, message: str) -> str:
        """Write the flags in one of the engine's messages as arguments, except those in a whole `swara` command."""
        return re.sub(r"swara [a-z][^`]*|(?<![^ (])--([a-z_]+)", self._spelled, message)

    def _spelled(self, match: re.Match[str]) -> str:
        name = match[1]
        if name in self._parameters and self._parameters[name].annotation is bool:
            return f"{name}=True"
        return _SPELLINGS.get(name, f"`{name}`") if name else match[0]


def entry_point(function: Callable[P, T]) -> Callable[P, T]:
    """Make a function public: check its arguments against their annotations, and report to a script or the shell.

    `**settings: Annotated[Any, Declared]` takes the settings of the dataclass `Declared`, which checks their values.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        bound = _checked(function.__qualname__.removesuffix(".__init__"), signature, args, kwargs)
        if _frontend.get():  # The shell, or another public function, is calling.
            return function(*bound.args, **bound.kwargs)
        script = _Script(signature.parameters, has_bar=bound.arguments.get("progress", True) is True)
        try:
            with reporting_to(script):
                return function(*bound.args, **bound.kwargs)
        except Cancelled:  # A job turns Ctrl+C into this, and `except SwaraError` must not swallow it.
            raise KeyboardInterrupt from None
        except SwaraError as error:
            error.args = (script.reworded(str(error)),)
            raise
        except OSError as error:
            raise file_error(error) from error
        finally:
            script.bar.close()

    return call


def _checked(name: str, signature: inspect.Signature, args: Any, kwargs: Any) -> inspect.BoundArguments:
    """Bind a call's arguments, or refuse the first that is unknown, missing or of the wrong type."""
    named = {x.name: x.annotation for x in signature.parameters.values() if x.kind is not x.VAR_KEYWORD}
    known = list(named)
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            known += [field.name for field in offered(get_args(parameter.annotation)[1])]
    for key in kwargs:
        if key not in known:
            close = difflib.get_close_matches(key, known, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"It takes: {', '.join(known) or 'none'}."
            raise SwaraError(f"{name}() has no argument {key!r}. {advice}")
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError as error:
        raise SwaraError(f"{name}() cannot be called so: {error}.") from None
    for key, value in bound.arguments.items():
        if named.get(key, signature.empty) is signature.empty:
            continue
        if getattr(value, "shape", None) == ():  # A scalar of numpy's or torch's.
            value = bound.arguments[key] = value.item()
        try:
            _validator(named[key]).validate_python([value])
        except ValidationError:
            shown = " ".join(reprlib.repr(value).split())
            raise SwaraError(f"{key} is {shown}. It must be {in_series(_type_names(named[key]))}.") from None
    return bound


@functools.cache
def _validator(annotation: Any) -> TypeAdapter[Any]:
    """Return a validator of a list of such values, since pydantic takes no config for a bare dataclass."""
    return TypeAdapter(list[annotation], config=ConfigDict(strict=True, arbitrary_types_allowed=True))


def _type_names(annotation: Any) -> list[str]:
    """Return what an annotation allows, in words."""
    origin = get_origin(annotation) or annotation
    if origin in (Union, types.UnionType):
        return [name for member in get_args(annotation) for name in _type_names(member)]
    if origin is Literal:
        return list(map(repr, get_args(annotation)))
    if origin is Annotated:
        return [get_args(annotation)[1].description]
    return ["True", "False"] if origin is bool else [_TYPE_NAMES.get(origin, f"a {origin.__name__}")]


def as_list(given: Any) -> list[Any]:
    """Return the items of an argument that takes one thing or several. `(samples, rate)` is one thing."""
    is_samples = isinstance(given, tuple) and len(given) == 2 and hasattr(given[1], "__float__")
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) and not is_samples else [given]


def html_table(caption: str, rows: Iterable[Iterable[object]], headings: Iterable[str] = ()) -> str:
    """Return a table for a notebook, with all of its text escaped."""
    lines = ["".join(f"<th>{escape(heading)}</th>" for heading in headings)]
    lines += ["".join(f'<td style="text-align:left">{escape(str(cell))}</td>' for cell in row) for row in rows]
    return f"<p>{escape(caption)}</p><table>{''.join(f'<tr>{line}</tr>' for line in lines if line)}</table>"
