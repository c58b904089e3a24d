import numpy as np
import pytest

from engine.recognition.matching import Transcription, find_excerpt

FIRST = "A narrow trail leads up the hill, past the farm and the well."
SECOND = "Who moved the 3 blue chairs out of my brother's kitchen?"
THIRD = "We missed the last bus home, and nobody has seen my keys."
LETTERS = {
    FIRST: "a narow trail leeds up the hill past the farm an the well",
    SECOND: "who moved the three blue chairs out of my brothers kitchen",
    THIRD: "we mist the last bus home and nobody has seen my keys",
}


def excerpt(said, typed):
    return find_excerpt(Transcription(" ".join(LETTERS[text] for text in said), np.zeros(0)), " ".join(typed), "en")


@pytest.mark.parametrize("said", [[FIRST, SECOND, THIRD], [SECOND], [FIRST, THIRD], [SECOND, THIRD]])
def test_only_the_passages_that_are_said_are_kept(said):
    found = excerpt(said, [FIRST, SECOND, THIRD])
    assert found.text == " ".join(said)
    assert found.local_fit > 0.85


@pytest.mark.parametrize("middle", ["", "Seven young sailors pulled a heavy anchor from the water."])
def test_a_missing_or_wrong_sentence_spoils_the_local_fit(middle):
    assert excerpt([FIRST, SECOND, THIRD], [FIRST, middle, THIRD]).local_fit < 0.45


def test_nothing_is_found_where_nothing_was_heard():
    assert excerpt([], [FIRST]).text == ""
