import pytest

from engine.text.g2p import phonemize, with_phrase_breaks


@pytest.mark.parametrize(
    ("spoken", "before_breaths"),
    [
        ("We waited on the platform for most of the morning because nobody had told us about the strike.", ["morning"]),
        ("We waited on the platform for most of the morning, because nobody had told us about the strike.", []),
        ("We waited because nobody told us.", []),
        ("We waited all morning on the cold platform from which the northern trains had always departed.", []),
        ("", []),
    ],
)
def test_a_breath_is_taken_only_between_the_clauses_of_a_long_run(spoken, before_breaths):
    words = phonemize(spoken)
    breathing = with_phrase_breaks(words)
    assert [word.text for word in breathing] == spoken.split()
    assert [word.text for word, other in zip(words, breathing, strict=True) if word != other] == before_breaths
