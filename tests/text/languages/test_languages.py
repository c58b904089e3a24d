import pytest

from engine.errors import SwaraError
from engine.text.languages.registry import detect_language, parse_language


@pytest.mark.parametrize(
    ("names", "code"),
    [
        ([None, "", " Auto "], None),
        (["EN", "en-US", "en_GB", "English", "English (UK)"], "en"),
        (["hi", "hi-IN", "Hindi", "हिन्दी", "हिंदी"], "hi"),
    ],
)
def test_every_name_of_a_language_gives_its_code(names, code):
    assert {parse_language(name) for name in names} == {code}


@pytest.mark.parametrize("name", ["fr", "enx", "-", "hindi english"])
def test_another_language_is_refused_by_name(name):
    with pytest.raises(SwaraError, match=name):
        parse_language(name)


@pytest.mark.parametrize(
    ("text", "code"),
    [("Hello", "en"), ("Zoom meeting cancel है", "hi"), ("Say नमस्ते to her", "en"), ("४२", "hi"), ("42", "en")],
)
def test_language_is_detected_by_script(text, code):
    assert detect_language(text) == code
