from pathlib import Path

import numpy as np
import pytest

import swara
from engine.audio.io.decode import decode

NOTEBOOK = Path(__file__).parents[2] / "notebooks/train_a_voice.ipynb"


@pytest.mark.slow
def test_the_notebook_goes_from_a_recording_to_a_compared_and_published_voice(peers, hub, made, write_wav, workspace):
    import nbclient
    import nbformat

    takes = [np.pad(decode(row["path"]).samples, 12_000) for row in made("man")]
    recordings = write_wav(np.concatenate(takes), "मेरी recordings/talk.wav").parent
    notebook = nbformat.read(NOTEBOOK, 4)
    (settings,) = (cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", []))
    training = {"preset": "finetune-debug", "max_steps": 1}
    chosen = {"SWARA": ".", "WORKSPACE": str(workspace), "RECORDINGS": str(recordings), "TRAINING": training}
    chosen |= {"CONSENT": True, "SENTENCE": "Good night.", "HF_REPO": "owner/runs"}
    settings.source += "".join(f"\n{name} = {value!r}" for name, value in chosen.items())
    nbclient.execute(notebook, cwd=recordings.parent)

    shown = str([cell.get("outputs") for cell in notebook.cells])
    assert shown.count("<audio controls") == 2 and "Instant clone" in shown and "which is private" in shown
    published, saved = swara.load_voice("owner/runs"), swara.load_voice("me")
    assert published.reference is None and saved.reference is not None
    assert all(np.array_equal(published.fitted[name], value) for name, value in saved.fitted.items())
