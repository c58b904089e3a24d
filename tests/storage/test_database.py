import sqlite3
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

from engine.errors import SwaraError
from engine.storage.database import connect, database_uri, open_database


def test_a_block_is_committed_only_when_it_ends_well(tmp_path):
    path = tmp_path / "new folder" / "a.sqlite"
    with open_database(path) as database:
        database.execute("CREATE TABLE numbers (value UNIQUE)")
        database.execute("INSERT INTO numbers VALUES (1)")
    with pytest.raises(sqlite3.IntegrityError), open_database(path) as database:
        database.executemany("INSERT INTO numbers VALUES (?)", [(2,), (1,)])
    with open_database(path, "ro", named_rows=True) as database:
        assert [row["value"] for row in database.execute("SELECT value FROM numbers")] == [1]


@pytest.mark.parametrize("mode", ["ro", "rw"])
def test_a_missing_file_is_not_made_unless_asked(tmp_path, mode):
    with pytest.raises(SwaraError, match=r"a\.sqlite cannot be used"), open_database(tmp_path / "a.sqlite", mode):
        pass
    assert not list(tmp_path.iterdir())


def test_a_damaged_file_is_named_with_the_remedy(tmp_path):
    path = tmp_path / "a.sqlite"
    path.write_bytes(b"not a database" * 100)
    expected = r"a\.sqlite is damaged: file is not a database\. Delete it\."
    with pytest.raises(SwaraError, match=expected), open_database(path, remedy="Delete it.") as database:
        database.execute("PRAGMA user_version")


def test_temporary_databases_share_nothing():
    with closing(connect(None)) as first, closing(connect(None)) as second:
        first.execute("CREATE TABLE numbers (value)")
        assert second.execute("SELECT * FROM sqlite_master").fetchall() == []


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"\\server\share\my data\a.sqlite", "file:////server/share/my%20data/a.sqlite?mode=rw"),
        (r"C:\Users\50% #1\a.sqlite", "file:///C:/Users/50%25%20%231/a.sqlite?mode=rw"),
    ],
)
def test_a_windows_path_has_a_uri_with_no_host(path, uri):
    assert database_uri(PureWindowsPath(path), "rw") == uri


@pytest.mark.skipif(sys.platform == "win32", reason="needs a path with no drive")
def test_a_path_that_starts_like_a_unc_path_opens(tmp_path):
    path = tmp_path / "मेरा 50% #1?.sqlite"
    with open_database(path) as database:
        database.execute("PRAGMA user_version = 7")
    assert path.is_file()
    with open_database(Path(f"/{path}"), "ro") as database:
        assert database.execute("PRAGMA user_version").fetchone() == (7,)
