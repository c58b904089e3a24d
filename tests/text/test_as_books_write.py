import pytest

from engine.models.controls import Controls
from engine.speech.synthesis import plan_take
from engine.text.prepare import prepare_text
from engine.voices.library import load_voice


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("# IV. The Storm", "four. The Storm"),
        ("V. The Calm", "five. The Calm"),
        ("V. Woolf wrote it.", "V Woolf wrote it."),
        ("# 01", "one"),
        ("Rama V.", "Rama the fifth."),
        ("Mongkut V. was king.", "Mongkut the fifth was king."),
        ("Malcolm X spoke.", "Malcolm X spoke."),
        ("“Hum! That is odd.”", "“Hum! That is odd.”"),
        ("hum ghar ja rahe hain", "हम घर जा रहे हैं"),
        ("It cost £3 10s., or 7s. 6d.", "It cost three pounds ten shillings, or seven shillings and six pence."),
        ("It ran in 10s. We won.", "It ran in ten seconds. We won."),
        ("Oh, I BEG you to call the BBC.", "Oh, I beg you to call the B B C."),
        ("“W-w-what, th-that c-cat?”", "“wuh wuh what, thuh that kuh cat?”"),
        ("Re-read the T-test on D-day.", "Re-read the T-test on D-day."),
        ("Less water [3–5] than salt [12] is.", "Less water than salt is."),
        ("Press <Enter> now.", "Press Enter now."),
    ],
)
def test_spoken_form(text, spoken):
    assert " ".join(chunk.spoken for chunk in prepare_text(text).chunks) == spoken


@pytest.mark.parametrize(
    ("voice", "start"), [("american-male", "March fourth"), ("british-male", "the third of April")]
)
def test_a_date_in_figures_goes_by_the_voices_accent(voice, start):
    take = plan_take("03/04/2025", load_voice(voice), None, Controls())
    assert take.text.chunks[0].spoken.startswith(start) and "write the month's name" in take.warnings[0]
