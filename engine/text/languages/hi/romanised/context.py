"""Chooses between common Hindi words that are typed alike, such as मैं and में, by the words round them."""

import re
from collections.abc import Sequence

_FIRST_PERSON = re.compile("हूँ|.+ू[ँं]ग[ाी]|.+ऊ[ँं]ग[ाी]")
_BEFORE_SUBJECT = frozenset(
    [
        "और",
        "लेकिन",
        "पर",
        "मगर",
        "कि",
        "तो",
        "अब",
        "आज",
        "कल",
        "अगर",
        "जब",
        "क्या",
        "क्योंकि",
        "फिर",
        "अभी",
        "हाँ",
        "नहीं",
        "यार",
        "भाई",
        "तब",
        "जो",
        "या",
        "शायद",
        "अरे",
        "इसलिए",
    ]
)
_BEFORE_THAT = re.compile(
    "है|हैं|हूँ|हो|था|थी|थे|कहा|बोला|बोली|बताया|पूछा|सोचा|लगा|देखा|सुना|चाहिए|पता|नहीं|.+[ेोूऊए][ँं]?ग[ाीे]|बताओ|कहो"
)
_OBLIQUE = frozenset(["के", "ने", "को", "से", "का", "की", "में", "पर"])
_COPULAS = frozenset(["है", "हैं", "हो", "था", "थी", "थे"])


def in_context(typed: Sequence[str], words: Sequence[str], place: int, is_question: bool) -> str:
    """Return the word at `place` of a clause. `words` has the usual reading of each `typed` word."""
    word = words[place]
    before = words[place - 1] if place else ""
    after = words[place + 1] if place + 1 < len(words) else ""
    if word in ("मैं", "में"):
        return "मैं" if _is_pronoun(typed[place], words[:place], words[place + 1 :]) else "में"
    if word == "की" and (not before or (after and _BEFORE_THAT.fullmatch(before))):
        return "कि"
    if word == "कहा" and "ने" not in "".join(words[:place]) and (is_question or after in ("हो", "जा", "से", "पर", "हैं")):
        return "कहाँ"
    if typed[place] == "kam" and (
        after in _OBLIQUE or after.startswith("कर") or before in ("का", "मेरा", "अपना", "कोई")
    ):
        return "काम"
    if typed[place] in ("or", "ore"):
        return "ओर" if before == "की" else "और"
    return word


def _is_pronoun(typed: str, before: Sequence[str], after: Sequence[str]) -> bool:
    if not before or before[-1] in _BEFORE_SUBJECT:
        return True
    if typed not in ("main", "mai"):
        return False
    if before[-1] in _OBLIQUE or before[-1] in _COPULAS:
        return True
    return "मैं" not in before and any(map(_FIRST_PERSON.fullmatch, after))
