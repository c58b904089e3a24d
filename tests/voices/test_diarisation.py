import numpy as np

from engine.audio.analysis.activity import find_speech, total_s
from engine.audio.analysis.measures import at_level
from engine.audio.io.decode import decode
from engine.voices.diarisation import find_other_speakers
from engine.voices.stretch import best_stretch, without


def said_by(rows, speaker, duration_s):
    own = [at_level(decode(row["path"]).samples, -25) for row in rows("en_multi") if row["speaker"] == speaker]
    return np.concatenate(own)[: duration_s * 24_000]


def test_of_three_women_the_one_who_talks_most_is_kept(rows):
    samples = np.concatenate([said_by(rows, "2277", 7), said_by(rows, "1993", 11), said_by(rows, "5895", 7)])
    speech = find_speech(samples)
    kept = without(speech, find_other_speakers(samples, speech))
    assert total_s(kept) > 8
    assert total_s(without(kept, [(7, 18)])) < 1


def test_one_person_is_left_whole(rows):
    samples = said_by(rows, "2428", 20)
    assert find_other_speakers(samples, find_speech(samples)) == []


def test_a_stretch_takes_in_nothing_that_is_barred():
    samples = np.full(24_000 * 6, 0.1, np.float32)
    samples[24_000 * 2 : 24_000 * 4] = 1
    kept = without([(0.5, 5.5)], [(2, 3), (3, 4)])
    assert kept == [(0.5, 2), (4, 5.5)]
    assert best_stretch(samples, kept, [(2, 3), (3, 4)]).samples.max() < 0.11
