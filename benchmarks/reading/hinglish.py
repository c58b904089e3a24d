"""How well romanised Hindi is read: `python -m benchmarks.reading.hinglish SETS [--listen]`."""

import argparse
import unicodedata
from pathlib import Path

import numpy as np
import wordfreq

from benchmarks.reading.hinglish_sentences import ENGLISH, SENTENCES
from engine.errors import SwaraError
from engine.text.prepare import prepare_text
from engine.text.scripts import DEVANAGARI_SCRIPT
from scripts.text.sets import homograph_examples, is_held_out, romanisations

_CARRIER = "usne mujhe {} ke baare mein bataya"
# Spellings that differ and sound the same.
_SAME_SOUND = {"\u093c": "", "ँ": "ं", "न्द": "ंद", "न्त": "ंत", "म्ब": "ंब", "म्प": "ंप", "ण्ड": "ंड", "यी": "ई", "ये": "ए"}


def spoken(text: str) -> str:
    try:
        return " ".join(chunk.spoken for chunk in prepare_text(text).chunks)
    except SwaraError:
        return ""


def is_same(first: str, second: str) -> bool:
    words = [unicodedata.normalize("NFD", word).strip(",?") for word in (first, second)]
    for spelling, usual in _SAME_SOUND.items():
        words = [word.replace(spelling, usual) for word in words]
    return words[0] == words[1]


def score_held_out_words(folder: Path) -> None:
    """Put each held-out spelling in a sentence. Words count by their frequency, as they do in running text."""
    rows = [row for row in romanisations(folder) if is_held_out(row[0])]
    totals = {word: sum(count for other, _, count in rows if other == word) for word, _, _ in rows}
    weights = np.array(
        [wordfreq.word_frequency(word, "hi", minimum=1e-7) * count / totals[word] for word, _, count in rows]
    )
    read = [spoken(_CARRIER.format(latin)).split()[2] for _, latin, _ in rows]
    is_right = np.array([is_same(said, word) for said, (word, _, _) in zip(read, rows, strict=True)])
    is_english = np.array([said.isascii() for said in read])
    print(f"Held-out spellings: {len(rows):,}")
    print(f"  right: {np.average(is_right, weights=weights):.1%}")
    print(f"  left as English: {np.average(is_english, weights=weights):.1%}")
    print(f"  right among the rest: {np.average(is_right[~is_english], weights=weights[~is_english]):.1%}")


def score_sentences(folder: Path) -> None:
    pairs = [pair for typed, right in SENTENCES for pair in zip(spoken(typed).split(), right.split(), strict=True)]
    wrong = [(said, right) for said, right in pairs if not is_same(said, right)]
    print(f"Words of the sentences: {1 - len(wrong) / len(pairs):.1%} of {len(pairs)} right. Wrong: {wrong}")
    english = [*ENGLISH, *(x.sentence for x in homograph_examples(folder) if is_held_out(x.sentence))]
    changed = [text for text in english if DEVANAGARI_SCRIPT.is_in(spoken(text)) and not DEVANAGARI_SCRIPT.is_in(text)]
    print(f"English sentences taken for Hindi: {len(changed)} of {len(english):,} {changed}")


def listen() -> None:
    """Have Whisper hear each sentence as it was typed, and as it is in Devanagari."""
    import engine
    from engine.evaluation.judges.error_rates import character_error_rate
    from engine.recognition.whisper import load_whisper

    whisper = load_whisper("small")
    heard: dict[str, str] = {}  # By the spoken form, since the same one gives the same audio.
    for texts in SENTENCES:
        for text in texts:
            if spoken(text) not in heard:
                heard[spoken(text)] = whisper.transcribe(engine.speak(text).samples, "hi").text
    expected = [right for _, right in SENTENCES]
    for name, texts in zip(("Hinglish", "Devanagari"), zip(*SENTENCES, strict=True), strict=True):
        errors = character_error_rate(expected, [heard[spoken(text)] for text in texts], "hi")
        print(f"Character errors from {name}: {errors:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, help="the folder of the text sets")
    parser.add_argument("--listen", action="store_true", help="also speak the sentences, and transcribe them")
    arguments = parser.parse_args()
    score_held_out_words(arguments.sets)
    score_sentences(arguments.sets)
    if arguments.listen:
        listen()


if __name__ == "__main__":
    main()
