"""A cache of packed weights. An entry lasts for as long as its weights live and stay the same."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from engine.kernel.building import find_kernel

Form = TypeVar("Form")

_forms = WeakIdKeyDictionary()


def prepared(weight: Tensor, prepare: Callable[[Tensor], Form], keep: bool = True) -> Form:
    """Return `prepare(weight)`. Unless it is kept, it is worked out again next time."""
    state, form = _forms.get(weight, {}).get(_key(weight, prepare), (None, None))
    if state != _state(weight):
        with torch.inference_mode(False):  # Training may use the form later.
            form = prepare(weight.detach())
        if keep:
            remember(weight, prepare, form)
    return form


def remember(weight: Tensor, prepare: Callable[[Tensor], Form], form: Form) -> None:
    """Take `form` for `prepare(weight)` from now on."""
    _forms.setdefault(weight, {})[_key(weight, prepare)] = _state(weight), form


def _key(weight: Tensor, prepare: object) -> object:
    return prepare, find_kernel().instructions if weight.is_cpu else None


def _state(weight: Tensor) -> object:
    return weight.data_ptr(), None if weight.is_inference() else weight._version
