"""How fast text is prepared, and whether the time grows linearly: `python -m benchmarks.reading.speed SETS`."""

import subprocess
import sys
from pathlib import Path

from benchmarks.timing import timed
from engine.speech.chapters.scripts import read_turns
from engine.text.prepare import prepare_text
from scripts.text.sets import homograph_examples, romanisations

_UNITS = ("1", "1,", "1.", "a-", "a@", "[", "*", " ", "\n", "www.", "A. ", "😀", '"(', "ka ", "main ", '5" ')
_MARKDOWN_UNITS = ("[a](", "](", "![", "*a ", "<a b=c ", "&a", "> # a\nb\n", "- ", "```\n", "<!--", "<style ", "a.[1]")
_MARK_UNITS = ("[pause 0] a ", "*a* ", "<emphasis>a ", "[a](speed=2) ", "<sub alias='b'>a</sub> ", "A: (b) c\n", "<x> ")
_SHORT_REPEATS = 500
_LONG_REPEATS = 8 * _SHORT_REPEATS
_TEXT_CHARS = 100_000
_FIRST_SENTENCE = """
import sys, time
started = time.process_time()
from engine.text.g2p import phonemize
from engine.text.prepare import prepare_text
phonemize(prepare_text(sys.argv[1]).chunks[0].spoken)
print(f"{time.process_time() - started:.2f}")
"""


def _best_seconds(text: str) -> float:
    return min(timed(prepare_text, text)[0] + timed(read_turns, text, True)[0] for _ in range(2))


def long_texts(folder: Path) -> dict[str, str]:
    """Return Wikipedia's sentences, and Hinglish in which every third word is new, which is the slowest to read."""
    english = " ".join(example.sentence for example in homograph_examples(folder))
    hinglish = " ".join(f"yeh {latin} hai." for _, latin, _ in romanisations(folder)[::5])
    return {"English": english[:_TEXT_CHARS], "Hinglish": hinglish[:_TEXT_CHARS]}


def main() -> None:
    for name, text in long_texts(Path(sys.argv[1])).items():
        seconds, _ = timed(prepare_text, text)
        print(f"{name}: {len(text) / seconds:,.0f} characters a second")
    for sentence in ("She read it yesterday.", "Raquel met Zorblatt.", "dukaan 5 baje khulegi"):
        done = subprocess.run([sys.executable, "-c", _FIRST_SENTENCE, sentence], capture_output=True, text=True)
        print(f"{sentence!r} in a new process: {done.stdout.strip()} s")
    for unit in (*_UNITS, *_MARKDOWN_UNITS, *_MARK_UNITS):
        short_s = _best_seconds("go " + unit * _SHORT_REPEATS)
        long_s = _best_seconds("go " + unit * _LONG_REPEATS)
        print(f"{unit!r:28} eight times the text takes {long_s / short_s:.1f} times as long")


if __name__ == "__main__":
    main()
