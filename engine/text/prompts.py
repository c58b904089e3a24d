"""Chooses the sentences that a speaker reads aloud to record a dataset of their voice."""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass

from engine.errors import SwaraError
from engine.text.g2p import phonemize
from engine.text.languages.registry import get_language, languages_with_rules
from engine.text.quoting import in_series

ADVISED_MINUTES = 5.0
_ENDINGS = "..?.!.?..."  # The kinds of sentence take turns, so that a short reading has each.


@dataclass(frozen=True)
class Prompt:
    text: str
    language: str


def languages_with_prompts() -> list[str]:
    return [language.code for language in languages_with_rules() if language.sentences.prompts]


def choose_prompts(language: str, minutes: float | None = None) -> list[Prompt]:
    """Return a language's prompts in their order: all, or as many as take about `minutes` to say."""
    known = languages_with_prompts()
    if language not in known:
        raise SwaraError(f"There are no prompts in {language!r}. Use {in_series(known)}.")
    prompts = []
    total_s = 0.0
    for text in _in_order(language):
        if minutes is not None and total_s >= 60 * minutes:
            break
        prompts.append(Prompt(text, language))
        total_s += reading_s(prompts[-1])
    return prompts


def reading_s(prompt: Prompt) -> float:
    """Estimate how long a prompt takes to say."""
    return len(prompt.text) / get_language(prompt.language).letters_per_s


@functools.cache
def _in_order(language: str) -> tuple[str, ...]:
    """Order the prompts by greedy set cover: each adds the most phonemes and diphones that are still rare."""
    units = {text: _sound_units(text, language) for text in get_language(language).sentences.prompts}
    counts: Counter[str] = Counter()

    def gain(text: str) -> float:
        return sum((5 if len(unit) == 1 else 1) / 3 ** counts[unit] for unit in units[text]) / len(text)

    ordered = []
    for ending in itertools.islice(itertools.cycle(_ENDINGS), len(units)):
        of_kind = [text for text in units if (text[-1] if text[-1] in "?!" else ".") == ending]
        ordered.append(max(of_kind or units, key=gain))
        counts.update(units.pop(ordered[-1]))
    return tuple(ordered)


def _sound_units(text: str, language: str) -> list[str]:
    """Return a sentence's distinct phoneme symbols, and pairs of them."""
    said = "".join(word.phonemes for word in phonemize(text, language=language))
    symbols = [symbol for symbol in said if symbol not in "ˈˌ .,?!"]
    return sorted({*symbols, *map("".join, itertools.pairwise(symbols))})
