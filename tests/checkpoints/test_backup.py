"""The quota, pins and following, with checkpoints of a few bytes."""

import json

import pytest
import soundfile
import torch

import swara
from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import MODEL, TRAINING, Manifest
from engine.checkpoints.hub_copy import step_of
from engine.errors import SwaraError
from engine.training.config import load_preset
from engine.training.runs import following
from engine.training.runs.folder import name_run
from tests.hub_stand_in import hash_of

COPY = "मेरा run/abc/"


class Trainer:
    """Saves and backs up as the training loop does."""

    def __init__(self):
        self.run = name_run("मेरा run")
        self.run.store(load_preset("flow-debug").changed({"push_to_hub": True, "hf_repo": "owner/runs"}))
        self.backup = Backup("owner/runs", self.run.folder, self.run.log)

    def save(self, step, loss=1.0, wait=True):
        manifest = Manifest("flow", step, loss, {}, {"run_id": "abc"})
        saved = self.run.checkpoints.save(manifest, {"w": torch.tensor([step])}, {"m": torch.tensor([-step])}, 3)
        self.run.metrics.add({"step": step, "loss": loss})
        self.run.samples_of(step).mkdir(parents=True, exist_ok=True)
        soundfile.write(self.run.samples_of(step) / "en_ema.wav", [0.0] * step, 24_000)
        self.backup.request()
        assert not wait or self.backup.wait(60)
        return saved

    def finish(self):
        self.backup.finish("finished", "Done.")
        assert self.backup.wait(60)


@pytest.fixture
def trainer(hub, workspace):
    started = Trainer()
    started.backup.begin("abc")
    assert started.backup.wait(60)
    yield started
    if started.backup._state.status == "running":
        started.finish()


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("SWARA_HOME", str(tmp_path / "laptop"))


def steps_in(paths):
    return {step_of(path.removeprefix(COPY)) for path in paths if path.endswith(".safetensors")} - {None}


def test_fifty_saves_never_hold_over_four_checkpoints_besides_the_pinned(hub, trainer):
    theirs = {f"{COPY}checkpoints/step_1/notes.txt": b"mine", "other/abc/checkpoints/step_1/model.safetensors": b"x"}
    hub.files |= theirs
    hub.stored[hash_of(b"x")] = "other/abc/checkpoints/step_1/model.safetensors"
    held = []
    hub.on_commit = lambda: held.append(steps_in(hub.stored.values()) - {5, 20})
    for step in range(1, 51):
        saved = trainer.save(step, loss=abs(step - 30) + 1, wait=not 24 <= step <= 36)  # Some outrun the uploads.
        if step == 2:  # The Hub stores a user's copy of it only once.
            theirs["favourite.safetensors"] = hub.files["favourite.safetensors"] = (saved.folder / MODEL).read_bytes()
            hub.stored[hash_of(theirs["favourite.safetensors"])] = "favourite.safetensors"
        if step in (5, 20):
            swara.Run(trainer.run.name).pin(step)
    trainer.finish()
    assert trainer.backup.problem is None and max(map(len, held)) == 4
    assert steps_in(hub.stored.values()) == steps_in(hub.files) == {5, 20, 30, 49, 50}
    assert {name: hub.files.get(name) for name in theirs} == theirs
    assert sum(name.endswith(".wav") for name in hub.files) == 50
    assert "Step 50 is backed up" in hub.files[f"{COPY}log.txt"].decode()


def test_a_file_that_the_user_has_a_copy_of_is_not_deleted_for_good(hub, trainer):
    copy = hub.files["favourite.safetensors"] = (trainer.save(1, loss=9).folder / MODEL).read_bytes()
    for step in (2, 3, 4):
        trainer.save(step)
    assert steps_in(hub.files) == {2, 3, 4} and hub.files["favourite.safetensors"] == copy


@pytest.mark.parametrize("removed", ["step_3/", f"step_3/{TRAINING}", "step_1/"])
def test_a_checkpoint_that_was_removed_by_hand_does_not_stop_a_restore(hub, trainer, laptop, removed):
    for step in (1, 2, 3):
        trainer.save(step, loss=step)
    hub.files = {name: data for name, data in hub.files.items() if removed not in name}
    laptop()
    restored = Trainer().backup.restore()
    assert restored.tensors(TRAINING)["m"].tolist() == [-3 if removed == "step_1/" else -2]


def test_the_checkpoints_of_an_earlier_release_are_spared(hub, trainer):
    for step in (1, 2, 3):
        trainer.save(step)
    trainer.finish()
    hub.files["मेरा run/latest.json"] = json.dumps(
        {"format_version": 1, "run_id": "abc", "steps": [1, 2], "best": 2}
    ).encode()
    resumed = Trainer()
    resumed.backup.begin("abc")
    for step in (4, 5, 6):
        resumed.save(step)
    resumed.finish()
    assert steps_in(hub.files) == {1, 2, 4, 5, 6}


def test_a_followed_run_stays_fresh_fetches_weights_when_asked_and_pins_on_the_hub(hub, trainer, laptop, command):
    trainer.backup.report(0.1, "Step 1 of 10")
    trainer.save(1, loss=9)
    trainer.save(2, loss=8)
    laptop()
    pulled = command("runs", "pull", "मेरा run", "--hf_repo", "owner/runs")
    assert (pulled["status"], pulled["step"]) == ("running", 2) and "Step 1 of 10" in pulled["message"]
    assert [run.problem for run in swara.list_runs()] == [None]
    assert "another computer" in command("runs", "stop", "मेरा run")
    assert command("runs", "pin", "मेरा run", 1)["pinned"]
    swara.rename("run", "मेरा run", "Far")
    assert not list(name_run("Far").folder.rglob("*.safetensors"))

    for step in (3, 4, 5):
        trainer.save(step)
    trainer.finish()
    run = swara.Run("Far").wait(progress=False)
    assert [path.name for path in run.checkpoints] == ["step_1", "step_3", "step_4", "step_5"]
    assert run.status == "finished" and len(run.metrics) == 5 and name_run("Far").sampled_steps() == [1, 2, 3, 4, 5]
    command("runs", "pull", "Far", "--step", 1)
    assert [path.parts[-2:] for path in run.folder.rglob("*.safetensors")] == [("step_1", MODEL)]
    assert name_run("Far").checkpoint_at(4).tensors(MODEL)["w"].tolist() == [4]
    assert "It has: 1, 3, 4, 5" in command("runs", "pull", "Far", "--step", 2)
    assert not command("runs", "pin", "Far", 1, "--undo")["pinned"] and not any("pinned" in x for x in hub.files)


def test_a_pull_replaces_no_other_run_and_names_what_is_wrong(hub, trainer, laptop, command):
    trainer.save(1)
    laptop()
    assert "no backup of that name" in command("runs", "pull", "nothing", "--hf_repo", "owner/runs")
    assert "--hf_repo" in command("runs", "pull", "मेरा run") and not swara.list_runs()
    own = Trainer().run
    own.log("Mine")
    assert "is another one" in command("runs", "pull", "मेरा run", "--hf_repo", "owner/runs")
    assert "Mine" in own.log_tail() and not following.is_followed(own)


def test_a_silent_run_is_reported_and_the_computer_that_resumes_it_takes_the_backup(hub, trainer, laptop, monkeypatch):
    trainer.save(1)
    laptop()
    run = swara.pull_run("मेरा run", "owner/runs")
    monkeypatch.setattr(following, "_SILENT_S", 0)
    with pytest.raises(SwaraError, match="may have stopped"):
        run.wait()
    second = Trainer()
    second.backup.begin("abc")
    second.save(2)
    second.finish()
    trainer.save(7)
    assert "another computer" in trainer.backup.problem and steps_in(hub.files) == {1, 2}
