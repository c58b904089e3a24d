from dataclasses import dataclass

import numpy as np
import pytest

from engine.errors import SwaraError
from engine.runtime.settings import check_values, setting


@dataclass(frozen=True)
class Options:
    seed: int = setting(0, "a seed", high=2**32 - 1)
    shift: float = setting(0.0, "semitones", low=-12, high=12)
    loud: bool = setting(False, "a switch")
    name: str = setting("", "any text")
    mode: str = setting("auto", "one of two", choices=("auto", "off"))


@pytest.mark.parametrize("number", [3, 3.0, np.int64(3), np.uint8(3), np.float32(3)])
def test_any_kind_of_number_takes_the_declared_type(number):
    checked = check_values(Options, {"seed": number, "shift": number}, "The test")
    assert repr(checked) == "{'seed': 3, 'shift': 3.0}"


def test_the_limits_are_allowed():
    values = {"seed": 2**32 - 1, "shift": -12.0, "loud": True, "name": "caf\udce9", "mode": "off"}
    assert check_values(Options, values, "The test") == values


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sead": 1}, "The test has the unknown key 'sead'. Did you mean 'seed'?"),
        ({"x": 1}, "The test has the unknown key 'x'. The keys are: seed, shift, loud, name, mode."),
        ({"seed": True}, "seed is True. It must be a whole number."),
        ({"seed": "3"}, "seed is '3'. It must be a whole number."),
        ({"seed": 1.5}, "seed is 1.5. It must be a whole number."),
        ({"seed": np.int64(-1)}, "seed is -1. It must be from 0 to 4,294,967,295."),
        ({"shift": -12.5}, "shift is -12.5. It must be from -12 to 12."),
        ({"shift": float("nan")}, "shift is nan. It must be a number."),
        ({"shift": None}, "shift is None. It must be a number."),
        ({"loud": 1}, "loud is 1. It must be true or false."),
        ({"name": 1}, "name is 1. It must be text."),
        ({"mode": "on"}, "mode is 'on'. It must be one of: auto, off."),
    ],
)
def test_a_refusal_names_the_setting_and_what_it_may_be(values, message):
    with pytest.raises(SwaraError) as refusal:
        check_values(Options, values, "The test")
    assert str(refusal.value) == message
