"""The record of Korean, and its vocabulary of morphemes, which Kiwi finds.

Korean has no normalisation rules: a model that was trained on it reads it as it is written.
"""

import itertools
from collections import Counter
from collections.abc import Iterable

from engine.errors import SwaraError
from engine.text.languages.record import Language, Recognition, Sentences
from engine.text.morphemes import MAX_PIECE_CHARS, WORD_START, decomposed
from engine.text.scripts import Script

_MAX_MORPHEMES = 8000
_MAX_SENTENCES = 200_000
# Every syllable is one of the 399 open ones, with or without one of the 27 final consonants.
_OPEN_SYLLABLES = [chr(lead) + chr(vowel) for lead in range(0x1100, 0x1113) for vowel in range(0x1161, 0x1176)]
_FINALS = frozenset(map(chr, range(0x11A8, 0x11C3)))
_FALLBACK = {WORD_START, *_OPEN_SYLLABLES, *(WORD_START + syllable for syllable in _OPEN_SYLLABLES), *_FINALS}


def _build_vocabulary(texts: Iterable[str]) -> set[str]:
    """Return the commonest morphemes, the syllables and other characters of `texts`, and what spells any syllable."""
    texts = list(texts)
    counts = _count_morphemes(texts[:: len(texts) // _MAX_SENTENCES + 1])
    usable = (piece for piece, _ in counts.most_common() if " " not in piece and len(piece) <= MAX_PIECE_CHARS)
    characters = set(map(decomposed, set().union(*texts) - {" "}))
    return {*itertools.islice(usable, _MAX_MORPHEMES), *characters, *_FALLBACK}


def _count_morphemes(texts: list[str]) -> Counter[str]:
    try:
        from kiwipiepy import Kiwi
    except ImportError as error:
        raise SwaraError("Korean morphemes need kiwipiepy. Install it: pip install kiwipiepy") from error
    counts: Counter[str] = Counter()
    for text, morphemes in zip(texts, Kiwi().tokenize(texts), strict=True):
        for morpheme in morphemes:
            piece = decomposed(morpheme.form)
            follows_space = morpheme.start == 0 or text[morpheme.start - 1] == " "
            if follows_space and morpheme.form[0] not in _FINALS:
                piece = WORD_START + piece
            counts[piece] += 1
    return counts


KOREAN = Language(
    code="ko",
    name="Korean",
    native_name="한국어",
    script=Script("Hangul", letters="가-힣\u1100-\u11ff"),
    aliases=("kor",),
    code_page="cp949",
    letters_per_s=15.0,
    morpheme_vocabulary=_build_vocabulary,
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
