import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text.morphemes import join_pieces
from engine.text.plain import bare_letters
from engine.text.tokenizer import Tokenizer


@pytest.fixture(scope="module")
def texts(rows):
    return [row["text"] for row in rows("ko")]


@pytest.fixture(scope="module")
def tokenizer(texts):
    return Tokenizer("morphemes").grown(["ko"], texts)


def test_transcripts_come_back_from_fewer_tokens_than_syllables(tokenizer, texts):
    encoded = [tokenizer.encode(text.split()) for text in texts]
    assert list(map(tokenizer.decode, encoded)) == texts
    assert sum(map(len, encoded)) < 0.85 * len("".join(texts).replace(" ", ""))
    assert [join_pieces([piece]) for piece in tokenizer.split("대통령이")] == ["대통령", "이"]


@given(st.lists(st.text(st.characters(min_codepoint=0xAC00, max_codepoint=0xD7A3), min_size=1), min_size=1))
def test_any_syllables_come_back(tokenizer, words):
    assert tokenizer.decode(tokenizer.encode(words)) == " ".join(words)


def test_a_lone_final_consonant_joins_the_syllable_before_it():
    assert join_pieces(["▁가", "ᆫ다", "▁하", "ᆸ니다"]) == "간다 합니다"


def test_labels_for_recognition_lose_their_punctuation():
    assert join_pieces([bare_letters("“네, 맞아요?” Don't!")]) == "네 맞아요 dont"
