"""A user's work on a dataset is not undone."""

import shutil

from engine.corpus import edits
from engine.corpus.checks.faults import USABLE, raise_flags
from engine.corpus.dataset import list_datasets, register
from engine.corpus.importing.sources import open_dataset, refresh
from engine.corpus.metadata_file import write_metadata
from engine.corpus.queries import left_out, read_clip
from engine.corpus.readers.tables import Slice, add_to_journal
from engine.jobs import dataset_jobs
from engine.jobs.state import JobState


def test_edits_follow_a_folder_that_has_moved_and_not_a_stranger_with_its_names(dataset, corpus, tmp_path):
    edits.edit_clip(dataset, 1, "Mended words.", "someone")
    corpus.rename(tmp_path / "moved")
    stranger = shutil.copytree(tmp_path / "moved", tmp_path / "stranger")
    for path in stranger.glob("*.flac"):
        path.write_bytes(path.read_bytes()[::-1])
    assert read_clip(open_dataset(str(stranger)), 1)["text"] != "Mended words."
    assert read_clip(open_dataset(str(tmp_path / "moved")), 1)["text"] == "Mended words."
    assert list_datasets() == ["corpus", "stranger"]


def test_a_review_overrules_a_mismatch_until_it_is_undone(dataset):
    def is_usable():
        with dataset.index() as index:
            return index.execute(f"SELECT {USABLE} FROM clips WHERE id = 12").fetchone()[0]

    with dataset.index() as index:
        index.execute("UPDATE clips SET fit = 0.2 WHERE id = 12")
        raise_flags(index)
    clip = read_clip(dataset, 12)
    assert clip["language"] == "hi" and not is_usable()
    edits.edit_clip(dataset, 12, clip["text"], clip["speaker"])
    refresh(dataset)
    assert is_usable()
    edits.undo(dataset)
    assert not is_usable()


def test_checking_a_stopped_slicing_leaves_it_to_resume_and_says_that_clips_are_missing(workspace, clip, wait_for):
    dataset = register("talk")
    write_metadata(dataset.own_files / "metadata.csv", [["a.flac", clip["text"], "host", "en", ""]])
    shutil.copy(clip["path"], dataset.own_files / "a.flac")
    add_to_journal(dataset.own_files, Slice("a.flac", clip["text"], "host", "en", "0", "talk.mp3", 0, 65, False))
    job = dataset_jobs.job_of(dataset)
    job.store(JobState("slice", {"name": "talk", "recordings": ["talk.mp3"]}, status="stopped"))
    dataset_jobs.start(dataset, "check")
    state = wait_for(job, lambda state: not state.is_active)
    assert (state.kind, state.status, state.arguments["recordings"]) == ("slice", "stopped", ["talk.mp3"])
    ((source, _, reason),) = left_out(dataset)
    assert source == "talk.mp3" and "stopped at 1:05" in reason and read_clip(dataset, 1)["duration_s"]


def test_edits_follow_their_own_list_when_a_folder_with_two_has_moved(corpus, tmp_path, workspace):
    header, *rows = (corpus / "metadata.csv").read_text().splitlines(keepends=True)
    (corpus / "first.csv").write_text("".join([header, *rows[:3]]))
    (corpus / "second.csv").write_text("".join([header, *rows[3:5]]))
    edits.edit_clip(open_dataset(str(corpus / "first.csv")), 1, "Mended words.", "someone")
    moved = corpus.rename(tmp_path / "moved")
    for other in (moved / "second.csv", moved):
        assert open_dataset(str(other), measure=False).name != "corpus first"
    assert read_clip(open_dataset(str(moved / "first.csv")), 1)["text"] == "Mended words."
