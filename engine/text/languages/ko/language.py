"""The record of Korean, which has no reading rules: a model that was trained on it reads it as it is written."""

from engine.text.languages.ko.morphemes import build_vocabulary
from engine.text.languages.record import Language, Recognition, Sentences
from engine.text.scripts import Script

KOREAN = Language(
    code="ko",
    name="Korean",
    native_name="한국어",
    script=Script("Hangul", letters="가-힣\u1100-\u11ff"),
    aliases=("kor",),
    code_page="cp949",
    letters_per_s=15.0,
    morpheme_vocabulary=build_vocabulary,
    sentences=Sentences(
        evaluation=(
            "오늘 아침에는 비가 와서 우산을 들고 학교에 갔습니다.",
            "주말에 가족과 함께 바닷가를 걸으며 이야기를 나누었습니다.",
            "도서관에서 빌린 책을 다음 주까지 돌려주어야 합니다.",
        ),
        voice_preview="안녕하세요. 제 목소리는 이렇게 들립니다.",
    ),
    # Right transcripts fit above 0.44 and wrong ones below 0.32. Its spelling hides sounds, so parts fit far worse.
    recognition=Recognition(min_fit=0.38, local_fit_margin=0.2, has_loose_spacing=True),
)
