import pytest

from engine.evaluation.judges.error_rates import character_error_rate, word_error_rate


def test_english_is_normalised_before_words_are_counted():
    assert word_error_rate(["Mr. Rao's colour, twenty-one!"], ["mister rao's color 21"], "en") == 0
    assert word_error_rate(["a red door", "shut"], ["a door", "shut"], "en") == 0.25


def test_hindi_vowel_signs_count_and_punctuation_does_not():
    assert character_error_rate(["काम।"], ["कम"], "hi") == pytest.approx(1 / 3)


def test_where_spacing_is_loose_errors_are_counted_in_characters_without_spaces():
    assert word_error_rate(["안녕 하세요"], ["안녕하세요"], "ko") == 0
    assert word_error_rate(["안녕 하세요"], ["안녕하세"], "ko") == pytest.approx(1 / 5)
