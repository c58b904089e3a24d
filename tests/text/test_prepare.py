import subprocess
import sys
from pathlib import Path

import pytest

from engine.errors import SwaraError
from engine.text.g2p import phonemize
from engine.text.prepare import MAX_TEXT_CHARS, prepare_text


def written(text, **options):
    return [chunk.written for chunk in prepare_text(text, **options).chunks]


@pytest.mark.parametrize(("text", "sentences"), [("Hi.", ["Hi."]), ("हाँ।", ["हाँ।"]), ("No. Why?", ["No.", "Why?"])])
def test_every_word_of_a_very_short_text_has_sounds(text, sentences):
    chunks = prepare_text(text).chunks
    assert [chunk.spoken for chunk in chunks] == sentences
    assert all(len(word.phonemes.strip(".?")) >= 2 for chunk in chunks for word in phonemize(chunk.spoken))


def test_abbreviations_and_amounts_leave_two_sentences_with_their_written_form():
    first, second = prepare_text("Dr. Rao paid $2.4 million, i.e. $200,000 a month, etc. Then he left.").chunks
    assert first.written == "Dr. Rao paid $2.4 million, i.e. $200,000 a month, etc."
    assert first.spoken == (
        "Doctor Rao paid two point four million dollars, that is two hundred thousand dollars a month, et cetera."
    )
    assert (second.written, second.spoken) == ("Then he left.", "Then he left.")


def test_ordinal_year_time_percentage_and_unit_become_words(say):
    assert say("On 3rd May 1998 at 7:05 pm, 12.5% of 1,200 km") == (
        "On the third of May nineteen ninety-eight at seven oh five P M, "
        "twelve point five percent of one thousand two hundred kilometers"
    )


def test_hindi_money_date_time_and_code_become_hindi_words(say):
    assert say("₹1,25,000.50 का भुगतान 15/08/2025 को 3:30 बजे, OTP ४५८२") == (
        "एक लाख पच्चीस हज़ार रुपये पचास पैसे का भुगतान पंद्रह अगस्त दो हज़ार पच्चीस को साढ़े तीन बजे, O T P चार पाँच आठ दो"
    )


def test_each_span_of_a_mixed_sentence_is_read_in_its_own_language():
    prepared = prepare_text("कल की meeting Zoom पर है")
    (chunk,) = prepared.chunks
    assert (chunk.language, prepared.warnings) == ("hi", ())
    assert [word.phonemes for word in phonemize(chunk.spoken)] == ["kˈʌl", "ki", "mˈiTɪŋ", "zˈum", "pˈʌɾ", "hɛː"]


def test_english_words_inside_hindi_draw_no_warning():
    assert prepare_text("कल की meeting Zoom पर है", language="hi").warnings == ()


def test_long_hindi_text_is_split_at_each_danda():
    assert [chunk.spoken for chunk in prepare_text("यह एक लंबा वाक्य है। " * 60).chunks] == ["यह एक लंबा वाक्य है।"] * 60


def test_text_without_punctuation_is_split_evenly_between_words():
    text = " ".join(["river", "mountain", "sky"] * 50)
    chunks = prepare_text(text).chunks
    lengths = [len(chunk.spoken) for chunk in chunks]
    assert " ".join(chunk.spoken for chunk in chunks) == text
    assert max(lengths) <= 250 and max(lengths) - min(lengths) < 20
    assert [chunk.ending for chunk in chunks] == ["word"] * (len(chunks) - 1) + ["paragraph"]


def test_shouted_words_are_words_and_initials_are_letters(say):
    assert say("THE STAIRCASE GROANED beside the BBC") == "the staircase groaned beside the B B C"


def test_ordinary_marks_are_handled_and_the_rest_is_listed():
    prepared = prepare_text("**Hello** 😀 “wor\u200dld”, it’s [here](https://example.com/a_b) 你好 `now`.")
    assert [chunk.spoken for chunk in prepared.chunks] == ["Hello “world”, it's here now."]
    (warning,) = prepared.warnings
    assert "😀" in warning and "你好" in warning


@pytest.mark.parametrize("text", ["", " \n\t", "...", "?! — ।", "***", "\u200b", "你好", "😀"])
def test_text_with_nothing_to_say_is_refused(text):
    with pytest.raises(SwaraError, match="nothing to speak"):
        prepare_text(text)


def test_text_past_the_limit_is_refused():
    with pytest.raises(SwaraError, match="1,000,000"):
        prepare_text("a" * (MAX_TEXT_CHARS + 1))


@pytest.mark.parametrize(
    "sentences",
    [
        ["St. John lives at 12 Baker St.", "Nobody knows."],
        ["J. K. Rowling met John F. Kennedy in the U.S. Army.", "I live in the U.S.", "He does not."],
        ["Come at 5 p.m. on Monday.", "Leave at 6 p.m.", "Bring Mr. Jones, e.g. Tom."],
        ["So do I.", "Take plan B.", "Tom said no.", "5 people left."],
        ['"Why?" she asked.', '"Go!"', "He went... and came back."],
        ["It is 3.14.", "See example.com.", "**Done.**", "[Next](https://example.com) one 😀"],
        ["डॉ. ए.पी.जे. अब्दुल कलाम आए|", "हाँ जी.", "रु. 500 दो।"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    assert written(" ".join(sentences)) == sentences


def test_a_danda_needs_no_space_after_it():
    assert written("वह आया।मैं गया।") == ["वह आया।", "मैं गया।"]


def test_wrapped_lines_are_joined_while_headings_and_items_stay_apart():
    text = (
        "# Title\r\n\r\n- milk\r\n- two eggs\r\n\r\n1. Stir\r\n2. Bake\r\n\r\n"
        "An editor wrapped this long line when it reached\r\nSunday evening.\r\n\r\n| a | b |\n|---|---|\n| 1 | 2 |"
    )
    assert [(chunk.spoken, chunk.ending) for chunk in prepare_text(text).chunks] == [
        ("Title", "paragraph"),
        ("milk", "sentence"),
        ("two eggs", "paragraph"),
        ("one, Stir", "sentence"),
        ("two, Bake", "paragraph"),
        ("An editor wrapped this long line when it reached Sunday evening.", "paragraph"),
        ("a, b", "sentence"),
        ("one, two", "paragraph"),
    ]


def test_a_long_sentence_is_split_at_a_clause():
    chunks = prepare_text("When the rain had stopped at last, we walked home along the river.", max_chars=50).chunks
    assert [(chunk.written, chunk.ending) for chunk in chunks] == [
        ("When the rain had stopped at last,", "clause"),
        ("we walked home along the river.", "paragraph"),
    ]


def test_amounts_dates_and_times_are_never_split():
    forms = ["Rs. 1,25,000.50", "15 August 1947", "7:05 p.m.", "2.4 million dollars"]
    assert written(" ".join(forms), max_chars=20) == forms


@pytest.mark.parametrize("token", ["ab" * 400, "7" * 300, "कि" * 300])
def test_an_overlong_token_is_spoken_in_parts(token):
    chunks = prepare_text(token).chunks
    assert "".join(chunk.written for chunk in chunks) == token
    assert all(0 < len(chunk.spoken) <= 250 for chunk in chunks)
    assert "".join(chunk.spoken for chunk in chunks).replace(" ", "").replace("seven", "7") == token


@pytest.mark.parametrize("unit", ["1", "1,", "1.", "a-", "a@", "[", "*", " ", "\n", "www.", "A. ", "😀", '"('])
def test_repetitive_text_is_read_in_chunks_of_a_bounded_size(unit):
    chunks = prepare_text("go " + unit * 1000).chunks
    assert chunks[0].spoken.startswith("go")
    assert max(len(chunk.spoken) for chunk in chunks) <= 250


def test_the_front_end_loads_neither_torch_nor_gradio():
    code = "import sys, engine.text.prepare, engine.text.g2p; assert not {'torch', 'gradio'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
