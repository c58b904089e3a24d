import pytest

from engine.errors import SwaraError
from engine.text.pronunciations import (
    MAX_ENTRIES,
    format_pronunciations,
    load_pronunciations,
    parse_pronunciations,
    save_pronunciations,
)

ENTRIES = {
    "Siobhan": "shivawn",
    "New": "noo",
    "New Delhi": "नई दिल्ली",
    "C++": "see plus plus",
    "राम": "Raam",
    "a.*": "x",
}


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARA_HOME", str(tmp_path))
    return tmp_path / "pronunciations.json"


def test_a_list_survives_the_file_and_the_text_box():
    assert load_pronunciations() == {}
    save_pronunciations(ENTRIES)
    assert parse_pronunciations(format_pronunciations(load_pronunciations())) == ENTRIES


@pytest.mark.parametrize(
    "line", ["no sign", "= empty", "name =", "R2 = r2", "x = 你好", "A = other", "x = " + "y" * 101]
)
def test_a_wrong_line_is_named(line):
    with pytest.raises(SwaraError, match="Line 3"):
        parse_pronunciations(f"a = b\n\n{line}")


def test_too_long_a_list_is_refused_and_the_saved_one_stays():
    save_pronunciations(ENTRIES)
    with pytest.raises(SwaraError, match=str(MAX_ENTRIES)):
        save_pronunciations({f"name{index}": "x" for index in range(MAX_ENTRIES + 1)})
    assert load_pronunciations() == ENTRIES


@pytest.mark.parametrize(
    "content", ["{", "[]", '{"version": 1}', '{"version": 1, "entries": {"a": 1}}', '{"version": 2, "entries": {}}']
)
def test_a_damaged_or_newer_file_is_refused_by_name(stored, content):
    stored.write_text(content)
    with pytest.raises(SwaraError, match=r"pronunciations\.json"):
        load_pronunciations()


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("SIOBHAN, Siobhan’s pro-siobhan", "shivawn, shivawn's pro-shivawn"),
        ("news of new  delhi is new", "news of नई दिल्ली is noo"),
        ("C++ abc", "see plus plus abc"),
        ("राम रामू आराम", "Raam रामू आराम"),
    ],
)
def test_entries_match_whole_words_literally_in_any_case_and_longest_first(say, text, spoken):
    assert say(text, pronunciations=ENTRIES) == spoken


def test_a_list_saved_with_a_byte_order_mark_is_read(stored):
    stored.write_text('{"version": 1, "entries": {"SQL": "sequel"}}', encoding="utf-8-sig")
    assert load_pronunciations() == {"SQL": "sequel"}


def test_an_entry_gives_a_voice_to_what_has_none(say):
    assert say("I ❤ 北京", pronunciations={"❤": "love", "北京": "Beijing"}) == "I love Beijing"
