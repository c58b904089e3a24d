import json
import shutil
import sqlite3

import pytest

from engine.cli.main import main
from engine.corpus import edits, queries
from engine.corpus.dataset import delete_dataset, list_datasets, load_dataset
from engine.corpus.exporting import export_metadata
from engine.corpus.importing.sources import open_dataset
from engine.corpus.loading.selection import select_clips
from engine.corpus.queries import Filter, kept_clips, read_clip, read_page
from engine.errors import SwaraError


def files_shown(dataset, **shown):
    return [clip["audio_file"] for clip in read_page(dataset, Filter(**shown)).clips]


def test_edits_hold_for_the_shell_and_the_trainer_and_leave_the_files_alone(dataset, corpus, capsys):
    before = {path.name: path.read_bytes() for path in corpus.iterdir()}
    edits.edit_clip(dataset, 1, "A zebra trail leads up the hill, past the farm and the well.", "मीरा")
    edits.set_excluded(dataset, 2, True)
    assert main(["dataset", "check", str(corpus / "metadata.csv"), "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["clips"][0]["text"], report["clips"][0]["speaker"]) == (
        "A zebra trail leads up the hill, past the farm and the well.",
        "मीरा",
    )
    assert [row["line"] for row in report["rejected"]] == [3] and len(report["clips"]) == 11
    assert select_clips(dataset).left_out == {"excluded": 1}
    assert {path.name: path.read_bytes() for path in corpus.iterdir()} == before
    assert list_datasets() == ["corpus"]


def test_an_edit_survives_its_row_going_and_coming_back(dataset, corpus):
    edits.edit_clip(dataset, 1, "A zebra.", "asha")
    (corpus / "00.flac").rename(corpus / "away")
    assert files_shown(open_dataset(str(corpus)), search="zebra") == []
    (corpus / "away").rename(corpus / "00.flac")
    assert files_shown(open_dataset(str(corpus)), search="zebra") == ["00.flac"]


def test_undo_takes_back_one_step_at_a_time_with_its_flags(dataset):
    original = read_clip(dataset, 1)["text"]
    edits.edit_clip(dataset, 1, "Far too short.", "asha")
    assert edits.set_excluded(dataset, Filter(search="ravi"), True) == 5
    assert "00.flac" in files_shown(dataset, view="speech_rate")
    assert "5 clips" in edits.undo(dataset)
    assert files_shown(dataset, view="excluded") == [] and read_clip(dataset, 1)["text"] == "Far too short."
    edits.undo(dataset)
    assert (read_clip(dataset, 1)["text"], read_clip(dataset, 1)["flags"]) == (original, 0)
    with pytest.raises(SwaraError, match="nothing to undo"):
        edits.undo(dataset)


def test_excluding_one_of_two_copies_frees_the_other(corpus, workspace):
    shutil.copy(corpus / "00.flac", corpus / "01.flac")
    dataset = open_dataset(str(corpus))
    edits.set_excluded(dataset, 1, True)
    assert files_shown(dataset, view="duplicate") == []
    edits.undo(dataset)
    assert files_shown(dataset, view="duplicate") == ["01.flac"]


@pytest.mark.parametrize(
    ("search", "found"),
    [("NARROW tra", ["00.flac"]), ("पानी", ["11.mp3"]), ("03.flac", ["03.flac"]), ("' OR 1=1 --", []), ('%"*', [])],
)
def test_a_search_is_words_and_never_a_query(dataset, search, found):
    assert files_shown(dataset, search=search) == found


@pytest.mark.parametrize("search", ["", "flac"])
def test_pages_cover_every_clip_once(dataset, monkeypatch, search):
    monkeypatch.setattr(queries, "PAGE_SIZE", 5)
    pages = [read_page(dataset, Filter(search=search), number) for number in (0, 1, 99)]
    assert sorted(clip["id"] for page in pages for clip in page.clips) == list(range(1, 12 if search else 13))


def test_the_export_is_a_dataset_with_the_edits_made(dataset, corpus):
    edits.edit_clip(dataset, 1, '="a" | b', "asha")
    edits.set_excluded(dataset, 2, True)
    assert export_metadata(dataset, corpus / "clean.csv") == 11
    fields = ("audio_file", "text", "speaker", "language", "gender")
    old, new = (
        [[c[key] for key in fields] for c in kept_clips(d)] for d in (dataset, open_dataset(str(corpus / "clean.csv")))
    )
    assert new == old


def test_removing_a_dataset_leaves_the_users_folder(dataset, corpus):
    delete_dataset(dataset.name)
    assert list_datasets() == [] and len(list(corpus.iterdir())) == 13


def test_an_index_from_a_newer_release_is_refused_by_name(dataset):
    index = sqlite3.connect(dataset.folder / "index.sqlite")
    index.execute("PRAGMA user_version = 99")
    index.close()
    with pytest.raises(SwaraError, match="format version 99"):
        load_dataset(dataset.name)
