import numpy as np
import pytest

from engine.audio.analysis.activity import find_speech
from engine.audio.io.decode import decode
from engine.audio.spec import SAMPLE_RATE, to_samples
from engine.models.controls import Controls
from engine.models.protocol import Rendered
from engine.speech.synthesis import length_error_s, retake_if_unlikely, usual_length_s
from engine.text.prepare import Chunk

TEXT = "She opened the old wooden box and found a letter inside it."  # About 4 s.


def retake(lengths_s, **controls):
    """Return the length and the doubt of the take that is kept, and the seeds of the retakes."""
    takes = (Rendered(np.ones(to_samples(length_s), np.float32), ()) for length_s in lengths_s)
    seeds = []

    def render(controls):
        seeds.append(controls.seed)
        return next(takes)

    kept = retake_if_unlikely(next(takes), Chunk(TEXT, TEXT, "en", "sentence"), Controls(**controls), render)
    return len(kept.samples) / SAMPLE_RATE, kept.doubt, seeds


def test_a_likely_take_is_kept_at_any_speed():
    assert retake([4]) == (4, "", [])
    assert retake([9], speed=0.5) == (9, "", [])


def test_an_unlikely_take_is_made_again_with_other_seeds():
    length_s, doubt, seeds = retake([0, 12, 4], seed=2**32 - 1)
    assert (length_s, doubt) == (4, "") and len({*seeds, 2**32 - 1}) == 3


@pytest.mark.parametrize(("lengths_s", "kept_s", "fault"), [([20, 9, 12], 9, "run on"), ([1, 0.5, 30], 1, "skip")])
def test_the_nearest_of_three_unlikely_takes_is_kept_with_a_doubt(lengths_s, kept_s, fault):
    length_s, doubt, _ = retake(lengths_s)
    assert length_s == kept_s and fault in doubt


@pytest.mark.parametrize("name", ["en_multi", "hi", "ko"])
def test_people_read_at_likely_lengths_and_twice_over_is_mostly_caught(rows, name):
    lengths = []
    for row in rows(name)[:: max(1, len(rows(name)) // 20)]:
        spans = find_speech(decode(row["path"]).samples)
        lengths.append((spans[-1][1] - spans[0][0], usual_length_s(row["text"], row["language"])))
    assert np.mean([length_error_s(real_s, usual_s) == 0 for real_s, usual_s in lengths]) >= 0.9
    assert np.mean([length_error_s(2 * real_s, usual_s) > 0 for real_s, usual_s in lengths]) >= 0.6
