import numpy as np
import pytest
import soundfile
import torch

from engine.audio.analysis.measures import speech_level_db
from engine.audio.analysis.mel import MelSettings, log_mel
from engine.audio.io.decode import decode
from engine.errors import SwaraError


def assert_same_speech(found, original):
    assert len(found) == pytest.approx(len(original), abs=2400)
    assert speech_level_db(found) == pytest.approx(speech_level_db(original), abs=1)
    shapes = [
        log_mel(torch.from_numpy(samples), MelSettings()).exp().mean(0)[:60].log() for samples in (found, original)
    ]
    assert (shapes[0] - shapes[1]).abs().mean() < 0.15


@pytest.mark.parametrize("other", [1, -1, 0], ids=["same", "inverted", "silent"])
def test_stereo_never_cancels(clip, write_wav, other):
    stereo = np.stack([clip["samples"], other * clip["samples"]], axis=1)
    assert_same_speech(decode(write_wav(stereo, rate=44_100, subtype="PCM_24")).samples, clip["samples"])


def test_six_channels_with_speech_in_one(clip, write_wav):
    surround = np.outer(clip["samples"], [0, 0, 1, 0, 0, 0])
    assert_same_speech(decode(write_wav(surround, rate=96_000)).samples, clip["samples"])


@pytest.mark.parametrize(
    ("name", "container", "codec", "video"),
    [
        ("memo 1.m4a", "ipod", "aac", False),
        ("really m4a.wav", "ipod", "aac", False),
        ("browser.webm", "webm", "libopus", False),
        ("film.mp4", "mp4", "aac", True),
        ("song.mp3", "mp3", "libmp3lame", False),
        ("note.opus", "ogg", "libopus", False),
        ("मेरी आवाज़", "flac", "flac", False),
    ],
)
def test_files_are_decoded_by_content(clip, write_media, name, container, codec, video):
    recording = decode(write_media(clip["samples"], name, container, codec, video))
    assert_same_speech(recording.samples, clip["samples"])
    assert not recording.truncated


def test_a_tag_in_an_old_encoding_is_no_error(clip, write_wav):
    path = write_wav(clip["samples"])
    with soundfile.SoundFile(path, "w", 24_000, 1) as file:
        file.title = "Cafe au lait"
        file.write(clip["samples"])
    path.write_bytes(path.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert b"Caf\xe9" in path.read_bytes()
    assert_same_speech(decode(path).samples, clip["samples"])


def test_ogg_vorbis(clip, write_wav):
    assert_same_speech(decode(write_wav(clip["samples"], "a.ogg", subtype="VORBIS")).samples, clip["samples"])


@pytest.mark.parametrize(("name", "subtype"), [("a.wav", "PCM_16"), ("a.flac", "PCM_16"), ("a.mp3", "MPEG_LAYER_III")])
def test_a_cut_file_is_read_as_far_as_it_goes_and_marked(clip, write_wav, name, subtype):
    path = write_wav(clip["samples"], name, subtype=subtype)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    recording = decode(path)
    assert recording.truncated
    assert 1.5 < recording.duration_s < 3.5


def test_a_playlist_is_not_followed_to_another_file(clip, write_wav, tmp_path):
    write_wav(clip["samples"], "private.wav")
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile private.wav\n")
    with pytest.raises(SwaraError, match="not audio"):
        decode(tmp_path / "list.wav")


def test_a_recording_past_the_limit_is_refused(write_wav):
    with pytest.raises(SwaraError, match="longer than 1 minute"):
        decode(write_wav(np.zeros(24_000 * 61)), max_duration_s=60)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SwaraError, match=r"gone\.wav: No such file"):
        decode(tmp_path / "gone.wav")
