"""The Pythons and computers that Swara supports: those for which all its libraries have wheels.

This file is read before anything is installed, and by Pythons too old for the rest.
"""

from __future__ import annotations

import platform
import sys
import sysconfig

OLDEST_PYTHON = (3, 11)
NEWEST_PYTHON = (3, 14)
OLDEST_MACOS = 14
OLDEST_GLIBC = (2, 28)
_MACHINES = ("linux-x86_64", "linux-aarch64", "win-amd64", "macos-arm64")


def why_unsupported() -> str | None:
    """Return one sentence on why Swara cannot run in this Python, or None if it can."""
    version = sys.version_info[:2]
    name = platform.python_implementation()
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        name = "free-threaded Python"
    if name != "CPython" or not OLDEST_PYTHON <= version <= NEWEST_PYTHON:
        wanted = f"{_dotted(OLDEST_PYTHON)} to {_dotted(NEWEST_PYTHON)}"
        return f"Swara needs Python {wanted}, and this is {name.replace('CPython', 'Python')} {_dotted(version)}."
    machine = _machine()
    if machine not in _MACHINES:
        return (
            f"Swara runs on Linux (x86-64 or ARM64, with glibc {_dotted(OLDEST_GLIBC)} or later), Windows (x86-64) "
            f"and macOS {OLDEST_MACOS} or later (Apple silicon), and this Python is for {machine}."
        )
    return None


def _machine() -> str:
    """Name what this Python was built for, and the system's version if that is too old."""
    system = platform.system()
    if system == "Darwin":
        release = platform.mac_ver()[0]
        if _numbers(release) < (OLDEST_MACOS,):
            return f"macOS {release}"
        return f"macos-{platform.machine()}"
    if system == "Linux":
        library, release = platform.libc_ver()
        if library != "glibc":
            return "Linux without glibc"
        if _numbers(release) < OLDEST_GLIBC:
            return f"Linux with glibc {release}"
    if sys.maxsize < 2**32:
        return f"32-bit {system}"
    return sysconfig.get_platform()


def _numbers(release: str) -> tuple[int, ...]:
    return tuple(int(part) for part in release.split(".") if part.isdecimal())


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
