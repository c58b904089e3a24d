"""The record of Korean, which has no reading rules: a model that was trained on it reads it as it is written."""

from engine.text.languages.record import Language, Recognition

KOREAN = Language(
    code="ko",
    name="Korean",
    native_name="한국어",
    aliases=("kor",),
    recognition=Recognition(has_loose_spacing=True),
)
