"""Word-level language identification for code-mixed Hindi and English (Hinglish).

It decides first whether a sentence has any romanised Hindi, and then which of its words are. Common Hindi words that
are typed alike, such as मैं and में, are then told apart by the words round them.
"""

import itertools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from engine.text.languages.en.pronouncing.lexicon import is_ordinary_word, look_up
from engine.text.languages.hi.romanised.spelling import MAX_LETTERS, known_word, sound_out
from engine.text.languages.rules import TypedWord
from engine.text.scripts import DEVANAGARI_SCRIPT
from engine.text.tables import load_table

_FIRST_PERSON = re.compile("हूँ|.+ू[ँं]ग[ाी]|.+ऊ[ँं]ग[ाी]")
_BEFORE_SUBJECT = re.compile(
    "और|लेकिन|पर|मगर|कि|तो|अब|आज|कल|अगर|जब|क्या|क्योंकि|फिर|अभी|हाँ|नहीं|यार|भाई|तब|जो|या|शायद|अरे|इसलिए"
)
_BEFORE_THAT = re.compile(
    "है|हैं|हूँ|हो|था|थी|थे|कहा|बोला|बोली|बताया|पूछा|सोचा|लगा|देखा|सुना|चाहिए|पता|नहीं|.+[ेोूऊए][ँं]?ग[ाीे]|बताओ|कहो"
)
_OBLIQUE = frozenset(["के", "ने", "को", "से", "का", "की", "में", "पर"])
_COPULAS = frozenset(["है", "हैं", "हो", "था", "थी", "थे"])

TABLE = "romanised_odds"
_VERB_ENDING = re.compile("(?:[ेोूऊएओ][ँं]?ग[ाीे]|[िइ]ए|ाओ|[^्]त[ाीे]|[^्]न[ाे]|ाया)$")
_MAX_CLAUSE_WORDS = 40

# Log probabilities of a word.
_COMMON_ENGLISH = -11.5
_RARE_ENGLISH = -17.0
_UNKNOWN_HINDI = -19.0
_UNKNOWN_ENGLISH = -22.0
_GRAMMAR_WORD = -7.5  # An English word this common is seldom borrowed by itself.

# Log odds for Hindi.
_MAX_EVIDENCE = 6.0
_BORROWED = -1.2  # Hindi is full of English nouns and verbs, so they say little.
_ENOUGH_IN_SENTENCE = 2.0
_ENOUGH_IN_RUN = 10.0
_ANCHOR = 1.5

# Log probabilities of the next word's language.
_STAY_HINDI = math.log(0.85)
_TO_ENGLISH = math.log(0.15)
_STAY_ENGLISH = math.log(0.4)
_TO_HINDI = math.log(0.6)


@dataclass(frozen=True)
class _Odds:
    """A word's log probability in each language."""

    english: float
    hindi: float
    devanagari: str = ""
    is_grammar: bool = False  # Whether it is a Hindi verb or grammar word, which English does not borrow.


def find_romanised(sentence: Sequence[TypedWord], is_expected: bool) -> dict[int, str]:
    """Return the Devanagari of each romanised word, by its place. With `is_expected`, less evidence is enough."""
    places = [place for place, word in enumerate(sentence) if _is_latin_word(word.text)]
    texts = [sentence[place].text for place in places]
    if len(texts) > 1 and all(text[0].isupper() for text in texts):  # A title, or shouting.
        texts = [text.lower() for text in texts]
    odds = list(map(_odds_of, texts))
    has_devanagari = any(DEVANAGARI_SCRIPT.is_in(word.text) for word in sentence)
    if not texts or not _has_hindi(texts, odds, is_expected and not has_devanagari):
        return {}

    odds = list(map(_with_transliteration, texts, odds))
    words = [word.text for word in sentence]
    hindi_places = set()
    for place, word_odds, is_hindi in zip(places, odds, _viterbi(odds), strict=True):
        if is_hindi:
            words[place] = word_odds.devanagari
            hindi_places.add(place)
    return {place: word for place, word in enumerate(_disambiguate_clauses(sentence, words)) if place in hindi_places}


def _is_latin_word(text: str) -> bool:
    return text.isascii() and text.replace("'", "").isalpha()


def _odds_of(text: str) -> _Odds:
    """Look a word up. The odds of common English words are stored, so that English text needs no search."""
    table = load_table(TABLE)
    word = text.lower()
    english, hindi = table["english"].get(word, (_RARE_ENGLISH, None))
    if "'" in word or text[1:].lower() != text[1:] or text == "I":
        return _Odds(_GRAMMAR_WORD if "'" in word or text == "I" else english, -math.inf)
    if word in table["grammar"]:
        devanagari, hindi = table["grammar"][word]
        return _Odds(english, hindi, devanagari, is_grammar=True)
    if word in table["english"]:
        return _Odds(english, hindi or -math.inf)
    known = known_word(word)
    if known is None:
        return _Odds(english, -math.inf)
    return _Odds(english, known.log_probability, known.devanagari, bool(_VERB_ENDING.search(known.devanagari)))


def _has_hindi(texts: Sequence[str], odds: Sequence[_Odds], is_expected: bool) -> bool:
    """Return whether a sentence is Hindi on the whole, or has a run of Hindi. Names and dishes do not make it so."""
    evidence = []
    anchors = set()  # Hindi grammar words. One that is common in English too counts only with another.
    has_hindi_word = False
    for place, (text, word) in enumerate(zip(texts, odds, strict=True)):
        lead = max(-_MAX_EVIDENCE, min(word.hindi - word.english, _MAX_EVIDENCE))
        may_be_name = text[0].isupper() and text != "I" and (place > 0 or not _is_grammar_word(text, word))
        if may_be_name:
            evidence.append(0.0)
        elif lead > 0:
            evidence.append(lead if word.is_grammar else lead / 2)
            has_hindi_word = has_hindi_word or word.english < _COMMON_ENGLISH
            if word.is_grammar and lead > _ANCHOR:
                anchors.add(text.lower())
        else:
            evidence.append(lead if word.english >= _GRAMMAR_WORD else max(lead, _BORROWED))
    if not has_hindi_word and len(anchors) < 2:
        return False
    if is_expected and sum(evidence) >= 0:
        return True
    if len(set(map(str.lower, texts))) <= 2 and all(map(is_ordinary_word, texts)):  # As in "Hum!" and "Ho, hum."
        return False
    best_run = max(itertools.accumulate(evidence, lambda run, more: max(run, 0) + more))
    return bool(anchors) and (sum(evidence) >= _ENOUGH_IN_SENTENCE or best_run >= _ENOUGH_IN_RUN)


def _is_grammar_word(text: str, odds: _Odds) -> bool:
    return odds.english >= _GRAMMAR_WORD or text.lower() in load_table(TABLE)["grammar"]


def _with_transliteration(text: str, odds: _Odds) -> _Odds:
    """Complete a word's odds with its Devanagari. A word that no dictionary has is taken for Hindi."""
    word = text.lower()
    if "'" in word or text[1:].lower() != text[1:] or len(word) > MAX_LETTERS:
        return odds
    is_english = word in load_table(TABLE)["english"] or look_up(word, british=False)
    english = odds.english if is_english else _UNKNOWN_ENGLISH
    if odds.hindi > -math.inf:
        known = known_word(word)
        return _Odds(english, odds.hindi, odds.devanagari or (known.devanagari if known else sound_out(word)))
    if is_english or not re.search("[aeiou]", word):
        return odds
    return _Odds(english, _UNKNOWN_HINDI, sound_out(word))


def _viterbi(odds: Sequence[_Odds]) -> list[bool]:
    """Return whether each word is Hindi, by the Viterbi algorithm."""
    hindi = 0.0  # The log probability of the best path that ends in each language.
    english = -math.inf
    came_from_hindi = []
    for place, word in enumerate(odds):
        # "The" and "is" are common in English, and not as the last word of a piece of English inside Hindi.
        ending_cost = max(0.0, odds[place - 1].english - _GRAMMAR_WORD) if place else 0.0
        to_hindi = (hindi + _STAY_HINDI, english + _TO_HINDI - 1.5 * ending_cost)
        to_english = (hindi + _TO_ENGLISH, english + _STAY_ENGLISH)
        came_from_hindi.append({True: to_hindi[0] >= to_hindi[1], False: to_english[0] >= to_english[1]})
        hindi = max(to_hindi) + word.hindi
        english = max(to_english) + word.english
    is_hindi = hindi >= english - max(0.0, odds[-1].english - _GRAMMAR_WORD)
    path = []
    for choices in reversed(came_from_hindi):
        path.append(is_hindi)
        is_hindi = choices[is_hindi]
    return path[::-1]


def _disambiguate_clauses(sentence: Sequence[TypedWord], words: list[str]) -> list[str]:
    """Choose among words that are typed alike, a clause at a time. A very long clause is taken in parts."""
    is_question = "?" in sentence[-1].closing
    chosen: list[str] = []
    for end, word in enumerate(sentence, start=1):
        start = len(chosen)
        if word.closing or end == len(sentence) or end - start == _MAX_CLAUSE_WORDS:
            typed = [word.text.lower() for word in sentence[start:end]]
            chosen += [_disambiguate(typed, words[start:end], place, is_question) for place in range(end - start)]
    return chosen


def _disambiguate(typed: Sequence[str], words: Sequence[str], place: int, is_question: bool) -> str:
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
    if not before or _BEFORE_SUBJECT.fullmatch(before[-1]):
        return True
    if typed not in ("main", "mai"):
        return False
    if before[-1] in _OBLIQUE or before[-1] in _COPULAS:
        return True
    return "मैं" not in before and any(map(_FIRST_PERSON.fullmatch, after))
