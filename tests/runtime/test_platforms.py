import platform
import sys
import sysconfig
import tomllib
from pathlib import Path

import pytest

from engine.runtime import platforms

ROOT = Path(__file__).parents[2]


@pytest.fixture
def verdict(monkeypatch):
    def pretend(python=(3, 12), system="Linux", build="linux-x86_64", libc=("glibc", "2.36"), macos="15.1"):
        with monkeypatch.context() as patch:
            patch.setattr(sys, "version_info", python)
            patch.setattr(platform, "system", lambda: system)
            patch.setattr(platform, "machine", lambda: build)
            patch.setattr(platform, "libc_ver", lambda: libc)
            patch.setattr(platform, "mac_ver", lambda: (macos, (), ""))
            patch.setattr(sysconfig, "get_platform", lambda: build)
            return platforms.why_unsupported()

    return pretend


@pytest.mark.parametrize(
    "computer",
    [
        {"python": (3, 11)},
        {"python": (3, 14), "build": "linux-aarch64"},
        {"system": "Windows", "build": "win-amd64"},
        {"system": "Darwin", "build": "arm64", "macos": "14.0"},
    ],
)
def test_these_are_supported(verdict, computer):
    assert verdict(**computer) is None


@pytest.mark.parametrize(
    ("computer", "ending"),
    [
        ({"python": (3, 10)}, "this is Python 3.10."),
        ({"python": (3, 15)}, "this is Python 3.15."),
        ({"system": "Darwin", "build": "x86_64"}, "macos-x86_64."),
        ({"system": "Darwin", "build": "arm64", "macos": "13.6"}, "macOS 13.6."),
        ({"system": "Windows", "build": "win-arm64"}, "win-arm64."),
        ({"libc": ("", "")}, "without glibc."),
        ({"libc": ("glibc", "2.17")}, "glibc 2.17."),
    ],
)
def test_others_are_refused_in_one_sentence(verdict, computer, ending):
    sentence = verdict(**computer)
    assert sentence.endswith(ending) and ". " not in sentence


def test_pip_takes_the_same_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == f">=3.{platforms.OLDEST_PYTHON[1]},<3.{platforms.NEWEST_PYTHON[1] + 1}"
