"""Times of day, durations and ratios."""

from engine.text.languages.registry import all_cues
from engine.text.normalise.figures import HALF_OF_DAY, HOUR, MINUTE_AND_SECOND, Clock
from engine.text.normalise.rules import Context, Match, Rule, comes_after, comes_before, join_words


def _read_time(match: Match, context: Context) -> str:
    clock = Clock.of(match)
    if context.rules.say_time:
        return context.rules.say_time(clock, match, context)
    parts = [clock.hour]
    if clock.minute or clock.second:
        parts.append(clock.minute)
    if clock.second:
        parts.append(clock.second)
    half = f"{clock.half} M" if clock.half else ""
    return join_words(*map(context.numbers.cardinal, parts), half)


def _read_duration(match: Match, context: Context) -> str:
    hours, minutes, seconds = map(int, match.group().split(":"))
    parts = []
    if hours:
        parts.append(_counted(hours, "hour", "hours", context))
    if minutes:
        parts.append(_counted(minutes, "minute", "minutes", context))
    if seconds or not parts:
        parts.append(_counted(seconds, "second", "seconds", context))
    return " ".join(parts)


def _counted(number: int, singular: str, plural: str, context: Context) -> str:
    return f"{context.numbers.cardinal(number)} {context.word(singular if number == 1 else plural)}"


def _is_duration(match: Match) -> bool:
    """Tell a duration from a time of day, which follows a cue or a date."""
    return not comes_after(match, rf"{all_cues().before_clock}|\d[ Tt]")


def _read_ratio(match: Match, context: Context) -> str:
    parts = match.group().split(":")
    # Verses and lap times, such as 27:45, have no word between their numbers.
    is_verse = len(parts) == 2 and len(parts[1]) == 2 and not parts[1].endswith("0")
    joint = " " if is_verse else f" {context.word('to in a ratio')} "
    return joint.join(context.numbers.cardinal(int(part)) for part in parts)


def _is_not_ratio(match: Match) -> bool:
    cues = all_cues()
    return not comes_after(match, cues.before_ratio) and not comes_before(match, cues.after_ratio)


TIME_RULES = (
    Rule(rf"{HOUR}(?:[:.]{MINUTE_AND_SECOND})?{HALF_OF_DAY}", _read_time),
    Rule(r"\d{1,3}:[0-5]\d:[0-5]\d(?!:?\d)", _read_duration, _is_duration),
    Rule(rf"{HOUR}:{MINUTE_AND_SECOND}(?!:?\d)(?: ?(?:hrs|hours|o'clock)\b)?", _read_time, _is_not_ratio),
    Rule(r"(?<=:\d\d)Z\b", lambda match, context: "U T C"),
    Rule(r"\d{1,6}(?::\d{1,6}){1,3}(?![\d]|[.,]\d)", _read_ratio),
)
