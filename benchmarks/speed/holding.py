"""Holds a process to AVX2 on a processor that has more, so that it works like most laptops."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

HOLDS = ("everything", "kernel", "nothing")


def _cpu_info(field: str) -> str:
    if sys.platform != "linux":
        return ""
    found = re.search(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def describe_processor() -> str:
    name = _cpu_info("model name") or platform.processor() or platform.machine()
    return f"{name} (family {_cpu_info('cpu family') or 'unknown'})"


def held_environment(hold: str, folder: Path) -> tuple[dict[str, str], str]:
    """Return the environment of a process that is held as asked, or as far as it can be, and say how it is held."""
    environment = dict(os.environ)
    if hold == "nothing" or not {"avx512f", "avx_vnni"} & set(_cpu_info("flags").split()):
        return environment, "with all its instructions"
    environment["SWARA_KERNEL"] = "avx2"
    if hold == "everything" and shutil.which("cc"):
        library = folder / "hide_avx512.so"
        source = Path(__file__).with_name("hide_avx512.c")
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        hidden = environment | {"LD_PRELOAD": str(library)}
        if subprocess.run(["true"], env=hidden).returncode == 0:
            return hidden, "with Swara and onnxruntime both held to AVX2"
    return environment, "with only Swara's kernel held to AVX2"
