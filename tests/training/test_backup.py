import functools
import json

import pytest
import torch

from engine.checkpoints.backup import Backup
from engine.checkpoints.checkpoint import TRAINING
from engine.errors import SwaraError
from engine.jobs.training_jobs import job_of, summarise

BACKED_UP = {"push_to_hub": True, "hf_repo": "owner/runs"}


@pytest.fixture
def train(train):
    return functools.partial(train, preset="flow-debug")


@pytest.mark.slow
def test_a_new_machine_goes_on_from_a_backup_made_through_a_500_and_a_dropped_connection(
    train, hub, stop_after, tmp_path, monkeypatch
):
    whole = train("whole", max_steps=4).checkpoints.readable()[-1].tensors(TRAINING)
    hub.faults["commit"] = [500, "drop"]

    first = train(samples=True, progress=stop_after(1), max_steps=4, **BACKED_UP)
    assert summarise(first).state.status == "stopped" and hub.faults["commit"] == []
    assert hub.private and hub.tokens == {f"Bearer {hub.token}"}
    assert any(name.endswith("samples/step_2/alignment.png") for name in hub.files)
    assert list(first.folder.glob("reference*")) and not any("reference" in name for name in hub.files)

    monkeypatch.setenv("SWARA_HOME", str(tmp_path / "new machine"))
    hub.faults["resolve"] = [500, "drop"]
    second = train(max_steps=4, **BACKED_UP)
    assert (
        all(part in second.log_tail() for part in ("Step 1: loss", "Fetching step 2")) and hub.faults["resolve"] == []
    )
    assert [record["step"] for record in second.metrics.read() if "loss" in record] == [1, 2, 3, 4]
    ended = second.checkpoints.readable()[-1].tensors(TRAINING)
    assert all(torch.equal(ended[name], whole[name]) for name in whole)
    assert json.loads(hub.files[f"{second.name}/latest.json"])["steps"] == [2, 4]


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [({"faults": {"commit": [400] * 9}}, "answered 400"), ({"private": False}, "public")],
)
def test_a_backup_that_cannot_be_made_is_said_and_stops_nothing(train, hub, trouble, cause):
    vars(hub).update(trouble)
    run = train(max_steps=1, **BACKED_UP)
    state = job_of(run).state()
    assert state.status == "finished" and cause in state.message
    assert not hub.files
    assert not any(hub.token.encode() in path.read_bytes() for path in run.folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("refusal", [(401, "RepoNotFound", "Who?"), (401, None, "Who?"), (503, None, "Down")])
def test_a_run_does_not_start_from_nothing_while_the_hub_may_have_its_backup(train, hub, refusal, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.refusal = refusal
    summary = summarise(train(max_steps=1, **BACKED_UP))
    assert (summary.state.status, summary.step) == ("failed", 0) and "Cannot tell whether" in summary.state.message


def test_a_damaged_pointer_on_the_hub_is_named_and_nothing_is_restored(hub, tmp_path):
    hub.private = True  # The repository exists.
    hub.files["mine/latest.json"] = b'{"format_version": 1, "run_id": "a", "best": null}'
    with pytest.raises(SwaraError, match=r"mine/latest\.json in owner/runs is damaged: steps is missing"):
        Backup("owner/runs", tmp_path / "mine", print).restore()
