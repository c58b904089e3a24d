import dataclasses

import numpy as np
import pytest

import swara
from engine.audio.analysis.measures import at_level, speech_level_db
from engine.audio.io.decode import decode
from engine.corpus.takes import check_take, keep_take, list_takes, takes_dataset, usable_s
from engine.errors import SwaraError
from engine.jobs.voice_jobs import start_training_on_takes
from engine.text.prompts import Prompt
from engine.voices import library


@pytest.fixture
def record(clip, write_wav):
    """Checks a reading of the clip's sentence, with a second of quiet on each side, after a change to it."""

    def check(change=lambda x: x, text=clip["text"], snr_db=55):
        samples = np.pad(change(clip["samples"]), 24_000)
        noise = np.random.default_rng(0).normal(size=len(samples)).astype(np.float32)
        samples = samples + at_level(noise, speech_level_db(samples) - snr_db)
        return check_take(write_wav(samples.clip(-1, 1), rate=48_000, subtype="FLOAT"), Prompt(text, "en"))

    return check


def test_a_good_take_is_trimmed_and_has_no_problem(record, clip):
    take = record()
    assert take.problems == () and not take.was_cleaned
    assert abs(len(take.samples) - len(clip["samples"])) < 24_000


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"change": lambda x: 20 * x}, "clipped"),
        ({"change": lambda x: x / 60}, "very quiet"),
        ({"snr_db": 8}, "loud noise"),
        ({"text": "We usually take the coast road, even though it adds half an hour."}, "words do not seem"),
        ({"change": lambda x: x[: len(x) * 6 // 10]}, "part of the sentence"),
        ({"change": lambda x: np.concatenate([x[: len(x) // 2], x])}, "words do not seem"),
    ],
    ids=["clipped", "quiet", "noisy", "another sentence", "cut short", "a false start"],
)
def test_each_fault_is_named(record, fault, cause):
    assert cause in record(**fault).problems[0]


def test_some_noise_is_taken_out_and_silence_is_refused(record, write_wav):
    take = record(snr_db=20)
    assert take.was_cleaned and take.problems == ()
    with pytest.raises(SwaraError, match="No speech"):
        check_take(write_wav(np.zeros(48_000)), take.prompt)


def test_a_hindi_take_is_checked_by_its_sounds(made):
    (row,) = made("hindi", 1)
    assert check_take(row["path"], Prompt(row["text"], "hi")).problems == ()
    assert check_take(row["path"], Prompt("मेरे दोनों भाई ढोलक बजाते हैं और बहन भजन गाती है।", "hi")).problems


def test_takes_are_a_dataset_that_follows_its_voice_and_a_retake_replaces_one(workspace, cloned, record, tmp_path):
    library.save_voice(dataclasses.replace(cloned, name="Asha"))
    first = record()
    second = dataclasses.replace(first, prompt=Prompt("=Another | one.", "en"), samples=first.samples[:72_000])
    for take in (first, second):
        keep_take(library.load_voice("Asha"), take)
    swara.rename("voice", "Asha", "Meera")
    swara.rename("dataset", "Asha takes", "Mine")
    dataset = keep_take(library.load_voice("Meera"), dataclasses.replace(first, samples=first.samples[:48_000]))

    assert [take.prompt for take in list_takes(dataset)] == [second.prompt, first.prompt]
    assert sorted(decode(path).duration_s for path in dataset.root.glob("takes/*")) == [2, 3]
    assert usable_s(dataset) == pytest.approx(5)
    assert {clip.speaker for clip in swara.open_dataset("Mine").check().clips} == {"Asha"}
    assert swara.open_dataset("Mine").export(tmp_path / "out") == 2
    with pytest.raises(SwaraError, match="5 s of takes, and training needs 30 s"):
        start_training_on_takes("Meera")

    other_recording = dataclasses.replace(cloned.reference, samples=cloned.reference.samples[1:])
    assert takes_dataset(dataclasses.replace(cloned, name="Meera", reference=other_recording)) is None


def test_a_list_that_was_changed_by_hand_is_not_written_over(workspace, cloned, record):
    listing = keep_take(cloned, record()).root / "metadata.csv"
    listing.write_text("file,words\n")
    with pytest.raises(SwaraError, match="No take can be added"):
        keep_take(cloned, record())
    assert listing.read_text() == "file,words\n"
