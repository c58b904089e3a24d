import pytest

from engine.errors import SwaraError
from studio.tabs.speak.repair_panel import format_time, parse_time


@pytest.mark.parametrize(("time_s", "text"), [(0, "0:00"), (10, "0:10"), (65.5, "1:05.5"), (59.99, "1:00")])
def test_a_time_is_written_as_a_player_does_and_read_back(time_s, text):
    assert format_time(time_s) == text
    assert parse_time(text, "start") == parse_time(str(round(time_s, 1)), "start")


@pytest.mark.parametrize("text", ["", "soon", "-3", "nan", "inf", "1:2:3"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(SwaraError, match="start of the stretch"):
        parse_time(text, "start")
