"""Words and marks as people really write them, each with its right reading."""

import pytest

from engine.text.g2p import phonemize
from engine.text.prepare import prepare_text


def sound_of(word, text, accent=None):
    chunks = prepare_text(text).chunks
    said = [x for chunk in chunks for x in phonemize(chunk.spoken, accent, chunk.language, chunk.directions)]
    return next(x.phonemes.strip(".,?!") for x in said if x.text.strip(".,?!") == word)


@pytest.mark.parametrize(
    ("text", "word", "american", "british"),
    [
        ("Yesterday she read it.", "read", "ɹˈɛd", "ɹˈɛd"),
        ("Tomorrow you must read it.", "read", "ɹˈid", "ɹˈiːd"),
        ("made of lead", "lead", "lˈɛd", "lˈɛd"),
        ("He wound the clock.", "wound", "wˈWnd", "wˈWnd"),
        ("The wound healed.", "wound", "wˈund", "wˈuːnd"),
        ("the delegate", "delegate", "dˈɛləɡət", "dˈɛlɪɡət"),
        ("We should delegate it.", "delegate", "dˈɛləɡˌAt", "dˈɛlɪɡAt"),
        ("She records the show.", "records", "ɹəkˈɔɹdz", "ɹɪkˈɔːdz"),
        ("The records are lost.", "records", "ɹˈɛkəɹdz", "ɹˈɛkɔːdz"),
        ("Her eyes filled with tears.", "tears", "tˈɪɹz", "tˈɪəz"),
        ("I used to sing.", "used", "jˈust", "jˈuːst"),
        ("It is used to cut glass.", "used", "jˈuzd", "jˈuːzd"),
        ("Raquel", "Raquel", "ɹəkˈɛl", "ɹəkˈɛl"),
        ("Charlene", "Charlene", "ʃɑɹlˈin", "ʃɑːlˈiːn"),
        ("Stephenson's", "Stephenson's", "stˈivənsənz", "stˈiːvənsənz"),
        ("jersey", "jersey", "ʤˈɜɹzi", "ʤˈɜːzi"),
    ],
)
def test_an_english_word_has_the_lexicons_sounds_for_its_sense(text, word, american, british):
    assert (sound_of(word, text), sound_of(word, text, "british")) == (american, british)


@pytest.mark.parametrize(
    ("word", "sounds"),
    [
        ("महिलाओं", "məhɪlaːo\u0303ː"),
        ("सेवाओं", "seːʋaːo\u0303ː"),
        ("माताएँ", "maːtaːe\u0303ː"),
        ("मतलब", "mʌtləb"),
        ("लगभग", "lʌɡbʰəɡ"),
        ("पहले", "pʌhleː"),
        ("राजस्थान", "ɾaːɟəstʰaːn"),
    ],
)
def test_a_hindi_word_keeps_its_ending_and_the_right_schwas(word, sounds):
    assert sound_of(word, word).replace("ˈ", "").replace("ˌ", "") == sounds


@pytest.mark.parametrize(
    ("typed", "spoken"),
    [
        ("uska phone band hai", "उसका phone बंद है"),
        ("dukaan 5 baje khulegi", "दुकान पाँच बजे खुलेगी"),
        ("is baar to hum jeetenge", "इस बार तो हम जीतेंगे"),
        ("Main ghar main hoon.", "मैं घर में हूँ."),
        ("tum kya kr rhe ho?", "तुम क्या कर रहे हो?"),
        ("mujhe ₹500 do", "मुझे पाँच सौ रुपये दो"),
        ("KAL MILTE HAIN", "कल मिलते हैं"),
        ("kal milte hain, I will be at the office", "कल मिलते हैं, I will be at the office"),
        ("ठीक है। kal milte hain yaar", "ठीक है। कल मिलते हैं यार"),
        ("The main band is to do a tour.", "The main band is to do a tour."),
        ("Rahul Sharma had dal and roti in Mumbai.", "Rahul Sharma had dal and roti in Mumbai."),
    ],
)
def test_romanised_hindi_is_read_as_hindi_and_english_stays(say, typed, spoken):
    assert say(typed) == spoken


def test_the_chosen_language_and_the_pronunciation_list_decide_over_hinglish(say):
    assert say("shubh ratri", language="hi") == "शुभ रात्रि"
    assert say("kal milte hain", language="en") == "kal milte hain"
    assert say("uska band accha hai", pronunciations={"band": "बैंड"}) == "उसका बैंड अच्छा है"
    (chunk,) = prepare_text("uska phone band hai").chunks
    assert (chunk.written, chunk.language) == ("uska phone band hai", "hi")


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("out o' th' barn", "out uh the barn"),
        ("Amenhotep IV", "Amenhotep the fourth"),
        ("IV.\n\nIt began.", "four. It began."),
        ("Chapter 03", "Chapter three"),
        ("from 1186 to 1155 BC", "from eleven eighty-six to eleven fifty-five B C"),
        ("304 ई. पू.", "तीन सौ चार ईसा पूर्व."),
        ("$12.50-$18.00", "twelve dollars and fifty cents to eighteen dollars"),
        ("Jan-15-2020", "January fifteenth, twenty twenty"),
        ("1-800-FLOWERS", "one, eight hundred, flowers"),
        ("1/4th", "one fourth"),
        ('It is 12" long', "It is twelve inches long"),
        ('He said "Room 12" twice', 'He said "Room twelve" twice'),
        ("401(k)", "four oh one K"),
        ("otp is ab9453", "otp is A B nine four five three"),
        ("Santa Clara, CA 95051", "Santa Clara, C A nine five zero five one"),
        ("राजस्थान 302001", "राजस्थान तीन शून्य दो शून्य शून्य एक"),
        ("(02229) 411128", "zero two two two nine, four one one one two eight"),
        ("सुबह के ५:२०:१२", "सुबह के पाँच बजकर बीस मिनट बारह सेकंड"),
        ("100 million kg", "one hundred million kilograms"),
        ("₩330", "three hundred thirty won"),
        ("C:\\Users\\Tom", "C colon backslash Users backslash Tom"),
    ],
)
def test_figures_and_short_forms_are_read_as_a_person_would(say, written, spoken):
    assert say(written) == spoken


@pytest.mark.parametrize(
    ("written", "sentences"),
    [
        ("The flood.[12] It rose.", ["The flood.", "It rose."]),
        ("The flood.² It rose.", ["The flood.", "It rose."]),
        ("It fell.[^1] It rose.[3][4]", ["It fell.", "It rose."]),
        ("It was 1998.[1] It rose [2].", ["It was nineteen ninety-eight.", "It rose."]),
        ("x² and 5 km²", ["x squared and five square kilometers"]),
        ("It&#8217;s here", ["It's here"]),
        ("See [the guide][1].\n\n[1]: https://example.com/a 'Guide'", ["See the guide."]),
        ("One <!-- todo:\n\n[pause 999] --> two", ["One two"]),
        ('<p class="x">Hi</p><style>p { color: red }</style>', ["Hi"]),
        ("---\ntitle: My book\ntags:\n  - a\n---\nIt began.", ["It began."]),
        ("---\nIt began.\n---\nIt ended.", ["It began.", "It ended."]),
        ("{\\an8}<font color=red>Stop</font>", ["Stop"]),
        ("[Pause for applause] (pause for effect)", ["(Pause for applause) (pause for effect)"]),
        ("[He] left [the] room.", ["(He) left (the) room."]),
    ],
)
def test_a_documents_debris_is_silent_and_its_words_are_not(written, sentences):
    prepared = prepare_text(written)
    assert [chunk.spoken for chunk in prepared.chunks] == sentences and prepared.warnings == ()
