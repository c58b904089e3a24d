import json
import sys

import psutil
import pytest
import safetensors.torch
import torch

from engine.checkpoints.checkpoint import MANIFEST, MODEL, TRAINING, Checkpoints, Manifest, read_checkpoint
from engine.errors import SwaraError


@pytest.fixture
def checkpoints(tmp_path):
    return Checkpoints(tmp_path / "checkpoints")


def save(checkpoints, step, val_loss=None, keep_last=3):
    manifest = Manifest("finetune", step, val_loss, {}, {})
    return checkpoints.save(manifest, {"w": torch.full((64,), step)}, {"m": torch.zeros(64)}, keep_last)


def steps(checkpoints):
    return [checkpoint.step for checkpoint in checkpoints.readable()]


def test_the_last_few_the_best_and_the_pinned_are_kept(checkpoints):
    save(checkpoints, 5, 0.9).pin()
    for step, val_loss in {6: 0.8, 7: 0.1, 8: 0.5, 9: None, 10: 0.4, 100: 0.3}.items():
        save(checkpoints, step, val_loss)
    assert (steps(checkpoints), checkpoints.best().step) == ([5, 7, 9, 10, 100], 7)


def test_a_full_disk_takes_older_checkpoints_but_not_the_best_the_pinned_or_the_newest(checkpoints, monkeypatch):
    save(checkpoints, 1, 0.9).pin()
    for step, val_loss in {2: 0.1, 3: 0.5, 4: 0.5, 5: 0.5}.items():
        save(checkpoints, step, val_loss)
    room = 5
    write = safetensors.torch.save_file

    def write_if_there_is_room(tensors, path):
        if len(checkpoints.folders()) >= room:
            raise OSError(28, "No space left on device")
        write(tensors, path)

    monkeypatch.setattr(safetensors.torch, "save_file", write_if_there_is_room)
    save(checkpoints, 6, 0.5)
    assert steps(checkpoints) == [1, 2, 5, 6]
    room = 0
    with pytest.raises(SwaraError, match="No space left"):
        save(checkpoints, 7, 0.5)
    assert sorted(path.name for path in checkpoints.folder.iterdir()) == ["step_1", "step_2", "step_6"]


@pytest.mark.parametrize("name", [MANIFEST, MODEL, TRAINING])
@pytest.mark.parametrize("damage", ["half", "bit", "gone"])
def test_a_damaged_checkpoint_is_set_aside_for_the_one_before(checkpoints, name, damage):
    save(checkpoints, 1)
    path = save(checkpoints, 2).folder / name
    said = []
    data = path.read_bytes()
    flipped = data.replace(b'"step": 2', b'"step": 3') if name == MANIFEST else data[:-1] + b"\x01"
    path.unlink()
    if damage != "gone":
        path.write_bytes(flipped if damage == "bit" else data[: len(data) // 2])
    assert checkpoints.newest_healthy(said.append).step == 1
    assert name in said[0] and (checkpoints.folder / "damaged_step_2").is_dir()


def test_a_newer_format_is_refused_and_left_where_it_is(checkpoints):
    folder = save(checkpoints, 1).folder
    (folder / MANIFEST).write_text(json.dumps({"format_version": 99}))
    for reading in (lambda: read_checkpoint(folder), lambda: checkpoints.newest_healthy(print)):
        with pytest.raises(SwaraError, match="format version 99"):
            reading()
    assert checkpoints.folders() == [folder]


@pytest.mark.skipif(sys.platform == "darwin", reason="psutil lists no mapped files there")
def test_loaded_tensors_do_not_keep_their_file_mapped(checkpoints):
    """Windows cannot delete a file that is mapped."""
    tensors = save(checkpoints, 1).tensors(MODEL)
    assert not [area for area in psutil.Process().memory_maps() if str(checkpoints.folder) in area.path]
    assert (tensors["w"] == 1).all()
