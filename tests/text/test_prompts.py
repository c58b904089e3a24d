import pytest

import swara
from engine.text.g2p import phonemize
from engine.text.languages.registry import get_language
from engine.text.prepare import prepare_text
from engine.text.prompts import choose_prompts, reading_s


def sounds_of(texts):
    return set("".join(word.phonemes for text in texts for word in phonemize(text)))


@pytest.mark.parametrize("language", ["en", "hi"])
def test_a_minute_has_nearly_every_sound_and_each_kind_of_sentence(language):
    written = get_language(language).sentences.prompts
    minute = [prompt.text for prompt in choose_prompts(language, 1)]
    assert (
        len(sounds_of(written) - sounds_of(minute)) <= 1 < len(sounds_of(written) - sounds_of(written[: len(minute)]))
    )
    assert {"?", "!"} < {text[-1] for text in minute}
    assert sorted(prompt.text for prompt in choose_prompts(language)) == sorted(set(written))


@pytest.mark.parametrize("language", ["en", "hi"])
def test_what_is_offered_is_read_as_it_is_written(language):
    sentences = get_language(language).sentences
    for text in (sentences.passage, *sentences.prompts):
        chunks = prepare_text(text).chunks
        assert {chunk.language for chunk in chunks} == {language}
        assert len(" ".join(chunk.spoken for chunk in chunks).split()) == len(text.split())
    assert not set(sentences.prompts) & set(sentences.evaluation)
    assert 24 < len(sentences.passage) / get_language(language).letters_per_s < 30


def test_the_command_gives_as_many_minutes_as_are_asked_for(command):
    two = command("dataset", "prompts", "--language", "hindi", "--minutes", "2")
    assert two == [{"text": prompt.text, "language": "hi"} for prompt in swara.list_prompts("hi")[: len(two)]]
    assert 120 <= sum(map(reading_s, swara.list_prompts("hi", minutes=2))) < 127
    assert command("dataset", "prompts")[0]["language"] == "en"
    assert "above 0" in command("dataset", "prompts", "--minutes", "0")
    assert "ko" in command("dataset", "prompts", "--language", "ko")
    with pytest.warns(UserWarning, match="all the prompts"):
        assert swara.list_prompts(minutes=600) == choose_prompts("en")
