import av
import numpy as np
import pytest
from mutagen.id3 import ID3

from engine.audio import watermark
from engine.audio.filtering import in_blocks, loudness_lufs, rms_db
from engine.audio.io.decode import decode
from engine.audio.io.encode import deliver_speech, stream_speech, write_speech
from engine.audio.io.formats import choose_delivery
from engine.audio.spec import resample
from engine.errors import SwaraError
from engine.runtime.progress import ignore_progress
from engine.speech.synthesis import finish_speech
from engine.storage.outputs import SYNTHETIC_TAG


@pytest.fixture
def deliver(clip, tmp_path):
    def write(name, delivery, pieces=None):
        pieces = pieces or [finish_speech(clip["samples"])]
        deliver_speech(tmp_path / name, lambda _: pieces, delivery, ignore_progress)
        return decode(tmp_path / name, None)

    return write


def true_peak_db(recording):
    return 20 * np.log10(np.abs(resample(recording.samples, recording.sample_rate, 192_000)).max())


def test_the_meter_gives_the_standards_figure_for_its_tone():
    tone = np.sin(2 * np.pi * 997 * np.arange(96_000) / 48_000).astype(np.float32)
    assert loudness_lufs(in_blocks([tone], 1000), 48_000) == pytest.approx(-3.01, abs=0.05)


@pytest.mark.parametrize("name", ["a.mp3", "a.m4a", "a.opus", "a.wav"])
@pytest.mark.parametrize(
    ("preset", "loudness", "wanted"), [("youtube", None, -14), ("podcast", None, -16), (None, -19, -19)]
)
def test_a_file_has_its_platforms_loudness_and_peak_and_keeps_the_watermark(name, preset, loudness, wanted, deliver):
    made = deliver(name, choose_delivery(preset, loudness))
    assert loudness_lufs([made.samples], made.sample_rate) == pytest.approx(wanted, abs=0.7)
    assert true_peak_db(made) < -1 and watermark.score(made.samples, made.sample_rate) > watermark.THRESHOLD


@pytest.mark.parametrize(("length", "num_repeats"), [(24_000, 1), (None, 30)])
def test_acx_meets_every_limit_for_a_word_and_for_minutes(length, num_repeats, deliver, clip, tmp_path):
    made = deliver("a.mp3", choose_delivery("acx"), [finish_speech(clip["samples"][:length])] * num_repeats)
    with av.open(tmp_path / "a.mp3") as container:
        assert (made.sample_rate, container.streams.audio[0].bit_rate) == (44_100, 192_000)
    assert -23 < rms_db([made.samples]) < -18 and true_peak_db(made) < -3
    for end in (made.samples[:44_100], made.samples[-44_100:]):
        assert -80 < 20 * np.log10(end.std()) < -60


def test_a_loudness_out_of_range_is_refused():
    for loudness in (14, -80, float("nan")):
        with pytest.raises(SwaraError, match="must be from"):
            choose_delivery(None, loudness)


def test_an_mp3s_comment_is_where_players_look_and_an_m4b_can_be_streamed(tmp_path):
    samples = np.zeros(24_000, np.float32)
    write_speech(tmp_path / "a.mp3", [samples])
    (tmp_path / "b.mp3").write_bytes(b"".join(stream_speech("mp3", [samples])))
    for name in ("a.mp3", "b.mp3"):
        assert {key: frame.text for key, frame in ID3(tmp_path / name).items()} == {"COMM::eng": [SYNTHETIC_TAG]}
        with av.open(tmp_path / name) as read:
            assert read.metadata["comment"] == SYNTHETIC_TAG
    write_speech(tmp_path / "a.m4b", [samples])
    book = (tmp_path / "a.m4b").read_bytes()
    assert book.index(b"moov") < book.index(b"mdat")
