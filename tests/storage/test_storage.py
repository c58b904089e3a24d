import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from engine.errors import SwaraError
from engine.storage.atomic import replacing
from engine.storage.text_files import read_text
from engine.storage.workspace import check_name


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_behind(tmp_path):
    target = tmp_path / "a"
    target.write_text("old")
    with pytest.raises(SwaraError, match="No space"), replacing(target) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@pytest.mark.parametrize("name", ["../x", "a; b", "<b>x</b>", "", ".hidden", "CON", "a/b", "a\\b", "x" * 65])
def test_unsafe_names_are_refused(name):
    with pytest.raises(SwaraError):
        check_name(name, "voice")


@given(st.text(max_size=3) | st.text("aB1मी ._-/\\:", max_size=6))
def test_a_name_that_is_accepted_stays_in_its_folder(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp().resolve()
    try:
        checked = check_name(name, "voice")
    except SwaraError:
        reject()  # So the test fails if nearly everything is refused.
    assert (folder / checked).resolve().parent == folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_files_read_the_same_however_they_were_saved(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("नमस्ते\r\nhello".encode(encoding))
    assert read_text(tmp_path / "a.txt", 1000) == "नमस्ते\nhello"


def test_a_text_file_in_an_old_encoding_names_the_line(tmp_path):
    (tmp_path / "a.txt").write_bytes("fine\ncafé".encode("cp1252"))
    with pytest.raises(SwaraError, match=r"Line 2 .* UTF-8"):
        read_text(tmp_path / "a.txt", 1000)
