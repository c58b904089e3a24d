"""The record of Korean, which has no reading rules: a model that was trained on it reads it as it is written."""

from engine.text.languages.ko.morphemes import build_vocabulary
from engine.text.languages.record import Language, Recognition
from engine.text.scripts import Script

KOREAN = Language(
    code="ko",
    name="Korean",
    native_name="한국어",
    script=Script("Hangul", letters="가-힣\u1100-\u11ff"),
    aliases=("kor",),
    morpheme_vocabulary=build_vocabulary,
    recognition=Recognition(has_loose_spacing=True),
)
