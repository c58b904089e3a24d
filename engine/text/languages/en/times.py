"""Times of day in English."""

from engine.text.languages.en.numbers import NUMBERS
from engine.text.normalise.figures import Clock
from engine.text.normalise.rules import Context, Match


def say_time(clock: Clock, match: Match, context: Context) -> str:
    """Say a time as "seven oh five P M", "nine o'clock" or "fourteen hundred hours"."""
    words = [_hour_and_minute(clock)]
    if clock.second:
        words += ["and", NUMBERS.cardinal(clock.second), "second" if clock.second == 1 else "seconds"]
    if clock.half:
        words += [clock.half, "M"]
    return " ".join(words)


def _hour_and_minute(clock: Clock) -> str:
    hour = NUMBERS.cardinal(clock.hour)
    if clock.minute:
        return f"{hour} {NUMBERS.pair(clock.minute)}"
    if clock.half:
        return hour
    if clock.hour in (0, 24):
        return "midnight"
    return f"{hour} o'clock" if clock.hour <= 12 else f"{hour} hundred hours"
