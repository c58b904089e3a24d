"""What the checks of every kind of thing share."""

import functools
from collections.abc import Callable, Iterable
from pathlib import Path

from engine.errors import SwaraError, file_error
from engine.storage.wholeness import is_whole

_MAX_REMEMBERED = 1024


def problem_of(check: Callable[[], object]) -> str | None:
    """Run a check, and return its complaint if it has one."""
    try:
        check()
    except SwaraError as error:
        return str(error)
    except OSError as error:
        return str(file_error(error))
    return None


def name_problems(noun: str, problems: Iterable[tuple[str, str | None]]) -> list[str]:
    """Return a sentence for each name that comes with a problem."""
    return [f"The {noun} {name}: {problem}" for name, problem in problems if problem]


def check_whole(paths: Iterable[Path], remedy: str) -> None:
    for path in paths:
        if not is_whole(path) and path.exists():  # A running job may have just deleted it.
            raise SwaraError(f"{path} is damaged. {remedy}")


def check_once(check: Callable[[Path], None], path: Path) -> None:
    """Run a check that reads all of a file, unless it has passed on the file as it is now."""
    status = path.stat()
    _passed(check, path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=_MAX_REMEMBERED)
def _passed(check: Callable[[Path], None], path: Path, size: int, modified_ns: int) -> None:
    check(path)
