import sys

import pytest

PROGRAM = """
import atexit, sys, threading, time
from engine.runtime.startup import run_and_exit

class Loud:
    def __del__(self):
        print("freed")

def command():
    global kept
    kept = Loud()
    atexit.register(print, "handler")
    threading.Thread(target=lambda: (time.sleep(0.2), print("thread"))).start()
    return {status}

run_and_exit(command)
"""


@pytest.mark.parametrize("status", ["3", "sys.exit(3)"])
def test_a_command_ends_after_its_threads_and_handlers_and_frees_nothing(python, status):
    done = python("-c", PROGRAM.format(status=status), PYTHONUNBUFFERED="")
    assert done.returncode == 3
    assert done.stdout.split() == ["thread", "handler"]


def test_a_command_that_raises_ends_as_python_would_have_it(python):
    done = python("-c", PROGRAM.format(status="1 / 0"))
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr
    assert done.stdout.split() == ["thread", "handler", "freed"]


def test_tritons_private_bindings_are_where_the_exit_handler_looks_for_them():
    pytest.importorskip("triton", reason="only the CUDA builds of torch bring triton")
    from triton._C.libtriton import ir

    assert sys.modules["triton._C.libtriton.ir"] is ir
    assert type(ir.builder).__module__.startswith(("nanobind", "pybind11"))


def test_onnxruntime_keeps_no_telemetry(python, tmp_path):
    program = """
import os
for name in ("ORT_DISABLE_TELEMETRY", "CI", "GITHUB_ACTIONS"):  # Each of them turns it off.
    os.environ.pop(name, None)
import numpy
from engine.audio.analysis.pitch import track_pitch
print(len(track_pitch(numpy.ones(2400, "float32"), 240).hz))
"""
    done = python("-c", program, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path))
    assert done.stdout.split() == ["11"]
    assert list(tmp_path.rglob("*onnxruntime*")) == []
