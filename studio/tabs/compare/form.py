"""The part of the Compare tab where a comparison is set up."""

import gradio as gr

from engine.corpus.dataset import list_datasets
from engine.errors import SwaraError
from engine.evaluation.systems import System, checkpoint_system, model_system, model_systems, voice_system
from engine.jobs.comparison_jobs import gather, start_comparison
from engine.runtime.progress import Progress
from studio.widgets.choices import Choice, checkpoint_choices, chosen_checkpoint, values_of, voice_choices
from studio.widgets.events import Updates, Values
from studio.widgets.work import SlowWork


class CompareForm:
    """What to compare, and on which prompts. The tab connects the button, because it then shows the grid."""

    def __init__(self) -> None:
        with gr.Accordion("New comparison", open=True) as self.accordion:
            with gr.Row():
                with gr.Column(min_width=300), gr.Group():
                    self._lay_out_systems()
                with gr.Column(min_width=300), gr.Group():
                    self.title = gr.Textbox(label="Title", placeholder="Today's date", max_lines=1)
                    self.prompts = gr.Textbox(
                        label="Prompts of your own", info="One a line.", lines=5, elem_id="own-prompts"
                    )
            self.build = gr.Button("Build the grid", variant="primary")
            self.work = SlowWork("comparison", [self.build])
        self.inputs = {self.systems, self.dataset, self.speaker, self.num_held_out, self.seed, self.title, self.prompts}
        self.outputs = [self.accordion, self.systems, self.dataset]

    def _lay_out_systems(self) -> None:
        about = "The untrained base is always there too."
        self.systems = gr.Dropdown(
            [], multiselect=True, label="Checkpoints, models and voices", info=about, elem_id="systems"
        )
        about = "It gives the reference, held-out prompts and real recordings. Empty means the first run's."
        self.dataset = gr.Dropdown([], label="The speaker's dataset", info=about, allow_custom_value=True)
        with gr.Row():
            self.speaker = gr.Textbox(
                label="Whose voice", placeholder="The largest speaker", max_lines=1, min_width=150
            )
            self.num_held_out = gr.Number(5, label="Held-out prompts", precision=0, min_width=120)
            self.seed = gr.Number(0, label="Seed of every take", precision=0, min_width=120)

    def refresh(self, chosen: list[str] | None) -> Updates:
        """Offer the systems and datasets that there are now. Chosen systems stay chosen if they are still there."""
        choices = _system_choices()
        kept = [value for value in chosen or [] if value in values_of(choices)]
        return {self.systems: gr.update(choices=choices, value=kept), self.dataset: gr.update(choices=list_datasets())}

    def launch(self, progress: Progress, values: Values) -> int:
        """Start the job that fills the grid, and return the comparison's number."""
        if not values[self.systems]:
            raise SwaraError("Choose at least one checkpoint, model or voice to compare with the base.")
        systems = [_chosen_system(value) for value in values[self.systems]]
        data_dir = (values[self.dataset] or "").strip()
        speaker = values[self.speaker].strip()
        num_held_out = values[self.num_held_out] or 0
        material = gather(systems, data_dir, speaker, num_held_out, values[self.prompts], progress)
        return start_comparison(values[self.title], systems, material, values[self.seed] or 0).id


def _system_choices() -> list[Choice]:
    """Return all that can be compared with the base. A value starts with its kind, since names may be the same."""
    choices = [(label, f"checkpoint:{value}") for label, value in checkpoint_choices()]
    for system in model_systems():
        if not system.is_base:
            choices.append((f"{system.name} (model)", f"model:{system.source}"))
    choices += [(label, f"voice:{name}") for label, name in voice_choices()]
    return choices


def _chosen_system(value: str) -> System:
    kind, _, name = value.partition(":")
    if kind == "checkpoint":
        return checkpoint_system(chosen_checkpoint(name))
    if kind == "model":
        return model_system(name)
    return voice_system(name)
