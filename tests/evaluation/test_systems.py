import json

import pytest

from engine.checkpoints.checkpoint import Manifest, write_checkpoint
from engine.cli.main import main
from engine.errors import SwaraError
from engine.evaluation.comparison import create_comparison, load_comparison
from engine.evaluation.grid import render_cells
from engine.evaluation.material import Material, Prompt
from engine.evaluation.systems import (
    System,
    base_system,
    checkpoint_system,
    model_system,
    model_systems,
    name_system,
    voice_system,
)
from engine.hub.catalogue import KOKORO
from engine.models.vocoder import PREFIX, NeuralVocoder
from engine.models.voice import Reference
from engine.runtime.progress import ignore_progress


def test_the_base_is_the_system_that_older_comparisons_stored(workspace):
    stored = System("base", "Untrained base", "base", KOKORO.revision)
    assert base_system() == name_system("base") == name_system("kokoro") == stored
    assert stored.is_base


def test_each_model_that_needs_no_checkpoint_is_a_system(toy_model, workspace):
    base, *_, hummer = model_systems()
    assert base == base_system()
    assert (hummer.name, hummer.is_base) == ("The Hummer", False)
    assert name_system("hummer") == model_system(hummer.source) == hummer
    with pytest.raises(SwaraError, match="no weights until you train it"):
        name_system("flow")
    with pytest.raises(SwaraError, match="no voice called 'nobody'"):
        name_system("nobody")


def test_a_registered_model_fills_its_column_of_the_grid(toy_model, workspace, clip):
    reference = Reference(clip["samples"], clip["text"], "en")
    material = Material([Prompt("Two words.", "en"), Prompt("नमस्ते।", "hi")], reference, [clip["samples"]])
    created = create_comparison("", [model_system("hummer"), voice_system("low-hum")], material, seed=0)
    comparison = load_comparison(created.id)
    render_cells(comparison, ignore_progress)
    assert comparison.cell(0, 0).read_bytes() != comparison.cell(1, 0).read_bytes()
    assert set(comparison.problems()) == {(0, 1), (1, 1)}  # It has no Hindi.


def test_a_vocoder_copies_a_recording_and_a_recogniser_says_nothing(clip, tmp_path):
    def speaker_of(task, model, tensors):
        checkpoint = write_checkpoint(tmp_path / task, Manifest(task, 1, None, model, {}), tensors, {})
        reference = Reference(clip["samples"], clip["text"], "en")
        return checkpoint_system(checkpoint).speaker(reference, 0, ignore_progress)

    sizes = {"width": 8, "depth": 1}
    weights = {PREFIX + name: value for name, value in NeuralVocoder(**sizes).state_dict().items()}
    speak = speaker_of("vocoder", {"vocoder": sizes}, weights)
    assert len(speak(Prompt("", "en", clip["samples"]))) == pytest.approx(len(clip["samples"]), abs=256)
    with pytest.raises(SwaraError, match="can only copy a recording"):
        speak(Prompt("Hello.", "en"))
    with pytest.raises(SwaraError, match="does not speak text"):
        speaker_of("ctc", {"encoder": "mel"}, {})


@pytest.mark.slow
def test_evaluate_takes_a_model_by_its_name(toy_model, workspace, one_speaker, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SWARA_SPEAKER_JUDGE", str(tmp_path))
    assert main(["evaluate", "hummer", "--data_dir", str(one_speaker), "--num_prompts", "1", "--json"]) == 0
    (scores,) = json.loads(capsys.readouterr().out)["systems"]
    assert scores["name"] == "The Hummer"
    assert scores["wer"] > 0.5
