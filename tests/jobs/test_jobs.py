import re
import subprocess
import sys

import pytest

from engine.audio.io.decode import decode
from engine.corpus.dataset import load_dataset, register
from engine.corpus.queries import kept_clips
from engine.errors import SwaraError
from engine.jobs import worker
from engine.jobs.dataset_jobs import job_of, start
from engine.jobs.scheduling import wait_in_queue
from engine.jobs.state import Job, JobState
from engine.jobs.worker import launch, resume
from engine.runtime.progress import ignore_progress


def test_a_job_outlives_its_starter_owns_up_to_a_kill_and_resumes(workspace, rows, write_wav, wait_for, worker_of):
    recording = write_wav(decode(rows("long")[2]["path"]).samples[: 24_000 * 20])
    script = (
        "import sys; from engine.corpus.dataset import register; from engine.jobs.dataset_jobs import start;"
        "start(register('talk'), 'slice', recordings=[sys.argv[1]], language='en', model='tiny')"
    )
    subprocess.run([sys.executable, "-c", script, recording], check=True)
    dataset = load_dataset("talk")
    job = job_of(dataset)
    with pytest.raises(SwaraError, match="still going on"):
        start(dataset, "check")
    wait_for(job, lambda _: (dataset.own_files / "metadata.csv").exists())
    worker_of(job).kill()
    assert "killed" in wait_for(job, lambda state: state.status == "failed").message

    resume(job)
    wait_for(job, lambda state: state.status == "finished")
    assert [clip["audio_file"] for clip in kept_clips(dataset)] == sorted(
        f"wavs/{path.name}" for path in dataset.own_files.glob("wavs/*.wav")
    )
    assert sum(clip["duration_s"] for clip in kept_clips(dataset)) > 16


def test_a_job_waits_its_turn_can_be_stopped_and_fails_with_the_cause(workspace, tmp_path, wait_for):
    dataset = register("gone", str(tmp_path / "gone"))
    job = job_of(dataset)
    with wait_in_queue("cpu", ignore_progress):
        launch(job, "check", {"name": dataset.name}, queue="cpu")
        assert wait_for(job, lambda state: "Waiting for 1 other job" in state.message).status == "queued"
        job.stop()
        wait_for(job, lambda state: state.status == "stopped")
        resume(job)
        wait_for(job, lambda state: "Waiting" in state.message)
    assert "is not there" in wait_for(job, lambda state: state.status == "failed").message


def test_a_worker_appends_to_its_log_even_if_the_handle_that_it_inherits_does_not(workspace, tmp_path):
    """That is what a child gets on Windows."""
    job = Job(tmp_path / "job")
    job.store(JobState("check", queue="cpu"))
    job.stop_file.touch()
    with wait_in_queue("cpu", ignore_progress), job.log.open("wb") as inherited:
        job.log.write_text("A line that the run wrote itself.\n")
        subprocess.run([sys.executable, "-m", "engine.jobs.worker", job.folder], stdout=inherited, check=True)
    assert job.log.read_text().startswith("A line that the run wrote itself.\nstopped: ")


def test_a_worker_on_windows_gets_no_console_window(tmp_path, monkeypatch):
    flags = {"DETACHED_PROCESS": 0x8, "CREATE_NEW_PROCESS_GROUP": 0x200, "CREATE_NO_WINDOW": 0x8000000}
    for name, value in flags.items():
        monkeypatch.setattr(subprocess, name, value, raising=False)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **options: options)
    assert worker._spawn(Job(tmp_path))["creationflags"] == 0x8000200


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        ('{"format_version": 1, "kind"', "it is not valid JSON"),
        ('{"format_version": 1, "kind": "check", "status": "paused"}', "status is 'paused'"),
    ],
)
def test_a_damaged_state_is_named_with_its_cause_and_the_remedy(tmp_path, stored, cause):
    (tmp_path / "state.json").write_text(stored)
    state = Job(tmp_path).state()
    assert state.status == "failed" and re.search(rf"state\.json is damaged: {cause}.*started again", state.message)


def test_an_installed_engines_worker_finds_the_standard_library_first(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    root = worker.worker_environment()["PYTHONPATH"]
    monkeypatch.setattr("site.getsitepackages", lambda: [root])
    assert "PYTHONPATH" not in worker.worker_environment()
