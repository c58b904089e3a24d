import numpy as np

from engine.evaluation.judges import panel


def test_distill_mos_loads_without_a_word_and_rates_noisy_speech_lower(judges, clip, capsys):
    panel._build_quietly.cache_clear()
    noise = np.random.default_rng(0).normal(0, clip["samples"].std() / 2, len(clip["samples"])).astype(np.float32)
    assert 1 <= panel.distill_mos(clip["samples"] + noise) < panel.distill_mos(clip["samples"]) - 1 <= 4
    assert capsys.readouterr().out == ""
