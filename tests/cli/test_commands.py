import json

import av
import numpy as np
import pytest
import soundfile

from engine.audio.io.decode import decode
from engine.cli.console import Parser, add_settings
from engine.cli.main import main
from engine.hub.catalogue import KOKORO
from engine.training.config import TrainConfig
from engine.voices.library import load_voice


@pytest.mark.slow
def test_clone_then_speak_a_file(swara, clip, tmp_path, hear):
    flags = ["--accent", "british", "--no-clean", "--json"]
    cloned = swara("clone", clip["path"], "--name", "मीरा", "--consent", *flags, PYTHONIOENCODING="cp1252")
    assert cloned.returncode == 0, cloned.stderr
    assert json.loads(cloned.stdout)["name"] == "मीरा"
    assert json.loads(cloned.stdout)["accent"] == "british"
    assert "%" in cloned.stderr

    (tmp_path / "text.md").write_text("# Shopping\r\n\r\nBring **warm** milk today.", encoding="utf-16")
    out = tmp_path / "new folder" / "out.wav"
    spoken = swara("speak", "--text-file", tmp_path / "text.md", "--voice", "मीरा", "--out", out)
    assert spoken.returncode == 0, spoken.stderr
    info = soundfile.info(out)
    assert (info.samplerate, info.channels, info.subtype) == (24_000, 1, "PCM_16")
    assert hear(decode(out).samples) == "shopping bring warm milk today"


def test_speak_from_a_reference_saves_no_voice(workspace, clip, tmp_path, hear):
    out = tmp_path / "out.flac"
    assert main(["speak", "--text", "Good night.", "--reference", str(clip["path"]), "--consent", f"--out={out}"]) == 0
    assert hear(decode(out).samples) == "good night"
    assert not (workspace / "voices").exists()


def test_no_clean_keeps_the_noise_in_a_voices_recording(workspace, toy_model, clip, write_wav):
    speech = clip["samples"]
    noisy = write_wav(speech + np.random.default_rng(0).normal(0, speech.std() / 4, len(speech)))
    floors = []
    for flags in ([], ["--no_clean", "--replace"]):
        arguments = ["clone", str(noisy), "--name", "A", "--consent", "--text", clip["text"], "--model", "hummer"]
        assert main([*arguments, *flags]) == 0
        floors.append(np.quantile(np.abs(load_voice("A").reference.samples), 0.1))
    assert floors[1] > 2 * floors[0]


def test_text_prints_one_json_value_in_any_console(swara):
    result = swara("text", "कल 3 बजे 😀", "--json", PYTHONIOENCODING="cp1252")
    value = json.loads(result.stdout)
    assert [(chunk["written"], chunk["spoken"]) for chunk in value["chunks"]] == [("कल 3 बजे 😀", "कल तीन बजे")]
    assert "😀" in value["warnings"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("clone a.wav --name a", "--consent"),
        ("clone a.wav --name ../x --consent", "cannot be a voice name"),
        ("clone gone.wav --name a --consent", "gone.wav"),
        ("clone a.wav --name a --consent --accent martian", "no accent called 'martian'"),
        ("speak --text Hi --out a.wav --no_clean", "--reference"),
        ("speak --text ... --out a.wav", "nothing to speak"),
        ("speak --text Hi --out a.txt", "must end in"),
        ("speak --text Hi --out a.wav --voice nobody", "no voice called 'nobody'"),
        ("speak --text Hi --out a.wav --reference b.wav", "--consent"),
        ("speak --text Hi --out a.wav --speed 9", "from 0.5 to 2"),
        ("text Hi --language fr", "fr"),
    ],
)
def test_a_mistake_exits_2_with_its_cause_and_writes_nothing(
    workspace, tmp_path, monkeypatch, capsys, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and printed.out == ""
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_offline_with_no_cache_says_what_to_download_and_that_folder_then_works(swara, workspace, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    command = ("speak", "--text", "Hello.", "--out", tmp_path / "a.wav")
    refused, folder = swara(*command, **offline), workspace / "models" / KOKORO.name
    assert refused.returncode == 2 and "Traceback" not in refused.stderr
    assert all(part in refused.stderr for part in (KOKORO.repo, "onnx/model.onnx", str(folder)))

    folder.parent.mkdir(parents=True)
    folder.symlink_to(KOKORO.fetch())
    assert swara(*command, **offline).returncode == 0


def test_doctor_passes_and_then_reports_a_damaged_voice(workspace, capsys):
    KOKORO.fetch()
    assert main(["doctor", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    details = {check["name"]: check["detail"] for check in report["checks"]}
    assert report["ok"] and "mp3" in details["audio"] and details["speech"].startswith("said")
    (workspace / "voices").mkdir()
    (workspace / "voices" / "bad.safetensors").write_text("?")
    assert main(["doctor"]) == 1
    assert "bad.safetensors" in capsys.readouterr().out


def test_doctor_notices_audio_that_cannot_be_read_and_downloads_nothing(model_hub, capsys, monkeypatch):
    real_open = av.open

    def only_writing(file, mode, *arguments, **options):
        if mode == "r":
            raise TypeError("open() got an unexpected keyword argument")
        return real_open(file, mode, *arguments, **options)

    monkeypatch.setattr(av, "open", only_writing)
    assert main(["doctor", "--json"]) == 1
    checks = {check["name"]: check for check in json.loads(capsys.readouterr().out)["checks"]}
    assert [name for name, check in checks.items() if not check["ok"]] == ["audio"]
    assert checks["speech"]["detail"].startswith("not tried") and not model_hub.tokens


@pytest.mark.parametrize("flag", ["--no-compile", "--no_compile"])
def test_a_switch_is_turned_off_in_either_spelling(flag):
    parser = Parser()
    add_settings(parser, TrainConfig)
    assert parser.parse_args([flag]).compile is False
