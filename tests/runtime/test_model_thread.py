import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.runtime.model_thread import each_on_model_thread, on_model_thread


@pytest.mark.parametrize(("device", "is_shared"), [("mps", True), ("cpu", False)])
def test_an_apple_gpu_is_used_from_one_thread_which_sees_each_callers_context(monkeypatch, device, is_shared):
    monkeypatch.setenv("SWARA_DEVICE", device)
    caller = contextvars.ContextVar("caller")
    together = threading.Barrier(3)

    def steps():
        yield on_model_thread(threading.get_ident), caller.get()

    def call(number):
        caller.set(number)
        together.wait()
        return next(each_on_model_thread(steps()))

    with ThreadPoolExecutor(3) as pool:
        threads, callers = zip(*pool.map(call, range(3)), strict=True)
    assert callers == (0, 1, 2) and len(set(threads)) == (1 if is_shared else 3)
