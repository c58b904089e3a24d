import os
import shutil

import pytest
import torch

from engine.hub.downloads import cache_root
from engine.models.kokoro.weights.loading import check_cached_weights, load_pretrained
from engine.storage.seals import is_sealed, seal


def zero(path, start, count):
    """Damage a file as a crash does, which leaves its time as it was."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(count))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.slow
def test_zeroes_in_the_cached_weights_are_found_and_converted_again(tmp_path, monkeypatch):
    sound = load_pretrained().network.state_dict()
    shutil.copytree(cache_root(), tmp_path / "cache")
    monkeypatch.setenv("SWARA_CACHE", str(tmp_path / "cache"))
    cached = [path.with_suffix("") for path in cache_root().glob("*.seal")]
    for path in cached:
        zero(path, 50_000_000, 60_000_000)
    loaded = load_pretrained().network.state_dict()
    assert all(torch.equal(loaded[name], value) for name, value in sound.items())
    (weights,) = [path for path in cached if path.suffix == ".safetensors" and is_sealed(path)]
    zero(weights, weights.stat().st_size // 2 + 5000, 100)
    assert weights.name in check_cached_weights() and not is_sealed(weights)


def test_a_sealed_file_is_read_whole_only_once_its_time_has_changed(tmp_path):
    path = tmp_path / "weights"
    path.write_bytes(b"w" * 10_000_000)
    seal(path)
    zero(path, 2000, 10)
    assert is_sealed(path)
    os.utime(path, (0, 0))
    assert not is_sealed(path)
