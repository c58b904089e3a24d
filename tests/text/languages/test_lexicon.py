import itertools

from engine.text.languages.en.pronouncing import lexicon


def test_the_first_and_last_word_of_each_letter_are_found():
    lines = [line for line in lexicon._cmudict().decode().splitlines() if line[0].isalpha()]
    letters = [list(group) for _, group in itertools.groupby(lines, lambda line: line[0])]
    assert len(letters) == 26
    for line in [group[end] for group in letters for end in (0, -1)]:
        word, *phones = line.partition("#")[0].split()
        assert lexicon.cmu_phonemes(word.title()) == lexicon.from_arpabet(phones)


def test_a_word_that_is_not_listed_has_no_phonemes():
    assert [lexicon.cmu_phonemes(word) for word in ("zorblatt", "éclat", "नाम", "")] == [None] * 4
