import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import SwaraError
from engine.speech.dubbing.cues import check_has_speech, left_out_of, read_slots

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
    slots = [slot for slot in read_slots(text, "a.srt") if not slot.is_silent]
    return [(x.start_s, x.end_s, [(turn.speaker, turn.text) for turn in x.turns]) for x in slots]


def srt_of(*cues):
    return "\n".join(
        f"{n}\n00:00:{4 * n:02},000 --> 00:00:{4 * n + 2:02},000\n{cue}\n" for n, cue in enumerate(cues, 1)
    )


def turns_of(text):
    return [turn for *_, turns in summary(text) for turn in turns]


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
        ("1\n00:00:01:12 --> 00:00:03:00\nHi", "Line 2 of a.srt counts frames"),
        ("Just a text.", "no cue"),
        ("", "no cue"),
        ("1\n00:00:00,000 --> 00:00:01,000\n♪ [music] ♪", "nothing to speak"),
    ],
)
def test_a_mistake_is_named_with_its_line(text, message):
    with pytest.raises(SwaraError, match=message):
        check_has_speech(read_slots(text, "a.srt"), "a.srt")


@given(st.integers(0, len(VTT)), st.text("0:.->\n <v[]a", max_size=8))
def test_any_slip_gives_slots_or_a_sentence(place, slip):
    try:
        slots = read_slots(VTT[:place] + slip + VTT[place:], "a.vtt")
    except SwaraError as error:
        assert "a.vtt" in str(error)
    else:
        assert all(0 <= slot.start_s <= slot.end_s and slot.turns for slot in slots)


@pytest.mark.parametrize("blank", ["\n\n", "\n"])
@pytest.mark.parametrize("cue", ["It was opened in\n1932 by the mayor.", "1984", "It costs\n42", "2"])
def test_a_row_that_starts_with_a_figure_is_said_once(cue, blank):
    text = srt_of(cue, "It stands.").replace("\n\n", blank)
    assert turns_of(text) == [("", cue.replace("\n", " ")), ("", "It stands.")]


@pytest.mark.parametrize(
    ("cue", "said"),
    [
        ("यह दवा (दिन में दो बार) लेनी है।", None),
        ("Take it (twice a day) with food.", None),
        ("Press <Enter> now.", "Press Enter now."),
        ("I *really* mean it.", None),
        ("Listen: it has stopped.", None),
        ("Remember: It is hot.", None),
        ("One more thing:\nlock the gate.", "One more thing: lock the gate."),
        ("सुनो: बारिश रुक गई।", None),
        ("We went [to] the sea.", "We went (to) the sea."),
    ],
)
def test_words_in_brackets_or_before_a_colon_are_spoken(cue, said):
    assert turns_of(srt_of(cue)) == [("", said or cue)] and not left_out_of(read_slots(srt_of(cue), "a.srt"))


@pytest.mark.parametrize("sound", ["( sighs )", "*Laughs*", "[door slams]", "(GUN COCKS)", "(हँसी)", "(softly):"])
def test_a_sound_is_silent_and_listed(sound):
    text = srt_of(f"{sound} Well, go.", f"Wait. {sound}", sound)
    assert turns_of(text) == [("", "Well, go."), ("", "Wait.")]
    assert [(piece.text, piece.reason) for piece in left_out_of(read_slots(text, "a.srt"))] == [(sound, "sound")] * 3


def test_a_speaker_goes_on_until_the_next_label_or_dash():
    cues = ["MIRA: I found it.", "It was here.", "MIRA: I thought that maybe\nTOM: No.", "Never.", "- Oh.", "Asha: So."]
    assert [speaker for speaker, _ in turns_of(srt_of(*cues))] == ["MIRA"] * 3 + ["TOM", "TOM", "", "Asha"]


def rolling(*rows):
    """Captions as YouTube writes them: each row is shown under the last, and then held alone."""
    cues = ["WEBVTT"]
    for n, (last, row) in enumerate(zip([" ", *rows], rows, strict=False)):
        typed = row.replace(" ", f"<00:00:{2 * n:02}.500><c> </c>", 1)
        cues.append(f"00:{2 * n:02}.000 --> 00:{2 * n + 1:02}.990 align:start\n{last}\n{typed}")
        cues.append(f"00:{2 * n + 1:02}.990 --> 00:{2 * n + 2:02}.000 align:start\n{row}\n ")
    return "\n\n".join(cues)


def test_rolling_rows_are_said_once_and_as_whole_sentences():
    rows = ["he told me that he sold", "300 loaves before the rain", "came down"]
    assert [text for _, text in turns_of(rolling(*rows))] == rows
    slots = summary(rolling("Now we will", "mend a chain. First you", "need a rag and a", "little oil."))
    assert [turns for *_, turns in slots] == [
        [("", "Now we will mend a chain.")],
        [("", "First you need a rag and a little oil.")],
    ]
    assert 2 < slots[1][0] < 4 and slots[0][1] == slots[1][0]


def test_a_held_row_is_said_once_but_a_line_that_is_repeated_twice():
    held = "WEBVTT\n\n00:01.000 --> 00:03.000\nwe pack\n\n00:03.000 --> 00:03.400\nwe pack\n \n\n"
    assert turns_of(held + "00:03.400 --> 00:06.000\nwe pack\nand walk") == [("", "we pack"), ("", "and walk")]
    assert turns_of("00:01.000 --> 00:02.000\nNo!\n\n00:02.000 --> 00:03.000\nNo!") == [("", "No!")] * 2


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_shell_lists_the_same_however_the_file_was_saved(command, tmp_path, newline, encoding):
    (tmp_path / "a.srt").write_text(srt_of("MIRA: It’s £5. (sighs)", "[rain]"), encoding, newline=newline)
    label, sighs, rain = (
        {"text": x, "reason": y} for x, y in [("MIRA:", "speaker's label"), ("(sighs)", "sound"), ("[rain]", "sound")]
    )
    assert command("dub", tmp_path / "a.srt", "--list") == [
        {"start_s": 4, "end_s": 6, "speaker": "MIRA", "text": "It’s £5.", "left_out": [label, sighs]},
        {"start_s": 8, "end_s": 10, "speaker": "MIRA", "text": "", "left_out": [rain]},
    ]
    assert command("dub", tmp_path / "a.srt", "--list", "--put_back", "[rain]")[1]["text"] == "rain"


@pytest.mark.slow
def test_a_video_is_asked_for_its_subtitles_and_a_cue_after_its_end_is_a_warning(command, clip, write_media, tmp_path):
    video = write_media(clip["samples"][:48_000], "film.mp4", "mp4", "aac", video=True)
    out = ["--out", tmp_path / "dubbed.mp4"]
    assert "SRT or WebVTT" in command("dub", video, *out)
    (tmp_path / "a.srt").write_text("00:00.000 --> 00:01.000\nGo.\n\n01:00:00.000 --> 01:00:01.000\nStop.")
    made = command("dub", tmp_path / "a.srt", "--video", video, *out)
    assert made["duration_s"] < 3 and "before the cue on line 4" in made["warnings"][0]
