import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.cli.main import build_parser, main
from engine.errors import SwaraError
from engine.runtime.settings import offered
from engine.training.config import TrainConfig, list_presets, load_preset, read_config, write_config
from engine.training.runs.planning import shell_command
from engine.training.schedule import learning_rate, total_steps


def test_the_defaults_are_the_promised_ones():
    promised = {
        **{"epochs": 200, "batch_size": 0, "lr": 1e-4, "seed": 42, "precision": "auto", "grad_accum": 1},
        **{"num_workers": -1, "max_steps": 0, "warmup_steps": 1000, "resume": "auto", "push_to_hub": False},
        **{"save_every": 5, "save_every_steps": 0, "log_every": 10, "ema_decay": 0.999, "save_every_minutes": 10},
    }
    assert {name: getattr(TrainConfig("finetune", ""), name) for name in promised} == promised


@pytest.mark.parametrize("name", list_presets())
def test_a_resolved_config_is_read_back_as_it_was_stored(name, tmp_path):
    config = load_preset(name).changed({"data_dir": 'C:\\मेरा "data"'})
    write_config(config, tmp_path / "config.toml")
    assert read_config(tmp_path / "config.toml") == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('task = "finetune"\nwarmup_step = 3', "unknown key 'warmup_step'. Did you mean 'warmup_steps'"),
        ('task = "finetune"\n[finetune]\nranks = 3', "unknown key 'ranks'"),
        ('task = "finetune"\nlr = "high"', "must be a number"),
        ('task = "finetune"\nlr = nan', "must be a number"),
        ('task = "finetune"\nepochs = 1.5', "whole number"),
        ('task = "finetune"\nepochs = true', "whole number"),
        ('task = "singing"', "must be one of"),
        ("task = ", "not valid TOML"),
        ('format_version = 5\ntask = "finetune"', "Update Swara"),
    ],
)
def test_a_wrong_preset_is_refused_with_the_cause(text, cause, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(SwaraError, match=cause):
        load_preset(str(tmp_path / "mine.toml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_preset_saved_by_notepad_is_read(encoding, tmp_path):
    (tmp_path / "mine.toml").write_text('task = "finetune"\nlr = 1\n', encoding, newline="\r\n")
    assert load_preset(str(tmp_path / "mine.toml")).lr == 1.0


def test_a_chosen_length_replaces_the_presets():
    assert load_preset("finetune").changed({"max_steps": 9000}).max_minutes == 0
    assert total_steps(load_preset("finetune-debug").changed({"epochs": 3, "grad_accum": 2}), 7) == 11


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "data_dir": st.sampled_from(["a b; rm x", "-x", "$(id)", "मेरा data"]),
            "lr": st.floats(1e-9, 1),
            "epochs": st.integers(1, 300),
            "max_steps": st.integers(0, 9),
            "max_minutes": st.sampled_from([0, 0.5, 15]),
            "num_workers": st.integers(-1, 2),
        },
    ),
    st.sampled_from(list_presets()),
)
def test_the_shown_command_makes_the_same_run(choices, preset):
    config = load_preset(preset).changed(choices)
    parsed = vars(build_parser().parse_args(shlex.split(shell_command("my run", config))[1:]))
    given = {field.name: parsed[field.name] for field in offered(TrainConfig) if parsed[field.name] is not None}
    assert (parsed["name"], load_preset(parsed["preset"]).changed(given)) == ("my run", config)


def test_the_rate_rises_linearly_and_falls_along_a_cosine():
    rates = [learning_rate(step, 110, 1e-3, 10) for step in (1, 5, 10, 60, 110)]
    assert rates == pytest.approx([1e-4, 5e-4, 1e-3, (1e-3 + 1e-6) / 2, 1e-6])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--run", "../x"], "cannot be a run name"),
        (["--run", "a; b"], "cannot be a run name"),
        (["--run", "<b>x</b>"], "cannot be a run name"),
        (["--run", "a"], "needs a dataset"),
        (["--run", "a", "--preset", "best"], "no preset called 'best'"),
        (["--run", "a", "--grad-accum", "0"], "grad_accum is 0"),
        (["--run", "a", "--push_to_hub"], "hf_repo"),
        (["--run", "a", "--data_dir", "/no/such/folder"], "does not exist"),
        (["--run", "a", "--init_from", "gone"], "not a checkpoint"),
    ],
)
def test_a_mistake_exits_2_and_leaves_no_run(arguments, cause, workspace, capsys):
    assert main(["train", *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert not (workspace / "runs").exists()
