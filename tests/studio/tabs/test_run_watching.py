"""The Train tab's refreshes, in the orders that a browser meets only now and then."""

import shutil

import gradio as gr
import pytest
import soundfile
import torch

from engine.checkpoints.checkpoint import Manifest
from engine.training.config import load_preset
from engine.training.runs.folder import name_run
from studio.tabs.train import tab as train_tab


class Watcher:
    """Keeps each widget's value as the page would."""

    def __init__(self):
        with gr.Blocks(), gr.Tabs() as tabs:
            self.tab = train_tab.TrainTab(tabs)
        self.values = {widget: widget.value for widget in self.tab.watched}
        self.sample = self.tab.checkpoints.players[0]

    def ask(self):
        return self.tab.show(self.values)

    def apply(self, updates):
        for widget, update in updates.items():
            if not (isinstance(update, dict) and "__type__" in update):
                self.values[widget] = update
            elif "value" in update:
                self.values[widget] = update["value"]
        return updates

    def tick(self):
        return self.apply(self.ask())


@pytest.fixture
def watcher(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    return Watcher()


def new_run(name):
    run = name_run(name)
    run.store(load_preset("finetune-debug"))
    run.log(f"The log of {name}")
    return run


def save(run, step):
    run.checkpoints.save(Manifest("finetune", step, 0.5, {}, {}), {"w": torch.zeros(1)}, {}, keep_last=3)


def add_sample(run, step):
    run.samples_of(step).mkdir(parents=True)
    soundfile.write(run.samples_of(step) / f"of_{step}.wav", [0.0] * 240, 24_000)


def test_a_checkpoint_saved_while_the_curves_are_drawn_gets_its_sample(watcher, monkeypatch):
    run = new_run("Run")
    with monkeypatch.context() as patch:
        patch.setattr(train_tab, "curves_picture", lambda records: save(run, 7))
        watcher.tick()
    add_sample(run, 7)
    watcher.tick()
    assert watcher.values[watcher.sample].endswith("of_7.wav")


def test_the_chosen_checkpoint_stays_and_its_player_is_left_playing(watcher):
    run = new_run("Run")
    for step in (1, 2):
        save(run, step)
        add_sample(run, step)
    watcher.tick()
    watcher.values[watcher.tab.checkpoints.step] = 1
    watcher.tick()
    assert watcher.values[watcher.sample].endswith("of_1.wav")
    save(run, 3)
    assert watcher.sample not in watcher.tick()
    assert watcher.values[watcher.tab.checkpoints.step] == 1
    save(run, 4)
    assert watcher.tick()[watcher.tab.checkpoints.step]["choices"][-1] == ("Step 1, samples only", 1)
    assert watcher.values[watcher.sample].endswith("of_1.wav")
    shutil.rmtree(run.samples_of(1))
    watcher.tick()
    assert (watcher.values[watcher.tab.checkpoints.step], watcher.values[watcher.sample]) == (4, None)


def test_the_newest_checkpoint_gives_way_to_a_newer_one_and_the_button_names_it(watcher):
    run = new_run("Run")
    for step in (1, 2):
        save(run, step)
        watcher.tick()
        assert watcher.values[watcher.tab.checkpoints.step] == step
        assert watcher.values[watcher.tab.checkpoints.keep] == f"Use step {step} as a voice"


def test_a_tick_that_is_overtaken_by_a_new_run_does_not_freeze_the_page(watcher):
    new_run("Old")
    watcher.tick()
    late = watcher.ask()
    run = new_run("New")
    watcher.apply({watcher.tab.run: "New"})
    watcher.tick()
    watcher.apply(late)
    run.log("It goes on")
    watcher.tick()
    watcher.tick()
    assert watcher.values[watcher.tab.run] == "New"
    assert "It goes on" in watcher.values[watcher.tab.log]
