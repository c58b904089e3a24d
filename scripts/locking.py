"""Writes the lock, and checks that it has a wheel of everything for each supported Python and platform."""

import itertools
import os
import subprocess

from engine.runtime.platforms import NEWEST_PYTHON, OLDEST_MACOS, OLDEST_PYTHON
from scripts.environment import GROUPS, LOCK, ROOT, SetupError, venv_python

_HEADER = "# The version of every package that `make` installs. `make lock` writes it.\n"
_PLATFORMS = ("x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "x86_64-pc-windows-msvc", "aarch64-apple-darwin")
_PYTHONS = [f"3.{minor}" for minor in range(OLDEST_PYTHON[1], NEWEST_PYTHON[1] + 1)]
_PURE_SOURCE = "kiwipiepy-model"  # It has no wheel, and no code to compile.


def write_lock(flags: list[str]) -> None:
    """Keep the locked versions where they still serve. `--upgrade` among the flags takes the newest."""
    files = ["requirements.txt", *GROUPS["all"]]
    _compile([*files, "--universal", "--python-version", _PYTHONS[0], "--output-file", LOCK.name, *flags])
    LOCK.write_text(_HEADER + LOCK.read_text(encoding="utf-8"), encoding="utf-8", newline="\n")
    for python, platform in itertools.product(_PYTHONS, _PLATFORMS):
        print(f"Checking Python {python} on {platform}", flush=True)
        target = ["--python-version", python, "--python-platform", platform]
        wheels = ["--only-binary", ":all:", "--no-binary", _PURE_SOURCE]
        _compile(["requirements.txt", *GROUPS["test"], "--constraints", LOCK.name, *target, *wheels])


def _compile(arguments: list[str]) -> None:
    command = [venv_python(), "-m", "uv", "pip", "compile", "--no-header", "--no-annotate", *arguments]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": f"{OLDEST_MACOS}.0"}
    environment["UV_PYTHON_DOWNLOADS"] = "never"
    environment.pop("UV_TORCH_BACKEND", None)
    if subprocess.run(command, cwd=ROOT, env=environment, stdout=subprocess.DEVNULL).returncode:
        raise SetupError("The requirements cannot be met, for the reason above.")
