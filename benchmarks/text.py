"""Whether reading time grows linearly with repetitive text: `python -m benchmarks.text`."""

from benchmarks.timing import timed
from engine.text.prepare import prepare_text

_UNITS = ("1", "1,", "1.", "a-", "a@", "[", "*", " ", "\n", "www.", "A. ", "😀", '"(')


def main() -> None:
    for unit in _UNITS:
        short_s, long_s = (min(timed(prepare_text, "go " + unit * n)[0] for _ in range(3)) for n in (500, 4000))
        print(f"{unit!r:8} eight times the text takes {long_s / short_s:.1f} times as long")


if __name__ == "__main__":
    main()
