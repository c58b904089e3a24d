import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from engine.errors import SwaraError
from engine.text.direction import Direction
from engine.text.g2p import phonemize
from engine.text.plain import prepare_plain
from engine.text.prepare import prepare_text


def directed(text):
    """Return each spoken word that a mark touches, with its direction."""
    pairs = [
        x for chunk in prepare_text(text).chunks for x in zip(chunk.spoken.split(), chunk.directions, strict=False)
    ]
    return {word: direction for word, direction in pairs if direction != Direction()}


def sounds(text):
    (chunk,) = prepare_text(text).chunks
    return [word.phonemes for word in phonemize(chunk.spoken, directions=chunk.directions)]


@pytest.mark.parametrize("mark", ["[pause 2]", "(Pause 2s)", "[pause: 2000ms]", '<break time="2s"/>', "[pause][pause]"])
def test_a_pause_divides_a_sentence_and_stays_out_of_its_words(mark):
    chunks = prepare_text(f"Wait{mark}for it. Now.").chunks
    assert [(chunk.spoken, chunk.pause_s) for chunk in chunks] == [("Wait", 2), ("for it.", None), ("Now.", None)]
    assert mark in chunks[0].written + chunks[1].written


def test_a_pause_may_lead_or_end_a_text_in_any_language():
    for prepared in (prepare_text("[pause] Hi. [pause 3]"), prepare_plain("[pause] 안녕. [pause 3]", "ko", 100)):
        assert (prepared.lead_s, [chunk.pause_s for chunk in prepared.chunks]) == (1, [3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Hi.\n[pause 2 min]", "Line 2 has a pause of .2 min"),
        ('Hi <break time="61s"/>', "The text has a pause of .61s"),
        ("Hi [pause 60] " * 100, "pauses add up to 100 minutes"),
        ("Hi" + "[pause 60]" * 11, "in a row may add up to 10 minutes"),
        ("[Hi](speed=9)", "a speed of .9"),
        ('<prosody pitch="up">Hi</prosody>', "a pitch of .up"),
        ("[Hi](/hˈ☃/)", "☃. is no sound"),
    ],
)
def test_a_wrong_value_is_refused_with_its_cause(text, cause):
    with pytest.raises(SwaraError, match=cause):
        prepare_text(text)


@pytest.mark.parametrize("marked", ["*really*", "**really**", "<emphasis>really</emphasis>", "<em>really</em>"])
def test_emphasis_falls_on_the_marked_word_alone(marked):
    assert directed(f"It is {marked} good.") == {"really": Direction(emphasis=1)}


def test_a_long_passage_in_italics_and_a_product_are_not_emphasised():
    assert directed("*It was a dark and stormy night.* So 2*3*4.") == {}


def test_spans_nest_and_reach_figures_later_sentences_and_hinglish():
    slow = Direction(speed=0.8, pitch=2)
    expected = {"two": slow, "dollars.": slow, "Go": Direction(1, 0.8, 2)}
    assert directed("Pay [$2. *Go*](speed=0.8 pitch=+2) now.") == expected
    assert directed('Pay <prosody rate="80%" pitch="+2st">$2. <emphasis>Go</emphasis></prosody> now.') == expected
    assert directed("yeh *bahut* accha hai") == {"बहुत": Direction(emphasis=1)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[Niamh](/nˈiv/), go", ["nˈiv,", "ɡˌO"]),
        ("[Niamh](/niv/)'s", ["nivz"]),
        ('<phoneme alphabet="ipa" ph="təˈmeɪ.toʊ">tomato</phoneme>', ["təmˈAtO"]),
        ("[SQL](/sˈikwᵊl/)-like", ["sˈikwᵊl", "", "", "lˈIk"]),
        ("[help](/help/)", ["hˈɛlp"]),
        ("*the* one", ["ðˈi", "wˈʌn"]),
    ],
)
def test_given_phonemes_take_the_place_of_the_lexicons(text, expected):
    assert sounds(text) == expected


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ('<speak>The <sub alias="World Health Organization">WHO</sub></speak>', "The World Health Organization"),
        ('<say-as interpret-as="characters">cat</say-as>', "C A T"),
        ('<say-as interpret-as="digits">1998</say-as>', "one nine nine eight"),
        ('in <say-as interpret-as="cardinal">1998</say-as>', "in one thousand nine hundred ninety-eight"),
        ('<say-as interpret-as="ordinal">3</say-as>', "third"),
        ('<say-as interpret-as="date" format="mdy">03/04/2025</say-as>', "March fourth, twenty twenty-five"),
    ],
)
def test_ssml_rewords_a_text(say, text, spoken):
    assert say(text) == spoken


@pytest.mark.parametrize(("text", "tag"), [("[excited] Hi", "[excited]"), ('<voice name="x">Hi</voice>', "<voice>")])
def test_an_unknown_tag_is_left_out_with_a_warning(text, tag):
    prepared = prepare_text(text)
    (warning,) = prepared.warnings
    assert [chunk.spoken for chunk in prepared.chunks] == ["Hi"] and tag in warning


PARTS = [
    *["[pause 1]", "<break/>", "[", "]", "](speed=2)", "](/ɑ/)", "*", "<emphasis>", "</emphasis>", "<sub alias='a b'>"],
    *["</sub>", "<say-as interpret-as='digits'>", "</say-as>", "<!--", "-->", "[1]", "[excited]", "<x>", "][a]", "'s"],
    *["word", "BBC", "kya hai", "है", "$21.50", "-", ". ", " ", " ", "\n", '"'],
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=25).map("".join), st.sampled_from([15, 250]))
def test_any_marks_leave_the_text_whole_and_one_direction_a_word(text, max_chars):
    try:
        chunks = prepare_text(text, max_chars=max_chars).chunks
    except SwaraError:
        reject()
    assert "".join("".join(chunk.written for chunk in chunks).split()) == "".join(text.split())
    assert all(len(chunk.directions) in (0, len(chunk.spoken.split())) for chunk in chunks)
    assert all(phonemize(chunk.spoken, directions=chunk.directions) for chunk in chunks)
