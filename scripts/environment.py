"""Makes .venv, and fills it from the lock with the torch build that suits this computer."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
LOCK = ROOT / "requirements.lock"

_OTHER_MODELS = ("requirements-pocket.txt", "requirements-omnivoice.txt", "requirements-peers.txt")
_APART = "tests/requirements-apart.txt"
# What each group adds to requirements.txt. Only the judges need a C compiler.
GROUPS = {
    "run": (),
    "test": ("requirements-dev.txt", "requirements-korean.txt"),
    "all": ("requirements-dev.txt", "requirements-korean.txt", "requirements-judges.txt", *_OTHER_MODELS),
}
_PACKAGES = ("engine", "studio", "swara")
_OLDEST_FOR_CUDA_13 = 7.5  # Compute capability.
_TORCH = ("torch", "torchaudio")
# The lock has these for PyPI's torch. Another build of torch names others, or none.
_GPU_LIBRARY = re.compile(r"(nvidia-|cuda-|triton==)")


class SetupError(Exception):
    """The message says what failed, and what to do."""


def venv_python() -> str:
    return str(VENV / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python"))


def install(group: str) -> None:
    """Install a group of packages, unless it was installed from these very files."""
    stamp = VENV / f"installed-{group}"
    wanted = _fingerprint(group)
    if Path(venv_python()).exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    create_venv()
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder) / "pins.txt"
        pins.write_text("\n".join(line for line in _locked() if not _GPU_LIBRARY.match(line)))
        # Once torch is there, no later step chooses a build, so every task has the same one.
        if not _has_locked_torch():
            _install_torch(pins)
        files = [f"--requirements={name}" for name in GROUPS[group]]
        if not _uv_install(pins, ["--editable", ".", *files]):
            advice = " The judges need a C compiler." if group == "all" else ""
            raise SetupError(f"The packages could not be installed, for the reason above.{advice}")
        apart = ["--no-deps", f"--target={VENV / 'apart'}", f"--requirements={_APART}"]
        if group == "all" and not _uv_install(pins, apart):
            raise SetupError(f"The packages of {_APART} could not be installed, for the reason above.")
    _run([venv_python(), "-m", "compileall", "-q", *_PACKAGES])  # uv leaves an editable project uncompiled.
    stamp.write_text(wanted)


def _fingerprint(group: str) -> str:
    files = [LOCK.name, "pyproject.toml", "requirements.txt", *GROUPS[group]]
    files += [_APART] if group == "all" else []
    contents = [(ROOT / name).read_bytes() for name in files]
    return hashlib.sha256(b"".join([os.fsencode(ROOT), *contents])).hexdigest()


def _locked() -> list[str]:
    return LOCK.read_text(encoding="utf-8").splitlines()


def _locked_version(name: str) -> str:
    (line,) = (line for line in _locked() if line.startswith(f"{name}=="))
    return line.split()[0].partition("==")[2]


def create_venv() -> None:
    """Make .venv if it has no Python, and put the locked uv in it."""
    if not Path(venv_python()).exists() and not _run([sys.executable, "-m", "venv", "--clear", str(VENV)]):
        shutil.rmtree(VENV, ignore_errors=True)
        raise SetupError(f"Python could not make {VENV}. On Debian or Ubuntu, install python3-venv.")
    if not _run([venv_python(), "-m", "pip", "install", "--quiet", f"uv=={_locked_version('uv')}"]):
        raise SetupError(f"pip could not install uv. Check the connection, or delete {VENV} and try again.")


def _has_locked_torch() -> bool:
    script = "import sys, importlib.metadata as m; print(*(m.version(x).partition('+')[0] for x in sys.argv[1:]))"
    found = subprocess.run([venv_python(), "-c", script, *_TORCH], capture_output=True, text=True)
    return found.stdout.split() == [_locked_version(name) for name in _TORCH]


def _install_torch(pins: Path) -> None:
    """Install the build that suits the GPU and its driver from PyTorch's index, or else the one that PyPI has."""
    backend = os.environ.get("UV_TORCH_BACKEND") or _torch_backend()
    if _uv_install(pins, ["--torch-backend", backend, *_TORCH]):
        return
    print(
        "torch could not be had from PyTorch's own index, so it comes from PyPI. That build has 4 GB of CUDA libraries "
        "on Linux, and none on Windows. To try again later, delete .venv.",
        file=sys.stderr,
        flush=True,
    )
    if not _uv_install(LOCK, _TORCH):
        raise SetupError("torch could not be installed, for the reason above.")


def _torch_backend() -> str:
    """Return the build of torch for uv to take.

    Left to itself, it takes XPU for any Intel graphics, which Swara never uses, and it ignores a card's capability.
    """
    if shutil.which("nvidia-smi"):
        query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
        capabilities = re.findall(r"(?m)^\d+\.\d+$", subprocess.run(query, capture_output=True, text=True).stdout)
        if capabilities:
            return "cu126" if max(map(float, capabilities)) < _OLDEST_FOR_CUDA_13 else "auto"
    has_driver = any(Path(path).exists() for path in ("/sys/module/nvidia/version", "/proc/driver/nvidia/version"))
    return "auto" if has_driver or shutil.which("rocm_agent_enumerator") else "cpu"


def _uv_install(pins: Path, arguments: Sequence[str]) -> bool:
    # uv splits the value of these two flags at spaces, and a URI has none.
    constraints = ["--constraints", pins.as_uri(), "--build-constraints", pins.as_uri()]
    return _run([venv_python(), "-m", "uv", "pip", "install", "--python", venv_python(), *constraints, *arguments])


def _run(command: Sequence[str]) -> bool:
    environment = {name: value for name, value in os.environ.items() if name != "UV_TORCH_BACKEND"}
    environment.setdefault("UV_COMPILE_BYTECODE", "1")  # Or the first start would spend its time on that.
    return subprocess.run(command, cwd=ROOT, env=environment).returncode == 0
