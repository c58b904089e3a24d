"""ZeroGPU, the hardware of a free account's Space. It lends a GPU only inside a decorated call, in a forked process.

The demo itself stays on the CPU, where Kokoro is quick and uses none of a visitor's quota. Only the rendering of flow
and F5 models goes to the GPU.
"""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from engine.errors import SwaraError
from engine.models import registry

if TYPE_CHECKING:
    from engine.models.controls import Controls
    from engine.models.protocol import Rendered, SpeechModel
    from engine.models.voice import Voice
    from engine.speech.synthesis import Take
    from engine.text.prepare import Chunk

_MAX_CALL_S = 30  # With the loading of the model, in a process that is new.
_CHUNKS_PER_CALL = 8


def is_zero_gpu() -> bool:
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")


def set_up() -> None:
    """Prepare for ZeroGPU, before torch is imported. A Space must have a decorated function by its launch."""
    os.environ["SWARA_DEVICE"] = "cpu"  # Here torch says that there is a GPU, and fails if it is used.
    _decorated_render()


def with_lent_gpu(take: "Take") -> "Take":
    """Return a take that renders on ZeroGPU, if this is such a Space and the take's model gains from a GPU."""
    record = registry.model_of(take.voice.base)
    if not is_zero_gpu() or not (record.needs_checkpoint or record.is_large):
        return take
    model: Any = _RenderedOnGpu(take.model)
    return dataclasses.replace(take, model=model)


class _RenderedOnGpu:
    batch_size = _CHUNKS_PER_CALL

    def __init__(self, model: "SpeechModel") -> None:
        self.base = model.base

    def render(self, chunks: Sequence["Chunk"], voice: "Voice", controls: "Controls") -> list["Rendered"]:
        rendered = _decorated_render()(list(chunks), voice, controls)
        if isinstance(rendered, str):
            raise SwaraError(rendered)
        return rendered


@functools.cache
def _decorated_render() -> Callable[..., "list[Rendered] | str"]:
    import spaces

    return spaces.GPU(duration=_MAX_CALL_S)(_render_in_worker)


def _render_in_worker(chunks: list["Chunk"], voice: "Voice", controls: "Controls") -> "list[Rendered] | str":
    """Render in the forked process. A refusal is returned, since ZeroGPU passes on no error's message."""
    if os.environ.pop("SWARA_DEVICE", None):  # The process is new, and has inherited models that are on the CPU.
        registry.forget_model()
        registry.free_large_model()
    try:
        return registry.load_model(voice.base).render(chunks, voice, controls)
    except SwaraError as error:
        return str(error)
