from hypothesis import given, reject, settings
from hypothesis import strategies as st

from engine.errors import SwaraError
from engine.text.g2p import phonemize
from engine.text.prepare import prepare_text

FRAGMENTS = [
    *" .,:;-–/$₹%+=&#@*_|()[]\"'।\n²½°",
    *["  ", "\n\n", "- ", "1. ", "# ", "\u200d", "\u093c", "ि", "्", "😀", "你", "४५", "0", "1", "12", "30", "1998"],
    *["Dr.", "No.", "etc.", "May", "pm", "km", "lakh", "Rs.", "OTP", "THE", "A", "I", "IV", "st", "x", "s", "www."],
    *["बजे", "डॉ.", "वीं", "अगस्त", "है", "word", "Name"],
]
texts = st.one_of(
    st.text(st.characters(), max_size=60),
    st.text(st.characters(min_codepoint=0x900, max_codepoint=0x97F), max_size=30),
    st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join),
    st.lists(st.sampled_from(FRAGMENTS), max_size=120).map(" ".join),
)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@quick
@given(texts, st.sampled_from([None, "en", "hi"]))
def test_any_text_is_refused_or_kept_whole_in_speakable_chunks(text, language):
    try:
        chunks = prepare_text(text, language).chunks
    except SwaraError:
        reject()  # So the test fails if nearly everything is refused.
    assert "".join("".join(chunk.written for chunk in chunks).split()) == "".join(text.split())
    for chunk in chunks:
        assert chunk.written and 0 < len(chunk.spoken) <= 250
        assert not any(character.isdigit() for character in chunk.spoken)
        assert all(any(map(str.isalpha, word.phonemes)) for word in phonemize(chunk.spoken))


@quick
@given(st.lists(st.from_regex("[b-h]o[b-h]{1,30},?", fullmatch=True), min_size=1, max_size=40), st.integers(10, 120))
def test_plain_words_are_all_spoken_within_any_limit(words, max_chars):
    chunks = prepare_text(" ".join(words), max_chars=max_chars).chunks
    assert all(len(chunk.spoken) <= max_chars for chunk in chunks)
    assert "".join(chunk.spoken for chunk in chunks).replace(" ", "") == "".join(words)


@quick
@given(texts, st.sampled_from(["american", "british", "indian"]))
def test_any_text_gives_one_entry_a_word_in_kokoros_symbols(kokoro_symbols, text, accent):
    words = phonemize(text, accent)
    assert [word.text for word in words] == text.split()
    assert set("".join(word.phonemes for word in words)) <= kokoro_symbols - {" "}
