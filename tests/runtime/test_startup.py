import sys

import pytest

PROGRAM = """
import atexit, threading, time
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


def test_a_command_ends_after_its_threads_and_handlers_and_frees_nothing(python):
    done = python("-c", PROGRAM.format(status="3"), PYTHONUNBUFFERED="")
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
