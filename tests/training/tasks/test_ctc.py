import json
import shutil

import pytest

from engine.audio.io.decode import decode
from engine.cli.main import main
from engine.jobs.training_jobs import summarise
from engine.models.flow.model import FlowModel
from engine.models.flow.patches import PATCH_S
from engine.recognition.ctc import frames_needed
from engine.storage.workspace import shipped


def newest(run):
    assert summarise(run).state.status == "finished", summarise(run).state.message
    return run.checkpoints.readable()[-1]


@pytest.fixture
def korean(shared, tmp_path):
    return shutil.copytree(shared / "speech" / "ko", tmp_path / "ko", copy_function=shutil.copyfile)


def test_a_repeated_letter_needs_a_blank():
    assert (frames_needed("hello"), frames_needed("aaa")) == (6, 5)


def test_it_memorises_ten_korean_clips_and_then_finds_their_swapped_transcripts(train, korean, tmp_path, capsys):
    preset = tmp_path / "small.toml"
    sizes = '[ctc]\nencoder = "tiny"\nwidth = 96\ndepth = 1\ndropout = 0\n'
    preset.write_text((shipped("presets") / "ctc.toml").read_text() + sizes)
    choices = {"data_dir": str(korean), "warmup_steps": 10, "lr": 0.01, "batch_size": 2, "ema_decay": 0.8}
    run = train("", str(preset), max_steps=200, **choices)
    assert newest(run).step == 200
    # These errors are on the clips that it trained on. They show that it can fit, and not that it recognises Korean.
    assert "errors are measured on those that are trained on" in run.log_tail()
    assert run.metrics.read()[0]["val_cer"] > 0.8 and run.metrics.read()[-1]["val_cer"] < 0.05

    header, *lines = (line.split("|") for line in (korean / "metadata.csv").read_text(encoding="utf-8").splitlines())
    lines[2][1], lines[3][1] = lines[3][1], lines[2][1]
    (korean / "metadata.csv").write_text("\n".join(map("|".join, [header, *lines])), encoding="utf-8")
    assert main(["dataset", "check", str(korean), "--recogniser", str(newest(run).folder), "--json"]) == 0
    clips = json.loads(capsys.readouterr().out)["clips"]
    assert [number for number, clip in enumerate(clips) if "mismatch" in clip["flags"]] == [2, 3]

    weak = newest(train("weak", str(preset), max_steps=1, **choices))
    assert main(["dataset", "check", str(korean), "--recogniser", str(weak.folder)]) == 2
    assert "Train it longer" in capsys.readouterr().err


def test_a_clip_with_too_few_frames_is_reported_and_left_out(train, korean, tmp_path):
    with (korean / "metadata.csv").open("a", encoding="utf-8") as file:
        (korean / "short.pcm").write_bytes(
            (decode(next(korean.rglob("*.flac")), 16_000).samples[16_000:48_000] * 2**15).astype("i2").tobytes()
        )
        print("short.pcm", "z" * 60, "x", "ko", "", sep="|", file=file)
    (preset := tmp_path / "mel.toml").write_text('task = "ctc"\nmax_steps = 2\nmax_clip_s = 30\n[ctc]\nencoder = "mel"')
    run = train("", str(preset), data_dir=str(korean))
    assert "short.pcm is left out: its text needs 119 frames" in run.log_tail() and newest(run).step == 2


def test_the_flow_model_reads_morphemes_and_speaks_korean(train, korean, tmp_path, monkeypatch):
    preset = tmp_path / "korean.toml"
    preset.write_text((shipped("presets") / "flow-debug.toml").read_text() + 'spelling = "morphemes"\n')
    checkpoint = newest(train("", str(preset), data_dir=str(korean), max_steps=2))
    assert "▁" in checkpoint.manifest.model["symbols"]
    flags = ["--checkpoint", str(checkpoint.folder), "--out", str(tmp_path / "a.wav"), "--num_steps", "2"]
    read = []
    planned_s = []
    real_speak = FlowModel.speak

    def watched(model, tokens, *rest):
        mels, durations = real_speak(model, tokens, *rest)
        read.append(model.tokenizer.decode(tokens[0].tolist()))
        planned_s.append(float(durations.sum()) * PATCH_S)
        return mels, durations

    monkeypatch.setattr(FlowModel, "speak", watched)
    assert main(["speak", "--text", "뷁, 안녕하세요. 대통령입니다!", *flags]) == 0
    # Two steps teach it no speech, so what is checked is that every syllable reaches it, and its sound the file.
    assert " ".join(read) == "뷁, 안녕하세요. 대통령입니다!"
    assert sum(planned_s) < decode(tmp_path / "a.wav").duration_s < sum(planned_s) + 1


def test_the_flow_model_trains_from_long_recordings(train, long_list):
    run = train("", "flow-debug", data_dir=str(long_list), max_steps=2, max_clip_s=6.0)
    assert newest(run).step == 2 and "windows of long recordings" in run.log_tail()
