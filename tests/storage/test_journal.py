import pytest

from engine.storage.journal import append_entries, is_torn, read_entries

ENTRIES = [{"step": 1, "text": "नमस्ते"}, [2, "a.wav"], 12]


def test_a_journal_that_is_cut_anywhere_gives_only_true_entries_and_takes_more(tmp_path):
    path = tmp_path / "a.jsonl"
    append_entries(path, ENTRIES, sync=True)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        kept = list(read_entries(path))
        assert kept == ENTRIES[: len(kept)] and len(kept) >= whole[:size].count(b"\n")
        assert is_torn(path) == (size > 0 and whole[size - 1 : size] != b"\n")
        append_entries(path, [["new"]])
        assert list(read_entries(path))[-1] == ["new"]


@pytest.mark.parametrize("damage", [b"\0\0\0\0", b"\xff\xfe{", b'{"step": ', b""])
def test_a_damaged_line_spoils_no_other_and_the_last_needs_no_line_break(tmp_path, damage):
    (tmp_path / "a.jsonl").write_bytes(b"\n[1]\r\n" + damage + b"\n[2]")
    assert list(read_entries(tmp_path / "a.jsonl")) == [[1], [2]]


def test_the_end_of_a_journal_is_read_alone_and_a_missing_one_is_empty(tmp_path):
    path = tmp_path / "a.jsonl"
    assert list(read_entries(path)) == []
    append_entries(path, ({"step": step} for step in range(100)))
    assert list(read_entries(path, last_bytes=30)) == [{"step": 98}, {"step": 99}]
