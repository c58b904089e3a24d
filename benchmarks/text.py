"""Whether reading time grows linearly with repetitive text: `python -m benchmarks.text`."""

from benchmarks.timing import timed
from engine.text.prepare import prepare_text

_UNITS = ("1", "1,", "1.", "a-", "a@", "[", "*", " ", "\n", "www.", "A. ", "😀", '"(')
_MARKDOWN_UNITS = ("[a](", "](", "![", "*a ", "<a b=c ", "&a", "> # a\nb\n", "- ", "```\n")
_SHORT_REPEATS = 500
_LONG_REPEATS = 8 * _SHORT_REPEATS


def _best_seconds(text: str) -> float:
    return min(timed(prepare_text, text)[0] for _ in range(3))


def main() -> None:
    for unit in (*_UNITS, *_MARKDOWN_UNITS):
        short_s = _best_seconds("go " + unit * _SHORT_REPEATS)
        long_s = _best_seconds("go " + unit * _LONG_REPEATS)
        print(f"{unit!r:14} eight times the text takes {long_s / short_s:.1f} times as long")


if __name__ == "__main__":
    main()
