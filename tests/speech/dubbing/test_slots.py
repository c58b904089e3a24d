import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import SwaraError
from engine.speech.dubbing.slots import read_slots

SRT = """1
00:00:01,000 --> 00:00:02,500
<i>Asha:</i> When the ferry
had left,

2
00:00:02,500 --> 00:00:04,000
{\\an8}we went to London.

3
00:00:05,000 --> 00:00:06,000
[door slams]

4
00:00:07,000 --> 00:00:09,000
- RAVI: (softly) Fish & chips?
- It costs
42
"""
VTT = """WEBVTT - a title
Kind: captions

NOTE This is
not spoken.

STYLE
::cue { color: red }

opening
00:01.000 --> 00:02.500 align:start
<v.loud Asha>When the <00:00:01.500>ferry
had left...</v>

00:02.5-->00:04.000
...we went to London.

00:06.000 --> 00:07.000

00:07.000 --> 00:09.000
<v RAVI>Fish &amp; chips?
- It costs 42
"""


def summary(text):
    return [(x.start_s, x.end_s, [(turn.speaker, turn.text) for turn in x.turns]) for x in read_slots(text, "a.srt")]


@pytest.mark.parametrize(("text", "comma"), [(SRT, ","), (VTT, ""), (SRT.replace("\n\n", "\n"), ",")])
def test_a_sentence_over_several_cues_is_one_slot_with_its_speaker_and_no_markup(text, comma):
    assert summary(text) == [
        (1, 4, [("Asha", f"When the ferry had left{comma} we went to London.")]),
        (7, 9, [("RAVI", "Fish & chips?"), ("", "It costs 42")]),
    ]


def test_rolling_captions_with_no_punctuation_are_said_once_and_stay_apart():
    text = "WEBVTT\n\n00:01.000 --> 00:02.000\nso we went\n\n00:02.000 --> 00:03.000\nso we went\nto the sea"
    assert summary(text) == [(1, 2, [("", "so we went")]), (2, 3, [("", "to the sea")])]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SRT.replace("00:00:05,000", "00:0O:05,000"), "Line 11 of a.srt has times that cannot be read"),
        (SRT.replace("00:00:06,000", "00:00:04,000"), "Line 11 of a.srt has a cue that ends before"),
        ("1\n13:00:00,000 --> 13:00:01,000\nHi", "past 12 hours"),
        ("Just a text.", "no cue"),
        ("", "no cue"),
        ("1\n00:00:00,000 --> 00:00:01,000\n♪ [music] ♪", "nothing to speak"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(SwaraError, match=message):
        read_slots(text, "a.srt")


@given(st.integers(0, len(VTT)), st.text("0:.->\n <v[]a", max_size=8))
def test_any_slip_gives_slots_or_a_sentence(place, slip):
    try:
        slots = read_slots(VTT[:place] + slip + VTT[place:], "a.vtt")
    except SwaraError as error:
        assert "a.vtt" in str(error)
    else:
        assert all(0 <= slot.start_s <= slot.end_s and slot.turns for slot in slots)
