"""What all public functions share: the check of their arguments, and where their progress and warnings go."""

import difflib
import functools
import inspect
import numbers
import os
import re
import reprlib
import sys
import types
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set, ValuesView
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape
from os import PathLike
from typing import Annotated, Any, Literal, ParamSpec, Protocol, TypeVar, Union, get_args, get_origin, runtime_checkable

from pydantic import ConfigDict, TypeAdapter, ValidationError

from engine.errors import Cancelled, SwaraError, file_error
from engine.runtime.progress import Progress, ignore_progress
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

_BAR_STEPS = 1000
_BAR_DELAY_S = 0.5  # Work that ends sooner shows no bar.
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

    def __init__(self, parameters: Mapping[str, inspect.Parameter], wants_bar: bool = False) -> None:
        self._parameters = parameters
        self._shows_bar = wants_bar and ("ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty()))
        self._bar: Any = None

    def progress(self, fraction: float, message: str) -> None:
        if bar := self._open_bar():
            bar.set_description_str(message, refresh=False)
            bar.update(round(_BAR_STEPS * min(fraction, 1.0)) - bar.n)

    def note(self, message: str) -> None:
        if bar := self._open_bar():
            bar.write(self.reworded(message), file=sys.stderr)

    def _open_bar(self) -> Any:
        """Return the tqdm bar, or None if none is wanted or this is neither a terminal nor a notebook."""
        if self._shows_bar and self._bar is None:
            with warnings.catch_warnings(action="ignore"):  # Without ipywidgets, tqdm warns and draws in text.
                from tqdm.auto import tqdm
            layout = "{percentage:3.0f}%|{bar}| {elapsed} {desc:48}"
            self._bar = tqdm(total=_BAR_STEPS, bar_format=layout, leave=False, miniters=0, delay=_BAR_DELAY_S)
        return self._bar

    def close(self) -> None:
        if self._bar:
            self._bar.n = _BAR_STEPS  # A notebook keeps an unfinished bar on the page.
            self._bar.close()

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
        script = _Script(signature.parameters, wants_bar=bound.arguments.get("progress", True) is True)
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
            script.close()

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
        if key not in named:
            bound.arguments[key] = {name: _as_setting(setting) for name, setting in value.items()}
        elif key != "self":
            bound.arguments[key] = _checked_value(key, value, named[key])
    return bound


def _checked_value(key: str, value: Any, annotation: Any) -> Any:
    """Return an argument in Python's own types, or refuse it if it does not fit its annotation."""
    value = _python_scalar(value)
    if any(get_origin(member) is Sequence for member in get_args(annotation)) and _stands_for_list(value):
        value = list(value)
    # A number is converted where that loses nothing, as 0 to False or 3.0 to 3. Only True gives consent.
    converts = isinstance(value, numbers.Real) and not isinstance(value, bool) and key != "consent"
    try:
        (checked,) = _validator(annotation).validate_python([value], strict=not converts)
    except ValidationError:
        shown = " ".join(reprlib.repr(value).split())
        raise SwaraError(f"{key} is {shown}. It must be {in_series(_type_names(annotation))}.") from None
    return checked if converts else value


def _as_setting(value: Any) -> Any:
    """Return a value as settings are stored: a path as text, and a number as Python's own."""
    return os.fspath(value) if isinstance(value, PathLike) else _python_scalar(value)


def _python_scalar(value: Any) -> Any:
    """Return a scalar of numpy's or torch's as Python's own, and anything else as it is."""
    return value.item() if getattr(value, "shape", None) == () else value


def _stands_for_list(value: object) -> bool:
    """Return whether `value` is a generator, a set, a dict's keys or values, or an array or a column of names."""
    holds_names = getattr(getattr(value, "dtype", None), "kind", None) in ("O", "U")
    return holds_names or (isinstance(value, Iterator | Set | ValuesView) and not isinstance(value, Readable))


@functools.cache
def _validator(annotation: Any) -> TypeAdapter[Any]:
    """Return a validator of a list of such values, since pydantic takes no config for a bare dataclass."""
    return TypeAdapter(list[annotation], config=ConfigDict(arbitrary_types_allowed=True))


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
    is_pair = isinstance(given, tuple) and len(given) == 2
    is_samples = is_pair and hasattr(given[1], "__float__") and not isinstance(given[1], str)  # numpy's str has it too.
    return list(given) if isinstance(given, Sequence) and not isinstance(given, str) and not is_samples else [given]


def html_table(caption: str, rows: Iterable[Iterable[object]], headings: Iterable[str] = ()) -> str:
    """Return a table for a notebook, with all of its text escaped."""
    lines = ["".join(f"<th>{escape(heading)}</th>" for heading in headings)]
    lines += ["".join(f'<td style="text-align:left">{escape(str(cell))}</td>' for cell in row) for row in rows]
    return f"<p>{escape(caption)}</p><table>{''.join(f'<tr>{line}</tr>' for line in lines if line)}</table>"
