"""Speech that Kokoro makes, so that a test which needs no real person runs the same on every computer."""

import shutil

from filelock import FileLock

import engine
from engine.corpus.metadata_file import write_metadata

# The starting voice, the speaker, the language, the gender and the sentences.
SETS = {
    "reader": (
        "british-female",
        "reader",
        "en",
        "female",
        ["Most of the old books were kept in a dry room above the kitchen, where nobody went."],
    ),
    "woman": (
        "american-female",
        "asha",
        "en",
        "female",
        [
            "A narrow trail leads up the hill, past the farm and the well.",
            "Please leave the door open.",
            "The bread is still warm today.",
            "We missed the last bus home.",
            "Nobody has seen my keys.",
            "Her garden faces the sea.",
        ],
    ),
    "man": (
        "american-male",
        "ravi",
        "en",
        "male",
        [
            "The shop opens at nine.",
            "I found a coin in the sand.",
            "Turn left at the bridge.",
            "My brother paints boats.",
            "It rained all through June.",
            "That soup needs more salt.",
            "They sold the old piano.",
            "Who moved the blue chair?",
        ],
    ),
    # Which clip a run holds out depends on a hash of its samples, and so on the processor. One of two is trained on.
    "hindi": ("hindi-female", "meera", "hi", "", ["नदी का पानी आज बहुत साफ़ और ठंडा है।", "कल हम सब बाज़ार जाएँगे।"]),
}


def made_rows(folder, name, count=None):
    """Return the rows of a set. A clip is made once, by whichever test process first asks for it."""
    voice, speaker, language, gender, sentences = SETS[name]
    folder.mkdir(exist_ok=True)
    rows = []
    for number, text in enumerate(sentences[:count]):
        path = folder / f"{name}_{number}.{'mp3' if language == 'hi' else 'flac'}"
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                engine.speak(text, voice).save(path)
        rows.append({"path": path, "text": text, "speaker": speaker, "language": language, "gender": gender})
    return rows


def write_dataset(folder, rows):
    """Copy the clips of some rows into a folder as `00.flac` and so on, with their `metadata.csv`."""
    folder.mkdir(parents=True)
    table = []
    for number, row in enumerate(rows):
        name = f"{number:02}{row['path'].suffix}"
        shutil.copyfile(row["path"], folder / name)
        table.append([name, row["text"], row["speaker"], row["language"], row["gender"]])
    write_metadata(folder / "metadata.csv", table)
    return folder
