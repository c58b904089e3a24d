import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import environment
from scripts.environment import GROUPS, LOCK, ROOT, SetupError


def read_requirements(path):
    lines = (line.partition("#")[0].strip() for line in path.read_text(encoding="utf-8").splitlines())
    return [Requirement(line) for line in lines if line]


def test_the_lock_pins_every_requirement_within_its_bounds_and_names_no_host():
    locked = read_requirements(LOCK)
    assert "://" not in LOCK.read_text(encoding="utf-8")
    for name in ("requirements.txt", *GROUPS["all"]):
        for wanted in read_requirements(ROOT / name):
            pins = [pin for pin in locked if pin.name == canonicalize_name(wanted.name)]
            assert pins, f"{wanted} is not locked. Run `make lock`."
            for pin in pins:
                assert str(pin.specifier).removeprefix("==") in wanted.specifier


@pytest.fixture
def setup(tmp_path, monkeypatch):
    """Records what uv is asked to install, and with which pins. An install fails if it has a word of `failing`."""
    state = SimpleNamespace(installs=[], failing=set(), has_torch=False)

    def run(command):
        if "venv" in command:
            Path(environment.venv_python()).parent.mkdir(parents=True)
            Path(environment.venv_python()).touch()
        if "--constraints" not in command:
            return True
        pins = Path(url2pathname(urlsplit(command[command.index("--constraints") + 1]).path)).read_text()
        asked = command[command.index("--build-constraints") + 2 :]
        state.installs.append((" ".join(asked), "nvidia-" in pins))
        assert "\ngradio==" in pins and "\ntorch==" in pins
        succeeds = not state.failing.intersection(asked)
        state.has_torch |= succeeds
        return succeeds

    monkeypatch.delenv("UV_TORCH_BACKEND", raising=False)
    monkeypatch.setattr(environment, "VENV", tmp_path / "my folder" / ".venv")
    monkeypatch.setattr(environment, "_run", run)
    monkeypatch.setattr(environment, "_torch_backend", lambda: "auto")
    monkeypatch.setattr(environment, "_has_locked_torch", lambda: state.has_torch)
    return state


def test_torch_is_chosen_once_and_the_tests_leave_it_alone(setup):
    for group in ("run", "run", "test", "run", "test"):
        environment.install(group)
    assert setup.installs == [
        ("--torch-backend auto torch torchaudio", False),
        ("--editable .", False),
        ("--editable . --requirements=requirements-dev.txt --requirements=requirements-korean.txt", False),
    ]


def test_without_pytorchs_index_it_goes_on_from_pypi_and_says_so(setup, monkeypatch, capsys):
    monkeypatch.setenv("UV_TORCH_BACKEND", "cu126")
    setup.failing = {"--torch-backend"}
    environment.install("run")
    assert setup.installs[:2] == [("--torch-backend cu126 torch torchaudio", False), ("torch torchaudio", True)]
    assert "comes from PyPI" in capsys.readouterr().err


def test_a_failed_install_or_a_new_lock_is_installed_again(setup, tmp_path, monkeypatch):
    for name in (LOCK.name, "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    monkeypatch.setattr(environment, "ROOT", tmp_path)
    setup.failing = {"--editable"}
    with pytest.raises(SetupError, match="could not be installed"):
        environment.install("run")
    setup.failing = set()
    environment.install("run")
    with (tmp_path / LOCK.name).open("a") as lock:
        lock.write("six==1.17.0\n")
    environment.install("run")
    assert [asked for asked, _ in setup.installs].count("--editable .") == 3


@pytest.mark.parametrize(("cards", "backend"), [(None, "cpu"), ("8.6\n", "auto"), ("7.0\n6.1\n", "cu126")])
def test_torch_is_for_the_cpu_unless_there_is_a_card_and_suits_an_old_one(monkeypatch, cards, backend):
    monkeypatch.setattr(shutil, "which", lambda name: cards and name == "nvidia-smi")
    monkeypatch.setattr(environment.Path, "exists", lambda _: False)
    monkeypatch.setattr(environment.subprocess, "run", lambda *_, **__: SimpleNamespace(stdout=cards))
    chosen = environment._torch_backend()
    monkeypatch.undo()
    assert chosen == backend
