import json
from dataclasses import dataclass

import pytest

from engine.errors import SwaraError
from engine.storage.stored_json import parse_json, read_json


@dataclass(frozen=True)
class Part:
    name: str


@dataclass(frozen=True)
class Record:
    step: int
    parts: tuple[Part, ...] = ()


def test_nested_records_are_read_and_other_keys_ignored(tmp_path):
    stored = {"format_version": 1, "step": 3, "parts": [{"name": "caf\udce9"}], "other": None}
    (tmp_path / "a.json").write_text(json.dumps(stored))
    assert read_json(Record, tmp_path / "a.json", version=2) == Record(3, (Part("caf\udce9"),))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"{", "it is not valid JSON"),
        (b"\xff\x00\xfe", "it is not valid JSON"),
        (b"[]", "its content is [], and must be a table"),
        (b"{}", "step is missing"),
        (b'{"step": "x"}', "step is 'x', and must be a whole number"),
        (b'{"step": 1, "parts": [{"name": 2}]}', "parts.0.name is 2, and must be text"),
    ],
)
def test_damage_is_named_with_the_file_and_the_remedy(data, cause):
    with pytest.raises(SwaraError) as refusal:
        parse_json(Record, data, "a.json", version=None, remedy="Delete it.")
    assert str(refusal.value) == f"a.json is damaged: {cause}. Delete it."


def test_a_newer_format_is_refused_before_its_fields_are_read():
    with pytest.raises(SwaraError, match=r"a\.json has format version 2.*Update Swara"):
        parse_json(Record, '{"format_version": 2}', "a.json", version=1)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SwaraError, match=r"Cannot read .*a\.json"):
        read_json(Record, tmp_path / "a.json", version=1)
