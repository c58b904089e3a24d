"""Windows' rules for open files and paths, played on any system."""

from pathlib import Path

import pytest

from engine.errors import SwaraError
from engine.storage import files
from engine.storage.atomic import write_bytes


@pytest.fixture
def hold_open(monkeypatch):
    """Makes the next so many renames and deletes fail, as they do on Windows while a file is open."""
    monkeypatch.setattr(files, "IS_WINDOWS", True)
    monkeypatch.setattr(files, "_WAITS_S", (0, 0, 0))
    refusals = []

    def refusing(real):
        def operation(*arguments, **options):
            if refusals:
                raise refusals.pop()
            return real(*arguments, **options)

        return operation

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(Path, name, refusing(getattr(Path, name)))
    return lambda count: refusals.extend([PermissionError(13, "The file is in use")] * count)


def test_a_file_that_is_open_for_a_moment_is_still_replaced_renamed_and_deleted(hold_open, tmp_path):
    (tmp_path / "a").write_text("old")
    hold_open(3)
    write_bytes(tmp_path / "a", b"new")
    hold_open(3)
    files.rename(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_text() == "new"
    hold_open(3)
    files.remove_file(tmp_path / "b")
    assert not list(tmp_path.iterdir())


def test_a_folder_with_a_file_that_stays_open_is_left_whole_until_that_is_closed(hold_open, tmp_path):
    for name in ("config.toml", "checkpoints/model"):
        write_bytes(tmp_path / "run" / name, b"kept")
    before = sorted(tmp_path.rglob("*"))
    hold_open(4)
    with pytest.raises(SwaraError, match=r"Cannot delete .*run.*close that"):
        files.remove_folder(tmp_path / "run")
    assert sorted(tmp_path.rglob("*")) == before
    files.remove_folder(tmp_path / "run")
    assert not list(tmp_path.iterdir())
