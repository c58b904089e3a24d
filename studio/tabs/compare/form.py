"""The part of the Compare tab where a comparison is set up."""

from typing import Any

import gradio as gr

from engine.checkpoints.checkpoint import MODEL
from engine.corpus.dataset import list_datasets
from engine.errors import SwaraError
from engine.evaluation.comparison import MAX_PROMPTS
from engine.evaluation.material import Material
from engine.evaluation.systems import System, checkpoint_system, model_system, model_systems, voice_system
from engine.jobs.comparison_jobs import gather, material_from_clip, start_comparison
from engine.models.controls import Controls
from engine.models.record import ModelRecord
from engine.models.registry import fetch_extra_model, model_named
from engine.models.voice import CONSENT_STATEMENT
from engine.runtime.progress import Progress
from engine.training.runs.folder import Run
from engine.voices.cloning import confirm_consent
from engine.voices.reference import prepare_reference
from studio.widgets.choices import (
    Choice,
    checkpoint_choices,
    chosen_checkpoint,
    update_choices,
    values_of,
    voice_choices,
)
from studio.widgets.events import SlowWork, Updates, Values, on_event, show_advice
from studio.widgets.fields import read_settings
from studio.widgets.files import uploaded_paths
from studio.widgets.kept import Note, keep
from studio.widgets.markup import describe_model


class CompareForm:
    """What to compare, and on which prompts. The tab connects the button, because it then shows the grid."""

    def __init__(self) -> None:
        with gr.Accordion("New comparison", open=True) as self.accordion:
            with gr.Row():
                with gr.Column(min_width=300):
                    with gr.Group():
                        self._lay_out_systems()
                    self.about_models = gr.HTML(padding=False, elem_id="about-models", elem_classes="status")
                with gr.Column(min_width=300):
                    with gr.Group():
                        self._lay_out_clip()
                    with gr.Group():
                        self.title = gr.Textbox(label="Title", placeholder="Today's date", max_lines=1)
                        self.prompts = gr.Textbox(
                            label="Prompts of your own", info="One a line.", lines=3, elem_id="own-prompts"
                        )
            self.build = gr.Button("Build the grid", variant="primary")
            self.work = SlowWork("comparison", [self.build])
        self.inputs: set[Any] = {self.systems, self.dataset, self.speaker, self.num_held_out, self.seed}
        self.inputs |= {self.title, self.prompts, self.clips, self.transcript, self.consent}

    def connect(self) -> None:
        # The chosen systems, while a blind test keeps their names off the page.
        self.put_away: Note[list[str]] = Note(list[str], [])
        self.is_wanted = Note(bool, False)  # The Train tab has filled the form in, so it opens.
        names = ("systems", "dataset", "speaker", "num_held_out", "seed", "title", "prompts", "clips", "transcript")
        keep("comparison-form", put_away=self.put_away, **{name: getattr(self, name) for name in names})
        self.refresh_inputs = {self.systems, self.put_away.box, self.is_wanted.box, self.clips}
        self.outputs = [
            self.accordion,
            self.dataset,
            self.transcript,
            self.consent,
            *self.refresh_inputs - {self.clips},
        ]
        described = [self.about_models]
        on_event([self.systems.change], _describe_models, inputs=[self.systems], outputs=described, keep_last=True)
        # Consent is given for one speaker at a time. A typed transcript stays until the last clip goes.
        on_event([self.clips.change], self._show_clip, inputs=[self.clips], outputs=[self.transcript, self.consent])

    def _lay_out_systems(self) -> None:
        about = f"An instant clone by {model_named(None).title}, with no training, is always there too."
        self.systems = gr.Dropdown(
            [], multiselect=True, label="Checkpoints, models and voices", info=about, elem_id="systems"
        )
        about = "It gives the reference, held-out prompts and real recordings. Empty means the first run's."
        self.dataset = gr.Dropdown([], label="The speaker's dataset", info=about, allow_custom_value=True)
        with gr.Row():
            self.speaker = gr.Textbox(
                label="Whose voice", placeholder="The run's, or the largest", max_lines=1, min_width=150
            )
            self.num_held_out = gr.Number(5, label="Held-out prompts", precision=0, min_width=120)
            self.seed = gr.Number(0, label="Seed of every take", precision=0, min_width=120)

    def _lay_out_clip(self) -> None:
        self.clips = gr.File(
            label="Or a clip of the speaker", file_count="multiple", height=150, elem_id="compared-clip"
        )
        self.transcript = gr.Textbox(label="The clip's words", placeholder="Transcribed if empty", visible=False)
        self.consent = gr.Checkbox(label=CONSENT_STATEMENT, visible=False, elem_id="compared-consent")

    def _show_clip(self, upload: list[str] | None) -> Updates:
        return {
            self.transcript: gr.update(visible=True) if upload else gr.update(value="", visible=False),
            self.consent: gr.update(value=False, visible=bool(upload)),
        }

    def hide_systems(self, values: Values) -> Updates:
        return self.put_away.write(values[self.systems] or []) | {self.systems: gr.update(choices=[], value=[])}

    def refresh(self, values: Values) -> Updates:
        """Offer the systems and datasets that there are now. Chosen systems stay chosen if they are still there."""
        choices = _system_choices()
        kept = [value for value in values[self.systems] or self.put_away.read(values) if value in values_of(choices)]
        updates = self.put_away.write([]) | self.is_wanted.write(False)
        updates |= {widget: gr.update(visible=bool(values[self.clips])) for widget in (self.transcript, self.consent)}
        if self.is_wanted.read(values):
            updates[self.accordion] = gr.update(open=True)
        return updates | {
            self.systems: update_choices(choices, kept, values[self.systems]),
            self.dataset: gr.update(choices=list_datasets()),
        }

    def fill_from(self, run: Run, step: int) -> Updates:
        """Choose a run's checkpoint, and its best if that is another. The speaker is then the run's own."""
        best = run.checkpoints.best()
        chosen = [f"checkpoint:{run.name}/{own}" for own in dict.fromkeys([step, best.step if best else step])]
        systems = gr.update(choices=_system_choices(), value=chosen)
        return self.is_wanted.write(True) | {
            self.systems: systems,
            self.dataset: None,
            self.speaker: "",
            self.clips: None,
        }

    def launch(self, progress: Progress, values: Values) -> int:
        """Start the job that fills the grid, and return the comparison's number."""
        if not values[self.systems]:
            raise SwaraError("Choose at least one checkpoint, model or voice to compare with the instant clone.")
        seed = read_settings(Controls, {"seed": self.seed}, values)["seed"]
        systems = [_chosen_system(value) for value in values[self.systems]]
        material = self._gather(systems, values, progress)
        for model in _chosen_models(values[self.systems]):
            fetch_extra_model(model, progress)
        for system in systems:
            if system.kind == "checkpoint":
                system.checkpoint().fetch(MODEL, progress)
        return start_comparison(values[self.title], systems, material, seed).id

    def _gather(self, systems: list[System], values: Values, progress: Progress) -> Material:
        """Collect the prompts and the speaker's recordings, from the clip if there is one."""
        data_dir = (values[self.dataset] or "").strip()
        clips = uploaded_paths(values[self.clips])
        if not clips:
            speaker = (values[self.speaker] or "").strip()
            num_held_out = round(values[self.num_held_out] or 0)
            if not 0 <= num_held_out <= MAX_PROMPTS:
                raise SwaraError(f"“{self.num_held_out.label}” must be from 0 to {MAX_PROMPTS}.")
            return gather(systems, data_dir, speaker, num_held_out, values[self.prompts], progress, show_advice)
        if data_dir:
            raise SwaraError("There is both a clip and a dataset. Remove one, so that it is clear who is cloned.")
        confirm_consent(values[self.consent], "Tick the box under the clip")
        prepared = prepare_reference(clips, values[self.transcript], None, progress)
        for advice in prepared.advice:
            show_advice(advice)
        return material_from_clip(prepared.reference, values[self.prompts], show_advice)


def _chosen_models(values: list[str] | None) -> list[ModelRecord]:
    return [model_named(value.removeprefix("model:")) for value in values or [] if value.startswith("model:")]


def _describe_models(values: list[str] | None) -> str:
    return "".join(map(describe_model, _chosen_models(values)))


def _system_choices() -> list[Choice]:
    """Return all that can be compared with the base. A value starts with its kind, since names may be the same."""
    choices = [(label, f"checkpoint:{value}") for label, value in checkpoint_choices()]
    choices += [(f"{x.name} (model)", f"model:{x.source}") for x in model_systems() if not x.is_base]
    choices += [(label, f"voice:{name}") for label, name in voice_choices()]
    return choices


def _chosen_system(value: str) -> System:
    kind, _, name = value.partition(":")
    if kind == "checkpoint":
        return checkpoint_system(chosen_checkpoint(name))
    if kind == "model":
        return model_system(name)
    return voice_system(name)
