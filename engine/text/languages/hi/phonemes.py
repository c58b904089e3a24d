"""Hindi G2P: espeak-ng, corrected by a schwa deletion model and a few rewrites.

A linear model of the letters round each inherent vowel (schwa) decides whether it is said. `scripts/text/make_schwa.py`
trains it.
"""

import functools
import re
import unicodedata

from engine.text.languages.record import Phonemiser
from engine.text.phonemes.notation import TIE, Accent
from engine.text.tables import load_table

TABLE = "schwa"
SCHWA = "ə"  # Among a word's units, the place of an inherent vowel.
_UNIT = re.compile("[क-ह]़?|[^़]")
_VIRAMA = "्"
_NASAL_SIGNS = "ँं"
_VOWEL_OF_SIGN = dict(zip("ािीुूृेैोौॉॅ", "आइईउऊऋएऐओऔऑऐ", strict=True))
_WINDOW = 5

# What each letter may be among the phonemes, in espeak-ng's and in dictionaries' ways of writing them.
_CONSONANT_SOUNDS = {
    "कख": "kqx", "गघ": "ɡɣ", "चछ": "cʧ", "जझ": "ɟʤzʒɡ", "टठ": "ʈ", "डढ": "ɖɽ", "तथ": "t", "दध": "d", "ङञणन": "nŋɲɳmj",
    "पफ": "pf", "बभ": "b", "म": "m", "य": "j", "र": "ɾr", "लळ": "l", "व": "ʋvw", "शषस": "sʃʂɕ", "ह": "h",
}  # fmt: skip
_SOUNDS_OF_LETTER = {letter: sounds for letters, sounds in _CONSONANT_SOUNDS.items() for letter in letters}
_STRESS = "[ˈˌ]?"
_LENGTH = "[ː\u0303]*"
_VOWEL = f"j?{_STRESS}(?:[əʌ][ɪiʊu]|[aeiouæɑɔɛɪʊ]){_LENGTH}"

_REWRITES = {
    # ड़ and ढ़, whose dot the model would take for a full stop.
    "r.h": "ɽʰ",
    "r.": "ɽ",
    "d^z": "ʣ",
    "t^s": "ʦ",
    TIE: "",
    "ɭ": "l",
    "l\u0329": "lɪ",
    "r\u0329": "ɾɪ",
    "ʐ": "ʒ",
    "ɦ": "h",
    "ʱ": "ʰ",
    "g": "ɡ",
    "ã": "a\u0303",
    "ẽ": "e\u0303",
    "ĩ": "i\u0303",
    "õ": "o\u0303",
    "ũ": "u\u0303",
    # espeak-ng loses the vowel of the ending -ाओं, and has no other w.
    "aːw": "aːo\u0303ː",
}

_RARE_DEVANAGARI = str.maketrans(
    {
        "ऄ": "अ", "ॲ": "ऐ", "ऎ": "ए", "ऒ": "ओ", "ऩ": "न", "ऱ": "र", "ऴ": "ल", "ॠ": "ऋ", "ऌ": "लृ", "ॡ": "लृ",
        "\u0900": "ँ", "\u0944": "ृ", "\u0946": "े", "\u094a": "ो", "\u094e": "े", "\u094f": "ौ", "\u0955": "ॅ",
        "\u0956": "ु", "\u0957": "ू", "\u0962": "ृ", "\u0963": "ृ",
    }
    | dict.fromkeys("ऽ\u093a\u093b\u0951\u0952\u0953\u0954\u0971", "")
)  # fmt: skip
_SYLLABLE = re.compile("(?:[कखगजडढफ]़|[क-ह])़*(?:्|[ा-ौ]?[ँंः]?)|[अ-औ][ँंः]?|[ॐ०-९]")
_STRAY_NUKTA = re.compile("(?<![कखगजडढफ])़")


def units_of(word: str) -> list[str]:
    """Return a word's consonants, vowels and nasal signs in order, with `SCHWA` wherever one may be said."""
    letters = _UNIT.findall(unicodedata.normalize("NFC", word))
    units = []
    for letter, following in zip(letters, [*letters[1:], ""], strict=True):
        if letter != _VIRAMA:
            units.append(_VOWEL_OF_SIGN.get(letter, letter))
        if letter[0] in _SOUNDS_OF_LETTER and following != _VIRAMA and following not in _VOWEL_OF_SIGN:
            units.append(SCHWA)
    return units


def _schwa_places(units: list[str]) -> list[int]:
    return [place for place, unit in enumerate(units) if unit == SCHWA]


def kept_schwas(units: list[str]) -> list[bool]:
    """Return whether each inherent vowel is said."""
    weights = load_table(TABLE)
    return [sum(weights.get(feature, 0.0) for feature in features) > 0 for features in features_of(units)]


def features_of(units: list[str]) -> list[list[str]]:
    """Return each schwa's features: letter n-grams, their consonant-vowel patterns, and the usual rule's answer."""
    padded = ["^"] * _WINDOW + units + ["$"] * _WINDOW
    shapes = ["^"] * _WINDOW + list(map(_cv_class, units)) + ["$"] * _WINDOW
    by_rule = _kept_by_rule(units)
    described = []
    for place in _schwa_places(units):
        centre = place + _WINDOW
        rule = by_rule[place]
        features = [f"rule {rule}", f"start {''.join(units[:place])}", f"end {''.join(units[place - 1 :])}"]
        for num_before in range(_WINDOW + 1):
            for num_after in range(_WINDOW + 1):
                span = slice(centre - num_before, centre + num_after + 1)
                if 0 < num_before + num_after <= 5:
                    features.append(f"{num_before} {''.join(padded[span])}")
                if num_before > 1 and num_after > 0:
                    features.append(f"{rule} {num_before} {''.join(shapes[span])}")
        features += [f"{rule} {offset} {padded[centre + offset]}" for offset in (-3, -2, -1, 1, 2, 3)]
        described.append(features)
    return described


def find_schwas(units: list[str], phonemes: str) -> re.Match[str] | None:
    """Align a word's units with its phonemes. The match has a group for each schwa, empty if it is deleted."""
    pattern = ""
    for unit, previous in zip(units, ["", *units], strict=False):
        if unit == SCHWA:
            pattern += f"({_STRESS}[əʌɛɔeoɪ]{_LENGTH}|)"
        elif unit[0] in _SOUNDS_OF_LETTER:
            # It may be written as one long consonant.
            is_doubled = _SOUNDS_OF_LETTER.get(previous[:1]) == _SOUNDS_OF_LETTER[unit[0]]
            pattern += f"(?:[{_SOUNDS_OF_LETTER[unit[0]]}][ʰː]*){'?' if is_doubled else ''}"
        elif unit in _NASAL_SIGNS:
            pattern += "[nmŋɲɳ]??"
        else:
            pattern += {"अ": f"{_STRESS}[əʌ]{_LENGTH}", "ऋ": f"[ɾr]{_VOWEL}", "ः": "(?:hə?)?"}.get(unit, _VOWEL)
    return re.fullmatch(pattern, phonemes)


@functools.lru_cache(maxsize=20_000)
def _apply_schwa_deletion(word: str, phonemes: str) -> str:
    """Add and drop inherent vowels in a word's phonemes, as the model says."""
    units = units_of(word)
    match = find_schwas(units, phonemes) if len(units) > 2 else None
    if match is None:
        return phonemes
    kept = kept_schwas(units)
    if word.endswith("्य"):  # Dictionaries leave its short vowel unwritten, and without one the य is not heard.
        kept[-1] = True
    mended = phonemes
    for group, is_kept in reversed(list(enumerate(kept, start=1))):
        if is_kept != bool(match[group]):
            mended = mended[: match.start(group)] + (SCHWA if is_kept else "") + mended[match.end(group) :]
    if "ˈ" in phonemes and "ˈ" not in mended:
        return re.sub("ˌ?([aeiouɔəɛɪʊʌ])", r"ˈ\1", mended, count=1).replace("ˈə", "ˈʌ")
    return mended


def _cv_class(unit: str) -> str:
    if unit == SCHWA:
        return SCHWA
    if unit in _NASAL_SIGNS:
        return "N"
    return "C" if unit[0] in _SOUNDS_OF_LETTER else "V"


def _kept_by_rule(units: list[str]) -> dict[int, bool]:
    """Apply the usual schwa deletion rule, right to left: drop a last schwa, and one between open syllables."""
    shapes = "".join(map(_cv_class, units)).replace(SCHWA, "V")
    kept = {}
    for place in reversed(_schwa_places(units)):
        is_last = place == len(units) - 1 and place > 1
        is_between = shapes[:place].endswith(("VC", "VNC")) and shapes[place + 1 :].startswith("CV")
        kept[place] = not (is_last or is_between)
        if not kept[place]:
            shapes = shapes[:place] + shapes[place + 1 :]
    return kept


def _plain_letters(word: str) -> str:
    """Keep well-formed syllables in everyday letters, without the doubled or stray signs that typing leaves."""
    word = unicodedata.normalize("NFC", word).translate(_RARE_DEVANAGARI)
    word = word.replace("ंं", "ं").replace("ाे", "ो").replace("ाै", "ौ").replace("अा", "आ").replace("ाॅ", "ॉ")
    # A nasal sign or a nukta is often typed on the wrong side of the vowel sign.
    word = re.sub("([ा-ौ])़", "़\\1", word)
    word = re.sub("([ँं])([ा-ौ])", r"\2\1", word)
    word = word.replace("एँ", "एं")  # espeak-ng loses the vowel of the first.
    return "".join(_SYLLABLE.findall(_STRAY_NUKTA.sub("", word)))


PHONEMISER = Phonemiser(
    accent=Accent("hi", "hi_dict", (_REWRITES,)),
    alphabet="abcdefhijklmnopqrstuxzŋɔɕɖəɛɟɡɣɪɲɳɽɾʂʃʈʊʋʌʒʤʧʰˈˌː\u0303",
    plain_letters=_plain_letters,
    post_process=_apply_schwa_deletion,
)
