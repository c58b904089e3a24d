"""The Voices tab: preview, refine, change the accent, rename, delete, export, import, publish and clone again."""

import dataclasses
import functools
from pathlib import Path
from typing import Any

import gradio as gr

from engine.errors import SwaraError
from engine.evaluation.systems import voice_system
from engine.jobs import refinements
from engine.jobs.voice_jobs import speak_preview, start_refining
from engine.models.record import ModelRecord
from engine.models.registry import model_named, model_of, pretrained_models
from engine.models.voice import Voice
from engine.publishing.contents import Release
from engine.publishing.repository import publish
from engine.runtime.progress import Progress
from engine.text.quoting import in_series
from engine.upkeep.removing import needs_of_voice, remove_voice
from engine.voices import library
from engine.voices.cloning import ModelChoice, accent_of, with_accent
from studio.visitors import may_read
from studio.widgets.choices import Choice, accent_choices, update_choices, voice_choice
from studio.widgets.closeness import ClosenessMeter
from studio.widgets.events import SlowWork, Updates, Values, after_event, in_browser, on_event, show_done
from studio.widgets.files import new_folder, speech_file
from studio.widgets.kept import Note, keep
from studio.widgets.markup import describe_model, facts, heading, notes
from studio.widgets.players import Offer, player, reference_file
from studio.widgets.refining_panel import RefiningPanel
from studio.widgets.safety.damage_notes import DamageNotes
from studio.widgets.safety.removal import RemovalPanel
from studio.widgets.safety.ticks import clear_on

_LICENCES: list[str | Choice] = [("None granted", "other"), "cc-by-4.0", "cc-by-nc-4.0", "apache-2.0"]

_KINDS_BY_TRAINING = {"instant": "Instant clone", "refined": "Refined clone", "fine-tuned": "Fine-tuned voice"}
_QUEUE = "voices"  # So that an export is never offered after the change that outdates it.


class _AliasPanel:
    """Chooses which of OpenAI's voice names a voice answers to."""

    def __init__(self) -> None:
        with gr.Accordion("Speech clients", open=False):
            about = "Some clients offer only OpenAI's names. One that no voice has gets a starting voice."
            self.names = gr.CheckboxGroup(
                list(library.DEFAULT_ALIASES), label="This voice answers to", info=about, elem_id="aliases"
            )
        self.outputs: list[Any] = [self.names]

    def show(self, name: str) -> Updates:
        return {self.names: gr.update(label=f"{name} answers to", value=library.aliases_of(name))}


def _save_aliases(name: str, wanted: list[str]) -> None:
    library.set_aliases(library.load_voice(name).name, wanted)
    show_done(
        f"Speech clients that ask for {in_series(wanted)} get {name}." if wanted else f"{name} has no other name."
    )


class _HubPanel:
    """Publishes the chosen voice to the Hub. The tab connects Import, because it then shows the new voice."""

    def __init__(self, voice: gr.Radio) -> None:
        with gr.Accordion("Hugging Face Hub", open=False):
            about = "Publishing uses the login of `hf auth login` on the studio's computer."
            self.repo = gr.Textbox(label="Repository", placeholder="owner/name", info=about, max_lines=1)
            licence = gr.Dropdown(_LICENCES, label="Licence", allow_custom_value=True)
            is_public = gr.Checkbox(label="Anyone may download it")
            with_reference = gr.Checkbox(label="Upload the recording too")
            with gr.Row():
                send = gr.Button("Publish this voice")
                self.fetch = gr.Button("Import from there")
            self.work = SlowWork("hub", [send, self.fetch])
            outcome = gr.HTML(padding=False, elem_classes="status")
        clear_on([voice.change], is_public, with_reference)
        in_browser([voice.change], "() => ''", outputs=outcome)
        inputs = [voice, self.repo, licence, is_public, with_reference]
        self.work.on([send.click], _publish, inputs=inputs, outputs=[outcome])


def _publish(progress: Progress, name: str, repo: str, licence: str, is_public: bool, with_reference: bool) -> str:
    release = Release(repo.strip(), licence, is_public, with_reference)
    voice = library.load_voice(name)  # Unlike `voice_system`, it never takes the name for a path.
    outcome = publish(voice_system(voice.name), release, progress)
    return notes([outcome], "good")


class _ModelsPanel:
    """Each model's facts, over a button that clones the chosen voice with it. The tab connects the buttons."""

    def __init__(self) -> None:
        self._columns = {}  # Each of the three is by the model's name.
        self._facts = {}
        self.buttons = {}
        with gr.Accordion("Clone it with another model", open=False, visible=False) as self.accordion:
            for model in pretrained_models():
                with gr.Column() as self._columns[model.name]:
                    self._facts[model.name] = gr.HTML(padding=False)
                    self.buttons[model.name] = gr.Button(f"Clone with {model.title}", size="md")
            self.work = SlowWork("other-model", list(self.buttons.values()))
        self.outputs: list[Any] = [self.accordion, *self._columns.values(), *self._facts.values()]

    def show(self, voice: Voice | None) -> Updates:
        """Offer the models other than the voice's own, if it holds a recording."""
        if voice is None or voice.reference is None or voice.consent is None:
            return {self.accordion: gr.update(visible=False)}
        updates: Updates = {self.accordion: gr.update(visible=True)}
        for name, column in self._columns.items():
            updates[column] = gr.update(visible=name != voice.base.kind)
            updates[self._facts[name]] = describe_model(model_named(name))
        return updates


class VoicesTab:
    def __init__(self) -> None:
        with gr.Tab("Voices") as tab:
            self.damage = DamageNotes("voice")
            with gr.Row():
                with gr.Column(scale=4, min_width=300):
                    heading("Your voices", "Saved voices come first.")
                    self.voice = gr.Radio([], label="Voices", show_label=False, elem_id="voice-list")
                    self.upload = gr.File(label="Import a voice file", height=150, elem_id="voice-import")
                with gr.Column(scale=7, min_width=300):
                    self._lay_out_voice()
        self._connect(tab)

    def _lay_out_voice(self) -> None:
        self.about = gr.HTML(padding=False, elem_id="voice-about")
        self.closeness = ClosenessMeter("voice-closeness")
        self.accent = gr.Radio([], label="Accent in English", visible=False, elem_id="voice-accent")
        with gr.Row():
            self.preview = gr.Button("Preview", variant="primary", scale=3)
            self.refine = gr.Button("Refine (about 3 minutes)", visible=False, scale=2)
        self.previewing = SlowWork("preview", [self.preview])
        self.refining = RefiningPanel("refine-job", shows_any=False)
        with gr.Row():
            self.sample = player("Preview", "preview")
            self.reference = player("Reference", "voice-reference")
        with gr.Row(equal_height=True):
            self.with_reference = gr.Checkbox(label="Include the recording in the export", container=False, scale=3)
            self.export = gr.Button("Export", scale=1, min_width=120)
        self.exported = Offer("Exported voice", "exported")
        with gr.Row(equal_height=True, visible=False) as self.editing:
            self.new_name = gr.Textbox(label="New name", placeholder="New name", container=False, scale=3)
            self.rename = gr.Button("Rename", scale=1, min_width=120)
        self.models = _ModelsPanel()
        self.aliases = _AliasPanel()
        self.hub = _HubPanel(self.voice)
        self.removal = RemovalPanel("voice", self.voice)

    def _connect(self, tab: gr.Tab) -> None:
        self.shown = Note(str, "")  # The voice that the details are of, and that a change to them is for.
        self.previewed: Note[tuple[str, str]] = Note(tuple[str, str], ("", ""))  # A voice, and the file of its preview.
        keep("voices", voice=self.voice)
        details = [
            self.shown.box,
            self.about,
            self.accent,
            self.sample,
            self.reference,
            self.exported.file,
            self.refine,
        ]
        shown = [self.voice, *details, self.editing, self.removal.row, *self.models.outputs, *self.aliases.outputs]

        on_queued = functools.partial(on_event, queue=_QUEUE)
        on_queued([tab.select, self.voice.input], self._show, inputs=[self.voice], outputs=shown, keep_last=True)
        in_browser([self.voice.change], "() => ''", outputs=self.new_name)
        previewed = self.previewed.box
        spoken = self.previewing.on([self.preview.click], self._preview, inputs=[self.voice], outputs=[previewed])
        after_event([spoken], self._show_preview, inputs={self.voice, previewed}, outputs=[self.sample], queue=_QUEUE)
        naming = {self.shown.box, self.aliases.names}
        named = on_queued([self.aliases.names.input], self._save_aliases, inputs=naming, keep_last=True)

        outdated = [self.sample, self.exported.file]
        chosen = {self.shown.box, self.accent}
        on_queued([self.accent.input], self._change_accent, inputs=chosen, outputs=outdated, keep_last=True)

        started = on_event([self.refine.click], _refine, inputs=[self.voice], outputs=[self.refine])
        endings = self.refining.connect(self.voice, [tab.select], started)

        on_event(
            [self.rename.click, self.new_name.submit], self._rename, inputs=[self.voice, self.new_name], outputs=shown
        )
        changes = self.removal.connect(tab, remove_voice, needs_of_voice)
        after_event([*endings, *changes], self._show, inputs=[self.voice], outputs=shown, queue=_QUEUE)
        self.closeness.connect(lambda x: library.load_voice(x[self.voice] or ""), [self.voice], [tab.select], endings)
        self.damage.connect([tab.select], [*changes, *endings, named])

        exported = [self.exported.file]
        clear_on([self.voice.change], self.with_reference)
        on_queued([self.export.click], self._export, inputs=[self.voice, self.with_reference], outputs=exported)
        on_queued([self.with_reference.change], self.exported.withdraw, outputs=exported, keep_last=True)
        imported = on_event([self.upload.upload], self._import, inputs=[self.upload], outputs=shown)
        after_event([imported], lambda: None, outputs=[self.upload])  # Empties the box for the next file.
        for name, button in self.models.buttons.items():
            clone = functools.partial(self._clone_with, model_named(name))
            self.models.work.on([button.click], clone, inputs=[self.voice], outputs=shown)
        self.hub.work.on([self.hub.fetch.click], self._fetch, inputs=[self.hub.repo], outputs=shown)

    def _show(self, name: str | None) -> Updates:
        """Show a voice, or the first if that one is gone."""
        entries = library.list_voices()
        entry = next((entry for entry in entries if entry.name == name), entries[0])
        updates = {
            self.voice: update_choices(list(map(voice_choice, entries)), entry.name, name),
            self.sample: None,
            self.exported.file: self.exported.withdraw(),
            self.editing: gr.update(visible=entry.origin == "saved"),
            self.removal.row: gr.update(visible=entry.origin == "saved"),
        }
        updates |= self.aliases.show(entry.name) | self.shown.write(entry.name)
        try:
            voice = library.load_voice(entry.name)
            model = model_of(voice.base)
            accent = accent_of(voice) if entry.origin == "saved" else None
        except SwaraError as error:  # A damaged voice stays in the list, so that it can be deleted.
            problem = notes([str(error)], "problem")
            hidden = {widget: gr.update(visible=False) for widget in (self.accent, self.refine)}
            return updates | hidden | self.models.show(None) | {self.about: problem, self.reference: None}
        can_be_refined = model.refinable and voice.reference is not None and not refinements.refinement_of(voice.name)
        if model.training_of and model.training_of(voice) != "instant":  # Refining would only start it again.
            can_be_refined = False
        updates |= self.models.show(voice)
        return updates | {
            self.about: _describe(voice, entry.origin),
            self.accent: gr.update(choices=accent_choices(model), value=accent, visible=accent is not None),
            self.refine: gr.update(visible=can_be_refined),
            self.reference: reference_file(voice.reference),
        }

    def _show_new(self, name: str) -> Updates:
        """Show a voice that the list does not have yet, and choose it."""
        updates = self._show(name)
        updates[self.voice].setdefault("value", name)
        return updates

    def _rename(self, name: str, new_name: str) -> Updates:
        return self._show_new(refinements.rename_voice(name, new_name))

    def _clone_with(self, model: ModelRecord, progress: Progress, name: str) -> Updates:
        """Clone a saved voice's recording with a model, save that beside it, and show it."""
        clone = ModelChoice(model).voice_for(library.load_voice(name), progress)
        assert clone is not None
        new_name = library.name_for_model(name, model)
        library.save_voice(dataclasses.replace(clone, name=new_name))
        show_done(f"{new_name} is saved with your voices.")
        return self._show_new(new_name)

    def _preview(self, progress: Progress, name: str) -> Updates:
        voice = library.load_voice(name)
        return self.previewed.write((name, speech_file(f"swara-{voice.name}", speak_preview(voice, progress))))

    def _show_preview(self, values: Values) -> Any:
        name, path = self.previewed.read(values)
        return path if name == values[self.voice] and may_read(Path(path), None) else gr.skip()

    def _save_aliases(self, values: Values) -> None:
        _save_aliases(self.shown.read(values), values[self.aliases.names])

    def _change_accent(self, values: Values) -> Updates:
        """Save a voice with another accent. The preview and any export have the old one."""
        name, accent = self.shown.read(values), values[self.accent]
        library.update_voice(with_accent(library.load_voice(name), accent))
        show_done(f"{name} now speaks {accent.capitalize()} English.")
        return {self.sample: None, self.exported.file: self.exported.withdraw(changed=name)}

    def _export(self, name: str, with_reference: bool) -> Any:
        label = f"{name}, {'with' if with_reference and library.load_voice(name).reference else 'without'} a recording"
        return self.exported.show(library.export_voice(name, new_folder(), with_reference), name, label)

    def _import(self, path: str) -> Updates:
        return self._show_imported(library.import_voice(Path(path)))

    def _fetch(self, progress: Progress, repo: str) -> Updates:
        progress(0.0, "Downloading the voice")
        voice = library.published_voice(repo.strip())
        return self._show_imported(library.adopt_voice(voice))

    def _show_imported(self, name: str) -> Updates:
        show_done(f"Imported as {name}.")
        return self._show_new(name)


def _describe(voice: Voice, origin: str) -> str:
    model = model_of(voice.base)
    training = model.training_of(voice) if model.training_of else None
    kinds = {
        "saved": _KINDS_BY_TRAINING.get(training or "", "Saved voice"),
        "starting": "A voice that comes with Swara",
        "stock": f"One of {model.title}'s voices",
    }
    values = {"Name": voice.name, "Kind": kinds[origin], "Model": voice.base.repo}
    if voice.consent:
        date, _, _ = voice.consent.confirmed_at.partition("T")
        values["Consent"] = f"Confirmed on {date}"
    if voice.reference:
        values["Reference"] = f"{voice.reference.duration_s:.0f} s: {voice.reference.transcript or 'no transcript'}"
    if model.voice_is_recording:
        values["Sharing"] = "The recording could be rebuilt from this voice, so it is exported only with the recording"
    return facts(values) + notes([model.caveat] if model.caveat else [])


def _refine(name: str) -> Any:
    start_refining(name)
    return gr.update(visible=False)
