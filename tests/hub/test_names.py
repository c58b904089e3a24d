import pytest

from engine.hub.names import DatasetId, is_repo_id, parse_dataset_id


@pytest.mark.parametrize("text", ["openai/whisper-base", "onnx-community/Kokoro-82M-v1.0-ONNX", "a/b_c"])
def test_an_owner_and_a_name_are_a_repository(text):
    assert is_repo_id(text)


@pytest.mark.parametrize(
    "text", ["", "base", "a/b/c", "/a", "a/", "./a", "../a", "a/..", "a/b--c", "a/b c", "a/café", "a/" + "b" * 97]
)
def test_other_text_is_not_a_repository(text):
    assert not is_repo_id(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("owner/speech", DatasetId("owner/speech")),
        ("owner/speech/", DatasetId("owner/speech")),
        ("owner/speech:data/train", DatasetId("owner/speech", "data/train")),
        ("https://huggingface.co/datasets/owner/speech/:clean", DatasetId("owner/speech", "clean")),
        ("owner/speech:", None),
        ("owner/speech:two words", None),
        ("C:/owner/speech", None),
        ("https://example.com/owner/speech", None),
    ],
)
def test_a_dataset_is_named_by_its_repository_and_a_folder(text, expected):
    assert parse_dataset_id(text) == expected


def test_a_dataset_is_written_as_it_is_typed():
    dataset = DatasetId("owner/speech", "clean")
    assert str(dataset) == "owner/speech:clean"
    assert dataset.name == "speech"
