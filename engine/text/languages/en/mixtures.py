"""Letters and digits that touch: MP3, B2B, 6E2341. They are read in English in any text."""

import re

from engine.text.languages.en.capitals import read_alone, spell
from engine.text.languages.en.numbers import NUMBERS
from engine.text.normalise.rules import Context, Match, Rule
from engine.text.scripts import LATIN

_LETTERS_MEET_DIGITS = rf"(?=[{LATIN}]{{1,40}}\d|\d{{1,40}}[{LATIN}])"
_PRODUCT = r"[1-9]\d{0,5}x(?:\d|\b)"


def _read_mixture(match: Match, context: Context) -> str:
    parts = re.findall(r"\d+|\D+", match.group())
    is_long = len(parts) > 2
    spoken = []
    for part in parts:
        if not part.isdigit():
            is_spelled = len(part) == 1 or (is_long and (len(part) == 2 or part.isupper()))
            spoken.append(spell(part) if is_spelled else read_alone(part))
        elif part.startswith("0") or len(part) > 4 or (len(part) > 2 and (is_long or parts[0].isupper())):
            spoken.append(NUMBERS.digit_by_digit(part))
        else:
            spoken.append(NUMBERS.year(int(part)))
    # The hyphen keeps the letter from being taken for the article.
    return re.sub("^A (?=[a-z])", "A-", " ".join(spoken))


MIXTURE_RULES = (Rule(rf"(?!{_PRODUCT}){_LETTERS_MEET_DIGITS}[0-9{LATIN}]+", _read_mixture, divisible=True),)
