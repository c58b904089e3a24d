"""The shell lists, renames, deletes, restores and exports what the workspace holds."""

import dataclasses
import re
import time
import zipfile

import pytest

from engine.corpus.dataset import load_dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import kept_clips
from engine.evaluation.comparison import list_comparisons, load_comparison
from engine.evaluation.listening import votes_of
from engine.evaluation.systems import checkpoint_system
from engine.jobs import chapter_jobs
from engine.jobs.comparison_jobs import remove_comparison
from engine.jobs.state import JobState
from engine.jobs.training_jobs import job_of
from engine.models.voice import fingerprint, read_voice
from engine.training.runs.folder import load_run
from engine.voices import library
from tests.full_workspace import EDITED, NAMES

COMMANDS = {"voice": "voices", "chapter": "chapters", "dataset": "dataset", "run": "runs"}


def names(command, kind):
    return {item["name"] for item in command(COMMANDS[kind], "list") if item.get("origin", "saved") == "saved"}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.mark.parametrize("kind", COMMANDS)
def test_what_is_deleted_comes_back_whole_within_a_week_and_then_goes(full, command, kind, monkeypatch):
    kept, name = NAMES[kind]
    before = contents(full / f"{kind}s")
    command(COMMANDS[kind], "delete", name)
    assert names(command, kind) == {kept}
    assert [(item["name"], item["kind"]) for item in command("bin", "list")] == [(name, kind)]
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 6.9 * 86_400)
    assert command("bin", "restore", name) == {"name": name, "kind": kind}
    assert contents(full / f"{kind}s") == before

    command(COMMANDS[kind], "delete", name)
    monkeypatch.setattr(time, "time", lambda: now + 7.1 * 86_400)
    assert "has no thing called" in command("bin", "restore", name)
    assert contents(full / "bin") == {}


def test_a_comparison_comes_back_with_its_votes_and_its_audio(full, command):
    for number in (1, 2):
        remove_comparison(number)
    assert list_comparisons() == [] and not list(full.glob("comparisons/cells/*"))
    command("bin", "restore", "First")
    ((title, number),) = list_comparisons()
    comparison = load_comparison(number)
    assert (title, len(votes_of(comparison))) == ("First", 40) and all(cell.exists() for cell in comparison.cells())
    assert command("bin", "empty") == {"num_deleted": 1} and command("bin", "list") == []


def test_a_name_that_was_taken_meanwhile_is_not_replaced(full, command):
    command("chapters", "delete", "Dawn")
    (full / "chapters" / "Dusk").rename(full / "chapters" / "Dawn")
    assert command("bin", "restore", "dawn")["name"] == "Dawn 2"
    assert chapter_jobs.job_of("Dawn 2").state().arguments["name"] == "Dawn 2"
    assert "already a run called" in command("runs", "rename", "ft1", "FT2")
    assert "already a dataset called" in command("dataset", "rename", "docs", "tales")
    assert "cannot be a run name" in command("runs", "rename", "ft1", "../out")


def test_a_replaced_voice_is_in_the_bin(full, command, cloned):
    before = fingerprint(library.load_voice("Binu"))
    library.save_voice(dataclasses.replace(cloned, name="binu"), replace=True)
    assert fingerprint(library.load_voice("Binu")) == fingerprint(cloned)
    assert fingerprint(library.load_voice(command("bin", "restore", "Binu")["name"])) == before


def test_deleting_says_what_depends_on_it(full, command):
    assert "The runs ft1 and ft2 depend on it" in command("dataset", "delete", "docs")["warnings"][0]
    assert command("dataset", "delete", "tales")["warnings"] == []
    assert "onyx" in command("voices", "delete", "Binu")["warnings"][0]


def test_a_run_goes_on_after_it_and_its_dataset_are_renamed(full, command):
    system = checkpoint_system(load_run("ft1").checkpoints.best())
    command("runs", "delete", "ft2")
    command("dataset", "rename", "docs", "My data")
    command("runs", "rename", "ft1", "Tuned")
    assert (names(command, "dataset"), names(command, "run")) == ({"My data", "tales"}, {"Tuned"})
    assert system.checkpoint().folder.parents[1].name == "Tuned"
    assert job_of(load_run("Tuned")).state().arguments == {"name": "Tuned"}
    assert command("train", "--run", "Tuned", "--max_steps", 3)["step"] == 3


def test_a_running_run_and_its_dataset_are_not_renamed(full, command):
    job = job_of(load_run("ft1"))
    job.store(JobState("train", status="running"))
    with job.worker_lock():
        for arguments in (
            ("runs", "rename", "ft1", "x"),
            ("runs", "delete", "ft1"),
            ("dataset", "rename", "docs", "x"),
        ):
            assert re.search("ft1(, which)? is still running", command(*arguments))


def test_a_voice_is_renamed_exported_and_imported_and_keeps_its_aliases(full, command, tmp_path):
    command("voices", "alias", "asha", "Alloy", "onyx")
    command("voices", "rename", "Asha", "आशा")
    aliases = {item["name"]: item["aliases"] for item in command("voices", "list") if item["aliases"]}
    assert aliases == {"आशा": ["alloy", "onyx"]}
    assert read_voice(tmp_path / command("voices", "export", "आशा", "--out", tmp_path)["path"]).reference is None
    path = tmp_path / "mine.safetensors"
    command("voices", "export", "आशा", "--out", path, "--with-reference")
    assert command("voices", "import", path) == {"name": "आशा 2"}
    assert library.load_voice("आशा 2").reference.transcript
    assert "already a voice called 'Binu'" in command("voices", "import", path, "--name", "Binu")
    assert "holds your saved voices" in command("voices", "export", "आशा", "--out", full / "voices")


@pytest.mark.parametrize("out", ["copy", "copy.zip"])
def test_a_dataset_is_exported_with_its_audio_and_its_edits(full, command, tmp_path, out):
    def clips_of(dataset):
        return [(clip["text"], clip["speaker"], clip["audio_hash"]) for clip in kept_clips(dataset)]

    assert command("dataset", "export", "docs", "--out", tmp_path / out)["num_clips"] == 8
    assert zipfile.is_zipfile(tmp_path / out) == out.endswith(".zip")
    exported = clips_of(open_dataset(str(tmp_path / out)))
    assert exported == clips_of(load_dataset("docs")) and exported[0][0] == EDITED
    assert "is there already" in command("dataset", "export", "docs", "--out", tmp_path)


def test_a_run_writes_events_that_tensorboard_reads(full):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = load_run("ft1")
    events = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    for name in ("loss", "val_loss"):
        stored = {record["step"]: record[name] for record in run.metrics.read() if name in record}
        assert {event.step: event.value for event in events.Scalars(name)} == pytest.approx(stored) and stored
