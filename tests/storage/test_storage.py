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


def read_saved(tmp_path, data):
    (tmp_path / "a.txt").write_bytes(data)
    return read_text(tmp_path / "a.txt", 1000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["नमस्ते\nhello", "क", "café", "“", "a \ufffd b"])
def test_unicode_reads_the_same_however_it_was_saved(tmp_path, encoding, text):
    assert read_saved(tmp_path, text.encode()) == text
    assert read_saved(tmp_path, ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)) == text


@pytest.mark.parametrize("text", ["", "café", "“", "It’s £5 – “naïve”."])
def test_windows_1252_reads(tmp_path, text):
    assert read_saved(tmp_path, text.encode("cp1252")) == text


@pytest.mark.parametrize("before", ["fine", "Plain English words. " * 40])
def test_a_damaged_byte_in_hindi_names_its_line(tmp_path, before):
    data = f"{before}\nयह एक वाक्य है।".encode()
    with pytest.raises(SwaraError, match=r"Line 2 .* UTF-8"):
        read_saved(tmp_path, data[:-5] + b"\xff" + data[-4:])


@pytest.mark.parametrize("data", [b"PK\3\4\x14\0\0\0", bytes(range(256)), "cut short".encode("utf-16")[:-1]])
def test_a_file_that_is_not_text_is_refused(tmp_path, data):
    with pytest.raises(SwaraError, match="not plain text"):
        read_saved(tmp_path, data)


def test_a_file_past_the_limit_is_refused(tmp_path):
    with pytest.raises(SwaraError, match=r"larger than 0\.001 MB"):
        read_saved(tmp_path, b"a" * 1001)
