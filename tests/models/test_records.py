import numpy as np
import pytest

from engine.models.voice import BaseModel, Voice, write_voice

FITTED = {
    "pocket": {"a/cache": np.zeros((2, 1, 3, 1, 1), np.float32), "a/offset": np.array([3])},
    "omnivoice": {"codes": np.ones((8, 3), np.int64), "text": np.frombuffer(b"Hi", np.uint8), "rms": np.array(0.1)},
}
CHECK_VOICES = """
import pathlib, sys
from engine.models.registry import check_voice
assert "torch" not in sys.modules
from engine.models.voice import read_voice
sys.modules.update(pocket_tts=None, omnivoice=None)
for path in sys.argv[1:]:
    check_voice(read_voice(pathlib.Path(path)))
"""


@pytest.mark.slow
def test_the_records_need_no_torch_and_check_a_voice_without_its_models_package(python, tmp_path):
    for kind, fitted in FITTED.items():
        write_voice(Voice("a", BaseModel(kind, "a/b", "1", ""), fitted), tmp_path / kind)
    done = python("-c", CHECK_VOICES, *(tmp_path / kind for kind in FITTED))
    assert done.returncode == 0, done.stderr
