"""One bad file never hides the good ones, and is named."""

import json
import random
import sqlite3
import warnings
from contextlib import closing

import pytest

from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.corpus import edits
from engine.corpus.dataset import list_datasets, load_dataset
from engine.corpus.importing.sources import open_dataset
from engine.corpus.queries import read_clip
from engine.errors import SwaraError
from engine.evaluation.comparison import list_comparisons, load_comparison
from engine.evaluation.grid import render_cells
from engine.evaluation.listening import votes_of
from engine.evaluation.report import write_report
from engine.jobs import chapter_jobs
from engine.runtime.progress import ignore_progress
from engine.speech.chapters.store import chapter_folder, read_chapter
from engine.upkeep.damage import find_damage
from engine.voices import library
from tests.full_workspace import EDITED, FILES, NAMES, damage

LISTINGS = {"voice": "voices", "chapter": "chapters", "dataset": "dataset", "run": "runs", "words": "words"}


def zero_the_middle(path, num_bytes):
    with path.open("rb+") as file:
        file.seek(path.stat().st_size // 2)
        file.write(bytes(num_bytes))


def test_every_kind_of_stored_file_is_tried(full):
    firsts = ("voices/Asha", "chapters/Dusk", "datasets/tales", "runs/ft2", "comparisons/2")
    stored = {path for path in full.rglob("*") if path.is_file() and path.stat().st_size}
    stored = {path for path in stored if not path.relative_to(full).as_posix().startswith(firsts)}
    assert stored - {path for pattern in FILES for path in full.glob(pattern)} == set()
    assert [damage for kind in NAMES for damage in find_damage(kind)] == []


def list_everything(capsys, refused=None):
    """Return all that the listing of each kind prints and warns of. Each must show all its things."""
    said = {}
    for kind, command in LISTINGS.items():
        with warnings.catch_warnings(record=True, action="always") as warned:
            status = main([command, "list"])
        printed = capsys.readouterr()
        said[kind] = printed.out + printed.err + " ".join(str(warning.message) for warning in warned)
        assert status == (2 if kind == refused else 0), printed.err
        assert [name for name in NAMES.get(kind, ()) if name not in printed.out] == []
    with warnings.catch_warnings(record=True, action="always") as warned:
        said["comparison"] = " ".join([*find_damage("comparison"), *(str(warning.message) for warning in warned)])
    assert {title for title, _ in list_comparisons()} == set(NAMES["comparison"])
    return said


def test_no_listing_of_a_sound_workspace_has_the_words_that_name_damage(full, capsys):
    said = list_everything(capsys)
    assert [words for kind, words in FILES.values() if words and words in said[kind]] == []


@pytest.mark.parametrize("how", ["cut", "emptied"])
@pytest.mark.parametrize("pattern", FILES)
def test_every_listing_opens_names_the_damage_and_shows_the_rest(full, pattern, how, capsys):
    kind, words = FILES[pattern]
    before = None if words else list_everything(capsys)
    chance = random.Random(f"{pattern} {how}")
    damage(chance.choice(sorted(full.glob(pattern))), how, chance)
    said = list_everything(capsys, refused="words" if kind == "words" else None)
    if words:
        assert words in said[kind]
        assert [listed for listed, text in said.items() if "damaged" in text or "TOML" in text] == [kind]
    else:
        assert said == before


@pytest.mark.parametrize("how", ["cut", "emptied", "zeroed"])
def test_a_dataset_whose_index_is_damaged_keeps_its_name_its_edits_and_their_undoing(workspace, one_speaker, how):
    dataset = open_dataset(str(one_speaker))
    edits.edit_clip(dataset, 1, EDITED, "ravi")
    edits.set_excluded(dataset, 2, True)
    edits.set_excluded(dataset, 3, True)
    edits.undo(dataset)
    index = dataset.folder / "index.sqlite"
    if how == "zeroed":
        index.write_bytes(bytes(index.stat().st_size))
    else:
        damage(index, how, random.Random(0))
    with pytest.warns(UserWarning, match="was damaged. It is made again, with its 2 edits"):
        again = open_dataset(str(one_speaker))
    assert list_datasets() == [dataset.name]
    assert [read_clip(again, number)["excluded"] for number in (1, 2, 3)] == [0, 1, 0]
    edits.undo(again)
    assert (read_clip(again, 1)["text"], read_clip(again, 2)["excluded"]) == (EDITED, 0)


def test_an_index_that_has_no_journal_gives_up_the_edits_that_are_left_in_it(workspace, one_speaker):
    dataset = open_dataset(str(one_speaker))
    edits.edit_clip(dataset, 1, EDITED, "ravi")
    (dataset.folder / "edits.jsonl").unlink()
    index = dataset.folder / "index.sqlite"
    index.write_bytes(index.read_bytes()[:-4096])
    with pytest.warns(UserWarning, match="made again"):
        assert read_clip(open_dataset(str(one_speaker)), 1)["text"] == EDITED


def test_a_dataset_that_cannot_be_recovered_is_named_when_its_files_are_imported_again(workspace, one_speaker):
    dataset = open_dataset(str(one_speaker))
    for name in ("edits.jsonl", "index.sqlite"):
        (dataset.folder / name).write_bytes(b"")
    with pytest.warns(UserWarning, match=f"{dataset.name} cannot be opened, so its edits are not used"):
        open_dataset(str(one_speaker))
    with pytest.raises(SwaraError, match="is damaged") as raised:
        load_dataset(dataset.name)
    assert "space" not in str(raised.value)


@pytest.mark.filterwarnings("ignore:.*was damaged")
def test_the_votes_outlive_their_database(full):
    before = [tuple(vote)[1:] for vote in votes_of(load_comparison(1))]
    damage(full / "listening.sqlite", "cut", random.Random(0))
    assert [tuple(vote)[1:] for vote in votes_of(load_comparison(1))] == before and len(before) == 40


def test_a_newer_database_is_left_as_it_is(full):
    with closing(sqlite3.connect(full / "listening.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(SwaraError, match="format version 99"):
        list_comparisons()
    assert not list(full.glob("damaged*"))


def test_an_empty_cell_is_reported_around_and_made_again(full, tmp_path):
    comparison = load_comparison(1)
    cell = comparison.cell(1, 0)
    duration_s = decode(cell).duration_s
    cell.write_bytes(b"")
    write_report(comparison, tmp_path / "report.html")
    assert ">Damaged<" in (tmp_path / "report.html").read_text(encoding="utf-8")
    render_cells(comparison, ignore_progress)
    assert decode(cell).duration_s == duration_s and find_damage("comparison") == []


def test_a_take_with_zeroes_in_it_is_spoken_again_and_the_others_are_kept(full):
    chapter = read_chapter(chapter_folder("Dawn"))
    first, second = sorted(chapter.folder.glob("takes/*"))
    kept_at = second.stat().st_mtime_ns
    zero_the_middle(first, 4000)
    assert not all(map(chapter.is_intact, (0, 1)))
    assert "This run made 1 take" in chapter_jobs.speak_here(chapter, ignore_progress)
    assert all(map(chapter.is_intact, (0, 1))) and second.stat().st_mtime_ns == kept_at


def test_a_voice_with_zeroes_in_it_is_refused(full):
    zero_the_middle(full / "voices" / "Asha.safetensors", 300_000)
    with pytest.raises(SwaraError, match=r"Asha\.safetensors is damaged: it does not match its checksum"):
        library.load_voice("Asha")


def test_a_pronunciation_list_that_was_written_by_hand_is_read_and_a_broken_one_shows_the_form(workspace, command):
    workspace.mkdir()
    path = workspace / "pronunciations.json"
    path.write_text(json.dumps({"SQL": "sequel", "version": "vershun"}), encoding="utf-8-sig")
    assert command("text", "SQL version")["chunks"][0]["spoken"] == "sequel vershun"
    path.write_text("SQL = sequel")
    assert '{"SQL": "sequel"' in command("text", "SQL")
