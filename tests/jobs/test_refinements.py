import dataclasses

import pytest

from engine.errors import SwaraError
from engine.jobs import refinements
from engine.jobs.refinements import keep_refined, list_refinements
from engine.jobs.scheduling import wait_in_queue
from engine.jobs.state import Job, JobState
from engine.jobs.voice_jobs import start_refining
from engine.models.kokoro.styles import starting_voice
from engine.models.voice import fingerprint, write_voice
from engine.runtime.progress import ignore_progress
from engine.voices import library
from engine.voices.cloning import accent_of, with_accent


@pytest.fixture
def asha(workspace, cloned):
    library.save_voice(dataclasses.replace(cloned, name="Asha"))
    return library.load_voice("Asha")


@pytest.fixture
def other(asha):
    """Another voice of the same recording. The page's tests refine one in earnest."""
    return dataclasses.replace(asha, fitted=starting_voice("american-male").fitted)


@pytest.fixture
def offer(asha, other):
    key = refinements.new_refinement(asha)
    job = refinements.job_of(key)
    write_voice(other, job.folder / refinements.REFINED_VOICE)
    job.store(JobState("refine", {"key": key}, status="finished"))
    return key


def sound_of(name):
    return fingerprint(library.load_voice(name))


def test_an_offer_follows_a_new_name_and_accent_and_replaces_nothing_until_it_is_kept(asha, other, offer):
    library.rename_voice("Asha", "Meera")
    assert [(found.name, found.is_ready) for found in list_refinements()] == [("Meera", True)]
    assert sound_of("Meera") == fingerprint(asha)

    library.save_voice(dataclasses.replace(asha, name="A copy"))
    refinements.rename_voice("Meera", "Zoya")
    library.save_voice(with_accent(library.load_voice("Zoya"), "indian"), replace=True)
    assert keep_refined(offer) == "Zoya"
    assert accent_of(library.load_voice("Zoya")) == "indian"
    assert sound_of("Zoya") == fingerprint(with_accent(other, "indian")) and sound_of("A copy") == fingerprint(asha)
    assert list_refinements() == [] and not refinements.job_of(offer).folder.exists()
    with pytest.raises(SwaraError, match="no longer on offer"):
        keep_refined(offer)


def test_keeping_both_takes_a_name_that_is_free(asha, other, offer):
    library.save_voice(dataclasses.replace(asha, name="Asha refined"))
    assert keep_refined(offer, beside=True) == "Asha refined 2"
    assert (sound_of("Asha"), sound_of("Asha refined 2")) == (fingerprint(asha), fingerprint(other))


def test_an_offer_goes_with_a_voice_that_is_replaced(asha, offer):
    newcomer = dataclasses.replace(asha, fitted=starting_voice("british-female").fitted)
    library.save_voice(newcomer, replace=True)
    with pytest.raises(SwaraError, match="no longer on offer"):
        keep_refined(offer)
    assert sound_of("Asha") == fingerprint(newcomer) and not refinements.job_of(offer).folder.exists()


def test_a_damaged_voice_does_not_lose_its_offer(asha, offer, workspace):
    (workspace / "voices" / "Asha.safetensors").write_bytes(b"damaged")
    (found,) = list_refinements()
    assert (found.name, found.state.status) == ("Asha", "failed") and "damaged" in found.state.message
    library.save_voice(asha, replace=True)
    assert list_refinements()[0].is_ready


def test_a_second_voice_is_queued_and_deleting_a_voice_ends_its_worker(asha, wait_for):
    library.save_voice(dataclasses.replace(asha, name="Ravi"))
    with wait_in_queue("cpu", ignore_progress):
        first = refinements.job_of(start_refining("Asha"))
        wait_for(first, lambda state: "Waiting for 1 other" in state.message)
        second = refinements.job_of(start_refining("Ravi"))
        wait_for(second, lambda state: "Waiting for 2 other" in state.message)
        assert start_refining("asha") == first.folder.name
        refinements.delete_voice("Asha")
        assert [found.name for found in list_refinements()] == ["Ravi"]
        wait_for(second, lambda state: "Waiting for 1 other" in state.message)
        second.stop()
        wait_for(second, lambda state: state.status == "stopped")
    with first.worker_lock():
        pass
    assert len(list_refinements()) == 1 and not first.folder.exists()


@pytest.fixture
def first_release(asha, workspace):
    """A stopped job as the first release left it. tests/released resumes a real one."""
    job = Job(workspace / "refining")
    job.store(JobState("refine", {"name": "Asha"}, "cpu", status="stopped"))
    (job.folder / "runs").mkdir()
    (job.folder / "runs" / "steps").write_text("Two steps")
    return job


def assert_migrated(old):
    (found,) = list_refinements()
    assert (found.name, found.state.status, found.state.queue) == ("Asha", "stopped", "cpu")
    assert found.state.arguments == {"key": found.key} and not old.folder.exists()
    assert (found.job.folder / "runs" / "steps").read_text() == "Two steps"


@pytest.mark.parametrize("step", ["_write_owner", "Job.store", "rename"])
def test_a_job_of_the_first_release_is_moved_even_after_a_kill_at_any_step(first_release, step, monkeypatch):
    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"engine.jobs.refinements.{step}", kill)
        list_refinements()
    assert_migrated(first_release)


def test_it_is_not_moved_while_its_worker_lives_or_its_voice_is_damaged(first_release, asha, workspace):
    with first_release.worker_lock():
        assert list_refinements() == []
    (workspace / "voices" / "Asha.safetensors").write_bytes(b"damaged")
    assert list_refinements() == []
    library.save_voice(asha, replace=True)
    assert_migrated(first_release)


@pytest.mark.parametrize(("name", "status"), [("Asha", "finished"), ("Deleted", "stopped")])
def test_it_goes_if_it_has_saved_its_result_or_its_voice_is_gone(first_release, workspace, name, status):
    first_release.store(JobState("refine", {"name": name}, status=status))
    assert list_refinements() == [] and not list(workspace.rglob("steps"))


def test_it_is_named_if_its_state_is_damaged(first_release):
    first_release.state_file.write_text("{")
    (found,) = list_refinements()
    assert "state.json is damaged" in found.damage and not first_release.folder.exists()
