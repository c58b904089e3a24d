"""The part of the Compare tab where a comparison is set up."""

from typing import Any

import gradio as gr

from engine.corpus.dataset import list_datasets
from engine.errors import SwaraError
from engine.evaluation.systems import checkpoint_system, voice_system
from engine.jobs.comparison_jobs import gather, start_comparison
from engine.runtime.progress import Progress
from studio.tabs.speak.model_choice import checkpoint_of, model_choices
from studio.widgets.players import voice_choices
from studio.widgets.work import SlowWork


class CompareForm:
    def __init__(self) -> None:
        with gr.Accordion("New comparison", open=True) as self.accordion:
            with gr.Row():
                with gr.Column(min_width=300), gr.Group():
                    about = "The untrained base is always there too."
                    self.systems = gr.Dropdown(
                        [], multiselect=True, label="Checkpoints and voices", info=about, elem_id="systems"
                    )
                    about = "It gives the reference, held-out prompts and real recordings. Empty means the first run's."
                    self.dataset = gr.Dropdown([], label="The speaker's dataset", info=about, allow_custom_value=True)
                    with gr.Row():
                        speaker = gr.Textbox(
                            label="Whose voice", placeholder="The largest speaker", max_lines=1, min_width=150
                        )
                        count = gr.Number(5, label="Held-out prompts", precision=0, min_width=120)
                        seed = gr.Number(0, label="Seed of every take", precision=0, min_width=120)
                with gr.Column(min_width=300), gr.Group():
                    title = gr.Textbox(label="Title", placeholder="Today's date", max_lines=1)
                    typed = gr.Textbox(label="Prompts of your own", info="One a line.", lines=5, elem_id="own-prompts")
            self.build = gr.Button("Build the grid", variant="primary")
            self.work = SlowWork("comparison", [self.build])
        self.inputs = [self.systems, self.dataset, speaker, count, seed, title, typed]

    def refresh(self, chosen: list[str] | None) -> dict[Any, Any]:
        """A voice's name cannot hold a slash, and a checkpoint's entry does."""
        choices = [*model_choices()[1:], *voice_choices()]
        kept = [value for value in chosen or () if value in dict(choices).values()]
        return {self.systems: gr.update(choices=choices, value=kept), self.dataset: gr.update(choices=list_datasets())}


def build_comparison(
    progress: Progress,
    chosen: list[str],
    data_dir: str | None,
    speaker: str,
    count: int,
    seed: int,
    title: str,
    typed: str,
) -> int:
    if not chosen:
        raise SwaraError("Choose at least one checkpoint or voice to compare with the base.")
    systems = [checkpoint_system(checkpoint_of(*x.split("/"))) if "/" in x else voice_system(x) for x in chosen]
    material = gather(systems, (data_dir or "").strip(), speaker.strip(), count or 0, typed, progress)
    return start_comparison(title, systems, material, seed or 0).id
